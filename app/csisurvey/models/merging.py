"""Merging a large site's squares into cells, so that their number follows the survey and not the area.

A door takes squares of half a metre, but a survey cannot resolve much less than its own spacing. So a cell's width is
in proportion to the spacing around it, and grows with the distance where nothing was surveyed. No cell spans a wall.
"""

import numpy as np

from csisurvey.models.lattice import USUAL_SQUARES, Lattice

# Ten cells a spot are a third of a spacing wide. On a simulated warehouse, errors first rose at half a spacing.
CELLS_A_SPOT = 10
LEAST_CELLS, MOST_CELLS = USUAL_SQUARES, 20_000  # more than the most would slow every fix of a very large survey
SPOT_M = 1.0  # positions closer than this, as along a walk, count as one
NEIGHBOURS = 4  # the distance to the last of so many spots is about the spacing, be it at a spot or between them
TILE = 12  # squares along the side of a tile, whose cells all have one width
WIDTHS = np.array([1, 2, 3, 4, 6, 12, 24, 48, 96])  # in squares; each divides a tile, or is whole tiles
SCALES = np.geomspace(4, 0.001, 200)  # a cell's width over the spacing: they are tried from the widest down


def cell_numbers(lattice: Lattice, surveyed: dict[int, np.ndarray]) -> np.ndarray:
    """Return each square's cell [square], given the surveyed positions [n, 2] of each floor.

    Cells are numbered in the order of their first squares, and so by floor.
    """
    spots = {floor: np.unique(np.rint(xy / SPOT_M), axis=0) * SPOT_M for floor, xy in surveyed.items()}
    wanted = np.clip(CELLS_A_SPOT * sum(map(len, spots.values())), LEAST_CELLS, MOST_CELLS)
    if len(lattice) < 2 * wanted:  # too little to gain
        return np.arange(len(lattice))
    width = _widths(lattice, spots, wanted)
    return _connected_parts(lattice, _numbered(width, *(lattice.steps.T // width), lattice.floor))


def _widths(lattice: Lattice, spots: dict[int, np.ndarray], wanted: int) -> np.ndarray:
    """Return one of WIDTHS for each square: the widest that give the `wanted` cells."""
    from scipy.spatial import KDTree

    tile = _numbered(*(lattice.steps.T // TILE), lattice.floor)
    squares = np.bincount(tile)
    x, y, floor = (np.bincount(tile, values) / squares for values in (*lattice.xy.T, lattice.floor))
    spacing_m = np.empty(len(squares))
    for level, surveyed in spots.items():
        here = np.rint(floor) == level
        if len(surveyed) < NEIGHBOURS:
            spacing_m[here] = np.sqrt(squares[here].sum() / len(surveyed)) * lattice.square_m
        else:
            spacing_m[here] = KDTree(surveyed).query(np.c_[x, y][here], [NEIGHBOURS])[0][:, 0]
    between_widths = np.sqrt(WIDTHS[1:] * WIDTHS[:-1])
    for scale in SCALES:
        width = WIDTHS[np.searchsorted(between_widths, scale * spacing_m / lattice.square_m)]
        if (squares / width**2).sum() >= wanted:
            break
    return width[tile]


def _numbered(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct rows of some columns of whole numbers from 0. `np.unique` by rows is far slower."""
    from_zero = [column - column.min() for column in columns]
    flat = np.ravel_multi_index(from_zero, [column.max() + 1 for column in from_zero])
    return np.unique(flat, return_inverse=True)[1]


def _connected_parts(lattice: Lattice, block: np.ndarray) -> np.ndarray:
    """Split each square's `block` [square] wherever a wall cuts it in two, and number the parts."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    forward = lattice.neighbours[:, :4]
    start, way = np.nonzero(block[forward] == block[:, None])
    steps = coo_array((np.ones(len(start), bool), (start.astype(np.int32), forward[start, way])), (len(block),) * 2)
    part = connected_components(steps, directed=False)[1]
    first_square = np.unique(part, return_index=True)[1]
    return first_square.argsort().argsort()[part]
