"""A small survey whose levels fall with distance from three receivers, so that any model can learn it."""

import numpy as np

from csisurvey.evaluate.parts import Parts
from csisurvey.radio.packets import Packets
from csisurvey.site.layout import Node
from csisurvey.survey.arrangement import arrange
from csisurvey.survey.assemble import fill as decoded
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording

RECEIVERS = {"north": (1.5, 4.0), "west": (-1.0, -1.0), "east": (4.0, -1.0)}
OURS, NEIGHBOUR = 0x0000AA000001, 0x0000BB000002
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


def parts(captures, tests=(), floors=None):
    """Return the Parts of captures, oldest first, each given as a position or as a path [packet, 2]."""
    paths = [np.tile(where, (10, 1)) if np.ndim(where) == 1 else where for where in captures]
    capture = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    floor = np.array(floors or [1] * len(paths))[capture]
    given = {"xy": np.concatenate(paths).astype(float), "floor": floor, "test": np.isin(capture, tests)}
    return Parts.of(Dataset.of(np.ones((len(capture), 1, 1, 1)), capture, **given), range(len(paths)))


def with_neighbour(heard):
    """Turn recordings of 20 transmissions into OURS, followed by as many louder ones from NEIGHBOUR."""
    both = {}
    for name, recording in heard.items():
        count = len(recording.row)
        packets = recording.packets[np.r_[:count, :count]]
        packets.meta["sender"][:count], packets.meta["sender"][count:] = OURS, NEIGHBOUR
        packets.meta["rss_dbm"][count:] += 30
        both[name] = Recording(packets, np.r_[recording.row, 20 + recording.row])
    return both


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


def assemble(heard, links, listening=None):
    """Lay one capture's recordings side by side, whoever sent them."""
    return decoded(heard, links, arrange(heard, links, listening or {}, {}))
