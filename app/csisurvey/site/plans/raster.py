"""Scans, photos and screenshots."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import ExifTags, Image, ImageOps

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing, read_file

FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "PPM")
MOST_PIXELS, LONGEST_SIDE = 150_000_000, 30_000
MOST_OBLONG_PIXEL = 4.0  # a fax's are about 2 : 1; resolutions that differ by more than this are a writer's mistake


class Scan:
    """A picture file, in which a TIFF may hold several pages. Pages count from 0.

    A picture is read the right way up. What a camera adds, such as where the photo was taken, is dropped.
    """

    kind: Literal["pages"] = "pages"

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._data = read_file(path)
        with self._opened(0) as image:
            self.pages: int = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1

    def picture(self, page: int, longer_side: int = LONGEST_SIDE) -> Image.Image:
        with self._opened(page) as image:
            return shrunk(_as_seen(image), longer_side)

    def drawing(self, page: int) -> Drawing:
        name = f"{self.name}, page {page + 1}" if self.pages > 1 else self.name
        with self._opened(page) as image:
            is_photo = image.format in ("JPEG", "MPO")
            seen = _as_seen(image)
            if seen is image and image.format in ("PNG", "JPEG") and not image.getexif() and "xmp" not in image.info:
                return Drawing(name, self._data, "jpeg" if is_photo else "png", image.size)
            seen = seen.copy()  # plain pixels, apart from the file
            seen.info = {key: value for key, value in seen.info.items() if key == "transparency"}
            if not is_photo:
                return png_drawing(name, seen)
            out = io.BytesIO()
            seen.save(out, "JPEG", quality=92)
            return Drawing(name, out.getvalue(), "jpeg", seen.size)

    @contextmanager
    def _opened(self, page: int) -> Iterator[Image.Image]:
        too_large = SurveyError(
            f"{self.name} is past the limits of {MOST_PIXELS // 10**6} megapixels and {LONGEST_SIDE:,} pixels a side."
        )
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(io.BytesIO(self._data), formats=FORMATS)
                image.seek(page)
                width, height = _squared(image.size, _pixel_tallness(image))
                if width * height > MOST_PIXELS or max(width, height) > LONGEST_SIDE:
                    raise too_large
                yield image
        except Image.DecompressionBombError:
            raise too_large from None
        except Image.UnidentifiedImageError:
            raise SurveyError(
                f"{self.name} is not a plan that can be opened. Use PNG, JPEG, SVG, PDF, DXF or a ROS map."
            ) from None
        except (OSError, ValueError, TypeError, SyntaxError, EOFError) as error:
            raise SurveyError(f"{self.name} is damaged: {error}.") from error


def png_drawing(name: str, image: Image.Image) -> Drawing:
    out = io.BytesIO()
    image.save(out, "PNG", compress_level=3)
    return Drawing(name, out.getvalue(), "png", image.size)


def shrunk(image: Image.Image, longer_side: int) -> Image.Image:
    """Return a picture of 8 bits a channel, no larger than `longer_side`."""
    image = _eight_bit(image)
    if image.mode in ("1", "P"):  # these shrink by dropping pixels, and so lose thin walls
        image = image.convert("L" if image.mode == "1" else "RGBA")
    image.thumbnail((longer_side, longer_side))
    return image


def halvings(name: str, data: bytes, least_side: int) -> list[Image.Image]:
    """Return a stored PNG or JPEG on white paper, in grey or RGB, and then halved until it is within `least_side`."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = _eight_bit(Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]))
        image.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SurveyError(f"The plan {name} cannot be shown: {error}.") from error
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    mode = "L" if image.mode in ("1", "L") else "RGB"
    levels = [image if image.mode == mode else image.convert(mode)]
    while max(levels[-1].size) > least_side:
        levels.append(levels[-1].reduce(2))
    return levels


def _as_seen(image: Image.Image) -> Image.Image:
    """Return a picture upright, with square pixels and a mode that PNG has: the same object if it already is so."""
    tallness = _pixel_tallness(image)
    if image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8):  # stored on its side
        tallness = 1 / tallness
    image.load()  # which turns a TIFF upright, and no other kind
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        ImageOps.exif_transpose(image := image.copy(), in_place=True)
    image = _eight_bit(image)
    size = _squared(image.size, tallness)
    return image if size == image.size else image.resize(size)


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Deep greys seldom use their whole range: a 12-bit scan is saved in 16. So the lightest is taken as white.
        greys = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0).clip(0)
        greys *= 255 / (greys.max() or 1)
        return Image.fromarray(greys.round().astype(np.uint8))
    if image.mode in ("1", "L", "P", "RGB", "RGBA"):
        return image
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _pixel_tallness(image: Image.Image) -> float:
    """Return a pixel's height over its width, from the file's two resolutions."""
    across, down = next((image.info[key] for key in ("dpi", "resolution", "aspect") if key in image.info), (1, 1))
    tallness = float(across) / float(down) if across > 0 and down > 0 else 1.0
    return tallness if 1 / MOST_OBLONG_PIXEL <= tallness <= MOST_OBLONG_PIXEL else 1.0


def _squared(size: tuple[int, int], tallness: float) -> tuple[int, int]:
    """Return the size at which pixels are square, and none is lost."""
    return round(size[0] * max(1 / tallness, 1)), round(size[1] * max(tallness, 1))
