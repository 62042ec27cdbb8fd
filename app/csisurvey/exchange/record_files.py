"""Records that neither a log nor the standard arrays can hold, as plain arrays in a file of their own.

They are never put inside the dataset or the extras, where they would be handed on unseen.
"""

import zipfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.archive import Archive
from csisurvey.exchange.manifest import RawForm

SET_ASIDE_ENDING = ".set-aside.npz"
ID_ARRAY = "export_id"  # ties a file of set-aside records to its dataset, whatever either is renamed to
MEANINGS = {
    "raw": "[packet, stream, antenna, subcarrier, (real, imaginary)]. The hardware's integers, or a dataset's values",
    "meta": "[packet]. Time, sender, level and form",
    "header": "[packet]. The hardware's own fields",
    "row": "[packet]. Which of the capture's transmissions it is",
    "number": "[packet]. Its place among the node's packets, in the order heard",
}


def write_array(file: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    with file.open(f"{name}.npy", "w") as member:
        np.lib.format.write_array(member, array, allow_pickle=False)


def write_records(file: zipfile.ZipFile, recording_name: str, arrays: Mapping[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        write_array(file, f"{recording_name}/{name}", array)


def read_records(archive: Archive, recording_name: str, form: RawForm) -> dict[str, np.ndarray] | None:
    """Return what `write_records` was given, or None if it is not there."""
    if not all(f"{recording_name}/{name}" in archive for name in MEANINGS):
        return None
    arrays = {name: archive.read(f"{recording_name}/{name}") for name in MEANINGS}
    raw, number = arrays["raw"], arrays["number"]
    right_raw = raw.shape[1:] == form.shape and raw.dtype == form.dtype
    if not (right_raw and number.shape == raw.shape[:1] and number.dtype.kind == "i"):
        raise archive.error(f"the arrays of `{recording_name}` do not fit together.")
    return arrays


def set_aside_path(dataset: Path) -> Path:
    """A .mat keeps its ending in the name, so that it does not share the file with a .npz of the same name."""
    return dataset.with_name((dataset.stem if dataset.suffix.lower() == ".npz" else dataset.name) + SET_ASIDE_ENDING)


def export_id_of(path: Path) -> str:
    """Return the id in a file of set-aside records, or an empty string if it is not one."""
    if path.is_file():
        with suppress(SurveyError), Archive(path) as archive:
            if archive.header(ID_ARRAY).shape == ():
                return str(archive.read(ID_ARRAY))
    return ""


def open_set_aside(dataset: Path, export_id: str, opened: ExitStack) -> Archive | None:
    """Open the set-aside records of an export, if they lie beside it."""
    if export_id:
        for path in sorted(dataset.parent.glob(f"*{SET_ASIDE_ENDING}")):
            if export_id_of(path) == export_id:
                return opened.enter_context(Archive(path))
    return None
