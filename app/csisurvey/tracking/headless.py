"""Live tracking with no window, as the service and the Python API run it."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, RLock, Thread

from csisurvey.capture.hub import Hub
from csisurvey.capture.replay import Replay
from csisurvey.capture.source import Source
from csisurvey.errors import SurveyError
from csisurvey.pacing import paced_rounds
from csisurvey.survey.dataset import Link, links_by_node
from csisurvey.survey.items import StoredModel
from csisurvey.survey.live import routing_of
from csisurvey.survey.project import Project
from csisurvey.tracking.context import ModelContext
from csisurvey.tracking.given_logs import Logs, check_receivers, named_logs
from csisurvey.tracking.kept_sources import KeptSources
from csisurvey.tracking.loading import load_locator
from csisurvey.tracking.locator import Locator, choose_model
from csisurvey.tracking.remembered import InFile
from csisurvey.tracking.rough import TOO_FEW, is_rough, rough_model
from csisurvey.tracking.session import TrackingSession

# The rest between rounds is the longest that a device which has just been heard waits to be followed. A crowd makes a
# round costly, so it rests for longer then, and leaves the time to the fixes.
REST_TIMES_WORK, SHORTEST_REST_S, LONGEST_REST_S = 100, 0.2, 1.0
RESTART_S = 5.0  # after tracking has failed: sooner would fill the log with a fault that lasts
CARRIED = "carried receiver"
NO_SOURCES = "The project has no saved source of packets. Add one in the window."

log = logging.getLogger(__name__)


class HeadlessTracking:
    """It only reads the project, so the window and `train` can change that meanwhile, and it follows their changes.

    Fixes reach the session's listeners on the tracker's thread, and all else runs on a thread of this object's. Both
    hold `lock` while they use the session, and so must any other thread.
    """

    def __init__(self, path: Path, model: str | None = None, calibration_file: Path | None = None) -> None:
        self._saved_as = _signature(path)
        self.project = Project.open(path, write=False)
        self.hub = Hub()
        self.lock = RLock()
        store = InFile(self.project, calibration_file) if calibration_file else None
        self.session = TrackingSession(self.project, self.hub, self._run_locked, store)
        self.sources = KeptSources(self.project, self.hub)
        self.revision = 0  # counts the times that the project was read again
        self.project_problem = ""  # why its latest state is not the one in use
        self.each_round: list[Callable[[], object]] = []  # called on this object's thread, with `lock` free
        self._model_name = model
        self._loaded_links: tuple[Link, ...] = ()  # a model of version 0.1.0 may tell them only once it is loaded
        self._worked_at = time.monotonic()
        self._stop = Event()
        self._thread = Thread(target=self._run, name="headless tracking", daemon=True)
        try:
            self._track_with(*self._load_model(self.project))
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        self._thread.start()

    def add(self, source: Source) -> None:
        with self.lock:
            self.hub.add(source)

    def connect(self) -> None:
        """Open the project's saved sources, and keep them open. Its simulator, if it has one, wanders."""
        if self.project.options.simulated and not (self.sources.wanted or self.project.options.sources):
            from csisurvey.capture.simulator import Simulator

            simulator = Simulator(self.project.site)
            simulator.walk()
            self.add(simulator)
        self.sources.wanted = True

    def replay_of(self, logs: Logs) -> Source:
        """Return a source that plays logs at their recorded pace, once it is added."""
        if not logs:
            raise SurveyError("Give a log to replay.")
        if self._receiver_carried and len(logs) == 1:  # whose name means nothing
            return Replay({CARRIED: next(iter(logs.values()))})
        return Replay(named_logs(logs, *self._node_names(), receiver_carried=False))

    def check_receivers(self, names: Iterable[str]) -> None:
        if not self._receiver_carried:
            check_receivers(names, *self._node_names())

    @property
    def links(self) -> tuple[Link, ...]:
        """Those of the model in use."""
        model = self.session.model
        return (model.selection.links or self._loaded_links) if model else ()

    @property
    def lacks_sources(self) -> bool:
        return self.sources.wanted and not self.project.options.sources and not self.hub.sources()

    @property
    def _receiver_carried(self) -> bool:
        return self.project.options.setup.carried == "receiver"

    def _node_names(self) -> tuple[list[str], list[str]]:
        """Return the model's nodes, and the project's."""
        return list(links_by_node(self.links)), [node.name for node in self.project.nodes.values()]

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()
        with self.lock:
            self.session.run(None)
        self.session.close()  # which waits for the tracker's thread, so that must be able to take the lock
        self.hub.close()
        self.project.close()

    def _run_locked(self, work: Callable[[], None]) -> None:
        with self.lock:
            work()

    def _load_model(self, project: Project) -> tuple[StoredModel, Locator | None]:
        """Return the model to use, loaded if it is a new one, or raise SurveyError. Tracking goes on meanwhile."""
        model = self._choose_model(project)
        ModelContext.of(project, model)  # which refuses a model that has lost one of its floors
        return model, None if is_rough(model) or model == self.session.model else load_locator(project, model)

    def _track_with(self, model: StoredModel, loaded: Locator | None) -> None:
        routing = routing_of(self.project, simulating=self.project.options.simulated)
        with self.lock:
            self.hub.route(routing)
            if loaded:
                self._loaded_links = loaded.links
            self.session.run(model, loaded)

    def _choose_model(self, project: Project) -> StoredModel:
        """With no trained model, track roughly. A trained one that is in use is never exchanged for that."""
        if project.models or self._model_name or (self.session.model and not self.session.rough):
            return choose_model(project, self._model_name)
        if model := rough_model(project):
            return model
        raise SurveyError(f"The project has no trained model. Train one first. {TOO_FEW}")

    def _follow_file(self) -> None:
        """Take up all of a saved project, or none of it if it is half copied or its model cannot be used."""
        if (saved_as := _signature(self.project.path)) == self._saved_as:
            return
        self._saved_as = saved_as
        try:
            with Project.open(self.project.path, write=False) as newer:
                model, loaded = self._load_model(newer)
                with self.lock:
                    self.project.swap_with(newer)
                    self._track_with(model, loaded)
        except SurveyError as error:
            self.project_problem = str(error)
        else:
            self.project_problem = ""
            self.revision += 1

    def _restart_if_failed(self) -> None:
        if not self.session.error:
            self._worked_at = time.monotonic()
        elif time.monotonic() - self._worked_at > RESTART_S:
            self._worked_at = time.monotonic()
            with self.lock:
                model = self.session.model
                self.session.run(None)
                self.session.run(model)

    def _run(self) -> None:
        listen = partial(self._run_locked, self.session.listen)
        steps: list[Callable[[], object]] = [self._follow_file, self._restart_if_failed, self.sources.keep, listen]
        for _ in paced_rounds(self._stop, REST_TIMES_WORK, SHORTEST_REST_S, LONGEST_REST_S):
            for step in (*steps, *self.each_round):
                try:
                    step()
                except Exception:  # one step's fault must not end the others, in a program that runs unattended
                    log.exception("A step of tracking failed")


def _signature(path: Path) -> tuple[int, ...]:
    """Return what changes whenever a file is saved or replaced."""
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return ()
