"""The ways that a person walks between positions: through doors, and round walls and no-go areas."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import compress, pairwise
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from csisurvey.site import geometry
from csisurvey.site.layout import XY, Site

CORNER_CLEARANCE_M = 0.2  # a way turns this far from a wall: more looks more natural, and shuts narrow doors
NO_GO_INSET_M = 0.01  # a point may be planned on the very edge of such an area
NEIGHBOURS = 12  # that each position is joined to; more find straighter ways, and take longer
THROUGH_WALL_M = 1000.0  # the cost of crossing a wall, so that only a room without a door is entered that way
# A search of the whole floor takes 1 ms among 200 rooms. More of either gives a slightly shorter route, more slowly.
MOST_HUBS, SHORT_WALK_M = 150, 20.0


def obstacles(site: Site, floor: int) -> BaseGeometry:
    """Return the lines that a walk does not cross."""
    no_go = geometry.polygons_of(site, floor, "no-go")
    edges = [area.buffer(-NO_GO_INSET_M, join_style="mitre").boundary for area in no_go]
    return shapely.union_all([geometry.walls(site, floor), *edges])


def distances(xy: np.ndarray, barriers: BaseGeometry) -> np.ndarray:
    """Return about how far it is to walk from each position to each other, [from, to].

    Among very many positions, a long walk is measured by way of the hub that is nearest to one of its ends.
    """
    if barriers.is_empty:
        return np.linalg.norm(xy[:, None] - xy, axis=2)
    from scipy.sparse.csgraph import dijkstra

    _, graph = _graph(xy, barriers)
    hubs = np.arange(0, len(xy), math.ceil(len(xy) / MOST_HUBS))
    from_hubs = dijkstra(graph, directed=False, indices=hubs)[:, : len(xy)]
    by_hub = from_hubs.min(axis=0)[:, None] + from_hubs[from_hubs.argmin(axis=0)]
    short = dijkstra(graph, directed=False, indices=np.arange(len(xy)), limit=SHORT_WALK_M)[:, : len(xy)]
    return np.minimum(short, np.minimum(by_hub, by_hub.T))


def way_through(stops: Sequence[XY], barriers: BaseGeometry) -> np.ndarray:
    """Return the corners [n, xy] of a walk that calls at each stop in turn."""
    legs = list(pairwise(stops))
    detours = _known_detours(barriers)
    xy = np.reshape(stops, (-1, 2))
    blocked = ~geometry.in_sight(barriers, xy[:-1], xy[1:])
    if unknown := [leg for leg in compress(legs, blocked) if leg not in detours]:
        detours |= _find_detours(unknown, barriers)
    corners = list(stops[:1])
    for leg in legs:
        corners += [*detours.get(leg, ()), leg[1]]
    return np.reshape(corners, (-1, 2))


@lru_cache(maxsize=16)
def _known_detours(barriers: BaseGeometry) -> dict[tuple[XY, XY], list[XY]]:
    """Return the turns found so far for each leg, since a route is drawn again after every capture."""
    return {}


def _find_detours(legs: list[tuple[XY, XY]], barriers: BaseGeometry) -> dict[tuple[XY, XY], list[XY]]:
    from scipy.sparse.csgraph import dijkstra

    nodes, graph = _graph(np.reshape(legs, (-1, 2)), barriers)  # leg n goes from node 2n to node 2n + 1
    starts = 2 * np.arange(len(legs))
    search = partial(dijkstra, graph, directed=False, return_predecessors=True)
    metres, previous = search(indices=starts, limit=SHORT_WALK_M)
    if (long := np.isinf(metres[np.arange(len(legs)), starts + 1])).any():
        metres[long], previous[long] = search(indices=starts[long], limit=THROUGH_WALL_M)
    detours: dict[tuple[XY, XY], list[XY]] = {leg: [] for leg in legs}
    for number, leg in enumerate(legs):
        path = [2 * number + 1]
        if metres[number, path[0]] < THROUGH_WALL_M:
            while path[-1] != 2 * number:
                path.append(previous[number, path[-1]])
            way = geometry.straightened(nodes[path[::-1]], partial(geometry.in_sight, barriers))
            detours[leg] = [(x, y) for x, y in way[1:-1].tolist()]
    return detours


def _graph(xy: np.ndarray, barriers: BaseGeometry) -> tuple[np.ndarray, Any]:
    """Return nodes [node, xy], which are `xy` and then corners beside the barriers, and a sparse matrix of hops."""
    from scipy.sparse import coo_array
    from scipy.spatial import Delaunay, KDTree

    kept_clear = barriers.buffer(CORNER_CLEARANCE_M, cap_style="square", join_style="mitre")
    corners, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(kept_clear)), return_index=True)
    nodes = np.concatenate([xy, corners])
    first_ends = len(xy) + np.flatnonzero(ring[:-1] == ring[1:])
    along_walls = np.column_stack([first_ends, first_ends + 1])
    _, nearest = KDTree(nodes).query(nodes, min(NEIGHBOURS + 1, len(nodes)))
    to_neighbours = np.stack(np.broadcast_arrays(np.arange(len(nodes))[:, None], nearest), axis=-1).reshape(-1, 2)
    across_open_space = Delaunay(nodes).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    hops = np.unique(np.sort(np.concatenate([along_walls, to_neighbours, across_open_space])), axis=0)
    starts, ends = nodes[hops.T]
    cost = np.linalg.norm(ends - starts, axis=1)
    cost[~geometry.in_sight(barriers, starts, ends)] += THROUGH_WALL_M
    return nodes, coo_array((cost, tuple(hops.T.astype(np.int32))), shape=(len(nodes), len(nodes))).tocsr()
