"""Which parts of the CSI a survey measured. Data that lacks some would be placed wrongly, so it is refused."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.record import Axes, Record
from csisurvey.survey.dataset import Dataset, Link, heard
from csisurvey.survey.lazy_csi import Csi, in_batches
from csisurvey.survey.windows import WINDOW, at_most

SAMPLED_PACKETS = 2000  # more would notice rarer values, and take longer
USUAL_PRESENCE = 0.9  # a value that the survey itself lacked more often is one that the model can do without
# Of a link's values that may be zero throughout: a deep fade does that to a few, and padding to many.
MOST_FADED_SHARE = 0.1


@dataclass(frozen=True)
class Measured(Record):
    prefix = "measured."

    phase: Annotated[np.ndarray, Axes("link")]  # False where a link had amplitudes only
    # The share of a link's packets that held each value; NaN where unknown.
    presence: Annotated[np.ndarray, Axes("link", "antenna", "subcarrier")]

    @staticmethod
    def of(data: Dataset) -> Measured:
        sample = data[at_most(len(data), SAMPLED_PACKETS)].csi
        phase = _links_with_phase(sample)
        if np.iscomplexobj(sample) and not phase.all():  # the sample may have missed a link that is seldom heard
            phase = _links_with_phase(data.csi)
        return Measured(phase, _presence(sample))

    def conform(self, data: Dataset) -> Dataset:
        """Return data with the survey's links cut down to what the survey measured, or raise SurveyError."""
        (antennas, subcarriers), wanted = data.csi.shape[2:], self.presence.shape[1:]
        if (antennas, subcarriers) != wanted:
            raise SurveyError(
                f"The data has {antennas} antennas and {subcarriers} subcarriers, "
                f"but the survey has {wanted[0]} and {wanted[1]}."
            )
        self._require_phase(data)
        self._require_values(data)
        csi = np.asarray(data.csi)
        if np.iscomplexobj(csi) and not self.phase.all():
            csi = np.where(self.phase[:, None, None], csi, np.abs(csi))
        unsurveyed = self.presence == 0
        if (np.abs(csi[:, unsurveyed]) > 0).any():
            csi = np.where(unsurveyed, np.nan, csi)
        return replace(data, csi=csi)

    def _require_phase(self, data: Dataset) -> None:
        """Check each capture on its own, since a file may join captures from two tools."""
        if not self.phase.any():
            return
        csi = np.asarray(data.csi)
        with_phase = _with_phase(csi)
        packet, link = np.nonzero(~with_phase & self.phase)
        real = heard(csi[packet, link])
        packet, link = packet[real], link[real]
        # A packet of a few small whole numbers can be real by chance, but not all those of a capture.
        lacking = [
            data.links[number].name
            for number in np.unique(link)
            if not np.isin(data.capture[packet[link == number]], data.capture[with_phase[:, number]]).all()
        ]
        if lacking:
            raise SurveyError(
                f"The data has amplitudes only for {', '.join(lacking)}, but the model was trained on complex CSI. "
                "Give it complex CSI, or train on amplitudes."
            )

    def _require_values(self, data: Dataset) -> None:
        csi = data.csi[at_most(len(data), SAMPLED_PACKETS)]
        usual = self.presence >= USUAL_PRESENCE
        absent = usual & (_presence(csi) == 0)
        for number, link in enumerate(data.links):
            padded = (absent[number] & np.isnan(csi[:, number]).all(axis=0)).any()
            if padded or absent[number].sum() > MOST_FADED_SHARE * usual[number].sum():
                raise SurveyError(
                    f"The data for {link.name} lacks {_describe(absent[number], usual[number])} that the survey has. "
                    "Record it with the survey's antennas and channel width, or survey again with these."
                )


def require_same_channels(links: tuple[Link, ...], surveyed: tuple[Link, ...]) -> None:
    """Raise SurveyError where a link says that it was recorded on another channel or width than the survey's."""
    given = {link.name: link for link in links if link.named}
    for wanted in surveyed:
        link = given.get(wanted.name, wanted)
        for what, ours, theirs in (
            ("channel", link.channel, wanted.channel),
            ("channel width", link.width_mhz, wanted.width_mhz),
        ):
            if ours and theirs and ours != theirs:
                raise SurveyError(
                    f"The {what} of {link.name} is {ours} in the data, but {theirs} in the survey. "
                    "Restore the survey's set-up, or survey again."
                )


def _presence(csi: Csi) -> np.ndarray:
    """Return `Measured.presence`. It is unknown for a link that heard less than a window."""
    counts, packets = np.zeros(csi.shape[1:], int), np.zeros((csi.shape[1], 1, 1), int)
    for batch in in_batches(csi):
        held = np.abs(batch) > 0
        counts += held.sum(axis=0)
        packets += held.any(axis=(2, 3), keepdims=True).sum(axis=0)
    return (counts / np.where(packets >= WINDOW, packets, np.nan)).astype(np.float32)


def _links_with_phase(csi: Csi) -> np.ndarray:
    return np.asarray(np.any([_with_phase(batch).any(axis=0) for batch in in_batches(csi)], axis=0))


def _with_phase(csi: np.ndarray) -> np.ndarray:
    """Return whether each record has an imaginary part, [packet, link]."""
    if not np.iscomplexobj(csi):
        return np.zeros(csi.shape[:2], bool)
    return heard(csi.imag)


def _describe(absent: np.ndarray, usual: np.ndarray) -> str:
    """Name what is absent from one link, given both as [antenna, subcarrier]."""
    antennas = usual.any(axis=1) & (absent == usual).all(axis=1)
    if antennas.any():
        return f"{antennas.sum()} of the {usual.any(axis=1).sum()} antennas"
    return f"{absent.any(axis=0).sum()} of the {usual.any(axis=0).sum()} subcarriers"
