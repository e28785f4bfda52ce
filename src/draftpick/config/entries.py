"""The entries of the configuration's two lists: task types and rules."""

from collections.abc import Sequence
from typing import Annotated

from draftpick.config.checks import Checked, Must
from draftpick.config.patterns import compile_glob, compile_regex
from draftpick.errors import ConfigError
from draftpick.limits import MAX_KEYWORD_LENGTH, MAX_NAME_LENGTH, MAX_PATTERN_LENGTH, MAX_TEXT_LENGTH


def _text(what: str, longest: int, holding: str = r"\S") -> Must:
    return Must(f"{what} of 1 to {longest:,} characters", max_length=longest, pattern=holding)


Name = Annotated[str, _text("a name", MAX_NAME_LENGTH)]
Keyword = Annotated[str, _text("a word or phrase", MAX_KEYWORD_LENGTH, holding=r"[^\s_/\\-]")]
Example = Annotated[str, _text("a text", MAX_TEXT_LENGTH)]
Pattern = Annotated[str, _text("a pattern", MAX_PATTERN_LENGTH)]


class TaskType(Checked):
    """A kind of task: the words and examples that signal it, and the agents that may take it.

    Args:
        type: Its name, of at most 512 characters.
        keywords: Words or phrases, of at most 100 characters each.
        preferred_agents: The agents that come first among its candidates.
        capable_agents: Its other candidates. With "all", or no agent in either list, it is open to everyone.
        examples: Sample tasks, for `embedding_similarity`.

    Raises:
        ConfigError: A value is blank, too long or of the wrong type.
    """

    type: Name
    keywords: Sequence[Keyword] = ()
    preferred_agents: Sequence[Name] = ()
    capable_agents: Sequence[Name] = ()
    examples: Sequence[Example] = ()


class Rule(Checked):
    """A rule for `rule_based`, such as `Rule("testing", any=["flaky"])`. All its conditions must hold.

    Args:
        type: The task type that it gives a text.
        all: Words or phrases that must all be in the text.
        any: Those of which at least one must be.
        none: Those that must not be.
        regex: An RE2 pattern to search for. It needs the `re2` extra, as does `glob`.
        glob: A pattern that a file's path in the text must match, such as "tests/**".

    Raises:
        ConfigError: There is no condition, or a value or a pattern is bad.
    """

    type: Name
    all: Sequence[Keyword] = ()
    any: Sequence[Keyword] = ()
    none: Sequence[Keyword] = ()
    regex: Pattern = ""
    glob: Pattern = ""

    def _check(self) -> None:
        super()._check()
        if not (self.all or self.any or self.none or self.regex or self.glob):
            raise ConfigError("a rule needs at least one of all, any, none, regex and glob")
        if self.regex:
            compile_regex(self.regex)
        if self.glob:
            compile_glob(self.glob)
