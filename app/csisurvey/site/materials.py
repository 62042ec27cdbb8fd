"""What a wall takes from a signal that crosses it."""

import numpy as np
import shapely

from csisurvey.errors import SurveyError
from csisurvey.site.geometry import shapes_of, wall_segments
from csisurvey.site.layout import Material, Site

UNKNOWN_LOSS_DB = 7.0  # between a partition and a structural wall
# Planning figures at 5 GHz, from the table in github.com/Ozark-Connect/NetworkOptimizer (MaterialAttenuation.cs).
# Real walls differ from them by several decibels, with their thickness, moisture and reinforcement.
# They lose less at 2.4 GHz.
LOSS_DB: dict[Material, float] = {
    "": UNKNOWN_LOSS_DB,
    "plasterboard": 3.0,
    "wood": 5.0,
    "glass": 2.0,
    "brick": 5.0,
    "concrete": 15.0,
    "metal": 10.0,
}
ON_WALL_M = 1e-6  # allows for rounding where a door or another wall cuts a wall


def material_named(name: str) -> Material:
    """Return the material that a user means, whatever its case. No name means that it is not known."""
    for material in LOSS_DB:
        if material == name.strip().casefold():
            return material
    raise SurveyError(f"“{name}” is not a material that is known here. Use {', '.join(filter(None, LOSS_DB))} or none.")


def wall_losses(site: Site, floor: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the floor's walls as `wall_segments` gives them, [piece, end, xy], and the dB lost in crossing each.

    Where walls are drawn over each other, the known material with the greatest loss counts.
    """
    segments = wall_segments(site, floor)
    loss_db = np.zeros(len(segments))
    known = [wall for wall in shapes_of(site, floor, "wall") if wall.material]
    if known and len(segments):
        lines = np.array([shapely.LineString(wall.vertices) for wall in known])
        piece, wall = shapely.STRtree(lines).query(shapely.points(segments.mean(axis=1)), "dwithin", ON_WALL_M)
        np.maximum.at(loss_db, piece, np.array([LOSS_DB[each.material] for each in known])[wall])
    return segments, np.where(loss_db > 0, loss_db, UNKNOWN_LOSS_DB)
