"""A small survey whose levels fall with distance from three receivers, so that any model can learn it."""

import numpy as np

from csisurvey.radio.packets import Packets
from csisurvey.site.layout import Node
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording

RECEIVERS = {"north": (1.5, 4.0), "west": (-1.0, -1.0), "east": (4.0, -1.0)}
GRID = [(float(x), float(y)) for x in range(4) for y in range(4)]


def recordings(xy, receivers=RECEIVERS, subcarriers=8, gain=1.0):
    """Return what the receivers hear of packets sent from `xy`, [packet, 2]."""
    random, heard = np.random.default_rng(int(1000 * abs(xy).sum())), {}
    for name, position in receivers.items():
        distance = np.linalg.norm(xy - position, axis=1)[:, None, None]
        shape = (len(xy), 3, subcarriers)
        csi = gain * 1e-2 / distance * np.exp(0.3j * distance * np.arange(3)[:, None]) * random.normal(1, 0.02, shape)
        heard[name] = Recording(Packets.from_csi(csi.astype(np.complex64), np.arange(len(xy)) / 50), np.arange(len(xy)))
    return heard


def stand(edit, xy, floor=1, packets=20, heard=None, **options):
    point = next((p for p in edit.points.values() if (p.floor, p.xy) == (floor, xy)), None) or Point(floor, xy)
    return add_capture(edit, floor, point, heard or recordings(np.tile(xy, (packets, 1))), **options)


def walk(edit, start, end, packets=60, **options):
    path = np.linspace(start, end, packets)
    return add_capture(edit, 1, path, recordings(path), **options)


def fill(project, **options):
    with project.edit("Survey") as edit:
        for name, xy in RECEIVERS.items():
            edit.put(Node(name, 1, xy))
        for xy in GRID:
            stand(edit, xy, **options)


def create(folder, **options):
    project = Project.open(folder / "toy.survey", create=True)
    fill(project, **options)
    return project
