"""The test that tells a mangled URL from a path, so that no folder is ever named after a password."""

import re

SCHEMES = ("redis", "rediss", "valkey", "valkeys", "unix")
TOPOLOGIES = ("cluster", "sentinel")  # One may follow a scheme, as in redis+cluster://.

_DRIVE = r"^(//[?.]/)?[a-z]:(?=/)"
_PARTS_OF_A_URL = (
    r":\s*/",  # what is left of ://, also by Path()
    rf"(^\W*|=\W*)({'|'.join(SCHEMES)})(\+\w+)?\s*(:|\W?//)",  # a scheme that lost its colon or its slashes
    r":[^/:]*@|^[^/:]*:.*@",  # user:password@
    r"password=",
    r"(@[a-z][\w.-]*|localhost|\b\d+\.\d+\.\d+\.\d+):\d+(?![\w:.-])|:63(79|80)\b",  # a server and its port
)


def resembles_url(text: str) -> bool:
    """Return whether `text` holds a part of a URL: a scheme, credentials, or a server and its port."""
    import unicodedata
    from urllib.parse import unquote

    plain = unicodedata.normalize("NFKC", unquote(text)).lower().replace("\\", "/")
    visible = "".join(filter(str.isprintable, plain))
    if not any(mark in visible for mark in (":", "=", "//")):  # Each part has one, and is slow to compile.
        return False
    return re.search("|".join(_PARTS_OF_A_URL), re.sub(_DRIVE, "", visible)) is not None
