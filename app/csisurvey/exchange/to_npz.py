"""Write a dataset .npz with its extras, holding one capture in memory at a time."""

import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from msgspec.structs import replace

from csisurvey.exchange.columns import Columns, Part
from csisurvey.exchange.extras import PREFIX, Listed, checksum
from csisurvey.exchange.outgoing import Outgoing, write_array
from csisurvey.progress import Progress, Step, portion

BLOCK_BYTES = 1 << 22
READING = 0.75  # of the whole job


class _Spool:
    """An array that grows on disk, because a .npy starts with a length that is known only at the end."""

    def __init__(self, file: IO[bytes], first: np.ndarray) -> None:
        self.file, self.rows, self.like = file, 0, first[:0].copy()

    def append(self, rows: np.ndarray) -> None:
        self.file.write(np.ascontiguousarray(rows, self.like.dtype).data)
        self.rows += len(rows)

    def move_to(self, archive: zipfile.ZipFile, name: str, progress: Progress) -> None:
        header = np.lib.format.header_data_from_array_1_0(self.like) | {"shape": (self.rows, *self.like.shape[1:])}
        size = self.file.tell()
        self.file.seek(0)
        with self.file, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            while block := self.file.read(BLOCK_BYTES):
                member.write(block)
                progress(Step(self.file.tell() / size, f"Writing {name}"))


def write_npz(out: Outgoing, path: Path, progress: Progress) -> list[str]:
    """Return notes on what the standard arrays leave out."""
    columns, listed = Columns(out), {}
    with ExitStack() as opened, zipfile.ZipFile(path, "w") as archive:
        spools: dict[str, _Spool] = {}
        for part in columns.parts(portion(progress, 0, READING)):
            out.write_capture(archive, part.capture, {} if _csi_is_the_record(part, columns) else part.recordings)
            for name, rows in (arrays := part.arrays).items():
                if name not in spools:
                    spools[name] = _Spool(opened.enter_context(tempfile.TemporaryFile(dir=path.parent)), rows)
                spools[name].append(rows)
            if arrays:
                packets = checksum(arrays["csi"], arrays["time_s"], arrays["online"])
                listed[part.capture.id] = Listed(packets, checksum(arrays["xy"]))
        for name, spool in spools.items():
            spool.move_to(archive, name, portion(progress, READING if name == "csi" else 1, 1))
        if out.project.options.links_named:
            write_array(archive, "link_names", np.array(columns.link_names))
        write_array(archive, "simulated", np.array(out.project.simulated))
        write_array(archive, "about", np.array(columns.about(list(spools))))
        named = zip(columns.links, columns.link_names, strict=True)
        links = tuple(replace(link, name=name, node=out.aliases.text(link.node)) for link, name in named)
        out.write_manifest(archive, links=links, listed=listed)
        archive.filelist.sort(key=lambda member: member.filename.startswith(PREFIX))  # readers list `csi` first
    kept = ["What is not in the standard arrays is in the file's extras, and an import restores it."]
    return columns.notes + kept * bool(columns.notes)


def _csi_is_the_record(part: Part, columns: Columns) -> bool:
    """Say whether a capture came from a dataset and is all in `csi`, so that storing it again would only double it."""
    if not part.arrays or len(csi := part.arrays["csi"]) != part.capture.rows:
        return False
    widths = {link.node: link.width_mhz for link in columns.links if link.streams == 1}
    return all(
        recording.packets.hardware == "dataset"
        and (recording.packets.raw.shape[1:], recording.packets.raw.dtype) == ((1, *csi.shape[2:]), csi.dtype)
        and widths.get(node) == 0
        and not recording.packets.meta["width_mhz"].any()
        and np.array_equal(recording.packets.meta["time_s"], part.arrays["time_s"][recording.row], equal_nan=True)
        for node, recording in part.recordings.items()
    )
