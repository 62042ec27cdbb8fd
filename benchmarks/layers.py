"""Time the plan's layers on a floor of many points, beside SciPy's linear interpolation onto the same cells.

SciPy's grid ignores walls and colours everything between the points, so it does less.
"""

import numpy as np
from scipy.interpolate import griddata

from csisurvey.evaluate.heatmap import coverage, heatmap
from csisurvey.site.layout import Shape, Site
from meters import cpu_of, parser_for

ROOM_M = 5


def office_floor(points):
    """Return points about a metre apart, in square rooms with doors."""
    side = int(np.ceil(np.sqrt(points)))
    xy = np.indices((side, side)).reshape(2, -1).T[:points] + np.random.default_rng(0).uniform(0.3, 0.7, (points, 2))
    lines = range(0, side + ROOM_M, ROOM_M)
    shapes = [Shape(1, "wall", ends) for n in lines for ends in (((n, 0), (n, lines[-1])), ((0, n), (lines[-1], n)))]
    shapes += [Shape(1, "door", ((x + 2, y), (x + 3, y))) for x in lines[:-1] for y in lines[1:-1]]
    return Site(shapes=tuple(shapes)), xy


def best_ms(function, *args):
    return 1e3 * cpu_of(function, *args, repeats=3)[0]


def main():
    parser = parser_for(__doc__)
    parser.add_argument("points", nargs="*", type=int, default=[100, 2000])
    for points in parser.parse_args().points:
        site, xy = office_floor(points)
        values = np.sin(xy).sum(axis=1)
        heat = heatmap(site, 1, xy, values)
        (left, right, bottom, top), (rows, columns) = heat.extent, heat.values.shape
        cells = tuple(np.meshgrid(np.linspace(left, right, columns), np.linspace(bottom, top, rows)))
        print(
            f"{points} points: heatmap {best_ms(heatmap, site, 1, xy, values):.0f} ms,",
            f"coverage {best_ms(coverage, site, 1, xy):.0f} ms,",
            f"SciPy {best_ms(griddata, xy, values, cells):.0f} ms of CPU time",
        )


if __name__ == "__main__":
    main()
