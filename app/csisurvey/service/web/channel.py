"""A WebSocket that sends JSON to every reader, and in which a stalled reader delays nobody."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from csisurvey.service.web import limits
from csisurvey.service.web.tokens import ROLE, SUBPROTOCOL, Role, offered_subprotocols

LARGEST_BACKLOG = 1 << 20  # bytes that may wait for one reader: more rides out a longer stall, and holds more memory
HEARTBEAT_S = 20.0  # a reader that has not answered a ping after half of this again is gone


class _Envelope(msgspec.Struct):
    """A message of type `clock` is answered at once with the server's time, which also shows that the link is up."""

    type: str = ""
    sent: float = 0.0


class _Reader:
    """One connection's unsent messages. Channel's lock guards them."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.loop = asyncio.get_running_loop()
        self.unsent: dict[Hashable, bytes] = {}
        self.backlog = 0
        self.wake = asyncio.Event()


class Channel:
    """Route a path to `handle`. Any thread may call the other methods, which never wait.

    `receive` is given each message from a reader that may edit, on the server's thread. If it raises
    `msgspec.DecodeError`, that reader is disconnected.
    """

    def __init__(self, receive: Callable[[str], None] | None = None) -> None:
        self._receive = receive
        self._lock = threading.Lock()
        self._readers: set[_Reader] = set()
        self._retained: dict[str, bytes] = {}

    @property
    def readers(self) -> int:
        return len(self._readers)

    def publish(self, message: object) -> None:
        """Send to today's readers. One that falls too far behind is disconnected, so none misses a message unawares."""
        data = msgspec.json.encode(message)
        with self._lock:
            for reader in self._readers:
                overflowed = reader.backlog > LARGEST_BACKLOG
                reader.backlog += len(data)
                if reader.backlog <= LARGEST_BACKLOG:
                    self._queue(reader, object(), data)
                elif not overflowed:
                    reader.loop.call_soon_threadsafe(reader.transport.abort)

    def retain(self, topic: str, message: object) -> None:
        """Set the latest state of something. New readers get it too, and a slow one skips to the newest."""
        data = msgspec.json.encode(message)
        with self._lock:
            if data != self._retained.get(topic):
                self._retained[topic] = data
                for reader in self._readers:
                    self._queue(reader, topic, data)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        offered = offered_subprotocols(request)
        if offered and SUBPROTOCOL not in offered:  # aiohttp would log them, token and all
            raise web.HTTPBadRequest(text=f"Offer the subprotocol {SUBPROTOCOL}, or none.")
        socket = web.WebSocketResponse(
            protocols=[SUBPROTOCOL], heartbeat=HEARTBEAT_S, max_msg_size=limits.LARGEST_MESSAGE, compress=False
        )
        await socket.prepare(request)
        if request.transport is None:
            return socket
        reader = _Reader(request.transport)
        with self._lock:
            self._readers.add(reader)
            for topic, data in self._retained.items():
                self._queue(reader, topic, data)
        sending = asyncio.create_task(self._send(reader, socket))
        try:
            await self._listen(reader, socket, request[ROLE])
        finally:
            with self._lock:
                self._readers.remove(reader)
            sending.cancel()
        return socket

    @staticmethod
    def _queue(reader: _Reader, key: Hashable, data: bytes) -> None:
        if not reader.unsent:
            reader.loop.call_soon_threadsafe(reader.wake.set)
        reader.unsent.pop(key, None)  # so that messages keep their order
        reader.unsent[key] = data

    async def _send(self, reader: _Reader, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            while await reader.wake.wait():
                with self._lock:
                    reader.wake.clear()
                    batch, reader.unsent, reader.backlog = reader.unsent, {}, 0
                for data in batch.values():
                    await socket.send_frame(data, WSMsgType.TEXT)

    async def _listen(self, reader: _Reader, socket: web.WebSocketResponse, role: Role) -> None:
        allowance = limits.Allowance()
        async for message in socket:
            if message.type is not WSMsgType.TEXT:
                refusal = "Send JSON as text."
            elif not allowance.take():
                refusal = "Too many messages."
            else:
                refusal = self._take(reader, message.data, role)
            if refusal:
                await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=refusal.encode())

    def _take(self, reader: _Reader, text: str, role: Role) -> str:
        """Act on a message, or return why it is refused."""
        try:
            envelope = msgspec.json.decode(text, type=_Envelope)
            if envelope.type == "clock":
                answer = {"type": "clock", "sent": envelope.sent, "server": time.time()}
                with self._lock:
                    self._queue(reader, _Envelope, msgspec.json.encode(answer))
            elif role is Role.EDIT and self._receive:
                self._receive(text)
            else:
                return "This connection is only for viewing."
        except (msgspec.DecodeError, RecursionError):
            return "That message is not understood."
        return ""
