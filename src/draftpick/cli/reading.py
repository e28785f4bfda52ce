"""The options of the commands that read a file of outcomes."""

import sys
from typing import TYPE_CHECKING, Any

import click

from draftpick import files
from draftpick.cli.options import stacked
from draftpick.files.formats import FORMATS

if TYPE_CHECKING:
    import pyarrow as pa

FILE = click.Path(dir_okay=False, readable=False, allow_dash=True)

format_option = click.option(
    "--format", type=click.Choice(FORMATS), help="The file's format.  [default: from its name; csv for -]"
)

# The keywords of `read_outcomes`.
reading_options = stacked(
    format_option,
    click.option("--encoding", default="utf-8", show_default=True, help="The file's text encoding."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is in doubt."),
    click.option("--day-first/--month-first", default=None, help="How to read a date like 03/04/2026."),
    click.option("--timezone", metavar="ZONE", help="The zone of times that name none.  [default: UTC]"),
)


def read_file(file: str, format: str | None, **options: Any) -> "pa.Table":
    if file == "-":
        return files.read_outcomes(sys.stdin.buffer, format=format or "csv", **options)
    return files.read_outcomes(file, format=format, **options)
