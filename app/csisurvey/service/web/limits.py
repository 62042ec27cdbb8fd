"""How much one peer may ask of the server. Each limit is far above what a page or a polling program needs."""

import asyncio
import time

from aiohttp import web

LARGEST_MESSAGE = 16_384  # bytes in a request's body, or in a WebSocket message from a reader
MOST_CONNECTIONS = 256
MOST_CONNECTIONS_A_HOST = 64
IDLE_S = 15.0  # a connection that has not completed a request for this long is closed
REQUESTS_A_SECOND = 100.0
BURST = 300.0


class Allowance:
    """A token bucket: it holds up to BURST requests, and refills at REQUESTS_A_SECOND."""

    def __init__(self) -> None:
        self._left = BURST
        self._counted = time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left = min(BURST, self._left + (now - self._counted) * REQUESTS_A_SECOND)
        self._counted = now
        if self._left < 1:
            return False
        self._left -= 1
        return True


class Gate(asyncio.Protocol):
    """Hands a new connection to the HTTP server, or closes it at once if there are too many."""

    def __init__(self, server: web.Server) -> None:
        self._server = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        hosts = [_host(other.transport) for other in self._server.connections if other.transport]
        if len(hosts) >= MOST_CONNECTIONS or hosts.count(_host(transport)) >= MOST_CONNECTIONS_A_HOST:
            transport.close()
            return
        handler = self._server()
        transport.set_protocol(handler)
        handler.connection_made(transport)


def _host(transport: asyncio.BaseTransport) -> str:
    peer = transport.get_extra_info("peername")
    return peer[0] if peer else ""
