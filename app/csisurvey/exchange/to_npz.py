"""Write a dataset .npz with its extras, holding one capture in memory at a time."""

import json
import tempfile
import uuid
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.exchange import record_files
from csisurvey.exchange.archive import CHUNK_BYTES
from csisurvey.exchange.columns import Columns, Part
from csisurvey.exchange.extras import PREFIX, checksum
from csisurvey.exchange.incoming import counted
from csisurvey.exchange.manifest import Listed
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.exchange.record_files import ID_ARRAY, export_id_of, set_aside_path, write_array, write_records
from csisurvey.exchange.records import (
    RECORD,
    as_bytes,
    describe_records,
    record_arrays,
    recording_arrays,
)
from csisurvey.files import replacing
from csisurvey.progress import Progress, Step, portion
from csisurvey.survey.assemble import UNHEARD
from csisurvey.survey.dataset import links_by_node

READING = 0.75  # of the whole job


def export_npz(out: Outgoing, path: Path, progress: Progress) -> list[str]:
    """Write the dataset, and beside it the records that its arrays cannot hold. Return notes on those."""
    beside = set_aside_path(path)
    with ExitStack() as finishing:
        partial = finishing.enter_context(replacing(path))
        set_aside = _SetAside(out, beside, finishing)
        notes = _write_dataset(out, partial, set_aside, progress)
        set_aside.finish()
        progress(Step(1, "Saving"))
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


class _Spool:
    """An array that grows on disk, because a .npy starts with a length that is known only at the end."""

    def __init__(self, file: IO[bytes], first: np.ndarray) -> None:
        self.file = file
        self.rows = 0
        self.like = first[:0].copy()

    def append(self, rows: np.ndarray) -> None:
        self.file.write(np.ascontiguousarray(rows, self.like.dtype).data)
        self.rows += len(rows)

    def move_to(self, archive: zipfile.ZipFile, name: str, progress: Progress) -> None:
        header = np.lib.format.header_data_from_array_1_0(self.like) | {"shape": (self.rows, *self.like.shape[1:])}
        size = self.file.tell()
        self.file.seek(0)
        with self.file, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            while block := self.file.read(CHUNK_BYTES):
                member.write(block)
                progress(Step(self.file.tell() / size, f"Writing {name}"))


def _write_dataset(out: Outgoing, path: Path, set_aside: _SetAside, progress: Progress) -> list[str]:
    columns = Columns(out)
    listed = {}
    spools: dict[str, _Spool] = {}
    with ExitStack() as opened, zipfile.ZipFile(path, "w") as archive:
        for part in columns.parts(portion(progress, 0, READING)):
            out.write_capture(archive, part.capture, part.recordings)
            records = _divide_records(part, columns, set_aside)
            if not part.arrays:
                continue
            arrays = part.arrays | {"record": records}
            for name, rows in arrays.items():
                if name not in spools:
                    spools[name] = _Spool(opened.enter_context(tempfile.TemporaryFile(dir=path.parent)), rows)
                spools[name].append(rows)
            listed[part.capture.id] = Listed(
                packets=checksum(arrays["csi"], arrays["time_s"], arrays["online"]),
                xy=checksum(arrays["xy"]),
                records=checksum(*(arrays[name] for name in record_arrays() if name in arrays)),
            )
        for name, spool in spools.items():
            spool.move_to(archive, name, portion(progress, READING if name == "csi" else 1, 1))
        if out.project.options.links_named:
            write_array(archive, "link_names", np.array(columns.link_names))
        if any(link.tones_hz for link in columns.links):
            write_array(archive, "tones_hz", columns.tones_hz())
        if not all(link.level_known for link in columns.links):
            write_array(archive, "level_known", np.array([link.level_known for link in columns.links]))
        write_array(archive, "simulated", np.array(columns.simulated))
        write_array(archive, "about", np.array(columns.about(list(spools))))
        named = zip(columns.links, columns.link_names, strict=True)
        links = tuple(replace(link, name=name, node=out.aliases.text(link.node)) for link, name in named)
        out.write_manifest(archive, links=links, listed=listed, set_aside=set_aside.export_id)
        archive.filelist.sort(key=lambda member: member.filename.startswith(PREFIX))  # readers list `csi` first
    return columns.notes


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
