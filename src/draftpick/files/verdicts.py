"""Whether each row is a success, and each failure's kind of error."""

import warnings

import pyarrow as pa
import pyarrow.compute as pc

from draftpick._base.records import ERRORS
from draftpick.files.cells import ERROR, Cells
from draftpick.files.numbers import read_numbers

# The second line of each is what spreadsheets save in German, French, Spanish, Italian, Portuguese and Dutch.
_TRUE = """true t yes y success succeeded successful pass passed correct c ok solved resolved completed
    wahr vrai verdadero vero verdadeiro waar"""
_FALSE = """false f no n failure fail failed incorrect i wrong unresolved error errored timeout
    falsch faux falso onwaar"""
_MEANINGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def successes(cells: Cells, threshold: float | None, decimal: str | None) -> pa.Array:
    """Read the verdicts, which are words, or 1 and 0, or scores to compare with the threshold."""
    column, heading = cells.columns["success"], cells.layout.heading("success")
    is_plain = column.type == pa.bool_() or (column.type == pa.string() and threshold is None)
    verdicts = cells.plainly("success", pa.bool_()) if is_plain else None
    if verdicts is None:
        verdicts = _interpreted(cells, threshold, decimal)
    cells.forbid("success", verdicts.is_null(), "must be true or false (or yes or no, or 1 or 0)")
    if threshold is not None and len(verdicts) > 1 and 0 in (verdicts.true_count, verdicts.false_count):
        side = "reaches" if verdicts.true_count else "is under"
        warnings.warn(
            f"{cells.source}: every {heading!r} {side} the threshold of {threshold:g}", stacklevel=4
        )
    return verdicts


def _interpreted(cells: Cells, threshold: float | None, decimal: str | None) -> pa.Array:
    text = pc.ascii_lower(pc.utf8_trim(cells.text("success"), "[]'\""))  # Langfuse has each score in a list.
    said = pa.array(_MEANINGS.values()).take(pc.index_in(text, pa.array(_MEANINGS)))
    if not said.null_count:
        return said
    numerals = pc.if_else(pc.match_substring_regex(text, r"^[-+]?[.,]?\d"), text, None)
    scores = read_numbers(cells.having("success", numerals), ["success"], decimal)["success"]
    if threshold is None:
        is_score = pc.and_(pc.not_equal(scores, 0.0), pc.not_equal(scores, 1.0))
        cells.forbid("success", is_score, "is a score; give --threshold, the least that counts as a success")
    elif 0 < threshold <= 1:
        in_percent = pc.or_(pc.ends_with(text, "%"), "%" in cells.layout.heading("success"))
        problem = (
            f"is compared as it is written; for {100 * threshold:g}%, give --threshold {100 * threshold:g}"
        )
        cells.forbid("success", pc.and_(in_percent, pc.greater(scores, 1.0)), problem)
    return pc.coalesce(said, pc.greater_equal(scores, 1.0 if threshold is None else threshold))


def errors(cells: Cells, successes: pa.Array) -> pa.Array | None:
    """Return each failure's kind of error, with null for any other text. None if no failure has one."""
    column = cells.columns.get(ERROR)
    found = pa.nulls(len(successes), pa.string())
    if column is not None and column.type == pa.string():
        distinct, kinds = column.dictionary_encode(), pa.array(ERRORS)
        words = pc.replace_substring_regex(pc.ascii_lower(distinct.dictionary), r"[\pZ\s_-]", "")
        found = kinds.take(pc.index_in(words, pc.replace_substring(kinds, "_", ""))).take(distinct.indices)
    if cells.layout.tool.name and not cells.layout.has_verdict:
        found = found.fill_null("unavailable")  # A call that had no answer says nothing of skill.
    if found.null_count < len(found):
        found = pc.if_else(successes, None, found)
    return found if found.null_count < len(found) else None
