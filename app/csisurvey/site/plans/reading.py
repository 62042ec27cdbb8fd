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
DXF_SLOWNESS = 10  # its blocks make a small file draw many lines


def is_slow(path: Path) -> bool:
    """Say whether reading this file may take long enough to want a worker."""
    suffix = path.suffix.lower()
    limit = SLOW_BYTES // DXF_SLOWNESS if suffix == ".dxf" else SLOW_BYTES
    return suffix != ".pdf" and path.is_file() and path.stat().st_size > limit


def read_plan(path: Path, progress: object = None) -> "Drawing | Pdf | Scan | Dxf":
    """Read a plan. Pages and DXF need the user's choices before they give a Drawing. No library reports `progress`."""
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
            scan = Scan(path)
            return scan if scan.pages > 1 else scan.drawing(0)
