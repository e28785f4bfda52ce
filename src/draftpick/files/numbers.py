"""Numbers, with a decimal point or a decimal comma."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from draftpick.files.cells import Cells

_EXPONENT = r"([eE][+-]?\d+)?"
_SPELLINGS = {
    ".": rf"^[+-]?((\d+|[1-9]\d{{0,2}}(,\d{{3}})+)(\.\d*)?|\.\d+){_EXPONENT}$",
    ",": rf"^[+-]?((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d*)?|,\d+){_EXPONENT}$",
}
_OTHER_MARK = {".": ",", ",": "."}
_SPACED_THOUSANDS = "[ '\u2019\u00a0\u202f](\\d{3})"
_CURRENCY = "(?P<sign>[$\u20ac\u00a3\u00a5\u20b9])"


def read_numbers(cells: Cells, names: Iterable[str], decimal: str | None) -> dict[str, pa.Array]:
    """Read columns as float64, all together, since one's 0,5 tells what another's 1,250 means."""
    numbers, texts = {}, {}
    for name in names:
        column = cells.columns[name]
        if pa.types.is_duration(column.type) and name == "duration":
            numbers[name] = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
            numbers[name] = pc.divide(numbers[name].cast(pa.float64(), safe=False), 1e6)
        elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            numbers[name] = column.cast(pa.float64(), safe=False)
        else:
            texts[name] = cells.text(name)
    if decimal == "." or (decimal is None and cells.delimiter != ";"):
        try:
            return numbers | {name: text.cast(pa.float64()) for name, text in texts.items()}
        except pa.ArrowInvalid:
            pass  # some are not plain numbers
    return numbers | _read_spelled(cells, {name: _bare(name, text) for name, text in texts.items()}, decimal)


def _bare(name: str, text: pa.Array) -> pa.Array:
    """Strip spaces between thousands, a cost's currency sign, and a quality's percent sign."""
    if not pc.match_substring_regex(text, r"[^\d.,]").true_count:
        return text
    if name == "cost":
        # Only one currency is taken off: costs in two of them can't be compared.
        signs = pc.extract_regex(text, _CURRENCY).drop_null()
        if len(signs):
            sign = signs[0]["sign"].as_py()
            text = pc.utf8_trim_whitespace(pc.utf8_trim(text, sign))
    if name == "quality":
        text = pc.replace_substring_regex(text, "[ \u00a0\u202f]?%$", "e-2")
    return pc.replace_substring_regex(text, _SPACED_THOUSANDS, r"\1")


def _read_spelled(cells: Cells, texts: dict[str, pa.Array], decimal: str | None) -> dict[str, pa.Array]:
    fits = {
        name: {mark: pc.match_substring_regex(text, spelling) for mark, spelling in _SPELLINGS.items()}
        for name, text in texts.items()
    }
    # A number that fits only one mark, such as 0,5, shows which mark the file uses.
    shown = {
        mark
        for fit in fits.values()
        for mark, other in _OTHER_MARK.items()
        if pc.and_not(fit[mark], fit[other]).true_count
    }
    usual = "," if cells.delimiter == ";" else "."
    mark = decimal or (next(iter(shown)) if len(shown) == 1 else usual)
    other = _OTHER_MARK[mark]

    numbers = {}
    for name, text in texts.items():
        fit = fits[name]
        readable = fit[mark] if decimal else pc.or_(fit[mark], fit[other])
        cells.forbid(
            name, pc.invert(readable), "is not a number" + (f" with {mark!r} in it" if decimal else "")
        )
        if decimal is None and len(shown) != 1:
            doubtful = pc.match_substring_regex(text, "[.,]" if shown else f"[{other}]")
            cells.forbid(
                name,
                pc.and_(doubtful, pc.and_(fit[mark], fit[other])),
                "may have a decimal mark or a thousands mark; give --decimal . or --decimal ,",
            )
        plain = _with_point(text, mark)
        if other in shown:
            plain = pc.if_else(fit[mark], plain, _with_point(text, other))
        numbers[name] = plain.cast(pa.float64())
    return numbers


def _with_point(text: pa.Array, mark: str) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(text, _OTHER_MARK[mark], ""), mark, ".")
