"""Small GeoJSON plans for tests."""

import json

import numpy as np


def feature(kind, shape, coordinates, **properties):
    geometry = {"type": shape, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": {"kind": kind, **properties}}


def box(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]


def office(scale=1, origin=(0, 0), **properties):
    """One of every kind, in a room of 8 × 6 m."""
    drawn = [
        ("wall", "LineString", [[4, 0], [4, 6]], {}),
        ("door", "LineString", [[4, 2], [4, 2.9]], {}),
        ("room", "Polygon", [box(0, 0, 8, 6)], {"name": "Büro"}),
        ("no-go", "Polygon", [box(6, 1, 7, 2)], {}),
        ("zone", "Polygon", [box(0, 0, 4, 6)], {"name": "West", "nodes": ["a"]}),
        ("node", "Point", [0.5, 0.5], {"name": "a"}),
        ("node", "Point", [7.5, 5.5], {"name": "b"}),
    ]
    return [
        feature(kind, shape, (np.multiply(xy, scale) + origin).tolist(), **own, **properties)
        for kind, shape, xy, own in drawn
    ]


def write_plan(path, features, **members):
    document = {"type": "FeatureCollection", "features": features, **members}
    path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    return path
