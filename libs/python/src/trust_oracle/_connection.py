"""HTTP to the Oracle. All of it runs on the SDK's loop."""

import asyncio
import functools
import os
import random
import ssl
import time
import uuid
from collections.abc import Awaitable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from ._json import JsonForm, json_bytes, without_none
from ._keys import AgentKey, authorization_headers
from ._runtime import PerProcess
from ._settings import address_fault, path_fault, seconds, secret_fault, unknown_secret_fault
from .errors import NotFoundError, OracleError, UnavailableError, error_of, misuse

T = TypeVar("T")

_MAX_PAUSE = 10.0
_MAX_REQUESTS = 32
_ADDRESS = "The Oracle's address (ORACLE_URL)"


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def new_client(url: str) -> httpx.AsyncClient:
    # A proxy from the environment cannot reach this machine's loopback, and must not be sent its secrets.
    host = httpx.URL(url).host
    is_local = host in ("localhost", "::1") or host.startswith("127.")
    limits = httpx.Limits(max_keepalive_connections=_MAX_REQUESTS)
    return httpx.AsyncClient(verify=_tls(), trust_env=not is_local, limits=limits, timeout=None)


class _Pool:
    def __init__(self, url: str) -> None:
        self.client = new_client(url)
        # The HTTP library's own queue takes quadratic time.
        self.turns = asyncio.Semaphore(_MAX_REQUESTS)


# One for each address, so that a client costs nothing to make, and needs no closing.
_pools: PerProcess[dict[str, _Pool]] = PerProcess(dict)


class Connection:
    """To one Oracle, as one caller. `setting` says where the secret is set, for errors to name."""

    def __init__(
        self,
        url: str | None,
        retries: int,
        timeout: float,
        secret: str | None = None,
        key: AgentKey | None = None,
        setting: str | None = None,
    ) -> None:
        given = os.environ.get("ORACLE_URL") or "http://127.0.0.1:8080" if url is None else str(url)
        self.url = given.strip().rstrip("/")
        if fault := address_fault(self.url):
            raise misuse(f"{_ADDRESS} {fault}.")
        if secret is not None and (fault := secret_fault(secret)):
            raise misuse(f"{setting or 'The API key or credential'} {fault}.")
        self._retries, self._timeout = retries, seconds("timeout", timeout)
        self._secret, self._key, self._setting = secret and secret.strip(), key, setting

    def acting_as(self, secret: str, key: AgentKey | None = None) -> "Connection":
        return Connection(self.url, self._retries, self._timeout, secret, key)

    async def get(self, path: str, **query: object) -> Any:
        given = JsonForm(without_none(query)).value
        return (await self.send("GET", f"{path}?{httpx.QueryParams(given)}" if given else path)).json()

    async def list(self, path: str, **query: object) -> list[Any]:
        items, cursor = [], None
        while True:
            page = await self.get(path, **{"limit": 1000, **query, "cursor": cursor})
            items += page["items"]
            if not (cursor := page.get("next_cursor")):
                return items

    async def create(self, path: str, body: Mapping[str, Any]) -> Any:
        """Every try carries the same `id`, so a lost answer never makes a second object."""
        return await self.post(path, {**body, "id": body.get("id") or new_id()})

    async def post(self, path: str, body: Mapping[str, Any], *, is_repeatable: bool = True) -> Any:
        """One that is not repeatable is tried again only after a 429, which comes before anything is done."""
        return (
            await self.send("POST", path, json_bytes(without_none(body)), is_repeatable=is_repeatable)
        ).json()

    def authorization(self, method: str, path: str) -> dict[str, str]:
        return authorization_headers(self._secret, self._key, method, self.url + path) if self._secret else {}

    async def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        headers: Mapping[str, str] = {},
        is_repeatable: bool = True,
    ) -> httpx.Response:
        tries = 0
        while True:
            response = None
            try:
                response = await self._exchange(method, path, body, headers)
                if response.is_success and _is_json(response):
                    return response
                raise self._failure_of(response)
            except UnavailableError as error:
                if tries >= self._retries or not (is_repeatable or error.status == 429):
                    raise
            retry_after = 0 if response is None else seconds_in(response, "retry-after")
            await asyncio.sleep(min(_MAX_PAUSE, retry_after + backoff(tries)))
            tries += 1

    async def _exchange(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str]
    ) -> httpx.Response:
        pools = _pools.get()
        pool = pools.get(self.url) or pools.setdefault(self.url, _Pool(self.url))

        try:
            async with pool.turns:
                kind = {"content-type": "application/json"} if body else {}
                sent = {**headers, **kind, **self.authorization(method, path)}
                request = httpx.Request(method, self.url + path, headers=sent, content=body)
                return await asyncio.wait_for(pool.client.send(request), self._timeout)
        except (httpx.HTTPError, OSError, asyncio.TimeoutError) as error:
            why = str(error) or type(error).__name__
        # Raised out here, because the library's error holds the request and its secret.
        detail = f"No answer came from the Oracle at {self.url} ({why}). Check that it runs, and that ORACLE_URL is its address."
        raise UnavailableError({"code": "UNREACHABLE", "detail": detail})

    def _failure_of(self, response: httpx.Response) -> OracleError:
        status = response.status_code
        sent = response.json() if _is_json(response) else None
        is_problem = isinstance(sent, dict) and all(
            isinstance(sent.get(name), str) for name in ("code", "detail")
        )
        problem = sent if sent and is_problem else self._unexpected(response)
        is_unknown_route = status == 404 and (not is_problem or problem.get("reason") == "no_such_route")
        is_unrouted = response.is_success or status == 405 or is_unknown_route
        if is_unrouted and (fault := path_fault(self.url)):
            return misuse(f"{_ADDRESS} {fault}.")
        advice = (
            f" Check ORACLE_URL, which gives {self.url}." if is_unrouted else self._secret_advice(problem)
        )
        problem = {**problem, "detail": problem["detail"] + advice, "status": status}
        return UnavailableError(problem) if response.is_success else error_of(problem)

    def _unexpected(self, response: httpx.Response) -> dict[str, Any]:
        detail = f"{self.url} answered {response.status_code}, and not as an Oracle does."
        if response.next_request:
            target = response.next_request.url
            detail += f" It redirects to {target.scheme}://{target.netloc.decode()}. If the Oracle is there, set ORACLE_URL to that."
        return {"code": "UNEXPECTED_ANSWER", "detail": detail}

    def _secret_advice(self, problem: Mapping[str, Any]) -> str:
        reason = problem.get("reason")
        if self._setting and not self._secret and reason == "no_secret":
            return f" No key was sent: set {self._setting}."
        if self._setting and self._secret and reason == "unknown_secret":
            return f" {self._setting} {unknown_secret_fault(self._secret)}."
        return ""


def _is_json(response: httpx.Response) -> bool:
    try:
        return isinstance(response.json(), dict)
    except ValueError:
        return False


def seconds_in(response: httpx.Response, header: str) -> int:
    value = response.headers.get(header, "")
    return int(value) if value.isdecimal() else 0


def backoff(tries: int) -> float:
    return min(_MAX_PAUSE, 0.2 * 2.0 ** min(tries, 10)) * random.SystemRandom().uniform(0.5, 1)


def at(collection: str, id: str, verb: str = "") -> str:
    return f"/v1/{collection}/{quote(str(id), safe='')}{verb and '/'}{verb}"


def new_id() -> str:
    return str(uuid.uuid4())


def ordered_id() -> str:
    """A UUID of version 7. Ids that start with the time take less room in the Oracle's indexes than random ones."""
    return str(uuid.UUID(f"{time.time_ns() // 1_000_000:012x}7{uuid.uuid4().hex[13:]}"))


async def unless_not_found(reading: Awaitable[T]) -> T | None:
    try:
        return await reading
    except NotFoundError:
        return None
