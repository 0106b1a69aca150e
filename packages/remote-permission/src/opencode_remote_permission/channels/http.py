"""HTTP calls whose faults are sorted into those to retry and those not to."""

import contextlib
import email.utils
import functools
import io
import os
import ssl
import time
import urllib.request
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from ..addresses import is_loopback
from .base import ChannelError, Transient

MAX_REPLY_BYTES = 64 << 10
CONNECT_SECONDS = 10
CALL_SECONDS = 30
PLAIN_TEXT = "text/plain; charset=utf-8"
BAD_TLS = (
    "its TLS certificate or handshake is not valid. "
    "For a private CA, set NODE_EXTRA_CA_CERTS to a readable PEM file"
)


def retry_after(header: str | None) -> float:
    """The header is seconds or a date."""
    with contextlib.suppress(ValueError):
        return float(header or 0)
    date = email.utils.parsedate_tz(header)
    return email.utils.mktime_tz(date) - time.time() if date else 0


def check_status(reply: aiohttp.ClientResponse) -> None:
    if reply.status in (408, 425, 429) or reply.status >= 500:
        raise Transient(f"HTTP {reply.status}", retry_after(reply.headers.get("Retry-After")))
    if reply.status in (401, 403):
        raise ChannelError(f"HTTP {reply.status}: the secret or token is wrong, or was revoked")
    if reply.status >= 300:
        raise ChannelError(f"HTTP {reply.status}" + ", a redirect" * (reply.status < 400))


async def read_body(reply: aiohttp.ClientResponse, limit: int = MAX_REPLY_BYTES) -> bytes:
    body = b""
    async for chunk in reply.content.iter_any():
        if len(body := body + chunk) > limit:
            raise ChannelError(f"its reply is longer than {limit >> 10} KiB")
    return body


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    return _proxy(parts.scheme, parts.hostname or "")


@functools.cache
def _proxy(scheme: str, host: str) -> str | None:
    """aiohttp's own look-up would also send the credentials in `.netrc`."""
    if is_loopback(host) or urllib.request.proxy_bypass(host):
        return None
    proxy = urllib.request.getproxies().get({"ws": "http", "wss": "https"}.get(scheme, scheme))
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def extra_trust() -> ssl.SSLContext | None:
    """The system's authorities and those that OpenCode is told to trust, if there are any."""
    file = os.environ.get("NODE_EXTRA_CA_CERTS")
    return _trusting(file) if file else None


@functools.cache
def _trusting(file: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Python 3.13 turned this on. It refuses many a company's CA that OpenCode accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with contextlib.suppress(OSError):  # as in Node, a bad file does not stop other connections
        context.load_verify_locations(file)
    return context


def form(fields: dict[str, str], file_field: str, name: str, content: bytes) -> aiohttp.FormData:
    """A multipart body with one text file."""
    data = aiohttp.FormData(fields, quote_fields=False)
    data.add_field(file_field, io.BytesIO(content), filename=name, content_type=PLAIN_TEXT)
    return data


class Http:
    def __init__(self, resources: contextlib.AsyncExitStack) -> None:
        self._resources = resources

    @functools.cached_property
    def session(self) -> aiohttp.ClientSession:
        # No limit on connections: a webhook may hold each one until its person answers.
        connector = aiohttp.TCPConnector(limit=0, ssl=extra_trust() or True)
        session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        self._resources.push_async_exit(session)
        return session

    @contextlib.asynccontextmanager
    async def request(
        self, method: str, url: str, *, silence: float | None = CALL_SECONDS, **arguments: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """`silence` is how long the server may send nothing. Redirects are not followed."""
        try:
            async with self.session.request(
                method,
                url,
                allow_redirects=False,
                proxy=proxy_for(url),
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=silence),
                **arguments,
            ) as reply:
                yield reply
        except aiohttp.ClientSSLError:
            raise ChannelError(BAD_TLS) from None
        except (aiohttp.ClientError, TimeoutError) as error:  # their text quotes the URL
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else type(error).__name__
            raise Transient(f"unreachable ({cause})") from None
