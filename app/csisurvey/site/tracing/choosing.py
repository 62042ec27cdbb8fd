"""Which strokes are walls. The pen that most of the long strokes were drawn with shows how this plan draws them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from csisurvey.site.tracing.proposal import PARALLEL
from csisurvey.site.tracing.strokes import Stroke, same_pen

LONG_M = 2.0  # few pieces of furniture have a longer side
ROOM_SIDE_M = 6.0  # a longer stroke counts for no more in finding the main pen, or the page's frame would decide
HOLLOW_SHARE = 0.35  # of the main pen's length in pairs, above which walls are drawn as their two faces
SECOND_STYLE_SHARE = 0.4  # of the main style's length: shelves and counters come to less
BAND_M = 0.12  # wider than one blurred line
LEAST_WEIGHT = 0.45  # of the main pen's: partitions are often half as thick as outer walls
THINNEST_SOLID_M = 0.065  # a filled stroke this thick is a wall however thick the others are
LEAST_DARKNESS = 0.45  # of the main pen's: paler bands are tinted furniture
PARTITION_M = (0.07, 0.48)  # how thick a wall may be that is drawn more lightly than the rest
CLEARANCE_M = 0.15  # a stroke this near the face of a better one is a detail of the same wall
SHORTEST_PIECE_M = 0.25
MERGED_FACES = 1.5  # times the main pen's weight, above which one stroke is a hollow wall's two faces, blurred together
SAME_STYLE = 0.3  # the share by which the widths of walls in one style differ
BURIED_SHARE = 0.6  # of a stroke's length: with more inside one better wall, it is that wall's hatching or end
OUTER_WALL_WIDTH = 0.6  # of the typical wall's: thinner strokes do not mark out the building


@dataclass(frozen=True)
class Wall(Stroke):
    doubtful: bool = False  # drawn more lightly than the plan's walls, so it must prove itself by joining two of them


def line_between(start: complex, end: complex) -> shapely.LineString:
    return shapely.LineString([(start.real, start.imag), (end.real, end.imag)])


def lines_of(strokes: Sequence[Stroke]) -> np.ndarray:
    ends = np.array([(stroke.start, stroke.end) for stroke in strokes], complex).reshape(-1, 2)
    return np.asarray(shapely.linestrings(np.stack([ends.real, ends.imag], axis=2)))


def choose_walls(singles: list[Stroke], pairs: list[Stroke]) -> list[Wall]:
    """Return the strokes that may be walls, none along another."""
    sure = _in_main_style(singles, pairs)
    # Blur merges the two faces of a thin hollow wall into one pale band.
    bands = [stroke for stroke in singles if stroke.width > BAND_M and stroke.paired < 0.5]
    light = [each for each in pairs + bands if PARTITION_M[0] < each.width < PARTITION_M[1]]
    walls = [Wall(**vars(stroke)) for stroke in sorted(sure, key=lambda each: -each.length * each.width)]
    walls += [Wall(**vars(stroke), doubtful=True) for stroke in sorted(light, key=lambda each: -each.length)]
    return _with_partitions(_inside_building(_without_overlaps(walls)))


def _in_main_style(singles: list[Stroke], pairs: list[Stroke]) -> list[Stroke]:
    long = [stroke for stroke in singles if stroke.length > LONG_M]
    if not long:
        return []
    ink = np.array([min(stroke.length, ROOM_SIDE_M) * stroke.weight * stroke.darkness for stroke in long])
    weight = _typical([stroke.weight for stroke in long], ink)
    darkness = _typical([stroke.darkness for stroke in long], ink)
    main_pen = same_pen(np.array([stroke.weight for stroke in long]), np.array(weight))
    if np.average([stroke.paired for stroke in long], weights=np.where(main_pen, ink, 0)) > HOLLOW_SHARE:
        least = MERGED_FACES * weight  # walls are hollow, so one line of the main pen is no wall
    else:
        # Blur makes a thin line pale, so its darkness says little about what a filled wall would have.
        least = min(LEAST_WEIGHT * weight, THINNEST_SOLID_M * max(darkness, 0.5))
    filled = [stroke for stroke in singles if stroke.weight > least]
    hollow = [pair for pair in pairs if pair.weight > min(least, LEAST_WEIGHT * weight)]
    return [each for each in filled + hollow if each.length > each.width and each.darkness > LEAST_DARKNESS * darkness]


def _with_partitions(walls: list[Wall]) -> list[Wall]:
    """Where much of a plan is drawn in a second, lighter style, trust all that is in that style."""
    long = [wall for wall in walls if wall.doubtful and wall.length > ROOM_SIDE_M / 2]
    lengths = np.array([wall.length for wall in long])
    if lengths.sum() > SECOND_STYLE_SHARE * sum(wall.length for wall in walls if not wall.doubtful):
        width = _typical([wall.width for wall in long], lengths)
        walls = [replace(wall, doubtful=False) if abs(wall.width / width - 1) < SAME_STYLE else wall for wall in walls]
    return [wall for wall in walls if not wall.doubtful or wall.length > LONG_M]


def _without_overlaps(walls: list[Wall]) -> list[Wall]:
    """Cut from each wall whatever runs along one that comes earlier in the list."""
    lines = lines_of(walls)
    tree = shapely.STRtree(lines)
    widest = max((wall.width for wall in walls), default=0)
    kept: list[list[Wall]] = []
    for number, wall in enumerate(walls):
        near = tree.query(lines[number], "dwithin", widest + CLEARANCE_M)
        earlier = [piece for other in near[near < number] for piece in kept[other]]
        bodies = shapely.buffer(lines_of(earlier), [other.width / 2 + CLEARANCE_M / 2 for other in earlier])
        if shapely.length(shapely.intersection(bodies, lines[number])).max(initial=0) > BURIED_SHARE * wall.length:
            beside = earlier  # it lies inside one of them, whichever way it runs
        else:
            beside = [other for other in earlier if abs((other.direction / wall.direction).imag) < PARALLEL]
        reach = [(other.width + wall.width) / 2 + CLEARANCE_M for other in beside]
        rest = lines[number].difference(shapely.union_all(shapely.buffer(lines_of(beside), reach, cap_style="flat")))
        pieces = [piece.coords for piece in shapely.get_parts(rest) if piece.length > SHORTEST_PIECE_M]
        kept.append([replace(wall, start=complex(*ends[0]), end=complex(*ends[-1])) for ends in pieces])
    return [piece for pieces in kept for piece in pieces]


def _inside_building(walls: list[Wall]) -> list[Wall]:
    """Drop thin strokes outside the thick walls: they are dimension lines, the page's frame or its title block."""
    long = [wall for wall in walls if wall.length > LONG_M and not wall.doubtful]
    if not long:
        return []
    thick = OUTER_WALL_WIDTH * _typical(
        [wall.width for wall in long], np.array([wall.length * wall.width for wall in long])
    )
    building = shapely.MultiLineString(list(lines_of([wall for wall in long if wall.width > thick]))).convex_hull
    lines = lines_of(walls)
    inside = shapely.length(shapely.intersection(lines, building.buffer(CLEARANCE_M))) > shapely.length(lines) / 2
    return [wall for wall, is_inside in zip(walls, inside, strict=True) if is_inside or wall.width > thick]


def _typical(values: Sequence[float], weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
