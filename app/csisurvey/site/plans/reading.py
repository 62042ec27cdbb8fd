"""Reading a plan of any kind. Each format's library is slow to import, so it is imported when first needed."""

from pathlib import Path
from typing import TYPE_CHECKING

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing

if TYPE_CHECKING:
    from csisurvey.site.plans.dxf import Dxf
    from csisurvey.site.plans.pdf import Pdf
    from csisurvey.site.plans.raster import Scan

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".pgm", ".pbm", ".ppm")
SUFFIXES = (*PICTURE_SUFFIXES, ".svg", ".pdf", ".dxf", ".yaml", ".yml")
SLOW_BYTES = 1 << 20
ALWAYS_SLOW = (".pdf", ".dxf")  # a small file may hold a vast drawing, and their libraries are slow to import


def is_slow(path: Path) -> bool:
    """Say whether reading this file may take long enough to want a worker."""
    return path.is_file() and (path.suffix.lower() in ALWAYS_SLOW or path.stat().st_size > SLOW_BYTES)


def read_plan(path: Path, progress: object = None) -> "Drawing | Pdf | Scan | Dxf":
    """Read a plan. Pages and DXF need the user's choices before they give a Drawing. No library reports `progress`."""
    match path.suffix.lower():
        case ".pdf":
            from csisurvey.site.plans.pdf import Pdf

            return _only_page(Pdf(path))
        case ".dxf":
            from csisurvey.site.plans.dxf import Dxf

            return Dxf(path)
        case ".svg":
            from csisurvey.site.plans.svg import read_svg

            return read_svg(path)
        case ".yaml" | ".yml":
            from csisurvey.site.plans.ros import read_ros_map

            return read_ros_map(path)
        case ".dwg":
            raise SurveyError(f"{path.name} is in AutoCAD's own format. Save it as DXF or PDF, and open that.")
        case _:
            from csisurvey.site.plans.raster import Scan
            from csisurvey.site.plans.ros import description_of, read_ros_map

            if description := description_of(path):
                return read_ros_map(description)
            return _only_page(Scan(path))


def read_page(document: "Pdf | Scan", page: int, progress: object = None) -> Drawing:
    """Draw the page that the user has chosen. It is a function so that a worker can run it."""
    return document.drawing(page)


def _only_page(document: "Pdf | Scan") -> "Drawing | Pdf | Scan":
    return document if document.pages > 1 else document.drawing(0)
