"""Load the variables of a MATLAB file, whose sizes are checked before they are inflated."""

import io
import struct
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.radio.matlab.elements import FILE_HEADER, MatFile, Variable
from csisurvey.unpacking import ALWAYS_INFLATED_BYTES, DAMAGE, GIB, MAX_INFLATION, MAX_READ_BYTES

SAVE_AGAIN = "In MATLAB or Octave, load it and then run save('copy.mat', '-v7')."
DATASET_MARKS = {"capture", "xy"}  # beside `csi`, either shows a dataset
SIGNATURES = (b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file", b"# Created by Octave", b"Octave-1-")
_OBJECT = object()  # in place of one that only MATLAB can read


def is_mat(start: bytes) -> bool:
    """Say whether a file that starts so was saved by MATLAB or Octave, in any version."""
    return start.startswith(SIGNATURES) or start[FILE_HEADER - 4 : FILE_HEADER] in (b"\0\x01IM", b"\x01\0MI")


def holds_dataset(path: Path) -> bool:
    """Say whether a MATLAB file is a dataset, as against one receiver's log. Its arrays may be a struct's fields."""
    with _errors_explained(path):
        file, found = _open(path)
        structs = [variable for variable in found.values() if variable.is_one_struct and "csi" not in found]
        groups = [found, *(fields_of(value) or {} for value in _loaded(path, file, structs).values())]
    return any("csi" in names and not DATASET_MARKS.isdisjoint(names) for names in groups)


def load_all(path: Path) -> dict[str, Any]:
    with _errors_explained(path):
        file, found = _open(path)
        return _loaded(path, file, list(found.values()))


def load_variables(path: Path, wanted: Collection[str], main: str) -> tuple[dict[str, Any], list[str]]:
    """Return the wanted variables, and the names of all. They may also be the fields of a struct that has `main`."""
    with _errors_explained(path):
        return _load(path, wanted, main)


@contextmanager
def _errors_explained(path: Path) -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    try:
        with warnings.catch_warnings(action="ignore"):  # what SciPy warns of is refused below, with its name
            yield
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error
    except SurveyError as error:
        raise SurveyError(f"{path.name}: {error}") from None
    except (*DAMAGE, MatReadError, struct.error, ArithmeticError, LookupError, UnboundLocalError) as error:
        raise SurveyError(f"{path.name}: the file is damaged ({error}).") from error


def _open(path: Path) -> tuple[MatFile, dict[str, Variable]]:
    size = path.stat().st_size
    with path.open("rb") as opened:
        _check_version(opened.read(FILE_HEADER))
    _check_size(size, size)
    file = MatFile(path.read_bytes())
    return file, {variable.name: variable for variable in file.variables() if variable.name}


def _loaded(path: Path, file: MatFile, needed: list[Variable]) -> dict[str, Any]:
    from scipy.io.matlab import loadmat

    _check_size(sum(variable.size for variable in needed), path.stat().st_size)
    return {
        variable.name: _OBJECT if variable.is_opaque else loadmat(io.BytesIO(file.alone(variable)))[variable.name]
        for variable in needed
    }


def _load(path: Path, wanted: Collection[str], main: str) -> tuple[dict[str, Any], list[str]]:
    from scipy.io.matlab import MatlabOpaque

    file, found = _open(path)
    loaded = _loaded(path, file, [variable for name, variable in found.items() if name in wanted or main not in found])
    if main not in loaded:
        holders = [name for name, value in loaded.items() if main in (fields_of(value) or ())]
        if len(holders) > 1:
            raise SurveyError(f"both `{holders[0]}` and `{holders[1]}` hold `{main}`. Save each in a file of its own.")
        if holders:
            loaded |= fields_of(loaded[holders[0]]) or {}
    variables = {name: value for name, value in loaded.items() if name in wanted}
    for name, value in variables.items():
        if value is _OBJECT or isinstance(value, MatlabOpaque):
            raise SurveyError(
                f"`{name}` is an object, such as a string array, which only MATLAB can read. "
                "Convert it with cellstr or double, and save it again."
            )
    return variables, list(found)


def fields_of(value: object) -> dict[str, Any] | None:
    """Return the fields of a single struct."""
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        return {name: value[name].item() for name in value.dtype.names}
    return None


def _check_size(inflated: int, stored: int) -> None:
    if inflated > MAX_READ_BYTES:
        raise SurveyError(f"it holds over {MAX_READ_BYTES // GIB} GiB, which is the limit. Split the file.")
    if inflated > ALWAYS_INFLATED_BYTES + MAX_INFLATION * stored:
        raise SurveyError(f"it inflates to over {MAX_INFLATION} times its size, which is the limit.")


def _check_version(header: bytes) -> None:
    if header.startswith((b"MATLAB 7.3", b"\x89HDF")) or header[-4:] in (b"\0\x02IM", b"\x02\0MI"):
        raise SurveyError(f"this is a MATLAB 7.3 (HDF5) file, which is not read. {SAVE_AGAIN}")
    if header.startswith((b"# Created by Octave", b"Octave-1-")):
        raise SurveyError(f"this is in Octave's own format, which is not read. {SAVE_AGAIN}")
    if header[-2:] not in (b"IM", b"MI"):
        raise SurveyError(f"this is not a MATLAB file of version 5 to 7. If it is an older one: {SAVE_AGAIN}")
