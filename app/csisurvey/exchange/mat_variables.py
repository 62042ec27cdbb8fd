"""Load the variables of a MATLAB file, whose sizes are checked before they are inflated."""

import io
import struct
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.archive import ALWAYS_INFLATED_BYTES, DAMAGE, GIB, MAX_INFLATION, MAX_READ_BYTES
from csisurvey.exchange.mat_elements import FILE_HEADER, MatFile

SAVE_AGAIN = "In MATLAB or Octave, load it and then run save('dataset.mat', '-v7')."
_OBJECT = object()  # in place of one that only MATLAB can read


def load_variables(path: Path, wanted: Collection[str], main: str) -> tuple[dict[str, Any], list[str]]:
    """Return the wanted variables, and the names of all. They may also be the fields of a struct that has `main`."""
    from scipy.io.matlab import MatReadError

    try:
        with warnings.catch_warnings(action="ignore"):  # what SciPy warns of is refused below, with its name
            return _load(path, wanted, main)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error
    except SurveyError as error:
        raise SurveyError(f"{path.name}: {error}") from None
    except (*DAMAGE, MatReadError, struct.error, ArithmeticError, LookupError, UnboundLocalError) as error:
        raise SurveyError(f"{path.name}: the file is damaged ({error}).") from error


def _load(path: Path, wanted: Collection[str], main: str) -> tuple[dict[str, Any], list[str]]:
    from scipy.io.matlab import MatlabOpaque, loadmat

    size = path.stat().st_size
    with path.open("rb") as opened:
        _check_version(opened.read(FILE_HEADER))
    _check_size(size, size)
    file = MatFile(path.read_bytes())
    found = {variable.name: variable for variable in file.variables() if variable.name}
    needed = [variable for name, variable in found.items() if name in wanted or main not in found]
    _check_size(sum(variable.size for variable in needed), size)
    loaded = {
        variable.name: _OBJECT if variable.is_opaque else loadmat(io.BytesIO(file.alone(variable)))[variable.name]
        for variable in needed
    }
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
