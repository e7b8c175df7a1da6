"""List the memories of a Hindsight server."""

import json
import logging
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from hashlib import sha256
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote

import anyio
import httpx

from asyncingest.errors import SourceError
from asyncingest.sources.adapter import Item
from asyncingest.sources.tools.stringify import stringify

# The server's order has ties and takes writes at the front, so pages can repeat or miss items.
# A listing that comes up short is repeated with fewer page boundaries, in other places.
PAGE_SIZES = (500, 4_999, 49_999)
PAUSES = (0.25, 0.5, 1.0)
LONGEST_PAUSE = 30
CONNECT_SECONDS = 5
REPLY_SECONDS = 60
MAX_REPLY_BYTES = 256 << 20
FAILED_BANKS_IN_A_ROW = 5


async def memories(url: str, origin: Item) -> AsyncIterator[Item]:
    """Yield every memory that can be had, then raise the first failure, if there was one."""
    try:
        base = httpx.URL(url)
    except httpx.InvalidURL:
        raise SourceError("server_unreachable") from None
    failures: list[SourceError] = []
    with _request_log_silenced():
        async with _client(base) as client:
            server = _Server(client, base)
            banks = []
            try:
                async for bank_id, bank in server.listing("", "banks", "bank_id"):
                    if bank_id:
                        banks.append(bank_id)
                    else:
                        yield _unidentified(origin, "", bank)
            except SourceError as error:
                failures.append(error)

            in_a_row = 0
            for bank in map(_segment, sorted(banks)):
                try:
                    async for key, memory in server.listing(
                        f"/{bank}/memories/list", "items", "id"
                    ):
                        if not key:
                            yield _unidentified(origin, bank, memory)
                            continue
                        data = stringify(memory)
                        yield Item(
                            origin.adapter, origin.path, f"{bank}/{key}", len(data), data=data
                        )
                    in_a_row = 0
                except SourceError as error:
                    failures.append(error)
                    in_a_row = in_a_row + 1 if error.code == "server_unreachable" else 0
                    if in_a_row == FAILED_BANKS_IN_A_ROW or server.wants_a_rest:
                        break
    if failures:
        raise failures[0]


class _Server:
    def __init__(self, client: httpx.AsyncClient, base: httpx.URL) -> None:
        self._client = client
        self._base = base
        self.wants_a_rest = False

    async def listing(
        self, route: str, field: str, id_field: str
    ) -> AsyncIterator[tuple[str, Any]]:
        """Yield each entry once, after its id, which is empty if it has none."""
        seen: set[str | bytes] = set()
        for limit in PAGE_SIZES:
            offset = expected = 0
            met: set[str | bytes] = set()
            while True:
                page = await self._get(route, limit=limit, offset=offset)
                if not isinstance(page, dict) or not isinstance(page.get(field), list):
                    raise SourceError("wrong_format")
                met_before = len(met)
                for entry in page[field]:
                    entry_id = _id_of(entry, id_field)
                    met.add(key := entry_id or stringify(entry))
                    if key not in seen:
                        seen.add(key)
                        yield entry_id, entry
                offset += len(page[field])
                # Older servers give no total, and answer every request with all of their banks.
                total = page["total"] if isinstance(page.get("total"), int) else 0
                expected = max(expected, total)
                if len(met) == met_before or 0 < total <= offset:
                    break
            if len(seen) >= expected:
                return
        raise SourceError("listing_incomplete")

    async def _get(self, route: str, **parameters: int) -> Any:
        prefix = self._base.raw_path.decode().partition("?")[0].rstrip("/")
        url = self._base.copy_with(path=f"{prefix}/v1/default/banks{route}")
        url = url.copy_merge_params(parameters)
        for pause in (*PAUSES, None):
            try:
                response, body = await self._fetch(url)
            except (httpx.TransportError, TimeoutError):
                failure, asked = "server_unreachable", 0.0
            except (httpx.HTTPError, httpx.InvalidURL):
                raise SourceError("server_error") from None
            else:
                if response.is_success:
                    return _parse(body)
                if response.status_code in (401, 403):
                    raise SourceError("server_refused_key")
                failure, asked = "server_error", _retry_after(response)
                if not response.is_server_error and response.status_code not in (408, 429):
                    break
            self.wants_a_rest = asked > LONGEST_PAUSE
            if pause is None or self.wants_a_rest:
                break
            await anyio.sleep(max(pause, asked))
        raise SourceError(failure)

    async def _fetch(self, url: httpx.URL) -> tuple[httpx.Response, bytearray]:
        body = bytearray()
        with anyio.fail_after(REPLY_SECONDS):
            async with self._client.stream("GET", url) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise SourceError("too_large")
        return response, body


def _client(url: httpx.URL) -> httpx.AsyncClient:
    key = (os.environ.get("HINDSIGHT_API_KEY") or os.environ.get("HINDSIGHT_API_TOKEN", "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise SourceError("server_refused_key")
    return httpx.AsyncClient(
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
        # httpx drops the Authorization header on a redirect to another origin.
        follow_redirects=True,
        max_redirects=5,
        # A proxy would see the key, and could not reach this machine's loopback anyway.
        trust_env=not _is_loopback(url.host),
    )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


@contextmanager
def _request_log_silenced() -> Iterator[None]:
    """httpx logs each URL, and with it the query and the bank's id."""

    def is_not_ours(record: logging.LogRecord) -> bool:
        return "/v1/default/banks" not in record.getMessage()

    logging.getLogger("httpx").addFilter(is_not_ours)
    try:
        yield
    finally:
        logging.getLogger("httpx").removeFilter(is_not_ours)


def _parse(body: bytearray) -> Any:
    try:
        # Unlike msgspec, json keeps a lone surrogate, which the content hash needs.
        return json.loads(body.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        raise SourceError("wrong_format") from None


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "0")
    with suppress(ValueError, OverflowError):
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        return float(parsedate_to_datetime(value).timestamp() - time.time())
    return 0


def _id_of(entry: Any, id_field: str) -> str:
    value = entry.get(id_field) if isinstance(entry, dict) else None
    return str(value).encode(errors="replace").decode() if type(value) in (str, int) else ""


def _segment(bank_id: str) -> str:
    # A bank called ".." must not climb the path.
    return bank_id.replace(".", "%2E") if bank_id in (".", "..") else quote(bank_id, safe="")


def _unidentified(origin: Item, bank: str, entry: Any) -> Item:
    part = f"{bank}/{sha256(stringify(entry)).hexdigest()}"
    return Item(origin.adapter, origin.path, part, error="wrong_format")
