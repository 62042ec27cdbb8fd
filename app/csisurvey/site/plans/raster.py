"""Scans, photos and screenshots."""

import io
import warnings
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing, read_file

FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
MOST_PIXELS, LONGEST_SIDE = 150_000_000, 30_000


def read_raster(path: Path) -> Drawing:
    """Read a picture the right way up. What a camera adds, such as where the photo was taken, is dropped."""
    data = read_file(path)
    too_large = SurveyError(
        f"{path.name} is past the limits of {MOST_PIXELS // 10**6} megapixels and {LONGEST_SIDE:,} pixels a side."
    )
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
            if image.width * image.height > MOST_PIXELS or max(image.size) > LONGEST_SIDE:
                raise too_large
            image.load()
        return _stored(path.name, image, data)
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise SurveyError(f"{path.name} is not a plan that can be opened. Use PNG, JPEG, SVG, PDF or DXF.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise SurveyError(f"{path.name} is damaged: {error}.") from error


def png_drawing(name: str, image: Image.Image) -> Drawing:
    out = io.BytesIO()
    image.save(out, "PNG", compress_level=3)
    return Drawing(name, out.getvalue(), "png", image.size)


def _stored(name: str, image: Image.Image, data: bytes) -> Drawing:
    is_photo = image.format in ("JPEG", "MPO")
    exif = image.getexif()
    if image.format in ("PNG", "JPEG") and not exif and "xmp" not in image.info and image.mode != "CMYK":
        return Drawing(name, data, "jpeg" if is_photo else "png", image.size)
    if exif.get(ExifTags.Base.Orientation, 1) != 1:
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode not in ("1", "L", "P", "RGB", "RGBA", "I;16"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.info = {key: value for key, value in image.info.items() if key == "transparency"}
    if not is_photo:
        return png_drawing(name, image)
    out = io.BytesIO()
    image.save(out, "JPEG", quality=92)
    return Drawing(name, out.getvalue(), "jpeg", image.size)
