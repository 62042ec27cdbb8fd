"""What a dataset .npz and a .mat both hold: the arrays, the extras, and beside them the set-aside records."""

import json
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.exchange import record_files
from csisurvey.exchange.columns import Columns, Part
from csisurvey.exchange.extras import checksum
from csisurvey.exchange.manifest import Listed
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.exchange.record_files import ID_ARRAY, export_id_of, set_aside_path, write_array, write_records
from csisurvey.exchange.records import RECORD, describe_records, record_arrays, recording_arrays
from csisurvey.files import replacing
from csisurvey.progress import Progress, Step
from csisurvey.radio.packets import as_bytes
from csisurvey.survey.arrangement import UNHEARD
from csisurvey.survey.dataset import levels_known, links_by_node
from csisurvey.wording import counted


def export_dataset(
    out: Outgoing, path: Path, write: Callable[["DatasetExport", Path, Progress], None], progress: Progress
) -> list[str]:
    """Write the dataset, and beside it the records that its arrays cannot hold. Return notes on those."""
    beside = set_aside_path(path)
    with ExitStack() as finishing:
        partial = finishing.enter_context(replacing(path))
        set_aside = _SetAside(out, beside, finishing)
        export = DatasetExport(out, set_aside)
        write(export, partial, progress)
        set_aside.finish()
        progress(Step(1, "Saving"))
    notes = export.columns.notes
    if set_aside.records:
        notes.append(
            f"{beside.name} holds the {counted(set_aside.records, 'record')} that the arrays cannot. An import "
            f"restores them if it lies beside {path.name}. They may be other people's, so think before passing it on."
        )
    elif export_id_of(beside):
        beside.unlink()  # it went with the dataset that has just been replaced
    return notes


class _SetAside:
    """The file of set-aside records, which is made only if there are any."""

    def __init__(self, out: Outgoing, path: Path, finishing: ExitStack) -> None:
        self._out, self._path, self._finishing = out, path, finishing
        self._file: zipfile.ZipFile | None = None
        self.export_id = ""
        self.records = 0

    def add(self, recording_name: str, arrays: dict[str, np.ndarray]) -> None:
        if self._file is None:
            if self._path.exists() and not export_id_of(self._path):
                raise SurveyError(f"{self._path} is needed for the export, but is yours. Choose another name.")
            partial = self._finishing.enter_context(replacing(self._path))
            self._file = self._finishing.enter_context(zipfile.ZipFile(partial, "w"))
            self.export_id = uuid.uuid4().hex
        write_records(self._file, recording_name, arrays)
        self.records += len(arrays["row"])

    def finish(self) -> None:
        if self._file is not None:
            write_array(self._file, ID_ARRAY, np.array(self.export_id))
            write_array(
                self._file, "about", np.array(json.dumps(self._out.about_every_capture(arrays=record_files.MEANINGS)))
            )


class DatasetExport:
    """What a format's writer asks for, in the order of these methods."""

    def __init__(self, out: Outgoing, set_aside: _SetAside) -> None:
        self._out, self._set_aside = out, set_aside
        self.columns = Columns(out)
        self._listed: dict[int, Listed] = {}

    def captures(self, extras: zipfile.ZipFile, progress: Progress) -> Iterator[dict[str, np.ndarray]]:
        """Yield each capture's rows of the arrays, and add the rest of it to `extras` or set it aside."""
        for part in self.columns.parts(progress):
            self._out.write_capture(extras, part.capture, part.recordings)
            records = _divide_records(part, self.columns, self._set_aside)
            if not part.arrays:
                continue
            arrays = part.arrays | {"record": records}
            self._listed[part.capture.id] = Listed(
                packets=checksum(arrays["csi"], arrays["time_s"], arrays["online"]),
                xy=checksum(arrays["xy"]),
                records=checksum(*(arrays[name] for name in record_arrays() if name in arrays)),
            )
            yield arrays

    def descriptions(self, written: list[str]) -> dict[str, np.ndarray]:
        """Return the arrays that have no row for each packet, given the names of those that have."""
        columns = self.columns
        arrays = {}
        if self._out.project.options.links_named:
            arrays["link_names"] = np.array(columns.link_names)
        if any(link.tones_hz for link in columns.links):
            arrays["tones_hz"] = columns.tones_hz()
        if not all(link.level_known for link in columns.links):
            arrays["level_known"] = levels_known(columns.links)
        return arrays | {"simulated": np.array(columns.simulated), "about": np.array(columns.about(written))}

    def write_manifest(self, extras: zipfile.ZipFile) -> None:
        named = zip(self.columns.links, self.columns.link_names, strict=True)
        links = tuple(replace(link, name=name, node=self._out.aliases.text(link.node)) for link, name in named)
        self._out.write_manifest(extras, links=links, listed=self._listed, set_aside=self._set_aside.export_id)


def _divide_records(part: Part, columns: Columns, set_aside: _SetAside) -> np.ndarray:
    """Return a capture's rows of the `record` array, and set aside every packet that they do not restore."""
    records = np.zeros(part.packet.shape, RECORD)
    node_links = links_by_node(columns.links)
    for node, original in part.recordings.items():
        recording = columns.out.aliases.recording(original)
        left_over = np.ones(len(recording.row), bool)
        if part.arrays and (links := node_links.get(node)):
            rows = np.flatnonzero(part.packet[:, links[0]] != UNHEARD)
            if len(rows):
                numbers = part.packet[rows, links[0]]
                places = rows[:, None], np.array(links)
                phase = columns.links[links[0]].phase
                described, restorable = describe_records(recording, numbers, part.arrays["csi"], places, phase)
                as_bytes(records)[places] = as_bytes(described)
                left_over[numbers[restorable]] = False
        if left_over.any():
            name = columns.out.recording_name(part.capture, node)
            set_aside.add(name, recording_arrays(recording, np.flatnonzero(left_over)))
    return records
