"""SVG plans as pixels. The window and the report both draw with this, so they show the same.

resvg scales a line that is marked `non-scaling-stroke` like any other. A plan whose lines come out too thick is better
opened as a PDF.
"""

import math
from functools import lru_cache

import resvg_py

from csisurvey.errors import SurveyError
from csisurvey.fonts import font_folders, package_folder
from csisurvey.site.layout import XY
from csisurvey.site.plans.svg import SVG, clean

Region = tuple[float, float, float, float]  # left, top, width and height, as shares of the page's width and height
WHOLE_PAGE: Region = (0.0, 0.0, 1.0, 1.0)
CSS_DPI = 96
FONT = "DejaVu Sans"  # for generic families, and any that the computer lacks: without one, the text would be left out
_FONT_OPTIONS = ("font", "serif", "sans_serif", "cursive", "fantasy", "monospace")


def render_page(data: bytes, longer_side: int, progress: object = None) -> bytes:
    """Return a PNG of the whole page."""
    _, (width, height) = _cleaned(data)
    scale = longer_side / max(width, height)
    return render_region(data, WHOLE_PAGE, (math.ceil(width * scale), math.ceil(height * scale)))


def render_region(data: bytes, region: Region, pixels: tuple[int, int], progress: object = None) -> bytes:
    """Return a PNG of part of the page. resvg reports no `progress`, and holds up every thread until it is done."""
    return _rendered(data, region, pixels)


@lru_cache(maxsize=4)  # for going back and forth between floors
def _rendered(data: bytes, region: Region, pixels: tuple[int, int]) -> bytes:
    page, size = _cleaned(data)
    view_box = " ".join(str(share * side) for share, side in zip(region, size * 2, strict=True))
    frame = f'width="{pixels[0]}" height="{pixels[1]}" viewBox="{view_box}" preserveAspectRatio="none"'
    # The page's percentages, such as a background of width 100%, still refer to its own viewBox.
    framed = f'<svg xmlns="{SVG}" {frame}>{page}</svg>'
    fonts = {f"{option}_family": FONT for option in _FONT_OPTIONS}
    font_files = [str(package_folder("matplotlib") / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")]
    try:
        return resvg_py.svg_to_bytes(framed, dpi=CSS_DPI, font_files=font_files, font_dirs=font_folders(), **fonts)  # type: ignore[arg-type]
    except BaseException as error:
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":  # which cannot be imported
            raise SurveyError(f"Its drawing is damaged: {error}. Export it as a PNG.") from error
        raise


@lru_cache(maxsize=1)
def _cleaned(data: bytes) -> tuple[str, XY]:
    """Clean even a stored plan: the project may be a stranger's, and resvg would follow a link to any file."""
    page, size = clean(data)
    return page.decode(), size
