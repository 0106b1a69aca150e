"""Which addresses commands and diffs may be sent to."""

import ipaddress
import re
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def may_hold_a_secret(url: str) -> bool:
    """`http://localhost:8080/hook` does not, and a project's own files may well name it."""
    parts = urlsplit(url)
    return bool(parts.query or re.search(r"[\w-]{16}", f"{parts.netloc}{parts.path}"))


def check_url(url: str, what: str, *, insecure: bool) -> None:
    """Raises ValueError, without quoting the URL: it may hold a secret."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.port != 0 and parts.username is None
    except ValueError:
        sound = False
    if not sound or not parts.hostname or not url.isprintable() or " " in url:
        raise ValueError(f"{what} must be an http or https URL, with no user name in it")
    if parts.scheme == "http" and not is_loopback(parts.hostname) and not insecure:
        raise ValueError(
            f"{what} is plain http beyond this machine; use https, or set allowInsecureHttp"
        )
