"""The survey as resources/web/phone.js shows it."""

from typing import NamedTuple

import shapely
from PySide6.QtCore import QObject

from csisurvey.gui.survey.notices import Notice
from csisurvey.gui.survey.stage import SurveyStage
from csisurvey.gui.window import MainWindow
from csisurvey.service.web.tokens import new_token
from csisurvey.site.layout import Floor, Item, Node, Shape
from csisurvey.survey import route
from csisurvey.survey.assemble import load_path
from csisurvey.survey.items import Capture

WALK_TOLERANCE_M = 0.05  # a walk is drawn to within this: less would send more of its positions

Message = dict[str, object]


class Recording(NamedTuple):
    """Names a capture or walk that is under way, and who began it."""

    id: str
    phone: str = ""  # empty for the window


class SurveyState(QObject):
    """Revisions and ids are random, so that a command left over from another session matches none."""

    def __init__(self, window: MainWindow, survey: SurveyStage) -> None:
        super().__init__(window)
        self._workspace = window.workspace
        self._project = window.workspace.project
        self._survey = survey
        self.revision = self._plan_revision = new_token()
        self.recording: Recording | None = None
        self._described: object = None
        self._paths: dict[str, list] = {}  # by blob
        self._workspace.changed.connect(self._follow_edit)
        survey.point_capture.changed.connect(self._follow_recording)
        window.canvas.tool_changed.connect(self._follow_recording)
        self._follow_recording()

    def undoable(self, redo: bool = False) -> str:
        """Name what a phone may undo or redo: captures and walks, and no other work done in the window."""
        label = self._project.redo_label if redo else self._project.undo_label
        return label if label in self._survey.saver.labels else ""

    def survey_if_changed(self) -> Message | None:
        if self._described == (now := (self.revision, self._workspace.selection)):
            return None
        self._described = now
        return {
            "type": "survey",
            "revision": self.revision,
            "plan": self._plan_revision,
            "floors": {floor: self._describe_floor(floor) for floor in self._project.floors},
            "left": self._survey.point_capture.work_left() if route.planned(self._project) else "",
            "undo": self.undoable(),
            "redo": self.undoable(redo=True),
        }

    def status(self) -> Message:
        notice = self._survey.notices.latest
        return {
            "type": "status",
            "floor": self._workspace.floor,
            "recording": self.recording and self.recording._asdict() | self._describe_recording(),
            "notice": notice and notice._asdict(),
            "unsaved": self._survey.saver.unsaved is not None,
            "as_test": self._survey.as_test.isChecked(),
            "simulated": self._workspace.simulated,
        }

    def _describe_floor(self, floor: int) -> Message:
        project, upcoming = self._project, self._survey.route.next_on(floor)
        visits = project.visits()
        points = [
            {"id": point.id, "xy": point.xy, "role": visits[point.id][-1].role if visits[point.id] else "planned"}
            for point in sorted(project.point_positions(floor)[0], key=lambda point: (point.route, point.id))
        ]
        walks = [self._path_of(walk) for walk in project.walks_on(floor)]
        return {"points": points, "walks": walks, "next": upcoming and upcoming.id}

    def _path_of(self, walk: Capture) -> list:
        if walk.path not in self._paths:
            xy = load_path(self._project, walk)
            if len(xy) > 1:
                xy = shapely.get_coordinates(shapely.LineString(xy).simplify(WALK_TOLERANCE_M))
            self._paths[walk.path] = xy.round(3).tolist()
        return self._paths[walk.path]

    def _describe_recording(self) -> Message:
        capture, walking = self._survey.point_capture, self._survey.walking
        if point := capture.point:
            where = {"floor": point.floor, "xy": point.xy}
            return {"kind": "point", "text": capture.status, "progress": round(capture.ring.fraction, 2)} | where
        assert walking.recorder
        return {
            "kind": "walk",
            "floor": walking.floor,
            "marks": walking.walk.marks,
            "paused": walking.walk.paused,
            "ending": walking.ending,
            "text": walking.so_far,
            "trouble": walking.recorder.hint,
        }

    def _follow_edit(self, kinds: frozenset[type[Item]]) -> None:
        self.revision = new_token()
        if kinds & {Floor, Shape, Node}:
            self._plan_revision = self.revision
        if Capture in kinds:
            self._survey.notices.latest = None  # its capture may be gone; a new one's verdict follows this

    def _follow_recording(self) -> None:
        under_way = self._survey.point_capture.point or self._survey.walking.recorder
        if under_way and not self.recording:
            self.recording = Recording(new_token())
        elif self.recording and not under_way:
            self.recording = None
            self._survey.notices.latest = Notice("Cancelled. Nothing was saved.", problem=True)  # unless news follows
