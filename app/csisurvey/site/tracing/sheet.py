"""A plan's picture as ink on even paper, at a known number of metres to the pixel."""

import io
import math
import warnings
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Affine, Plan
from csisurvey.site.plans import transforms
from csisurvey.site.plans.rendering import WHOLE_PAGE, render_region

PIXEL_M = 0.02  # the two lines of a 10 cm partition stay apart; finer pixels cost time and show no more walls
MOST_PIXELS = 12e6  # a larger plan gets coarser pixels, so that time and memory have a limit
LONGEST_SIDE = 10_000
COARSEST_M = 0.2  # a pixel that is wider than a partition
WIDEST_INK_M = 0.8  # anything wider is a room's tint or a shadow, and counts as paper
COARSE_M = 0.1  # pixels of the small copy on which light ink is told from dark
PAPER_WINDOW = 15  # of those pixels: over twice the thickest wall, so that the median is the paper
FAINTEST_INK = 0.06  # as a share of the paper's brightness: less is the ringing of JPEG
NOISE_DEVIATIONS = 4


@dataclass(frozen=True)
class Sheet:
    """Positions on a sheet are complex numbers, x + iy, in metres from its top left corner with y downwards."""

    ink: np.ndarray  # [row, column] from 0 for paper to 1 for black on white
    faintest: float  # the least ink that is not noise
    pixel_m: float
    to_picture: Affine  # from the sheet's metres to the plan's own pixels

    @property
    def faintest_line(self) -> float:
        """The least ink that is not noise if it lasts along a whole line."""
        return max(FAINTEST_INK, self.faintest / 3)

    def ink_at(self, spots: np.ndarray) -> np.ndarray:
        """Return the ink at positions of any shape. There is none off the sheet."""
        pixels = np.array([spots.imag, spots.real]) / self.pixel_m - 0.5
        return ndimage.map_coordinates(self.ink, pixels, order=1)


def read_sheet(plan: Plan, data: bytes) -> Sheet:
    width_m, height_m = transforms.checked_size(plan, plan.to_metres)
    pixel_m = max(PIXEL_M, math.sqrt(width_m * height_m / MOST_PIXELS), max(width_m, height_m) / LONGEST_SIDE)
    own_pixel_m = 0 if plan.format == "svg" else width_m / plan.size[0]
    if max(pixel_m, own_pixel_m) > COARSEST_M:
        raise SurveyError(
            f"At {width_m:,.0f} × {height_m:,.0f} m, this picture is too coarse to show walls. Check its scale, or "
            "open a sharper picture of the building alone."
        )
    size = math.ceil(width_m / pixel_m), math.ceil(height_m / pixel_m)
    picture = _picture(plan, data, size)
    if _has_light_ink(picture, pixel_m):
        picture = picture.point(lambda value: 255 - value)
    ink = np.zeros(size[::-1], np.float32)
    for channel in picture.split():  # so that yellow on white is ink too
        ink += _darker_than_paper(np.asarray(channel), round(WIDEST_INK_M / pixel_m)) ** 2 / 3
    ink = np.sqrt(ink)
    # Most of a plan is paper, so these two percentiles lie one standard deviation of its noise apart.
    low, middle = np.percentile(ink[::3, ::3], [16, 50]).tolist()
    to_picture = (plan.size[0] / size[0] / pixel_m, 0, 0, plan.size[1] / size[1] / pixel_m, 0, 0)
    return Sheet((ink - middle).clip(0, 1), max(FAINTEST_INK, NOISE_DEVIATIONS * (middle - low)), pixel_m, to_picture)


def _picture(plan: Plan, data: bytes, size: tuple[int, int]) -> Image.Image:
    """Return the picture in RGB at a size, with whatever is transparent laid on white."""
    if plan.format == "svg":
        data = render_region(data, WHOLE_PAGE, size)
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image: Image.Image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG"))
        image.draft(None, size)
        if image.mode not in ("L", "RGB", "RGBA") or "transparency" in image.info:
            image = image.convert("L" if image.mode == "1" else "RGBA")
        image = image.resize(size, Image.Resampling.BILINEAR).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SurveyError(f"The picture {plan.name} is damaged: {error}. Open the plan again.") from error
    return Image.alpha_composite(Image.new("RGBA", size, "white"), image).convert("RGB")


def _has_light_ink(picture: Image.Image, pixel_m: float) -> bool:
    """Say whether what stands out from its surroundings is mostly lighter than they are, as on a blueprint."""
    grey = picture.convert("L")
    coarse = np.asarray(grey.reduce(max(round(COARSE_M / pixel_m), 1)))
    paper = Image.fromarray(ndimage.median_filter(coarse[::2, ::2], PAPER_WINDOW // 2)).resize(grey.size)
    difference = np.asarray(grey, np.float32)[::2, ::2] - np.asarray(paper)[::2, ::2]
    return bool(np.mean(difference**3) > 0)


def _darker_than_paper(brightness: np.ndarray, widest_px: int) -> np.ndarray:
    """Return 1 - brightness / paper, where the paper is the picture with every narrow dark mark closed over."""
    smooth = ndimage.uniform_filter(brightness, 3)
    # The margin repeats the brightest value, or a wall along the picture's very edge would pass for paper.
    margin = np.pad(smooth, widest_px, constant_values=np.median(smooth[::4, ::4]))
    paper = ndimage.grey_closing(margin, widest_px | 1)[widest_px:-widest_px, widest_px:-widest_px]
    return (1 - (brightness + np.float32(1)) / (paper + np.float32(1))).clip(0)
