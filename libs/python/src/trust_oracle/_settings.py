"""Options and environment variables. Each fault continues a sentence that names the setting, and quotes no secret."""

import difflib
import os
import re
from collections.abc import Mapping
from typing import Any

import httpx

from .errors import misuse

# Where the addresses that people copy from a browser or from the docs go past the Oracle's own.
_PAGE = re.compile(r"(/(?:console|docs|v1|oauth|\.well-known|openapi\.\w+|health|metrics))(?:[/?#].*)?$")
_QUOTED = re.compile(r"[\"'`“‘].*[\"'`”’]", re.DOTALL)
_SWITCH = {"1": True, "true": True, "0": False, "false": False, "": False}


def address_fault(url: str) -> str | None:
    if re.fullmatch(r"(?i)https?://[^\s/?#@]+(?:/[^?#]*)?", url) and _can_parse(url):
        return None
    expected = "must be a URL like http://127.0.0.1:8080"
    if _QUOTED.fullmatch(url):
        return f"{expected}. Remove the quotes around it"
    if not re.match(r"(?i)https?://", url):
        return f"{expected}. Begin it with http:// or https://"
    if re.match(r"\w+://[^/]*@", url):
        return f"{expected}, with no user or password"
    return path_fault(url) or f"{expected}, with no query or fragment"


def path_fault(url: str) -> str | None:
    """Only for when what answered was not the Oracle's API, since a proxy may put an Oracle under any path."""
    page = _PAGE.search(url, url.index("//") + 2)
    return f"must end before {page[1]}. Set it to {url[: page.start()]}" if page else None


def type_fault(secret: object) -> str | None:
    if isinstance(secret, str):
        return None
    advice = ". Decode it first" if isinstance(secret, bytes | bytearray) else ""
    return f"must be a str, not {type(secret).__name__}{advice}"


def secret_fault(secret: str) -> str | None:
    """For a secret that cannot be sent. The HTTP library would quote it in its own error."""
    if fault := type_fault(secret):
        return fault
    if re.fullmatch(r" *[!-~]+ *", secret):
        return None
    if not secret.strip():
        return "is empty"
    if header := re.match(r"(?i)[\s\"']*((?:authorization:\s*)?(?:bearer|dpop))\s", secret):
        return f'must hold the key alone. Remove "{header[1]} " from its start'
    return "holds a space, a line break or another stray character. Set it to the key alone"


def unknown_secret_fault(secret: str) -> str:
    if _QUOTED.fullmatch(secret):
        return "has quotes around it. Remove them"
    if re.fullmatch(r"\$\{?\w+\}?|%\w+%", secret):
        return "is the name of a variable. Set it to that value"
    if re.match(r"[A-Z_]+=.", secret):
        return "begins with NAME=. Set it to what follows"
    return "must be a key of the Oracle at this address"


def is_observing(option: bool | None) -> bool:
    """The option if it is given, and otherwise ORACLE_OBSERVE."""
    if option is not None:
        # The text "false" would switch enforcement off.
        if not isinstance(option, bool):
            raise misuse("The option observe must be True or False.")
        return option
    setting = os.environ.get("ORACLE_OBSERVE", "").strip().lower()
    if setting not in _SWITCH:
        raise misuse("Set ORACLE_OBSERVE to 1 to observe, or to 0 to enforce.")
    return _SWITCH[setting]


def seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0:
        raise misuse(f"{name} must be a number of seconds, from 0 to math.inf.")
    return value


def check_names(options: Mapping[str, object], known: Any) -> None:
    """Python does not hold `**options` to their TypedDict, and a misspelt `cost` must not be dropped in silence."""
    names = known.__annotations__
    for name in options.keys() - names.keys():
        hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, names, 1))
        raise TypeError(f"There is no option {name!r}.{hint}")


def part_of(options: Mapping[str, object], known: Any) -> Any:
    """The options that belong to the TypedDict `known`."""
    return {name: value for name, value in options.items() if name in known.__annotations__}


def _can_parse(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, UnicodeError):
        return False
    return bool(parsed.host) and 0 <= (parsed.port or 0) <= 65535
