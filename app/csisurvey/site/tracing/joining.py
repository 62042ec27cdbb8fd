"""Joining separate walls into a floor: end to end, at corners, and across windows and doorways."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse

from csisurvey.site.tracing.choosing import LONG_M, Wall, line_between, lines_of
from csisurvey.site.tracing.openings import faces_bridged, has_swing
from csisurvey.site.tracing.proposal import PARALLEL
from csisurvey.site.tracing.sheet import Sheet

NARROWEST_DOOR_M, WIDEST_DOOR_M = 0.5, 2.1  # a smaller gap is a fault of the scan, and a larger one is open space
WIDEST_WINDOW_M = 8.0
CORNER_REACH_M = 0.25  # from a wall's end to the face of the wall that it meets
GREATEST_STEP_M = 0.16  # between the middles of two walls in one line, as where a thick one turns thin
JAMB_M = 0.05  # of wall left between a door and a wall that it meets, which the door would otherwise cut
SMALLEST_GROUP_M = 4.0  # of joined walls: less, standing alone, is furniture or lettering
TRUSTED_M = 1.0  # a shorter wall may be a letter or a symbol, so it needs a wall in line with it, or at both ends
SMALLEST_CURVE_M = 12.0  # the same for a group with no long wall, such as a round room
SQUARE = 0.8  # the sine of the least angle at which a doorway meets a wall; a curve's tangents meet it more shallowly
CRACK_M = 0.15  # a break that noise or a crossing line makes in a stroke
TOUCHING_M = 0.002
THICKEST_FRAME = 1.2  # times the building's walls: anything thicker round them is an outer wall
PAGE_SHARE = 0.85  # of the sheet's width and height, which a page's frame spans


class Gap(NamedTuple):
    start: complex
    end: complex
    walls: tuple[int, int]
    in_line: bool  # the wall goes on beyond it
    bridged: bool = False  # a line runs across it, or it is too small to pass through
    fits_door: bool = False
    framed: bool = False  # both faces of the wall run across it
    swing: bool = False  # a door's arc is drawn


def join(walls: list[Wall], sheet: Sheet) -> tuple[list[Wall], list[Gap]]:
    """Return the walls that belong to the building, meeting exactly, and the doorways and windows between them."""
    walls = _merged(walls)
    while walls:
        joined = _with_corners(walls)
        gaps = _gaps(joined, sheet)
        kept = _belonging(joined, gaps, sheet)
        if kept.all():
            return joined, gaps
        walls = [wall for wall, is_kept in zip(walls, kept, strict=True) if is_kept]
    return [], []


class _Ahead(NamedTuple):
    """Where the line of a wall, continued past one of its ends, meets another wall."""

    distance: float
    other: int
    spot: complex
    in_line: bool


class _Layout:
    """Walls, indexed so as to find what lies ahead of their ends."""

    def __init__(self, walls: list[Wall]) -> None:
        self.walls = walls
        self._tree = shapely.STRtree(lines_of(walls))

    def ends(self) -> Iterator[tuple[int, complex, complex]]:
        """Yield each end's wall, position and outward direction."""
        for number, wall in enumerate(self.walls):
            yield number, wall.start, -wall.direction
            yield number, wall.end, wall.direction

    def ahead(self, number: int, end: complex, outward: complex, reach: float) -> list[_Ahead]:
        """Return the walls that a line from one wall's end meets, nearest first."""
        near = self._tree.query(line_between(end, end + reach * outward), "dwithin", NARROWEST_DOOR_M).tolist()
        met = [
            _meeting(self.walls[number], end, outward, other, self.walls[other]) for other in near if other != number
        ]
        return sorted((each for each in met if each and each.distance <= reach), key=lambda each: each.distance)


def _meeting(wall: Wall, end: complex, outward: complex, number: int, other: Wall) -> _Ahead | None:
    # In this frame the end is at 0, and the wall would go on along the real axis.
    facing, behind = sorted((other.start, other.end), key=lambda spot: (spot / outward).real)
    near, far = (facing - end) / outward, (behind - end) / outward
    if abs((other.direction / outward).imag) < PARALLEL:
        step = min(max(wall.width, other.width) / 2 + 0.03, GREATEST_STEP_M)
        faces_it = near.real > -min(wall.length, other.length) / 2 and abs(near.imag) < step
        return _Ahead(near.real, number, facing, True) if faces_it else None
    share = near.imag / (near.imag - far.imag)  # of the way along the other wall
    distance = near.real + share * (far.real - near.real)
    beyond = (abs(share - 0.5) - 0.5) * other.length
    overshoot = min(other.width / 2 + CORNER_REACH_M, wall.length / 2)
    if beyond > wall.width / 2 + CORNER_REACH_M or distance < -overshoot:
        return None
    return _Ahead(distance, number, end + distance * outward, False)


def _components(count: int, links: list[tuple[int, int]]) -> np.ndarray:
    graph = sparse.coo_array((np.ones(len(links)), np.array(links, int).reshape(-1, 2).T), (count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def _merged(walls: list[Wall]) -> list[Wall]:
    """Make one wall of those that follow each other in a straight line, with no room for a door between them."""
    layout = _Layout(walls)
    links = [
        (number, each.other)
        for number, end, outward in layout.ends()
        # Letters and symbols that happen to line up must not add up to a wall.
        for each in layout.ahead(
            number, end, outward, NARROWEST_DOOR_M if walls[number].length > TRUSTED_M else CRACK_M
        )
        if each.in_line and walls[number].doubtful == walls[each.other].doubtful
    ]
    groups: dict[int, list[Wall]] = {}
    for group, wall in zip(_components(len(walls), links).tolist(), walls, strict=True):
        groups.setdefault(group, []).append(wall)
    return [wall for pieces in groups.values() for wall in _straightened(pieces)]


def _straightened(pieces: list[Wall]) -> list[Wall]:
    """Fit one wall to pieces in a row, or several where they bend."""
    longest = max(pieces, key=lambda piece: piece.length)
    if len(pieces) == 1:
        return pieces
    pieces = sorted(pieces, key=lambda piece: ((piece.start + piece.end) / longest.direction).real)
    spots = np.array([np.linspace(piece.start, piece.end, 5) for piece in pieces]).ravel() / longest.direction
    lengths = np.repeat([piece.length for piece in pieces], 5)
    line = np.polynomial.Polynomial.fit(spots.real, spots.imag, 1, w=np.sqrt(lengths))
    if np.abs(line(spots.real) - spots.imag).max() > GREATEST_STEP_M:
        return _straightened(pieces[: len(pieces) // 2]) + _straightened(pieces[len(pieces) // 2 :])
    start, end = (complex(x, line(x)) * longest.direction for x in (spots.real.min(), spots.real.max()))
    return [replace(longest, start=start, end=end)]


def _with_corners(walls: list[Wall]) -> list[Wall]:
    """Lengthen or trim each end to the middle of the wall that it meets."""
    layout = _Layout(walls)
    moved = []
    for number, end, outward in layout.ends():
        ahead = layout.ahead(number, end, outward, NARROWEST_DOOR_M + CORNER_REACH_M)
        met = [each for each in ahead if each.distance < walls[each.other].width / 2 + CORNER_REACH_M]
        crossing = [each for each in met if not each.in_line]
        moved.append(max(crossing, key=lambda each: walls[each.other].length).spot if crossing else end)
    return [
        replace(wall, start=start, end=end) if abs(end - start) > JAMB_M else wall
        for wall, start, end in zip(walls, moved[::2], moved[1::2], strict=True)
    ]


def _free_ends(walls: list[Wall]) -> np.ndarray:
    """Say which ends touch no other wall, [wall, end]."""
    lines = lines_of(walls)
    end, _ = shapely.STRtree(lines).query(shapely.points(shapely.get_coordinates(lines)), "dwithin", TOUCHING_M)
    return np.bincount(end).reshape(-1, 2) == 1


def _gaps(walls: list[Wall], sheet: Sheet) -> list[Gap]:
    layout = _Layout(walls)
    found: list[Gap] = []
    for is_free, (number, end, outward) in zip(_free_ends(walls).ravel(), layout.ends(), strict=True):
        wall = walls[number]
        trusted = not wall.doubtful and wall.length > TRUSTED_M
        gap = _gap_ahead(layout, number, end, outward, sheet)
        is_open = gap and is_free and (gap.bridged or gap.fits_door) and (gap.in_line or trusted)
        if gap and (is_open or gap.swing or (gap.framed and trusted and (gap.fits_door or gap.in_line))):
            found.append(gap)
        elif is_free and trusted:  # a door or a window may start right at a corner
            corner = end - outward * wall.width / 2
            sideways = [_gap_ahead(layout, number, corner, outward * turn, sheet) for turn in (1j, -1j)]
            found += [gap for gap in sideways if gap and (gap.swing or gap.framed)]
    return _without_crossings(found)


def _gap_ahead(layout: _Layout, number: int, end: complex, outward: complex, sheet: Sheet) -> Gap | None:
    """Describe the stretch from a wall's end to the next wall."""
    ahead = layout.ahead(number, end, outward, WIDEST_WINDOW_M)
    ahead = [each for each in ahead if each.distance > TOUCHING_M or each.in_line]
    if not ahead:
        return None
    # Where the wall goes on from a junction, the gap ends at that wall and not at the one across it.
    met = next((each for each in ahead if each.in_line and each.distance < ahead[0].distance + JAMB_M), ahead[0])
    if abs(met.spot - end) < TOUCHING_M:
        return None
    gap = Gap(end, met.spot, (number, met.other), met.in_line)
    clear = met.distance - (0 if met.in_line else layout.walls[met.other].width / 2)
    if clear <= NARROWEST_DOOR_M:
        return gap._replace(bridged=True)
    opening = sheet, end, end + (met.spot - end) * clear / met.distance, layout.walls[number].width
    faces = faces_bridged(*opening)
    square = met.in_line or abs((layout.walls[met.other].direction / outward).imag) > SQUARE
    if clear > WIDEST_DOOR_M or not square:
        return gap._replace(bridged=faces > 0, framed=faces == 2)
    return gap._replace(bridged=faces > 0, fits_door=True, framed=faces == 2, swing=has_swing(*opening))


def _without_crossings(gaps: list[Gap]) -> list[Gap]:
    """Of gaps that cross, or that were seen from both ends, keep the likeliest."""
    gaps = sorted(gaps, key=lambda gap: (not gap.in_line, not gap.swing, abs(gap.end - gap.start)))
    lines = [line_between(*np.linspace(gap.start, gap.end, 5)[[1, 3]]) for gap in gaps]  # their middle halves
    tree = shapely.STRtree(lines)
    kept = np.zeros(len(gaps), bool)
    for number, line in enumerate(lines):
        kept[number] = not kept[tree.query(line, "dwithin", min(GREATEST_STEP_M, line.length / 2))].any()
    return [gap for gap, is_kept in zip(gaps, kept, strict=True) if is_kept]


def _belonging(walls: list[Wall], gaps: list[Gap], sheet: Sheet) -> np.ndarray:
    """Say which walls are part of a building, going by what they are joined to."""
    lines = lines_of(walls)
    length = shapely.length(lines)
    touching = shapely.STRtree(lines).query(lines, "dwithin", TOUCHING_M).T.tolist()
    group = _components(len(walls), touching + [gap.walls for gap in gaps if gap.in_line or gap.bridged])
    has_long_wall = np.bincount(group, length > LONG_M) > 0
    substantial = np.bincount(group, length) > np.where(has_long_wall, SMALLEST_GROUP_M, SMALLEST_CURVE_M)
    at_gaps = {spot for gap in gaps for spot in (gap.start, gap.end)}
    loose = _free_ends(walls) & [[wall.start not in at_gaps, wall.end not in at_gaps] for wall in walls]
    doubtful = np.array([wall.doubtful for wall in walls])
    stray = loose.any(axis=1) & (doubtful | (length < TRUSTED_M))
    anchored = np.bincount(group, ~doubtful) > 0
    return (substantial & anchored)[group] & ~stray & (group != _frame(walls, group, sheet))


def _frame(walls: list[Wall], group: np.ndarray, sheet: Sheet) -> int:
    """Return the group that is the page's frame, or -1: it spans the page, round a building that it does not touch."""
    lines = lines_of(walls)
    length = np.bincount(group, shapely.length(lines))
    width = np.bincount(group, shapely.length(lines) * [wall.width for wall in walls]) / length
    longest = np.argsort(-length)[:2].tolist()
    for outer, inner in zip(longest, longest[::-1], strict=True):
        left, top, right, bottom = shapely.total_bounds(lines[group == outer])
        spans = (np.array([bottom - top, right - left]) > PAGE_SHARE * sheet.pixel_m * np.array(sheet.ink.shape)).all()
        if (
            spans
            and outer != inner
            and length[inner] > length[outer] / 2
            and width[outer] < THICKEST_FRAME * width[inner]
        ):
            return outer
    return -1
