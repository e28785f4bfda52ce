"""A store's URL, taken apart so that its password can be kept out of every message."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from draftpick.errors import InvalidValue


@dataclass(frozen=True)
class Address:
    name: str  # the URL without its user, password and options
    prefix: str  # of the store's keys
    url: str = field(repr=False)  # for redis-py
    passwords: tuple[str, ...] = field(repr=False)


def parse_url(url: str) -> Address:
    try:
        parts = urlsplit(url)
        # A raw / ? or # in a password would make its first half the host, and show it in errors.
        is_sound = parts.port != 0 and url.count("@") == parts.netloc.count("@") and not parts.fragment
    except ValueError:
        is_sound = False
    if not is_sound:
        raise InvalidValue("the store's URL is malformed; check its port, and percent-encode its password")
    if parts.scheme != "unix" and not (parts.path.strip("/") or "0").isdecimal():
        raise InvalidValue("the path of a store's URL is a database's number; name a store with ?prefix=NAME")
    options = dict(parse_qsl(parts.query))
    shown = urlencode([option for option in options.items() if option[0] in ("db", "prefix")])
    prefix = options.pop("prefix", "draftpick")
    options.pop("decode_responses", None)  # A URL shared with other code may ask for text; blobs are bytes.
    passwords = (unquote(parts.password or ""), options.get("password"), options.get("ssl_password"))
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}?{shown}".removesuffix("?")
    # A mistyped ? or & would put the password in the name, and a closing quote would name another store.
    if not (plain := unquote(name)).isprintable() or re.search(r"""(?i)password=|["'`<>]$""", plain):
        raise InvalidValue("the store's URL is malformed; check its ? and &, and look for a stray character")
    return Address(
        name=name,
        prefix=prefix,
        url=f"{parts.scheme.replace('valkey', 'redis')}://{parts.netloc}{parts.path}?{urlencode(options)}",
        passwords=tuple(filter(None, passwords)),
    )
