"""Read the walls, doors, areas and nodes of a GeoJSON file. docs/exchange.md describes the form."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from csisurvey.errors import SurveyError
from csisurvey.exchange import limits
from csisurvey.site.layout import AREAS, LINES, XY, Anchor
from csisurvey.site.outlines import one_outline

PLAN_ENDINGS = (".geojson", ".json")
LONGEST_CRS = 4000  # characters
KINDS = (*LINES, *AREAS, "zone", "node")
# GeoJSON means degrees unless told otherwise. GDAL, and so QGIS and GeoPandas, still read this older member.
PLAN_CRS_NAME = 'LOCAL_CS["Floor plan",UNIT["metre",1]]'
PLAN_CRS = {"type": "name", "properties": {"name": PLAN_CRS_NAME}}
FLOORS_MEMBER = "csi_survey_floors"  # a list of ListedFloor, lowest first


class ListedFloor(msgspec.Struct, frozen=True):
    name: str
    anchors: tuple[Anchor, Anchor] | None = None


@dataclass(frozen=True)
class Feature:
    """One line, area or node. A feature of several parts is read as several of these."""

    kind: str
    floor: str  # empty where the file names none
    name: str
    vertices: tuple[XY, ...]
    nodes: tuple[str, ...] = ()  # of a zone
    material: str = ""  # of a wall, in lower case. It may be one that is not known here


@dataclass
class PlanFile:
    crs: str  # the name of its coordinate system, or empty where it states none
    unit: str  # GeoJSON has no such member, but people add one
    floors: list[ListedFloor]  # only an export lists them
    features: list[Feature] = field(default_factory=list)
    other_kinds: Counter[str] = field(default_factory=Counter)  # what was left out, by kind
    vertex_count: int = 0


def read_geojson(path: Path) -> PlanFile:
    document = _read_json(path)
    listed = [document] if document.get("type") == "Feature" else document.get("features")
    if not isinstance(listed, list):
        raise SurveyError(f"{path.name} is not a GeoJSON plan: it has no list of features.")
    plan = PlanFile(_crs_name(document.get("crs"))[:LONGEST_CRS], _stated_unit(document), _floors(path, document))
    for number, feature in enumerate(listed, 1):
        try:
            _read_feature(feature, plan)
        except SurveyError as error:
            raise SurveyError(f"{path.name}, feature {number}: {error}") from error
    if not plan.features:
        raise SurveyError(
            f"{path.name} holds nothing of a plan. Give each feature a property called kind: {', '.join(KINDS)}."
        )
    counts = Counter(feature.kind for feature in plan.features)
    for kind, most in (("node", limits.MAX_PLAN_NODES), ("zone", limits.MAX_PLAN_ZONES)):
        if counts[kind] > most:
            raise SurveyError(f"{path.name} has over {most:,} {kind}s, which is the limit.")
    return plan


def _read_json(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.MAX_PLAN_BYTES:
            raise SurveyError(f"{path.name} is over the limit of {limits.MAX_PLAN_BYTES // 10**6} MB for a plan.")
        document = json.loads(path.read_bytes())  # given bytes, it reads UTF-8 and UTF-16, with or without a BOM
    except OSError as error:
        raise SurveyError(f"{path.name} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SurveyError(f"{path.name} is not UTF-8 text, as GeoJSON must be. Save it again as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise SurveyError(f"{path.name} is not valid JSON: {error}.") from error
    return document if isinstance(document, dict) else {}


def _crs_name(crs: Any) -> str:
    match crs:
        case None:
            return ""
        case {"properties": {"name": str(name)}}:
            return name
        case {"properties": {"code": code}}:
            return f"EPSG:{code}"
        case _:
            return str(crs)


def _floors(path: Path, document: dict[str, Any]) -> list[ListedFloor]:
    try:
        return msgspec.convert(document.get(FLOORS_MEMBER, []), list[ListedFloor])
    except msgspec.ValidationError as error:
        raise SurveyError(f"{path.name} has a damaged {FLOORS_MEMBER} ({error}). Mend or remove it.") from error


def _stated_unit(document: dict[str, Any]) -> str:
    properties = document.get("properties")
    members = document | properties if isinstance(properties, dict) else document
    return str(members.get("units") or members.get("unit") or "").strip()[: limits.MAX_NAME]


def _read_feature(feature: Any, plan: PlanFile) -> None:
    if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
        raise SurveyError("it is not a GeoJSON feature.")
    properties = {key.strip().casefold(): value for key, value in (feature.get("properties") or {}).items()}
    written_kind = _text(properties.get("kind"), "kind")
    kind = _kind(written_kind)
    if not kind:
        plan.other_kinds[written_kind.casefold()] += 1
        return
    floor = _text(properties.get("floor"), "floor")
    name = _text(properties.get("name"), "name")
    nodes = _names(properties.get("nodes")) if kind == "zone" else ()
    material = _text(properties.get("material"), "material").casefold() if kind == "wall" else ""
    outlines = [
        outline for shape, rings in _parts(feature.get("geometry"), plan) for outline in _fit(kind, shape, rings)
    ]
    if not outlines:
        raise SurveyError(f"this {kind} has no coordinates.")
    plan.features += [Feature(kind, floor, name, outline, nodes, material) for outline in outlines]
    if len(plan.features) > limits.MAX_PLAN_SHAPES:
        raise SurveyError(f"the plan has over {limits.MAX_PLAN_SHAPES:,} shapes, which is the limit.")


def _kind(written: str) -> str:
    """Return the kind that a word means, whatever its case and hyphens, or an empty string."""
    letters = "".join(filter(str.isalpha, written.casefold()))
    return next((kind for kind in KINDS if kind.replace("-", "") == letters), "")


def _text(value: Any, what: str) -> str:
    """Read a property as text. GIS programs write a floor called 2 as the number 2, or as 2.0."""
    if isinstance(value, list | dict):
        raise SurveyError(f"its {what} must be text.")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).strip()
    if len(text) > limits.MAX_NAME:
        raise SurveyError(f"its {what} is longer than {limits.MAX_NAME} characters.")
    return text.encode(errors="replace").decode()  # JSON can spell half a character, which cannot be stored


def _names(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else str(value or "").split(",")
    names = (_text(name, "node's name") for name in listed)
    return tuple(filter(None, names))


def _parts(geometry: Any, plan: PlanFile) -> Iterator[tuple[str, list[list[XY]]]]:
    """Yield the type and the rings of each Point, LineString and Polygon. The first two have one ring."""
    match geometry:
        case None:
            return
        case {"type": "GeometryCollection", "geometries": list(members)}:
            for member in members:
                yield from _parts(member, plan)
        case {"type": "MultiPoint" | "MultiLineString" | "MultiPolygon" as multiple, "coordinates": list(members)}:
            for member in members:
                yield from _parts({"type": multiple.removeprefix("Multi"), "coordinates": member}, plan)
        case {"type": "Point", "coordinates": position}:
            yield "Point", [_positions([position], plan)]
        case {"type": "LineString", "coordinates": positions}:
            yield "LineString", [_positions(positions, plan)]
        case {"type": "Polygon", "coordinates": [_, *_] as rings}:
            yield "Polygon", [_closed(_positions(ring, plan)) for ring in rings]
        case _:
            raise SurveyError("its geometry is not a GeoJSON point, line or polygon.")


def _positions(listed: Any, plan: PlanFile) -> list[XY]:
    """Read positions, less their heights and immediate repeats."""
    if not isinstance(listed, list) or not listed:
        raise SurveyError("its coordinates must be a list of positions.")
    plan.vertex_count += len(listed)
    if plan.vertex_count > limits.MAX_PLAN_VERTICES:
        raise SurveyError(f"the plan has over {limits.MAX_PLAN_VERTICES:,} vertices, which is the limit. Simplify it.")
    positions: list[XY] = []
    for position in listed:
        if not (isinstance(position, list) and len(position) >= 2 and all(map(_is_coordinate, position[:2]))):
            raise SurveyError(f"each position must be two numbers, within {limits.MAX_COORDINATE_M:,} m of the origin.")
        xy = (float(position[0]), float(position[1]))
        if not positions or xy != positions[-1]:
            positions.append(xy)
    return positions


def _is_coordinate(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= limits.MAX_COORDINATE_M


def _closed(ring: list[XY]) -> list[XY]:
    return ring if ring[0] == ring[-1] else [*ring, ring[0]]


def _fit(kind: str, shape: str, rings: list[list[XY]]) -> list[tuple[XY, ...]]:
    """Return the vertices that a project stores for a geometry of this kind."""
    if kind == "node":
        if shape != "Point":
            raise SurveyError(f"a node must be a Point, not a {shape}.")
        return [tuple(rings[0])]
    if kind in LINES:
        if any(len(ring) < 2 for ring in rings):
            raise SurveyError(f"a {kind} needs two different ends.")
        return [tuple(ring) for ring in rings]
    if any(len(set(ring)) < 3 or ring[0] != ring[-1] for ring in rings):
        raise SurveyError(f"a {kind} must be a Polygon, or a closed line, with three corners or more.")
    if len(rings) - 1 > limits.MAX_PLAN_HOLES:
        raise SurveyError(f"it has over {limits.MAX_PLAN_HOLES:,} holes, which is the limit.")
    return [one_outline(rings)]
