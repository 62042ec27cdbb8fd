"""A web server on a thread of its own."""

import asyncio
import errno
import ipaddress
import logging
import socket
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from urllib.parse import quote

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from yarl import URL

from csisurvey.capture.network import LOOPBACK
from csisurvey.errors import SurveyError
from csisurvey.service.web import limits
from csisurvey.service.web.guard import HEALTH_PATH, guard
from csisurvey.service.web.pages import HEADERS, Pages
from csisurvey.service.web.tokens import Role

STOP_S = 0.2  # how long a request that is under way may delay stopping

log = logging.getLogger(__name__)
# The report of a malformed request quotes it, token and all.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


async def _alive(request: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


class WebServer:
    """Listens from when it is made until `close`. Handlers run on its thread, and only once `guard` has let them.

    `page` is the file in resources/web that a link opens. A `port` of 0 takes any free one. `names` are host names to
    answer to besides the machine's own.
    """

    def __init__(
        self,
        routes: Iterable[web.RouteDef],
        tokens: Mapping[str, Role],
        page: str,
        address: str = LOOPBACK,
        port: int = 0,
        health: Handler = _alive,
        names: Iterable[str] = (),
    ) -> None:
        pages = Pages(page)
        check = guard(dict(tokens), pages, [address, *names])
        application = web.Application(middlewares=[check], client_max_size=limits.LARGEST_MESSAGE)
        application.add_routes([web.get(HEALTH_PATH, health), *pages.routes(), *routes])
        application.on_response_prepare.append(_add_headers)
        listener = _listen(address, port)
        self.address, self.port = listener.getsockname()[:2]
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(application, listener)), name="Web server", daemon=True
        )
        self._thread.start()

    @property
    def url(self) -> str:
        """Where it is reached. On every address, that is by the machine's name."""
        everywhere = ipaddress.ip_address(self.address).is_unspecified
        return str(URL.build(scheme="http", host=socket.gethostname() if everywhere else self.address, port=self.port))

    def link(self, token: str) -> str:
        """Return what opens the page in a browser. It holds the token, so it must not be logged."""
        return f"{self.url}/#{quote(token, safe='')}"

    def close(self) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join()

    def __enter__(self) -> "WebServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _serve(self, application: web.Application, listener: socket.socket) -> None:
        runner = web.AppRunner(
            application,
            access_log=None,
            logger=log,
            keepalive_timeout=limits.IDLE_S,
            shutdown_timeout=STOP_S,
            lingering_time=STOP_S,  # for reading the rest of a refused body, so that the refusal arrives
            auto_decompress=False,
        )
        await runner.setup()
        assert runner.server
        http = runner.server
        accepting = await asyncio.get_running_loop().create_server(lambda: limits.Gate(http), sock=listener)
        await asyncio.wrap_future(self._stop)
        accepting.close()
        for connection in http.connections:
            if connection.transport:
                connection.transport.abort()  # a polite close would wait for a stalled reader
        await runner.cleanup()


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    response.headers["Server"] = "csi-survey"


def _listen(address: str, port: int) -> socket.socket:
    if not address:  # which a socket would take to mean every address
        raise SurveyError(f"Give an address to listen on, such as {LOOPBACK}.")
    if not 0 <= port < 2**16:
        raise SurveyError(f"{port} is not a port number.")
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        reasons = {
            errno.EADDRINUSE: "another program is using that port. Choose another",
            errno.EADDRNOTAVAIL: "that is not one of this machine's addresses",
        }
        raise SurveyError(f"Cannot listen on {address}:{port}: {reasons.get(error.errno or 0, error)}.") from error
