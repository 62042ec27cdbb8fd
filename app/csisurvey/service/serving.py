"""The tracking service: headless tracking, and everything that it tells."""

import logging
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import msgspec
from aiohttp import web

from csisurvey.exchange.aliases import Aliases
from csisurvey.service import status
from csisurvey.service.status import Status
from csisurvey.service.web.channel import Channel
from csisurvey.service.web.plan import plan_routes
from csisurvey.service.web.server import WebServer
from csisurvey.service.web.tokens import Role
from csisurvey.tracking.headless import NO_SOURCES, HeadlessTracking
from csisurvey.tracking.messages import Event, Fix
from csisurvey.tracking.rough import is_rough

STATUS_EVERY_S = 1.0
CONNECTING_S = 5.0  # that receivers are given to be heard at the start, before the log calls them offline
MOST_LABELLED = 1024  # names and sentences that are remembered without their addresses

log = logging.getLogger(__name__)


class Output(Protocol):
    """Somewhere that fixes go. None of its methods may wait for the network, except `close`."""

    problem: str  # why it is not working now, with no address or secret in it; else empty

    def publish(self, message: Fix | Event) -> None:
        """It is called on the tracker's thread."""

    def describe(self, devices: dict[str, Fix | None]) -> None:
        """Learn of every device, and its latest fix. It is called several times a second, and before `start`."""

    def start(self) -> None: ...

    def close(self) -> None: ...


class Service:
    """Nothing can be changed through it, so its token is only for viewing. It closes what it is given."""

    def __init__(
        self,
        tracking: HeadlessTracking,
        token: str,
        address: str,
        port: int,
        outputs: Sequence[Output] = (),
        host_names: Sequence[str] = (),
    ) -> None:
        self._tracking, self._session, self._outputs = tracking, tracking.session, outputs
        self._channel = Channel()
        self._revision = -1
        self._status_due = 0.0
        self._started = time.monotonic()
        self._logged: set[str] = set()
        self._update_status()
        routes = [
            web.get("/api/devices", self._devices),
            web.get("/api/receivers", self._receivers),
            web.get("/api/status", self._status),
            web.get("/api/stream", self._channel.handle),
            *plan_routes(lambda: tracking.project, lambda name: self._labelled(name)),
        ]
        self.web = WebServer(routes, {token: Role.VIEW}, "live.html", address, port, self._health, host_names)
        self._describe_devices()
        for output in outputs:
            output.start()
        with tracking.lock:
            self._session.announcer.listeners += [self._channel.publish, *(output.publish for output in outputs)]
        tracking.each_round += [self._describe_devices, self._update_status, self._log_changes]

    def close(self) -> None:
        self._tracking.close()
        for output in self._outputs:
            output.close()
        self.web.close()

    # On the tracking's own thread.

    def _describe_devices(self) -> None:
        with self._tracking.lock:
            devices = status.expected_devices(self._session)
        for output in self._outputs:
            output.describe(devices)

    def _update_status(self) -> None:
        tracking, session = self._tracking, self._session
        if time.monotonic() < self._status_due and self._revision == tracking.revision:
            return
        self._status_due = time.monotonic() + STATUS_EVERY_S
        if self._revision != tracking.revision:
            self._revision = tracking.revision
            self._labelled = lru_cache(MOST_LABELLED)(Aliases(tracking.project, keep=False).text)
        with tracking.lock:
            model, error, faults = session.model, session.error, session.faults
        nodes = [link.node for link in tracking.links]
        receivers = status.receivers(tracking.hub, nodes, faults, self._labelled)
        with tracking.lock:
            problems = status.tracking_problems(session, tracking.hub, receivers)
        problems += [output.problem for output in self._outputs if output.problem]
        # These name files and ports of this machine, so their details go to the log alone.
        self._details = [error, tracking.project_problem, *tracking.sources.problems.values()]
        summaries = (
            ("Tracking has stopped.", error),
            ("The saved project cannot be used, so the service keeps the earlier one.", tracking.project_problem),
            ("A saved source is not working.", tracking.sources.problems),
        )
        problems += [f"{summary} The log says why." for summary, happened in summaries if happened]
        if tracking.lacks_sources:
            problems.append(NO_SOURCES)
        self.status = Status(
            "failed" if error else "degraded" if problems else "ok",
            tuple(map(self._labelled, problems)),
            model.name if model else "",
            model.trained if model else 0.0,
            bool(model and not is_rough(model) and tracking.project.is_stale(model)),
            tracking.revision,
            tuple(receivers),
        )
        self._channel.retain("status", self.status)

    def _log_changes(self) -> None:
        """Log each thing once, when it becomes so."""
        now = self.status
        trained = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(now.trained))
        model = f"Tracking with the {now.model} model trained on {trained}." if now.trained else ""
        lines = [line for line in (model, *(now.problems or ["All is well."]), *self._details) if line]
        if time.monotonic() < self._started + CONNECTING_S:
            lines = [line for line in lines if not line.startswith(status.OFFLINE)]
        for line in lines:
            if line not in self._logged:
                log.info("%s", line)
        self._logged = set(lines)

    # On the web server's thread.

    async def _devices(self, request: web.Request) -> web.Response:
        with self._tracking.lock:
            devices = status.devices(self._session)
        return _json([status.describe_device(name, fix) for name, fix in devices.items()])

    async def _receivers(self, request: web.Request) -> web.Response:
        return _json(self.status.receivers)

    async def _status(self, request: web.Request) -> web.Response:
        return _json(self.status)

    async def _health(self, request: web.Request) -> web.Response:
        """Anybody may ask, so it says one word. Only a fault that a restart might mend fails the check."""
        word = self.status.status
        return web.json_response({"status": word}, status=503 if word == "failed" else 200)


def _json(value: object) -> web.Response:
    return web.json_response(body=msgspec.json.encode(value))
