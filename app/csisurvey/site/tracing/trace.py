"""From a plan's picture to its walls and doors: ink, then strokes, then walls, then how they join."""

import numpy as np
import shapely
from shapely import affinity

from csisurvey.progress import Progress, Step, silent
from csisurvey.site.geometry import straight_pieces
from csisurvey.site.layout import Plan
from csisurvey.site.plans import transforms
from csisurvey.site.tracing.choosing import CLEARANCE_M, Wall, choose_walls, line_between, lines_of
from csisurvey.site.tracing.joining import JAMB_M, NARROWEST_DOOR_M, TRUSTED_M, WIDEST_DOOR_M, Gap, join
from csisurvey.site.tracing.proposal import OVERLAP_M, Tracing
from csisurvey.site.tracing.sheet import read_sheet
from csisurvey.site.tracing.strokes import MOST_DIRECTIONS, Stroke, find_strokes

GRID_M = 0.001
STRAIGHT_M = 0.05  # a bend smaller than this is noise
NARROWEST_SPACE_M = 0.6  # nobody fits in less, so it is no room to have a door into


def trace(plan: Plan, data: bytes, progress: Progress = silent) -> Tracing:
    progress(Step(0, "Reading the picture…"))
    sheet = read_sheet(plan, data)
    singles: list[Stroke] = []
    pairs: list[Stroke] = []
    for done, (more_singles, more_pairs) in enumerate(find_strokes(sheet), 1):
        progress(Step(0.3 + 0.5 * min(done / MOST_DIRECTIONS, 1), "Following its lines…"))
        singles += more_singles
        pairs += more_pairs
    progress(Step(0.8, "Joining the walls…"))
    walls, gaps = join(choose_walls(singles, pairs), sheet)
    solid, doors = _walls_and_doors(walls, gaps)
    parts = solid, doors, _other_lines(singles, walls)
    return Tracing(*(transforms.apply(sheet.to_picture, straight_pieces(lines)) for lines in parts))


def _walls_and_doors(walls: list[Wall], gaps: list[Gap]) -> tuple[np.ndarray, np.ndarray]:
    """Decide which gaps are doors, close the others, and cut the walls at every junction."""
    lines = list(lines_of(walls))
    spans = [line_between(gap.start, gap.end) for gap in gaps]
    lines += _patches([*lines, *spans])
    faces = shapely.polygonize(_noded([*lines, *spans]))
    inner = shapely.union_all(shapely.get_parts(faces)).buffer(-NARROWEST_SPACE_M)
    doors = []
    for gap, span in zip(gaps, spans, strict=True):
        # A line across a gap is a window in an outer wall, and a threshold or a shut door in an inner one.
        is_window = gap.bridged and not gap.swing and not inner.intersects(span)
        if is_window or not NARROWEST_DOOR_M < span.length < WIDEST_DOOR_M + CLEARANCE_M:
            lines.append(span)
        else:
            jamb = JAMB_M * (gap.end - gap.start) / span.length
            doors.append(line_between(gap.start + jamb, gap.end - jamb))
            lines += [line_between(gap.start, gap.start + jamb), line_between(gap.end - jamb, gap.end)]
    pieces = _noded([*lines, *doors])
    overshoots = _loose_ends(pieces).any(axis=1) & (shapely.length(pieces) < NARROWEST_DOOR_M)
    sides = np.asarray(shapely.linestrings(straight_pieces(pieces[~overshoots])))
    middles = shapely.centroid(sides)
    is_door = np.isin(np.arange(len(sides)), shapely.STRtree(doors).query(middles, "dwithin", 2 * GRID_M)[0])
    return shapely.simplify(_noded(list(sides[~is_door])), STRAIGHT_M), sides[is_door]


def _noded(lines: list[shapely.LineString]) -> np.ndarray:
    """Return the lines as pieces that run from one junction to the next."""
    return shapely.get_parts(shapely.line_merge(shapely.union_all(lines, grid_size=GRID_M)))


def _loose_ends(pieces: np.ndarray) -> np.ndarray:
    """Say which ends of noded pieces no other shares, [piece, end]."""
    ends = shapely.get_coordinates(shapely.get_point(pieces[:, None], [0, -1]))
    _, node, count = np.unique(ends, axis=0, return_inverse=True, return_counts=True)
    return (count[node] == 1).reshape(-1, 2)


def _patches(lines: list[shapely.LineString]) -> list[shapely.LineString]:
    """Close the cracks at loose ends, which are too small to walk through but would run two rooms into one."""
    pieces = _noded(lines)
    tree = shapely.STRtree(pieces)
    patches = []
    for piece, side in np.argwhere(_loose_ends(pieces)):
        end = shapely.get_point(pieces[piece], -side)
        near = tree.query(end, "dwithin", NARROWEST_DOOR_M)
        if len(others := pieces[near[near != piece]]):
            link = shapely.shortest_line(end, others[shapely.distance(others, end).argmin()])
            stretch = 1 + OVERLAP_M / max(link.length, GRID_M)
            patches.append(affinity.scale(link, stretch, stretch, origin=end))
    return patches


def _other_lines(singles: list[Stroke], walls: list[Wall]) -> np.ndarray:
    """Return the strokes that are not part of a wall, so that one that was missed can still be snapped to."""
    lines = lines_of([stroke for stroke in singles if stroke.length > TRUSTED_M])
    taken = shapely.union_all(shapely.buffer(lines_of(walls), [wall.width / 2 + JAMB_M for wall in walls]))
    shapely.prepare(taken)
    return lines[~shapely.covers(taken, lines)]
