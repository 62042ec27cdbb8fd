"""Reading a plan of any kind. Each format's library is slow to import, so it is imported when first needed."""

from pathlib import Path
from typing import TYPE_CHECKING

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing

if TYPE_CHECKING:
    from csisurvey.site.plans.dxf import Dxf
    from csisurvey.site.plans.pdf import Pdf

SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".dxf", ".tif", ".tiff", ".webp", ".bmp", ".gif")
SLOW_BYTES = 1 << 20


def is_slow(path: Path) -> bool:
    """Say whether reading this file may take long enough to want a worker."""
    return path.suffix.lower() != ".pdf" and path.is_file() and path.stat().st_size > SLOW_BYTES


def read_plan(path: Path, progress: object = None) -> "Drawing | Pdf | Dxf":
    """Read a plan. A PDF or DXF needs the user's choices before it gives a Drawing. No library reports `progress`."""
    match path.suffix.lower():
        case ".pdf":
            from csisurvey.site.plans.pdf import Pdf

            return Pdf(path)
        case ".dxf":
            from csisurvey.site.plans.dxf import Dxf

            return Dxf(path)
        case ".svg":
            from csisurvey.site.plans.svg import read_svg

            return read_svg(path)
        case ".dwg":
            raise SurveyError(f"{path.name} is in AutoCAD's own format. Save it as DXF or PDF, and open that.")
        case _:
            from csisurvey.site.plans.raster import read_raster

            return read_raster(path)
