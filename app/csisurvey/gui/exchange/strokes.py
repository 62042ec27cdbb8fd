"""Make Qt's SVG look the same in every reader.

Qt writes a line of fixed width on screen as a non-scaling stroke, which many readers draw metres wide.
"""

import re
from xml.etree import ElementTree

import numpy as np

SVG = "http://www.w3.org/2000/svg"
PAIR = re.compile(r"([-+\d.e]+),([-+\d.e]+)")


def portable(svg: bytes) -> bytes:
    ElementTree.register_namespace("", SVG)
    root = ElementTree.fromstring(svg)
    for group in root.iter():
        if family := group.get("font-family"):
            group.set("font-family", f"'{family}', sans-serif")
        if group.get("transform", "").startswith("matrix("):
            # SVG lists a matrix column by column.
            entries = group.attrib["transform"].removeprefix("matrix(").split(",")[:4]
            linear = np.array(entries, float).reshape(2, 2).T
            for shape in group:
                if shape.get("vector-effect") == "non-scaling-stroke" and np.linalg.det(linear) != 0:
                    _unscale(shape, linear, float(group.get("stroke-width", 1)))
    return ElementTree.tostring(root, "utf-8")


def _unscale(shape: ElementTree.Element, linear: np.ndarray, width: float) -> None:
    """Move the group's scaling from the shape's stroke into its coordinates."""
    del shape.attrib["vector-effect"]
    name = next((name for name in ("d", "points") if name in shape.attrib), None)
    if name is None:  # a rectangle or an ellipse
        shape.set("stroke-width", str(width / abs(np.linalg.det(linear)) ** 0.5))
        return

    def transformed(pair: re.Match[str]) -> str:
        x, y = linear @ np.array(pair.groups(), float)
        return f"{x:.2f},{y:.2f}"

    shape.set(name, PAIR.sub(transformed, shape.attrib[name]))
    shape.set("transform", "matrix({},{},{},{},0,0)".format(*np.linalg.inv(linear).T.ravel()))
