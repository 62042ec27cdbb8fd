"""A phone's commands, carried out by the window's own capture and walk logic."""

import time

from csisurvey.errors import SurveyError
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.phone.state import Recording, SurveyState
from csisurvey.gui.survey.notices import Notice
from csisurvey.gui.survey.stage import SurveyStage
from csisurvey.gui.survey.tools import to_millimetres
from csisurvey.gui.window import MainWindow
from csisurvey.service import phone
from csisurvey.survey.items import Point

OLDEST_PRESS_S = 20.0  # a longer wait would ride out more outages, but the surveyor may have moved on
CLOCK_SLACK_S = 3.0  # half the slowest round trip that the page puts up with, and so the most that its dates are off
CHANGED = "The survey changed before that arrived, so nothing was done. Look, and try again."


class RemoteControl:
    """Runs on the GUI thread, so commands take turns with the mouse and keys. A refusal is a SurveyError."""

    def __init__(self, window: MainWindow, survey: SurveyStage, state: SurveyState) -> None:
        self._window = window
        self._workspace = window.workspace
        self._project = window.workspace.project
        self._survey = survey
        self._state = state

    def carry_out(self, command: phone.Command) -> None:
        if isinstance(command, phone.OnRecording):
            self._act_on_recording(command)
        elif isinstance(command, phone.OnSurvey):
            self._act_on_survey(command)

    def let_go(self) -> None:
        """Keep a phone's walk up to its last mark, since no more can come."""
        if self._survey.walking.remote:
            self._survey.walking.deactivate()

    def _act_on_survey(self, command: phone.OnSurvey) -> None:
        if self._state.recording:
            raise SurveyError("Another capture or walk is under way. Try again when it has finished.")
        if self._workspace.importing:
            raise SurveyError("The computer is busy with an import. Try again when that has finished.")
        if command.revision != self._state.revision:
            raise SurveyError(CHANGED)
        match command:
            case phone.Undo(redo=redo):
                self._undo(redo)
            case phone.SaveAgain():
                self._survey.saver.retry()
            case _ if abs(time.time() - command.time_s) > OLDEST_PRESS_S:
                raise SurveyError("That took too long to arrive, so nothing was recorded. Press again where you stand.")
            case _:
                self._begin(command)
                if self._state.recording:  # else a notice says why not
                    self._state.recording = Recording(command.id, command.phone)

    def _begin(self, command: phone.OnSurvey) -> None:
        match command:
            case phone.CaptureAt(floor=floor, xy=xy) if floor in self._project.floors:
                self._show(floor)
                self._survey.capture(Point(floor, to_millimetres(xy)))
            case phone.CapturePoint(point=number, retake=retake) if number in self._project.points:
                point, visits = self._project.points[number], self._project.visits()[number]
                self._show(point.floor)
                self._survey.capture(point, visits[-1] if retake and visits else None)
            case phone.StartWalk(floor=floor) if floor in self._project.floors:
                self._show(floor)
                self._window.canvas.set_tool(self._survey.walking)
                self._survey.walking.begin(remote=True)
            case _:
                raise SurveyError(CHANGED)

    def _show(self, floor: int) -> None:
        self._workspace.set_stage(Stage.SURVEY)
        self._workspace.set_floor(floor)
        self._window.reset_tool()

    def _undo(self, redo: bool) -> None:
        if not (label := self._state.undoable(redo)):
            raise SurveyError("Only captures and walks can be undone from a phone.")
        before = self._state.revision
        self._window.commands[Command.REDO if redo else Command.UNDO].trigger()
        if self._state.revision == before:
            raise SurveyError(phone.FAILED)
        self._survey.notices.latest = Notice(f"The {label.lower()} is {'back' if redo else 'undone'}.")

    def _act_on_recording(self, command: phone.OnRecording) -> None:
        recording, walking = self._state.recording, self._survey.walking
        if not recording or recording.id != command.recording:
            latest = self._survey.notices.latest
            raise SurveyError(f"That came after the recording had ended. {latest.text if latest else ''}".strip())
        match command:
            case phone.Cancel() if not walking.recorder:
                self._survey.point_capture.cancel()
            case phone.Finish():  # from any phone, since the one that began it may have died
                walking.finish()
            case _ if command.phone != recording.phone or not walking.recorder:
                raise SurveyError("Only the device that began a walk can change it.")
            case phone.Mark(xy=xy):
                walking.mark(to_millimetres(xy), self._dated(command))
            case phone.Pause(paused=paused):
                walking.set_paused(paused, self._dated(command))
            case phone.TakeBack():
                walking.take_back_mark()
            case phone.Cancel():
                walking.cancel()

    def _dated(self, command: phone.Command) -> float:
        """Return a touch's time, between the walk's previous event and now. A false date would misplace packets."""
        walking, now = self._survey.walking, time.time()
        assert walking.recorder
        if self._workspace.simulator:
            return now  # its walker goes when it is told
        earliest = max(walking.recorder.started, walking.walk.latest_s)
        if not earliest - CLOCK_SLACK_S <= command.time_s <= now + CLOCK_SLACK_S:
            walking.finish()
            raise SurveyError("The phone's clock jumped, so the walk ends at the tap before. Start another.")
        return max(earliest, min(command.time_s, now))
