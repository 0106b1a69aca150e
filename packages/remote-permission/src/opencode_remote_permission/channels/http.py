"""HTTP calls whose faults are sorted into those to retry and those not to."""

import contextlib
import email.utils
import functools
import os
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


@functools.cache
def proxy_for(scheme: str, host: str) -> str | None:
    """aiohttp's own look-up would also send the credentials in `.netrc`."""
    if is_loopback(host) or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(scheme)


class Http:
    def __init__(self, resources: contextlib.AsyncExitStack) -> None:
        self._resources = resources

    @functools.cached_property
    def session(self) -> aiohttp.ClientSession:
        # No limit on connections: a webhook may hold each one until its person answers.
        connector = aiohttp.TCPConnector(limit=0)
        session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        self._resources.push_async_exit(session)
        return session

    @contextlib.asynccontextmanager
    async def request(
        self, method: str, url: str, *, silence: float | None = CALL_SECONDS, **arguments: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """`silence` is how long the server may send nothing. Redirects are not followed."""
        parts = urlsplit(url)
        try:
            async with self.session.request(
                method,
                url,
                allow_redirects=False,
                proxy=proxy_for(parts.scheme, parts.hostname or ""),
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=silence),
                **arguments,
            ) as reply:
                yield reply
        except aiohttp.ClientSSLError:
            raise ChannelError("its TLS certificate or handshake is not valid") from None
        except (aiohttp.ClientError, TimeoutError) as error:  # their text quotes the URL
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else type(error).__name__
            raise Transient(f"unreachable ({cause})") from None
