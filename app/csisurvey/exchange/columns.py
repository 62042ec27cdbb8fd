"""The arrays of an exported dataset, one capture at a time. The .npz, .mat and CSV writers share them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from csisurvey.exchange.manifest import distinct
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.progress import Progress, Step
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.packets import as_bytes
from csisurvey.survey.arrangement import Arrangement, arrange_capture, records_used, set_aside
from csisurvey.survey.assemble import fill, load_path, load_recordings
from csisurvey.survey.items import Capture
from csisurvey.survey.links import with_tones
from csisurvey.survey.recording import Recording
from csisurvey.survey.selection import selected

MEANINGS = {
    "csi": "[packet, link, antenna, subcarrier]. Linear: its square follows received power, in mW where the hardware "
    "reports it, and else is 1. NaN where the link missed the packet. "
    "Antennas in order; subcarriers from the lowest frequency",
    "capture": "[packet]. Packets recorded in one go share it",
    "xy": "[packet, 2]. Metres; it changes within a capture on a walk",
    "time_s": "[packet]. Seconds: Unix time where known, else the receiver's clock, else NaN",
    "floor": "[packet]. The floor's name",
    "role": "[packet]. train or test",
    "online": "[packet, link]. False where the receiver was off, so that its silence says nothing",
    "rss_dbm": "[packet, link]. Received signal strength, dBm; NaN where unknown",
    "record": "[packet, link]. Each receiver's own time, the sender, and the `step` that a raw value of 1 became",
}
HEADER_MEANING = "[packet, link]. The hardware's own fields; zero where the link missed the packet"


class Part(NamedTuple):
    capture: Capture
    recordings: dict[str, Recording]
    arrays: dict[str, np.ndarray]  # a row a packet; empty where none of the capture's packets is in the dataset
    packet: np.ndarray  # for those rows, as `Arrangement.packet`


class Columns:
    """The dataset that training would see, with the test captures, and with every tone of wide links."""

    def __init__(self, out: Outgoing) -> None:
        self.out = out
        project = out.project
        self._selection = project.selection
        captures = selected(project, self._selection)
        self.links = tuple(with_tones(project, link) for link in self._selection.links)
        self.simulated = self._selection.simulated
        self.notes = list(self._selection.notes)
        self._used = 0
        self.link_names = distinct(out.aliases.text(link.name) for link in self.links)
        self._chosen = {capture.id: capture for capture in captures}
        self.most_rows = sum(capture.rows for capture in captures)
        self._floor_type = np.array(list(out.floor_labels.values())).dtype

    def parts(self, progress: Progress) -> Iterator[Part]:
        """Yield every capture of the project, whether or not it is in the dataset."""
        captures = list(self.out.project.captures.values())
        for done, capture in enumerate(captures):
            progress(Step(done / len(captures), "Exporting captures"))
            recordings = load_recordings(self.out.project, capture)
            arrangement = arrange_capture(capture, recordings, self._selection) if capture.id in self._chosen else None
            if arrangement and len(arrangement.rows):
                yield Part(capture, recordings, self._arrays(capture, recordings, arrangement), arrangement.packet)
            else:
                yield Part(capture, recordings, {}, np.empty((0, len(self.links)), int))
        self.notes += set_aside(self._chosen.values(), self._used)

    def about(self, arrays: list[str], setups: bool = True) -> str:
        """Describe the dataset, as JSON. The set-ups list every capture, which is too long for a spreadsheet's cell."""
        links = [self._link(name, index) for index, name in enumerate(self.link_names)]
        meanings = {name: HEADER_MEANING if name.startswith("header_") else MEANINGS[name] for name in arrays}
        about = self.out.about(arrays=meanings, links=links, simulated=self.simulated)
        if setups:
            about |= {"setups": self.out.setups(), "left_out": [self.out.aliases.text(note) for note in self.notes]}
        return json.dumps(about)

    def tones_hz(self) -> np.ndarray:
        """Return each tone's offset from the centre, [link, subcarrier]; NaN where unknown or padded."""
        tones = np.full((len(self.links), max(link.subcarriers for link in self.links)), np.nan)
        for own, link in zip(tones, self.links, strict=True):
            own[: len(link.tones_hz)] = link.tones_hz
        return tones

    def _link(self, name: str, index: int) -> dict[str, Any]:
        link = self.links[index]
        about: dict[str, Any] = {"name": name, "node": self.out.aliases.text(link.node), "stream": link.stream + 1}
        about["width_mhz"] = link.width_mhz or None
        if link.tones_hz:
            about["subcarriers_hz_from_centre"] = link.tones_hz
        if not link.level_known:
            about["level_known"] = False
        return about

    def _arrays(
        self, capture: Capture, recordings: dict[str, Recording], arrangement: Arrangement
    ) -> dict[str, np.ndarray]:
        self._used += records_used(arrangement, self.links)
        data = fill(recordings, self.links, arrangement)
        heard = arrangement.heard
        count = len(data)
        rss_dbm = np.full(heard.shape, np.nan, np.float32)
        headers = {
            name: np.zeros(heard.shape, CODECS[name].header) for name in sorted(self.out.hardware & CODECS.keys())
        }
        for index, link in enumerate(self.links):
            if (here := heard[:, index]).any():
                packets, numbers = recordings[link.node].packets, arrangement.packet[here, index]
                rss_dbm[here, index] = packets.meta["rss_dbm"][numbers]
                if packets.hardware in headers:
                    as_bytes(headers[packets.hardware])[here, index] = as_bytes(packets.header)[numbers]
        return {
            "csi": data.csi,
            "capture": np.full(count, capture.id, np.int64),
            "xy": load_path(self.out.project, capture)[arrangement.rows].astype(float),
            "time_s": data.time_s,
            "floor": np.full(count, self.out.floor_labels[capture.floor], self._floor_type),
            "role": np.full(count, capture.role, "U5"),
            "online": data.online,
            "rss_dbm": rss_dbm,
        } | {f"header_{name}": header for name, header in headers.items()}
