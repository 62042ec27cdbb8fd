"""A robot's map, as ROS saves it: a picture, and a YAML file that puts it into metres. See wiki.ros.org/map_server."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml
from PIL import Image, ImageOps

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing, read_file
from csisurvey.site.plans.lengths import FARTHEST_M
from csisurvey.site.plans.raster import Scan, png_drawing
from csisurvey.site.plans.transforms import LARGEST_SIDE_M, SMALLEST_SIDE_M

LARGEST_YAML = 1 << 20
UNKNOWN_GREY = 205  # what ROS saves for a cell that the robot has not seen
_NEGATED = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


def read_ros_map(path: Path) -> Drawing:
    fields = _fields(path)
    (resolution,) = _numbers(path, fields, "resolution", 1, "the metres in a pixel, like 0.05")
    x, y, yaw = _numbers(path, fields, "origin", 3, "x, y and yaw, like [-1.5, -2.0, 0.0]")
    image = _dark_where_occupied(path, fields, Scan(_image_path(path, fields["image"])).picture(0))
    if not SMALLEST_SIDE_M <= (across := resolution * max(image.size)) <= LARGEST_SIDE_M:
        raise SurveyError(f"{path.name} would be {across:,.2f} m across. Its resolution must be metres for a pixel.")
    # The origin is the picture's lower left corner, and yaw turns the picture anticlockwise about it, in radians:
    # (x, y) + resolution · R(yaw) · (u, height − v), for a pixel (u, v) that counts from the top left.
    cos, sin = resolution * math.cos(yaw), resolution * math.sin(yaw)
    to_metres = (cos, sin, sin, -cos, x - sin * image.height, y + cos * image.height)
    return replace(png_drawing(path.name, image), to_metres=to_metres)


def description_of(picture: Path) -> Path | None:
    """Return the YAML file of the same name that makes a picture a map, if there is one."""
    for path in (picture.parent / f"{picture.stem}{suffix}" for suffix in (".yaml", ".yml")):
        with suppress(SurveyError, OSError):
            if _image_path(path, _fields(path)["image"]).samefile(picture):
                return path
    return None


def _fields(path: Path) -> dict[str, Any]:
    try:
        fields = yaml.load(read_file(path, LARGEST_YAML), yaml.BaseLoader)  # builds only text, lists and mappings
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SurveyError(f"{path.name}, line {line}, is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise SurveyError(f"{path.name} is not YAML text. Save it again as UTF-8.") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("image"), str) or not fields["image"]:
        raise SurveyError(f"{path.name} is not a ROS map: it needs lines for image, resolution and origin.")
    return fields


def _numbers(path: Path, fields: dict[str, Any], key: str, count: int, meaning: str) -> list[float]:
    written = fields.get(key)
    with suppress(TypeError, ValueError):
        numbers = [float(text) for text in (written if isinstance(written, list) else [written])]  # type: ignore[arg-type]
        if len(numbers) == count and all(abs(number) <= FARTHEST_M for number in numbers):
            return numbers
    raise SurveyError(f"In {path.name}, {key} must be {meaning}.")


def _image_path(path: Path, written: str) -> Path:
    """Find the picture in the YAML file's folder or below it, so that a stranger's map can show no other file.

    A path that leads elsewhere is usually the robot's own, so the picture is looked for beside the YAML file.
    """
    folder = path.resolve().parent
    named = PureWindowsPath(written)  # which splits at both kinds of slash
    beside = folder / named.name
    stays_inside = not named.anchor and ".." not in named.parts
    for candidate in (folder.joinpath(*named.parts), beside) if stays_inside else (beside,):
        with suppress(OSError, ValueError):
            if candidate.is_file() and candidate.resolve().is_relative_to(folder):
                return candidate
    raise SurveyError(f"{path.name} needs its picture, {named.name[:100]}. Copy that into the same folder.")


def _dark_where_occupied(path: Path, fields: dict[str, Any], image: Image.Image) -> Image.Image:
    negate = fields.get("negate", "0")
    if not isinstance(negate, str) or negate.lower() not in _NEGATED:
        raise SurveyError(f"In {path.name}, negate must be 0 or 1.")
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if fields.get("mode") == "raw":  # each value is the percentage occupied
        image = image.convert("L").point(lambda value: round(255 - 2.55 * value) if value <= 100 else UNKNOWN_GREY)
    elif _NEGATED[negate.lower()]:
        image = ImageOps.invert(image.convert("L"))
    if alpha:
        image.putalpha(alpha)
    return image
