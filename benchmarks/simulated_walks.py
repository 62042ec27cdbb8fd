"""Standing surveys and walks from the simulator, as datasets, for the tracking benchmarks."""

import numpy as np
import shapely

from csisurvey.capture.simulator.walks import Motion, tour
from csisurvey.site import geometry
from csisurvey.survey.arrangement import arrange
from csisurvey.survey.assemble import fill
from csisurvey.survey.dataset import PER_PACKET, Dataset, Link
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.recording import align

FLOOR = 1
CLEARANCE_M = 0.25


def spots(site, step, offset=0.0):
    """Return the points of a square grid that lie indoors and clear of the walls."""
    area = geometry.walkable(site, FLOOR, np.empty((0, 2))).difference(geometry.walls(site, FLOOR).buffer(CLEARANCE_M))
    x0, y0, x1, y1 = area.bounds
    start = CLEARANCE_M + offset
    xy = np.stack(np.meshgrid(np.arange(x0 + start, x1, step), np.arange(y0 + start, y1, step)), -1).reshape(-1, 2)
    return xy[shapely.contains_xy(area, *xy.T)]


def record(simulator, site, xy, capture=0, floor=FLOOR):
    """Return one capture with a position for each packet, [packet, 2]."""
    heard = simulator.capture(floor, xy)
    links = tuple(Link(node.name, node.name, antennas=3, subcarriers=30, phase=True) for node in site.nodes)
    recordings = align(heard)
    data = fill(recordings, links, arrange(recordings, links, dict.fromkeys(heard, ALWAYS), {}))
    # A packet that nobody heard has no row, so positions are looked up by time.
    data.xy[:] = xy[np.rint((data.time_s - data.time_s[:1]) * simulator.rate_hz).astype(int)]
    data.capture[:], data.floor[:] = capture, floor
    return data


def stand(simulator, site, points, packets=30):
    parts = [record(simulator, site, np.tile(xy, (packets, 1)), n) for n, xy in enumerate(points)]
    return Dataset(
        links=parts[0].links, **{k: np.concatenate([getattr(part, k) for part in parts]) for k in PER_PACKET}
    )


def wander(simulator, site, seconds, speed_m_s=1.0, seed=0):
    """Return a walk round the site that stands for 4 s of every 12."""
    path = tour(site, FLOOR, tuple(spots(site, 1.0)[0]), np.random.default_rng(seed))
    time_s = np.arange(int(seconds * simulator.rate_hz)) / simulator.rate_hz
    walked_s = np.cumsum(time_s % 12 < 8) / simulator.rate_hz
    return record(simulator, site, Motion(FLOOR, path, 0, speed_m_s, loop=True).at(walked_s))
