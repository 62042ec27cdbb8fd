"""Who may ask for what."""

import hmac
import secrets
from collections.abc import Mapping
from enum import Enum

from aiohttp import hdrs, web

SUBPROTOCOL = "csi-survey"
TOKEN_PREFIX = "bearer."


class Role(Enum):
    VIEW = "view"
    EDIT = "edit"


ROLE = web.RequestKey("role", Role)


def new_token() -> str:
    return secrets.token_urlsafe(16)


def same_secret(given: str, secret: str) -> bool:
    """Compare in constant time. An empty secret matches nothing."""
    return bool(secret) and hmac.compare_digest(_as_sent(given), _as_sent(secret))


def role_of(request: web.Request, tokens: Mapping[str, Role]) -> Role | None:
    given = _token_in(request)
    roles = [role for token, role in tokens.items() if same_secret(given, token)]
    return roles[0] if roles else None


def offered_subprotocols(request: web.Request) -> list[str]:
    offered = request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL, "").split(",")
    return [name.strip() for name in offered if name.strip()]


def _token_in(request: web.Request) -> str:
    """Read `Authorization: Bearer`. A browser cannot set that on a WebSocket, so it offers `bearer.HEX` instead."""
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    for name in offered_subprotocols(request):
        if name.startswith(TOKEN_PREFIX):
            try:
                return bytes.fromhex(name.removeprefix(TOKEN_PREFIX)).decode()
            except ValueError:
                break
    return ""


def _as_sent(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
