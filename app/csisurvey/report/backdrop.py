"""A floor's plan as pixels, without Qt."""

import io
import warnings

import numpy as np
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Plan
from csisurvey.site.plans import transforms
from csisurvey.site.plans.raster import shrunk
from csisurvey.site.plans.rendering import render_page
from csisurvey.site.plans.transforms import corners

LONGEST_SIDE = 1800


def plan_pixels(plan: Plan, data: bytes, longest_side: int = LONGEST_SIDE) -> np.ndarray:
    """Return [row, column, RGBA], no larger than a page needs."""
    try:
        if plan.format == "svg":
            data = render_page(data, longest_side)
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        return np.asarray(shrunk(image, longest_side).convert("RGBA"))
    except (SurveyError, OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SurveyError(f"The plan {plan.name} cannot be drawn. {error}") from error


def upright_plan(plan: Plan, data: bytes) -> bytes:
    """Return a picture of the box around the plan's corners, on white paper. A photograph stays a JPEG."""
    picture = Image.fromarray(plan_pixels(plan, data))
    x_by_column, x_by_row, y_by_column, y_by_row, _, _ = plan.to_metres
    if x_by_row or y_by_column or x_by_column < 0 or y_by_row > 0:  # it is turned or mirrored
        low, high = np.min(corners(plan), axis=0), np.max(corners(plan), axis=0)
        pixel_m = (high - low).max() / LONGEST_SIDE
        upright_to_metres = transforms.as_matrix((pixel_m, 0, 0, -pixel_m, low[0], high[1]))
        own_to_metres = transforms.as_matrix(plan.to_metres) @ np.diag([*np.divide(plan.size, picture.size), 1])
        upright_to_own = np.linalg.solve(own_to_metres, upright_to_metres)[:2].ravel().tolist()
        width, height = np.ceil((high - low) / pixel_m).astype(int).tolist()
        picture = picture.transform((width, height), Image.Transform.AFFINE, upright_to_own, Image.Resampling.BILINEAR)
    paper = Image.new("RGB", picture.size, "white")
    paper.paste(picture, mask=picture)
    out = io.BytesIO()
    paper.save(out, "JPEG" if plan.format == "jpeg" else "PNG", quality=88, compress_level=3)
    return out.getvalue()
