"""Write points, walks, nodes, drawings, zones and tracks as GeoJSON, in the plan's own metres."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.errors import SurveyError
from csisurvey.exchange.geojson import FLOORS_MEMBER, PLAN_CRS, ListedFloor
from csisurvey.exchange.outgoing import Outgoing, role_of
from csisurvey.progress import Progress, Step
from csisurvey.site.geometry import polygon
from csisurvey.site.georeference import checked
from csisurvey.site.layout import LINES, XY, Anchor, Floor
from csisurvey.survey.assemble import load_path
from csisurvey.survey.items import visits_in
from csisurvey.tracking.recorded import Track, name_in


class Feature(NamedTuple):
    kind: str
    floor: int
    geometry: BaseGeometry
    properties: dict[str, Any]  # the others
    shape_id: int = 0


def write_geojson(out: Outgoing, path: Path, progress: Progress) -> list[str]:
    progress(Step(0, "Exporting the site"))
    write_features(out, features_of(out), {"crs": PLAN_CRS, "about": out.about()}, path)
    return []


def features_of(out: Outgoing) -> list[Feature]:
    return [*_survey(out), *_site(out), *_tracks(out)]


def write_features(out: Outgoing, features: Sequence[Feature], members: dict[str, Any], path: Path) -> None:
    """Write a collection, with some `members` before its features."""
    written = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(feature.geometry),
            "properties": {"kind": feature.kind, "floor": out.floor_labels.get(feature.floor), **feature.properties},
        }
        for feature in features
    ]
    floors = [ListedFloor(out.floor_labels[floor.id], _sound_anchors(floor)) for floor in out.manifest.floors]
    collection = {
        "type": "FeatureCollection",
        **members,
        FLOORS_MEMBER: msgspec.to_builtins(floors),
        "features": written,
    }
    path.write_text(json.dumps(collection, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def _sound_anchors(floor: Floor) -> tuple[Anchor, Anchor] | None:
    """Leave out a georeference that a new scale contradicts, since an import would refuse it."""
    with suppress(SurveyError):
        if floor.georeference and checked(floor.georeference):
            return floor.georeference.anchors
    return None


def _survey(out: Outgoing) -> Iterator[Feature]:
    for number, visits in out.contents.visits().items():
        point = out.contents.points[number]
        about = {"number": number, "role": role_of(visits), "visits": len(visits_in(visits))}
        simulated = any(visit.simulated for visit in visits)
        yield Feature(
            "point", point.floor, shapely.Point(point.xy), about | {"note": point.note, "simulated": simulated}
        )
    for walk in out.project.captures.values():
        if walk.point is None and walk.rows:
            about = {"number": walk.id, "role": walk.role, "simulated": walk.simulated}
            yield Feature("walk", walk.floor, _line(load_path(out.project, walk)).simplify(0.001), about)


def _site(out: Outgoing) -> Iterator[Feature]:
    for node in out.manifest.nodes:
        if node.xy:
            yield Feature("node", node.floor, shapely.Point(node.xy), {"name": node.name})
    for shape in out.manifest.shapes:
        draw = _line if shape.kind in LINES else _area
        about = {"name": shape.name} | ({"material": shape.material} if shape.material else {})
        yield Feature(shape.kind, shape.floor, draw(shape.vertices), about, shape.id)
    for zone in out.manifest.zones:
        yield Feature("zone", zone.floor, _area(zone.vertices), {"name": zone.name, "nodes": list(zone.nodes)})


def _tracks(out: Outgoing) -> Iterator[Feature]:
    """Yield a line for each unbroken stretch of fixes that fitted the survey."""
    for stored in out.manifest.tracks:
        track = Track.from_bytes(out.project.blob(out.project.tracks[stored.id].blob))
        for sender in track.senders:
            rows = track.of_sender(sender).rows
            breaks = rows["jumped"][1:] | (np.diff(rows["floor"]) != 0) | np.diff(rows["fits"])
            for run in np.split(rows, np.flatnonzero(breaks) + 1):
                if run["fits"][0]:
                    about = {"name": stored.name, "sender": name_in(stored, sender), "simulated": stored.simulated}
                    series = {
                        "time_s": run["time_s"].round(3).tolist(),
                        "radius90_m": run["radius90"].round(3).tolist(),
                    }
                    yield Feature("track", int(run["floor"][0]), _line(run["xy"]), about | series)


def _line(vertices: Sequence[XY] | np.ndarray) -> BaseGeometry:
    return shapely.Point(vertices[0]) if len(vertices) == 1 else shapely.LineString(vertices)


def _area(vertices: Sequence[XY]) -> BaseGeometry:
    if len(vertices) < 3:
        return _line(vertices)
    area = polygon(tuple(vertices))
    has_holes = shapely.get_num_interior_rings(area) > 0  # a project stores them as slits in the outline
    return shapely.orient_polygons(area if has_holes else shapely.Polygon(vertices))
