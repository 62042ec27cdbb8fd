"""What the plan's walls take from each link's level, as far as the survey bears them out.

    gain(x) = -10 log₁₀ distance(node, x) - weight × walls(node, x)

`walls` counts those on the straight path. The trend multiplies the gain by the link's path-loss exponent, so a wall
costs exponent × weight dB. All links share one weight, chosen by marginal likelihood. Zero is among the choices, so a
plan that does not explain the levels is not used.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from csisurvey.models.grid import Grid
from csisurvey.models.radiomap.field import Field, cache_sized, floors_of, site_coordinates
from csisurvey.models.radiomap.observations import Observations
from csisurvey.models.radiomap.pathloss import LEAST_SPOTS, Nodes, distance_gains, lattice_round, regress
from csisurvey.site.geometry import wall_segments
from csisurvey.site.layout import Site
from csisurvey.survey.windows import at_most

WEIGHTS = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])  # at an exponent of 2.5, from a thin partition's 1 dB to 15 dB
NO_WALLS_NATS = 3.0  # in favour of a weight of zero: the best of the other weights wins by a little through chance
MOST_SPOTS = 300  # of a floor, to learn the weight from: more are surer of it, at a cost that grows with their cube
# A node that hangs on a wall may be drawn on the wrong side of it, so positions a loose click away are tried too.
CLICK_ERRORS_M = 0.2 * np.array([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
CLICK_ERROR_NATS = np.array([0, 3, 3, 3, 3])


class _Trial(NamedTuple):
    """Where one link's node may be, and how well each of WEIGHTS then explains its levels."""

    link: int
    floor: int
    sources: np.ndarray  # [source, 2]
    evidence: np.ndarray  # [weight, source] log marginal likelihood


def nodes_among_walls(observed: Observations, placed: np.ndarray, site: Site, grid: Grid) -> Nodes:
    """Learn the walls' weight, and count the walls between each node and every cell.

    `placed` [link, 3] holds site coordinates, NaN for a node that is not on the plan. Where the walls are borne out,
    such a node is put where they explain its levels best.
    """
    from scipy.special import logsumexp

    nodes = Nodes(placed.copy(), np.zeros((len(grid), len(placed)), np.float32))
    walls = {floor: wall_segments(site, floor) for floor in np.unique(grid.floor).tolist()}
    if not any(len(segments) for segments in walls.values()):
        return nodes
    trials = list(_trials(observed, placed, walls, grid))
    evidence = np.where(WEIGHTS == 0, NO_WALLS_NATS, 0)
    for trial in trials:
        evidence += logsumexp(trial.evidence, axis=1)
    best = evidence.argmax()
    if WEIGHTS[best] == 0:
        return nodes
    for link, floor, sources, own_evidence in trials:
        source = sources[[own_evidence[best].argmax()]]
        here = grid.floor == floor
        nodes.wall_gains[here, link] = -WEIGHTS[best] * walls_crossed(grid.xy[here], source, walls[floor])[:, 0]
        if np.isnan(placed[link, 0]):
            nodes.coordinates[link] = site_coordinates(source, np.array([floor]))[0]
    return nodes


def walls_crossed(xy: np.ndarray, sources: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Count the `walls` [wall, end, 2] on the straight path from each source to each position, [position, source].

    A path crosses a wall if it parts the wall's two ends, and the wall parts the path's two ends.
    That is exact, and for a few positions several times as quick as the rays of `propagation.wall_loss`.
    """
    counts = np.zeros((len(xy), len(sources)), np.float32)
    for number, source in enumerate(sources):
        starts, ends = (walls - source).astype(np.float32).swapaxes(0, 1)
        source_side = starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]
        for some in cache_sized(len(xy), len(walls)):
            x, y = (xy[some] - source).astype(np.float32).T[..., None]
            # Each side is a cross product, [position, wall], whose sign tells left from right.
            start_side = x * starts[:, 1] - y * starts[:, 0]
            end_side = x * ends[:, 1] - y * ends[:, 0]
            position_side = source_side + start_side - end_side
            crossed = ((start_side > 0) != (end_side > 0)) & ((position_side > 0) != (source_side > 0))
            counts[some, number] = np.count_nonzero(crossed, axis=1)
    return counts


def _trials(observed: Observations, placed: np.ndarray, walls: dict[int, np.ndarray], grid: Grid) -> Iterator[_Trial]:
    """Try each link on its node's floor, which for an unplaced node is where it is loudest."""
    from scipy.special import logsumexp

    levels = observed.levels()
    for links, part in levels.by_listening():
        samples, means = part.samples, part.filled_spot_means(part.features)[..., 0]
        loudest_floor = samples.spot_floor[means.argmax(axis=0)]
        node_floor = np.where(np.isnan(placed[links, 2]), loudest_floor, floors_of(placed[links]))
        for floor, segments in walls.items():
            spots = np.flatnonzero(samples.spot_floor == floor)
            here = node_floor == floor
            if len(spots) < LEAST_SPOTS or not len(segments) or not here.any():
                continue
            spots = spots[at_most(len(spots), MOST_SPOTS)]
            xy, floors = samples.spot_xy[spots], samples.spot_floor[spots]
            field = Field(site_coordinates(xy, floors))
            centres = grid.xy[grid.nearest(xy, floors)]  # the map knows the walls only by cell
            for sharing, sources, log_prior in _candidates(xy, placed[links, :2], here):
                gains, crossed = distance_gains(xy, sources), walls_crossed(centres, sources, segments)
                by_weight = [regress(field, gains - weight * crossed, means[spots][:, sharing]) for weight in WEIGHTS]
                evidence = logsumexp([each.evidence for each in by_weight], axis=1)  # over the noise ratios
                for column, link in enumerate(links[sharing]):
                    yield _Trial(link, floor, sources, evidence[..., column] + log_prior)


def _candidates(
    xy: np.ndarray, placed_xy: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield some of the `wanted` links, the sources to try for them [source, 2], and those sources' log prior."""
    unplaced = np.isnan(placed_xy[:, 0])
    for link in np.flatnonzero(wanted & ~unplaced):
        yield np.array([link]), placed_xy[link] + CLICK_ERRORS_M, -CLICK_ERROR_NATS
    if (wanted & unplaced).any():
        lattice = lattice_round(xy)
        yield np.flatnonzero(wanted & unplaced), lattice, np.zeros(len(lattice))
