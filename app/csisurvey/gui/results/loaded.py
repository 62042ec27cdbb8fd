"""The project's evaluations, loaded once each, and which of them is on show."""

from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.gui.workspace import Workspace
from csisurvey.site.layout import Node, Shape, Zone
from csisurvey.survey.items import Capture, Point, StoredResult

APPROXIMATE = "live estimate"  # the name of the one entry that the project does not store


class Entry(NamedTuple):
    evaluation: Evaluation
    stale: bool


class LoadedResults(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._project = workspace.project
        self._loaded: dict[str, Evaluation] = {}  # by blob
        self._approximate: tuple[Evaluation, str] | None = None  # with the survey's digest at the time
        self.entries: dict[str, Entry] = {}  # by model name
        self.problems: list[str] = []
        self.chosen = ""
        workspace.watch([Capture, Point, Shape, Node, Zone, StoredResult], self._reload)

    @property
    def current(self) -> Entry | None:
        return self.entries.get(self.chosen)

    def choose(self, name: str) -> None:
        if name in self.entries and name != self.chosen:
            self.chosen = name
            self.changed.emit()

    def put_approximate(self, evaluation: Evaluation) -> None:
        """Show it, unless a measured result that is still current is on show."""
        self._approximate = evaluation, self._project.digest
        if not self.current or self.current.stale:
            self.chosen = APPROXIMATE
        self._reload()

    def _reload(self) -> None:
        results = self._project.results.values()
        loaded = self._loaded
        digest = self._project.digest
        self._loaded = {}
        self.entries = {}
        self.problems = []
        for result in results:
            try:
                evaluation = loaded.get(result.blob) or Evaluation.from_bytes(self._project.blob(result.blob))
            except SurveyError as error:
                self.problems.append(f"{result.model}: {error}")
                continue
            self._loaded[result.blob] = evaluation
            self.entries[result.model] = Entry(evaluation, result.survey != digest)
        if self._approximate:
            evaluation, estimated = self._approximate
            self.entries[APPROXIMATE] = Entry(evaluation, estimated != digest)
        if self.chosen not in self.entries:
            self.chosen = min(self.entries, key=lambda name: self.entries[name].stale, default="")
        self.changed.emit()
