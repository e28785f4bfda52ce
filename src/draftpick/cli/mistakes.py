"""The one place where errors and warnings become lines on standard error."""

import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from draftpick.cli.output import note
from draftpick.errors import DraftpickError

MISTAKE = 2
INTERRUPTED = 130

_CREDENTIALS = r"(?<=://)\S*(?=@)|(?<=password=)[^&\s'\"]+"


@contextmanager
def one_line_messages() -> Iterator[None]:
    """Print each warning as one line; print a user's mistake as one line, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end a command that has done its work.
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("draftpick"), _WarningLines(logging.WARNING)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", str(message))
            yield
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message())
        sys.exit(0)
    except (click.ClickException, DraftpickError, OSError, ModuleNotFoundError) as error:
        _say("error", _cause(error))
        sys.exit(MISTAKE)
    except click.Abort:
        sys.exit(INTERRUPTED)
    finally:
        logger.removeHandler(handler)


class _WarningLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say("warning", record.getMessage())


def _cause(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    return str(error)


def _say(kind: str, message: str) -> None:
    line = " ".join(part.strip() for part in message.splitlines())
    note(f"{kind}: {re.sub(_CREDENTIALS, '***', line)}")
