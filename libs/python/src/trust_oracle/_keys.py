import base64
import hashlib
import secrets
import time
import uuid
from collections.abc import Mapping
from typing import Any, Literal

import httpx
import jwt
import rfc8785
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from . import wire
from ._json import well_formed
from ._settings import type_fault
from .errors import misuse

Custody = Literal["self", "oracle"]

_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
_MIN_SEED_LENGTH = 32


class AgentKey:
    """An agent's P-256 key. It follows from a seed and the agent's id, so no key ever needs storing."""

    def __init__(self, seed: str, agent_id: str) -> None:
        hkdf = HKDF(SHA256(), 48, salt=b"trust-oracle.agent-key.v1", info=agent_id.encode())
        bits = int.from_bytes(hkdf.derive(well_formed(seed).encode()), "big")
        # FIPS 186-5 A.2.1, as in the TypeScript SDK. Every stored agent depends on that.
        self._private = ec.derive_private_key(bits % (_P256_ORDER - 1) + 1, ec.SECP256R1())
        point = self._private.public_key().public_numbers()
        x, y = (base64url(coordinate.to_bytes(32, "big")) for coordinate in (point.x, point.y))
        self.public_jwk = {"kty": "EC", "crv": "P-256", "x": x, "y": y}

    def sign(self, message: bytes) -> str:
        return base64url(jwt.get_algorithm_by_name("ES256").sign(message, self._private))

    def dpop(self, method: str, url: str, access_token: str) -> str:
        """RFC 9449 §4.2."""
        target = {"htm": method.upper(), "htu": htu_of(url), "ath": ath_of(access_token)}
        claims = {**target, "jti": str(uuid.uuid4()), "iat": int(time.time())}
        return jwt.encode(claims, self._private, "ES256", {"typ": "dpop+jwt", "jwk": self.public_jwk})


class Custodian:
    """Derives agents' keys. An API key would not do as the seed, since the Oracle knows it."""

    def __init__(self, custody: Custody, seed: str | None) -> None:
        if seed is not None and (fault := type_fault(seed)):
            raise misuse(f"The key seed {fault}.")
        if seed is not None and len(seed) < _MIN_SEED_LENGTH:
            raise misuse(
                f"The key seed needs {_MIN_SEED_LENGTH} characters or more. Try: openssl rand -base64 32"
            )
        self.has_seed = seed is not None
        self._seed = seed or secrets.token_urlsafe(32)
        self._custody = custody
        self.holds_keys(custody)

    def holds_keys(self, custody: Custody | None) -> bool:
        if custody not in (None, "self", "oracle"):
            raise misuse('The option custody must be "self" or "oracle".')
        return (custody or self._custody) == "self"

    def key_of(self, agent_id: str) -> AgentKey:
        return AgentKey(self._seed, agent_id)

    def assert_can_act_as(self, agent: wire.Agent) -> None:
        key = agent["public_key"]
        if key is not None and self.key_of(agent["id"]).public_jwk["x"] != key["x"]:
            raise misuse(
                "That agent holds its own key. Set ORACLE_KEY_SEED to the seed with which it was spawned."
            )


def authorization_headers(access_token: str, key: AgentKey | None, method: str, url: str) -> dict[str, str]:
    """With no key, the token is a bearer's."""
    if key is None:
        return {"authorization": f"Bearer {access_token}"}
    return {"authorization": f"DPoP {access_token}", "dpop": key.dpop(method, url, access_token)}


def htu_of(url: str) -> str:
    """A URL without its query and fragment."""
    parsed = httpx.URL(url)
    is_usual_port = parsed.port == {"http": 80, "https": 443}.get(parsed.scheme)
    host = parsed.copy_with(port=None if is_usual_port else parsed.port).netloc.decode()
    return f"{parsed.scheme}://{host}{parsed.raw_path.partition(b'?')[0].decode()}"


def ath_of(access_token: str) -> str:
    return base64url(hashlib.sha256(access_token.encode()).digest())


def thumbprint(jwk: Mapping[str, Any]) -> str:
    """RFC 7638, for EC and OKP keys."""
    required = {name: jwk[name] for name in ("crv", "kty", "x", "y") if name in jwk}
    return base64url(hashlib.sha256(rfc8785.dumps(required)).digest())


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
