"""A TCP proxy on loopback that delays, holds and drops, as a phone's Wi-Fi does."""

import asyncio
import threading
from contextlib import suppress


class SlowLink:
    """`delay_s` slows what goes up to the server. What travels in a direction that is `held` waits until it is not."""

    def __init__(self, server_port):
        self.delay_s = 0.0
        self.held = set()  # of "up" and "down"
        self._server_port = server_port
        self._writers = set()
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()))
        self._thread.start()
        self._ready.wait()

    def drop(self):
        """Cut every connection, losing whatever is on its way."""

        async def cut():
            for writer in self._writers:
                writer.transport.abort()

        asyncio.run_coroutine_threadsafe(cut(), self._loop).result()

    def close(self):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _run(self):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        self._ready.set()
        await self._stop.wait()
        server.close()

    async def _connect(self, from_phone, to_phone):
        writers = {to_phone}
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
            writers.add(to_server)
            self._writers |= writers
            await asyncio.gather(self._carry(from_phone, to_server, "up"), self._carry(from_server, to_phone, "down"))
        self._writers -= writers
        for writer in writers:
            writer.close()

    async def _carry(self, reader, writer, direction):
        while data := await reader.read(1 << 16):
            await asyncio.sleep(self.delay_s if direction == "up" else 0)
            while direction in self.held:
                await asyncio.sleep(0.01)
            if writer.is_closing():
                return
            writer.write(data)
        writer.close()
