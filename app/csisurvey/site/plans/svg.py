"""SVG plans, reduced to what only draws: no scripts, and no links to other files or to the network."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from csisurvey.errors import SurveyError
from csisurvey.site.layout import XY
from csisurvey.site.plans.drawing import Drawing, read_file

SVG, XLINK = "http://www.w3.org/2000/svg", "http://www.w3.org/1999/xlink"
LARGEST_SVG = 50 << 20
MOST_ELEMENTS = 500_000  # counting each reuse
LONGER_SIDE = 2000.0

_DRAWS = frozenset(
    [
        *("svg", "g", "defs", "symbol", "use", "switch", "style", "title", "image", "text", "tspan", "textPath"),
        *("path", "rect", "circle", "ellipse", "line", "polyline", "polygon"),
        *("linearGradient", "radialGradient", "stop", "pattern", "marker", "clipPath", "mask"),
    ]
)
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,")  # the renderer reads any other as a path
_DECLARATION = re.compile(r"[^;{}]+;?")
# A shape whose filter is missing is not drawn. One with these colours, as draw.io writes them, comes out black.
_UNDRAWABLE = re.compile(r"^\s*filter\s*:|light-dark\(|var\(")
_FETCHES = re.compile(r"""@import[^;]*;?|(?P<function>url|src|image-set)\((?!\s*["']?#)[^)]*\)?|\\""", re.IGNORECASE)
_LENGTH = re.compile(r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*(px|pt|pc|mm|cm|in)?\s*", re.IGNORECASE)
_PIXELS = {"px": 1, "pt": 96 / 72, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}


def read_svg(path: Path) -> Drawing:
    try:
        data, size = clean(read_file(path, LARGEST_SVG))
    except SurveyError as error:
        raise SurveyError(f"Cannot open {path.name}. {error}") from error
    return Drawing(path.name, data, "svg", size)


def clean(data: bytes) -> tuple[bytes, XY]:
    """Return an SVG that fetches and runs nothing, and its size. It can be nested in another as it is."""
    try:
        root = ElementTree.fromstring(data)
        if _name(root.tag) != "svg":
            raise SurveyError("It is not an SVG drawing.")
        _strip(root)
        if _drawn_elements(root, {element.get("id", ""): element for element in root.iter()}, {}) > MOST_ELEMENTS:
            raise SurveyError(f"It draws more than {MOST_ELEMENTS:,} shapes. Export it as a PNG.")
        left, top, width, height = _view_box(root)
        size = LONGER_SIDE * (width / max(width, height)), LONGER_SIDE * (height / max(width, height))
        root.attrib |= {"xmlns": SVG, "xmlns:xlink": XLINK, "viewBox": f"{left} {top} {width} {height}"}
        root.attrib |= {"x": "0", "y": "0", "width": str(size[0]), "height": str(size[1]), "overflow": "visible"}
        return ElementTree.tostring(root, "utf-8"), size
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise SurveyError(f"Its XML is damaged: {error}.") from error
    except RecursionError:
        raise SurveyError("Its shapes are nested too deeply, or contain themselves.") from None


def _name(qualified: str) -> str:
    return qualified.removeprefix(f"{{{SVG}}}")


def _strip(element: Element) -> None:
    element.tag = "g" if _name(element.tag) == "a" else _name(element.tag)
    given, element.attrib = element.attrib, {}
    for name, value in given.items():
        if name in ("href", f"{{{XLINK}}}href"):
            allowed = _EMBEDDED_IMAGE.match(value) if element.tag == "image" else value.startswith("#")
            if allowed:
                element.set("xlink:href", value)
        elif name == "style":
            element.set(name, _FETCHES.sub("none", _drawable(value)))
        elif name != "filter" and not name.lower().startswith(("on", "{")):
            element.set(name, _FETCHES.sub("none", value))
    if element.tag == "style":
        del element[:]
        element.text = _FETCHES.sub(lambda found: "none" if found["function"] else "", _drawable(element.text))
        if _FETCHES.search(element.text):  # the removals have joined into a new link
            element.text = ""
    element[:] = [child for child in element if _name(child.tag) in _DRAWS or _name(child.tag) == "a"]
    for child in element:
        _strip(child)


def _drawable(css: str | None) -> str:
    return _DECLARATION.sub(lambda found: "" if _UNDRAWABLE.search(found[0]) else found[0], css or "")


def _drawn_elements(element: Element, by_id: dict[str, Element], known: dict[Element, int]) -> int:
    if element not in known:
        known[element] = 1 + sum(_drawn_elements(part, by_id, known) for part in _parts(element, by_id))
    return known[element]


def _parts(element: Element, by_id: dict[str, Element]) -> Iterator[Element]:
    yield from element
    target = element.get("xlink:href", "")[1:]
    if element.tag == "use" and target and target in by_id:
        yield by_id[target]


def _pixels(length: str) -> float:
    """Convert a length such as `210mm`; 0 for one that is missing or relative."""
    found = _LENGTH.fullmatch(length)
    if not found:
        return 0.0
    number, unit = found.groups("px")
    return float(number) * _PIXELS[unit.lower()]


def _view_box(root: Element) -> list[float]:
    box = [float(number) for number in root.get("viewBox", "").replace(",", " ").split()]
    if len(box) != 4:
        box = [0.0, 0.0, _pixels(root.get("width", "")), _pixels(root.get("height", ""))]
    if not all(abs(number) < 1e12 for number in box) or min(box[2:]) <= max(box[2:]) / LONGER_SIDE:
        raise SurveyError("It does not give a usable size. Save it again with a page size.")
    return box
