"""Calibration that a project remembers from one run to the next."""

import time
from contextlib import suppress

import msgspec

from csisurvey.errors import SurveyError
from csisurvey.survey.items import StoredCalibration, StoredModel
from csisurvey.survey.project import Project
from csisurvey.tracking.calibration.state import CalibrationState, SharedCalibration

SAVE_EVERY_S = 60.0  # a crash loses this much learning, and each save waits for the disk


class RememberedCalibration:
    """Keeps `shared` and the project in step. Every method runs on the thread that edits the project.

    Calibration says how today differs from a survey, so it serves every model of that survey and no other.
    """

    def __init__(self, project: Project) -> None:
        self.shared = SharedCalibration()
        self.own_devices: set[str] = set()  # a device's name is its address, so a stranger's is never stored
        self._project = project
        self._survey = ""  # the `Selection.digest` that `shared` is measured against
        self._as_surveyed = True
        self._saved_at = time.monotonic()

    def use(self, model: StoredModel) -> None:
        if model.selection.digest != self._survey:
            self._survey = model.selection.digest
            self._recall()

    def set_as_surveyed(self, as_surveyed: bool) -> None:
        """Say whether packets come from the surveyed set-up. What others teach, the simulator's too, is not kept."""
        if as_surveyed and not self._as_surveyed:
            self._recall()
        self._as_surveyed = as_surveyed

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        self._saved_at = time.monotonic()
        stored, learned = self._stored_state(), self.shared.state
        own = {name: device for name, device in learned.devices.items() if name in self.own_devices}
        state = CalibrationState(learned.receivers, stored.devices | own)
        if state != stored and self._as_surveyed:
            with suppress(SurveyError):  # tracking goes on in a busy or read-only project, and the next save may work
                self._store(state)

    def forget(self) -> None:
        if self._stored():
            self._store(None)
        self.shared.forget()

    def _recall(self) -> None:
        self.shared.forget()
        self.shared.teach(self._stored_state(), self.shared.generation)

    def _stored(self) -> StoredCalibration | None:
        return next((each for each in self._project.calibrations.values() if each.survey == self._survey), None)

    def _stored_state(self) -> CalibrationState:
        if stored := self._stored():
            with suppress(msgspec.ValidationError):  # it is learned again in a short walk
                return msgspec.convert(stored.state, CalibrationState)
        return CalibrationState()

    def _store(self, state: CalibrationState | None) -> None:
        other_surveys = {model.selection.digest for model in self._project.models.values()} - {self._survey}
        with self._project.edit("Calibration", undoable=False) as edit:
            for stored in self._project.calibrations.values():
                if stored.survey not in other_surveys:
                    edit.delete(stored)
            if state:
                edit.put(StoredCalibration(self._survey, msgspec.to_builtins(state)))
