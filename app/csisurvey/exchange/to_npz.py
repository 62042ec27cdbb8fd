"""Write a dataset .npz with its extras, holding one capture in memory at a time."""

import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from csisurvey.exchange.archive import CHUNK_BYTES
from csisurvey.exchange.dataset_export import DatasetExport
from csisurvey.exchange.extras import PREFIX
from csisurvey.exchange.record_files import write_array
from csisurvey.progress import Progress, Step, portion

READING = 0.75  # of the whole job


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


def write_npz(export: DatasetExport, path: Path, progress: Progress) -> None:
    spools: dict[str, _Spool] = {}
    with ExitStack() as opened, zipfile.ZipFile(path, "w") as archive:
        for capture in export.captures(archive, portion(progress, 0, READING)):
            for name, rows in capture.items():
                if name not in spools:
                    spools[name] = _Spool(opened.enter_context(tempfile.TemporaryFile(dir=path.parent)), rows)
                spools[name].append(rows)
        for name, spool in spools.items():
            spool.move_to(archive, name, portion(progress, READING if name == "csi" else 1, 1))
        for name, array in export.descriptions(list(spools)).items():
            write_array(archive, name, array)
        export.write_manifest(archive)
        archive.filelist.sort(key=lambda member: member.filename.startswith(PREFIX))  # readers list `csi` first
