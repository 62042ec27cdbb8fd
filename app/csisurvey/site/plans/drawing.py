"""A plan that has been read and is not yet on a floor."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from csisurvey.errors import SurveyError
from csisurvey.site.layout import XY, Affine

LARGEST_FILE = 200 << 20


@dataclass(frozen=True)
class Drawing:
    name: str
    data: bytes
    format: Literal["png", "jpeg", "svg"]
    size: XY
    to_metres: Affine | None = None  # where the file gives its scale
    walls: tuple[tuple[XY, ...], ...] = ()


def read_file(path: Path, limit: int = LARGEST_FILE) -> bytes:
    try:
        if not path.is_file():
            raise SurveyError(f"There is no file at {path}.")
        if path.stat().st_size > limit:
            raise SurveyError(f"{path.name} is larger than {limit >> 20} MB, the limit for this kind of plan.")
        return path.read_bytes()
    except OSError as error:
        raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error
