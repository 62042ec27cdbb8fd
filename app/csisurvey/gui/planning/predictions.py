"""Every floor's prediction, kept up to date on a thread so that a drag never waits for it."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, Signal

from csisurvey.errors import SurveyError
from csisurvey.evaluate.planning import floors
from csisurvey.evaluate.planning.prediction import Prediction
from csisurvey.evaluate.planning.predictor import Predictor
from csisurvey.gui.workspace import Workspace
from csisurvey.site.layout import XY
from csisurvey.survey.contents import Contents
from csisurvey.survey.plan_edits import placed_nodes

log = logging.getLogger(__name__)


class _Question(NamedTuple):
    floor: int
    bearings: bool
    plan: tuple  # all else that its Predictor is made from
    receivers: list[XY]


class Predictions(QObject):
    """It answers one question at a time, always the latest, and the floor in view first.

    Every method runs on the GUI thread, except `_answer`.
    """

    changed = Signal()
    _answered = Signal(object, object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.by_floor: dict[int, Prediction] = {}
        self.wanted = False
        self.busy = False
        self._dragged: dict[int, XY] = {}  # by the node's id
        self._questions: dict[int, _Question] = {}  # those that `by_floor` answers
        self._plans: dict[int, tuple[bool, tuple]] = {}  # by floor, until the next edit
        self._predictor: tuple[_Question, Predictor] | None = None  # the thread's own
        self._thread = ThreadPoolExecutor(1, "prediction")
        self._closed = False
        self._answered.connect(self._keep, Qt.ConnectionType.QueuedConnection)
        workspace.changed.connect(self._follow_edit)
        workspace.closing.connect(self._close)

    def set_wanted(self, wanted: bool) -> None:
        self.wanted = wanted
        self._ask()
        self.changed.emit()

    def drag(self, node: int, xy: XY) -> None:
        """Predict as if a node stood somewhere else, until `end_drag`."""
        self._dragged = {node: xy}
        self._ask()

    def end_drag(self) -> None:
        self._dragged = {}
        self._ask()

    def _follow_edit(self) -> None:
        self._plans.clear()
        self._ask()

    def _ask(self) -> None:
        if self.busy or self._closed or not self.wanted:
            return
        project = self._workspace.project.snapshot()
        for floor in sorted(project.floors, key=lambda floor: floor != self._workspace.floor):
            question = self._question(project, floor)
            if question != self._questions.get(floor):
                self.busy = True
                self._thread.submit(self._answer, project, question)
                return

    def _question(self, project: Contents, floor: int) -> _Question:
        if floor not in self._plans:
            shapes = project.shapes_on(floor)
            surveyed = floors.surveyed_on(project, floor).tobytes()
            plan = project.floors[floor], len(project.floors), shapes, surveyed, project.requirements
            self._plans[floor] = floors.has_bearings(project), plan
        receivers = [self._dragged.get(node.id, node.xy) for node in placed_nodes(project, floor) if node.xy]
        return _Question(floor, *self._plans[floor], receivers)

    def _answer(self, project: Contents, question: _Question) -> None:
        """Run on the thread. The last Predictor is kept, so that moving one receiver costs only that one."""
        floor, bearings, _, receivers = question
        try:
            if not self._predictor or self._predictor[0]._replace(receivers=receivers) != question:
                requirements = project.requirements.values()
                self._predictor = question, floors.predictor_for(project, floor, requirements, bearings)
            prediction = floors.prediction_of(self._predictor[1], receivers)
        except SurveyError as reason:
            prediction = floors.no_prediction(project, floor, reason)
        except Exception as error:  # colours that froze without a word would be worse
            log.exception("The prediction failed")
            self._predictor = None
            prediction = floors.no_prediction(project, floor, SurveyError(f"The prediction failed: {error!r}"))
        self._answered.emit(question, prediction)

    def _keep(self, question: _Question, prediction: Prediction) -> None:
        self.busy = False
        if not self._closed:
            self._questions[question.floor] = question
            self.by_floor[question.floor] = prediction
            self._ask()
            self.changed.emit()

    def _close(self) -> None:
        self._closed = True
        self._thread.shutdown()
