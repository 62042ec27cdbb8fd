"""A dataset .mat, presented as the .npz that it stands for."""

import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.archive import Archive, Header
from csisurvey.exchange.limits import MAX_NAME
from csisurvey.exchange.records import RECORD
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.matlab.variables import fields_of, holds_dataset, is_mat, load_variables
from csisurvey.radio.unreadable import start_of

DATASET_ENDINGS = (".npz", ".mat")
EXTRAS_VARIABLE = "csi_survey"
VECTORS = ("capture", "time_s", "floor", "role", "link_names", "level_known")
PLAIN = ("csi", "xy", "online", "rss_dbm", "tones_hz", "simulated", *VECTORS)


def is_dataset(path: Path) -> bool:
    """Tell a dataset from a log. A .mat can be either, and its variables show which."""
    if is_mat(start := start_of(path)):
        return holds_dataset(path)
    if start.startswith(b"PK"):
        with suppress(SurveyError), Archive(path) as archive:
            if "csi" in archive:
                return True
    return path.suffix.lower() == ".npz"  # so that a damaged one is refused as a dataset


def open_archive(path: Path) -> Archive:
    return MatArchive(path) if path.suffix.lower() == ".mat" or is_mat(start_of(path)) else Archive(path)


class MatArchive(Archive):
    """The arrays are held in memory. An export's extras are a .npz inside the file, which the base class reads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        structures = {"record": RECORD} | {f"header_{name}": codec.header for name, codec in CODECS.items()}
        variables, names = load_variables(path, {*PLAIN, *structures, EXTRAS_VARIABLE}, "csi")
        for required in ("csi", "capture"):
            if required not in variables:
                raise self.error(
                    f"a dataset needs the variables csi, capture and xy, and there is no `{required}`. "
                    f"It holds: {', '.join(names[:20]) or 'nothing'}. "
                    "If it is one receiver's log, import its folder, or a table that lists it."
                )
        self._arrays = {name: self._plain(name, variables[name]) for name in PLAIN if name in variables}
        self._restore_axes()
        for name, dtype in structures.items():
            if (array := _structured(variables.get(name), dtype, self._arrays["csi"].shape[:2])) is not None:
                self._arrays[name] = array
        extras = io.BytesIO()
        if isinstance(packed := variables.get(EXTRAS_VARIABLE), np.ndarray) and packed.dtype == np.uint8:
            extras.write(packed.tobytes())
        else:
            zipfile.ZipFile(extras, "w").close()
        super().__init__(path, extras)

    def __contains__(self, name: str) -> bool:
        return name in self._arrays or super().__contains__(name)

    def header(self, name: str) -> Header:
        if name not in self._arrays:
            return super().header(name)
        return Header(self._arrays[name].shape, False, self._arrays[name].dtype)

    def read(self, name: str) -> np.ndarray:
        return self._arrays[name] if name in self._arrays else super().read(name)

    def pieces(self, name: str, lengths: Sequence[int]) -> Iterator[np.ndarray]:
        return map(np.ascontiguousarray, np.split(self.read(name), np.cumsum(lengths)[:-1]))

    def _plain(self, name: str, value: Any) -> np.ndarray:
        """Undo what MATLAB does to any array: two axes at least, logicals as bytes, and text in cells."""
        if not isinstance(value, np.ndarray) or value.dtype.names:
            raise self.error(f"`{name}` must be a full array, and not sparse or a struct.")
        if value.dtype.hasobject:
            cells = value.ravel().tolist()
            if not all(isinstance(cell, np.ndarray) and cell.size <= 1 and cell.dtype.kind in "Uiuf" for cell in cells):
                raise self.error(f"`{name}` is a cell array. Only single names or numbers may be in cells.")
            items = [cell.item() if cell.size else "" for cell in cells]
            if any(isinstance(item, str) and len(item) > MAX_NAME for item in items):
                raise self.error(f"`{name}` has a name of over {MAX_NAME} letters, which is the limit.")
            value = np.array(items).reshape(value.shape)
        if name in ("simulated", "level_known") and value.dtype.kind in "iuf":
            value = value != 0
        if name == "simulated":
            return value.squeeze()
        return value.ravel() if name in VECTORS and value.squeeze().ndim <= 1 else value

    def _restore_axes(self) -> None:
        """Put back the axes that were squeezed out of `csi`, and turn arrays that have a column for each packet."""
        arrays = self._arrays
        csi, packets = arrays["csi"], arrays["capture"].size
        if len(csi) != packets:
            remedy = "Move that axis first, with permute." if packets in csi.shape else "Give each packet one."
            raise self.error(
                f"`csi` is {_size(csi)}, and its first axis must be the packets, but `capture` has {packets:,} values. "
                + remedy
            )
        for name in ("xy", "online"):
            if name in arrays and arrays[name].ndim == 2 and len(arrays[name]) != packets == arrays[name].shape[1]:
                arrays[name] = arrays[name].T
        if csi.ndim not in (2, 3):
            return
        links = None
        if "link_names" in arrays:
            links = arrays["link_names"].size
        elif "online" in arrays:
            links = arrays["online"].size // max(packets, 1)
        if links == csi.shape[1] or csi.shape[1] == 1:
            arrays["csi"] = csi.reshape(*csi.shape[:2], 1, math.prod(csi.shape[2:]))
        elif links == 1 or csi.ndim == 2:
            arrays["csi"] = csi.reshape(packets, 1, math.prod(csi.shape[1:-1]), csi.shape[-1])
        else:
            middle, last = csi.shape[1:]
            raise self.error(
                f"`csi` is {_size(csi)}, so its second axis could be links or antennas. Give it all four axes: "
                f"reshape(csi, [], {middle}, 1, {last}) for links, "
                f"or reshape(csi, [], 1, {middle}, {last}) for antennas."
            )


def _size(array: np.ndarray) -> str:
    return " × ".join(map(str, array.shape))


def _structured(value: object, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray | None:
    """Turn a struct of arrays back into an array of structures; None if it has not been trimmed along with `csi`."""
    fields = fields_of(value)
    if not fields or tuple(fields) != dtype.names:
        return None
    if not all(
        isinstance(field, np.ndarray)
        and field.dtype.kind in "iuf"
        and field.size == math.prod(shape + dtype[name].shape)
        for name, field in fields.items()
    ):
        return None
    array = np.zeros(shape, dtype)
    for name, field in fields.items():
        array[name] = field.reshape(array[name].shape)
    return array
