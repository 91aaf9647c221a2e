"""What a monitor signs about a call, and how that gets through an outage."""

import asyncio
import json
import os
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, Literal

import jwt
import rfc8785
from typing_extensions import TypedDict

from . import wire
from ._calls import Call, Destination
from ._connection import backoff, ordered_id
from ._costs import Cost, usable_cost, with_limited_meters
from ._data_flow import MAX_EVIDENCE_HASHES, hashes_of
from ._hashes import digest_of, is_hex32, keyed_hash
from ._json import JsonForm
from ._keys import base64url, thumbprint
from ._runtime import Job, background, log, runtime
from .errors import OracleError, UnavailableError, misuse

if TYPE_CHECKING:
    from ._monitor import Monitor

Boundary = Literal["sandbox", "proxy", "in_process"]
Outcome = Literal["success", "error", "not_executed", "unknown"]

_SIGNATURE_DOMAIN = "hummbl.governance-tuple.signature.v0.3.0"
_MAX_WAITING = 10_000


class Seen(TypedDict, total=False):
    """What a monitor saw of a call. Its hashes are bare digests, which are keyed when the evidence is signed."""

    outcome: Outcome
    cost: Cost | None
    result_hash: str | None
    boundary: Boundary
    destination: Destination
    input_hashes: list[str]
    output_hashes: list[str]


@dataclass(frozen=True, eq=False)
class Permit:
    """The gate's leave to make one call. Report what became of it."""

    id: str
    answer: wire.GateAnswer = field(repr=False)
    """As it came, with the salts that prove the call's arguments and result."""
    _monitor: "Monitor" = field(repr=False)
    _call: Call = field(repr=False)
    _hash_key: str = field(repr=False)
    _limited: Collection[str] = field(repr=False)


class Signer:
    """A monitor's name and keys."""

    def __init__(self, identity: Mapping[str, Any] | str | bytes | None) -> None:
        given = os.environ.get("ORACLE_MONITOR", "") if identity is None else identity
        try:
            parsed = json.loads(given) if isinstance(given, str | bytes) else given
            self.principal: str = parsed["principal"]
            self.api_key: str = parsed["apiKey"]
            self._key, self._key_id = (
                jwt.PyJWK(parsed["privateKey"], "EdDSA").key,
                thumbprint(parsed["privateKey"]),
            )
            if self.principal and isinstance(self.api_key, str) and hasattr(self._key, "sign"):
                return
        except Exception:
            # The parser's own error would hold the secret.
            pass
        raise misuse("Set ORACLE_MONITOR to what `trust-oracle monitor add URI` prints, or pass an identity.")

    def evidence(self, permit: Permit, seen: Seen, boundary: Boundary) -> wire.EvidenceTuple:
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        gate: Any = permit.answer["tuple"]
        about, details = gate["tuple_data"], gate["tuple_data"]["details"]
        unsigned: Any = {
            "schema_version": "0.3.0",
            "tuple_type": "EVIDENCE",
            "id": ordered_id(),
            "time": now,
            "issuer": self.principal,
            "task_id": gate["task_id"],
            "intent_id": gate["intent_id"],
            "previous_hash": digest_of(gate),
            "tuple_data": {
                "chain_id": about["chain_id"],
                "agent_id": about["agent_id"],
                "contract_hash": details["contract_hash"],
                "action_id": permit.id,
                "dct_hash": details.get("dct_hash"),
                "boundary": boundary,
                "finished_at": now,
                **seen,
                **_keyed(permit, seen),
                "cost": with_limited_meters(
                    usable_cost(seen.get("cost")), permit._limited, permit._call.cost
                ),
            },
        }
        value = base64url(self._key.sign(tuple_preimage(unsigned, self._key_id)))
        unsigned["signature"] = {"algorithm": "Ed25519", "key_id": self._key_id, "value": value}
        signed: wire.EvidenceTuple = unsigned
        return signed


def tuple_preimage(signed: Mapping[str, Any], key_id: str) -> bytes:
    """GT §3.1: the algorithm and the key id are signed too, so that neither can be swapped."""
    content = {name: value for name, value in signed.items() if name != "signature"}
    return rfc8785.dumps(
        {"domain": _SIGNATURE_DOMAIN, "algorithm": "Ed25519", "key_id": key_id, "tuple": content}
    )


def _keyed(permit: Permit, seen: Mapping[str, Any]) -> dict[str, Any]:
    def under(key: str, digest: Any) -> Any:
        # A value that is not a digest is passed on, and the Oracle's refusal names it.
        return keyed_hash(key, digest) if is_hex32(digest) else digest

    flows = {
        name: [under(permit._hash_key, digest) for digest in seen[name]]
        for name in ("input_hashes", "output_hashes")
        if name in seen
    }
    return {"result_hash": under(permit.answer["result_salt"], seen.get("result_hash")), **flows}


def data_flow_of(permit: Permit, result: object = None) -> Seen:
    """What swarm detection needs of a call with a destination, and what lets a marked call's output keep its marks."""
    call = permit._call
    details: Any = permit.answer["tuple"]["tuple_data"]["details"]
    if not (call.destination or call.marks or "marked_by" in details):
        return {}
    outputs: Seen = {"output_hashes": hashes_of(JsonForm(result).value)}
    if not call.destination:
        return outputs
    return {
        "destination": call.destination,
        "input_hashes": call.input_hashes[:MAX_EVIDENCE_HASHES],
        **outputs,
    }


class Outbox:
    """Keeps evidence through an outage, and sends it in order afterwards. It does not keep the program running."""

    def __init__(self, submit: Callable[[wire.EvidenceTuple], Awaitable[object]]) -> None:
        self._submit = submit
        self._waiting: deque[wire.EvidenceTuple] = deque()

    def keep(self, evidence: wire.EvidenceTuple, error: OracleError) -> None:
        if not isinstance(error, UnavailableError) or len(self._waiting) >= _MAX_WAITING:
            return _warn(evidence, error)
        _warn(evidence, error, " It will be sent again for as long as this process runs.")
        self._waiting.append(evidence)
        if len(self._waiting) == 1:
            runtime().at_exit[self] = lambda: Job(self._send_at_exit())
            background(self._drain())

    async def _send_at_exit(self) -> None:
        """The outage may have ended during a pause."""
        with suppress(OracleError):
            for evidence in list(self._waiting):
                await self._submit(evidence)

    async def _drain(self) -> None:
        failures = 1
        while self._waiting:
            if failures:
                await asyncio.sleep(backoff(failures))
            try:
                await self._submit(self._waiting[0])
            except UnavailableError:
                failures += 1
                continue
            except OracleError as error:
                _warn(self._waiting[0], error)
            failures = 0
            self._waiting.popleft()
        del runtime().at_exit[self]


def _warn(evidence: wire.EvidenceTuple, error: OracleError, outlook: str = "") -> None:
    log.warning("Evidence %s did not reach the Oracle. %s%s", evidence["id"], error, outlook)
