"""A simulated survey as a table of logs, and the ordinary ways in which people's surveys are less tidy."""

import csv
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from csisurvey import Survey, write_log
from csisurvey.capture.simulator import Simulator
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import SEQUENCE_KEY
from csisurvey.site.layout import Floor, Node, Shape, Site

PHONE, NEIGHBOUR = 0xA4C3F0857E21, 0x3C22FB000001
RECEIVERS = {"north": (3.5, 5.8), "east": (6.8, 2.5), "south": (3.2, 0.2), "west": (0.2, 3.3), "corner": (6.7, 5.7)}
SITE = Site(
    (Floor("Ground floor", id=1),),
    (Shape(1, "wall", ((0, 0), (7, 0), (7, 6), (0, 6), (0, 0))),),
    tuple(Node(name, 1, xy) for name, xy in RECEIVERS.items()),
)
GRID = [(1.0 + x, 1.0 + y) for x in range(6) for y in range(5)]
PACKETS = 60


@dataclass(frozen=True)
class Log:
    visit: int
    xy: tuple[float, float]
    receiver: str
    packets: Packets


@dataclass(frozen=True)
class Table:
    logs: tuple[Log, ...]
    headings: dict[str, str] = field(default_factory=dict)  # those that are not the documented ones

    def with_packets(self, change):
        return replace(self, logs=tuple(replace(log, packets=change(log)) for log in self.logs))

    def save(self, folder):
        folder.mkdir(exist_ok=True)
        with (folder / "points.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(self.headings.get(name, name) for name in ("file", "x", "y", "receiver", "capture"))
            for number, log in enumerate(self.logs):
                write_log(folder / f"{number}.dat", log.packets)
                table.writerow([f"{number}.dat", *log.xy, log.receiver, log.visit])
        return folder / "points.csv"

    def imported(self, folder, **options):
        survey = Survey(self.save(folder).with_name("site.survey"), create=True)
        survey.add(folder / "points.csv", **options)
        return survey


def sent_by(packets, sender):
    """Return an injector's packets as an ordinary device's, whose sequence numbers come from the payloads."""
    meta = packets.meta.copy()
    meta["sender"], meta["key"] = sender, SEQUENCE_KEY | meta["key"] & 0xFFFF
    return replace(packets, meta=meta)


def heard_from(spots, seed=0, packets=PACKETS):
    """Return what each receiver logs at each spot. The cards' clocks are the only ones."""
    simulator = Simulator(SITE, seed=seed)
    captures = [simulator.capture(1, xy, packets) for xy in spots]
    for heard in captures:
        for each in heard.values():
            each.meta["time_s"] = each.header["timestamp_us"] / 1e6
    return captures


@cache
def clean(sender=None, visits=1):
    spots = GRID * visits
    return Table(
        tuple(
            Log(visit, xy, receiver, sent_by(packets, sender) if sender else packets)
            for visit, (xy, heard) in enumerate(zip(spots, heard_from(spots), strict=True))
            for receiver, packets in heard.items()
        )
    )


def mixed(ours, theirs):
    """Return one log of two senders' packets, with theirs spread over the time of ours."""
    header = theirs.header.copy()
    start = int(ours.header["timestamp_us"][0])
    header["timestamp_us"] = (start + np.linspace(0, PACKETS * 1e4, len(theirs)).astype(np.int64)) % 2**32
    both = Packets.join([ours, replace(theirs, header=header)])
    both = both[np.argsort(both.header["timestamp_us"] - np.uint32(start), kind="stable")]
    both.header["count"] = np.arange(len(both))
    return both


@cache
def neighbour():
    (heard,) = heard_from([(6.4, 0.6)], seed=9, packets=PACKETS * 6 // 5)
    return {receiver: sent_by(packets, NEIGHBOUR) for receiver, packets in heard.items()}


def shuffled(table, rng):
    return replace(table, logs=tuple(table.logs[n] for n in rng.permutation(len(table.logs))))


def staggered(table, rng):
    """Each logger runs for another 60% of its visit."""

    def part(log):
        start = rng.uniform(0, 0.4)
        return log.packets[int(start * len(log.packets)) : int((start + 0.6) * len(log.packets))]

    return table.with_packets(part)


def with_neighbour(table, rng=None):
    """Somebody who never moves sends more than the surveyor."""
    return table.with_packets(lambda log: mixed(log.packets, neighbour()[log.receiver]))


def jittered(table, rng):
    """Each visit is clicked a few centimetres off."""
    offsets = rng.uniform(-0.04, 0.04, (len(table.logs), 2))
    return replace(table, logs=tuple(replace(log, xy=tuple(log.xy + offsets[log.visit])) for log in table.logs))


def mistyped(table, rng):
    """One visit's x, or both of its coordinates, are in centimetres."""
    visit, factor = rng.integers(len(GRID)), (100, rng.choice([1, 100]))
    logs = (replace(log, xy=tuple(np.multiply(log.xy, factor))) if log.visit == visit else log for log in table.logs)
    return replace(table, logs=tuple(logs))


def renamed(table, rng):
    receiver = rng.choice(["AP", "rx", "Node", "laptop no."])
    return replace(table, headings={"receiver": receiver, "capture": rng.choice(["capture", "Visit"])})


def restarted(table, rng):
    """One card restarts in every visit: it misses a fifth of the packets, and its clock begins again."""
    unlucky = rng.choice(list(RECEIVERS))

    def interrupted(log):
        if log.receiver != unlucky:
            return log.packets
        count = len(log.packets)
        before, after = log.packets[: 2 * count // 5], log.packets[3 * count // 5 :]
        header = after.header.copy()
        header["timestamp_us"] -= header["timestamp_us"][0] - np.uint32(300_000)
        return Packets.join([before, replace(after, header=header)])

    return table.with_packets(interrupted)
