"""A simulated crowd for the benchmarks of live tracking: a trained project, and a process that sends its packets.

    with prepared(__doc__) as (folder, options):
        with Crowd(folder, port, options.devices) as crowd:  # eight forwarders connect to that loopback port
            crowd.start(options.seconds)
            ...
            crowd.wait()

The packets are simulated Intel 5300 records, made beforehand. They travel through the real forwarder's sending half.
"""

import math
import subprocess
import sys
import threading
import time
from bisect import bisect_right
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from csisurvey.capture import forwarder
from meters import add_keep_option, kept_folder, parser_for, python

FLOOR = 1
WIDTH_M, DEPTH_M = 50, 40
RECEIVERS = {f"r{x}-{y}": (x, y) for x in (7, 19, 31, 43) for y in (11, 29)}
SURVEY_STEP_M, SURVEY_PACKETS = 3.0, 20
STRONGER_DB = 12  # than the simulator's usual device, which gives 20 dBm, so that all eight receivers hear it
RATE_HZ = 20  # of each device
WALK_S = 600  # all devices walk one tour to and fro, each from its own point of it
STAGGER_S = 0.5  # within which the devices begin: one window, so that their fixes fall due evenly
FIRST_SENDER = 0x0A_00_00_00_00_01
LEAD_S = 0.3  # from the order to start until the first packet
SETTLING_S = 3.0  # at the start, in which all the devices appear at once; its fixes are not counted


@contextmanager
def prepared(docstring):
    """Read a crowd benchmark's options, and yield them after the folder that holds what `create` writes."""
    parser = parser_for(docstring)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--devices", type=int, default=100)
    add_keep_option(parser)
    options = parser.parse_args()
    with kept_folder(options) as folder:
        if not (folder / "walk.npz").exists():
            python(__file__, "create", folder)  # apart, so that training's memory and imports do not count
        yield folder, options


def create(folder):
    """Write the walk's packets and a project with a trained radio map into a folder. Return the project's path.

    The floor is an open-plan office of 2,000 m² with three partitions.
    """
    from csisurvey.capture.simulator import Simulator
    from csisurvey.capture.simulator.changes import DeviceResponse
    from csisurvey.capture.simulator.walks import Motion, tour
    from csisurvey.jobs.stored import store_model
    from csisurvey.jobs.train import train
    from csisurvey.radio.codecs import intel5300
    from csisurvey.site.layout import Node, Shape
    from csisurvey.survey import route
    from csisurvey.survey.edits import add_capture
    from csisurvey.survey.listening import ALWAYS
    from csisurvey.survey.live import accept
    from csisurvey.survey.project import Project
    from csisurvey.survey.recording import align

    with Project.open(Path(folder) / "crowd.survey", create=True) as project:
        with project.edit("Survey") as edit:
            edit.put(Shape(FLOOR, "wall", ((0, 0), (WIDTH_M, 0), (WIDTH_M, DEPTH_M), (0, DEPTH_M), (0, 0))))
            for partition in (((13, 0), (13, 7)), ((37, 33), (37, DEPTH_M)), ((21, 20), (29, 20))):
                edit.put(Shape(FLOOR, "wall", partition))
            for name, left in (("West", 0), ("East", WIDTH_M / 2)):
                right = left + WIDTH_M / 2
                edit.put(Shape(FLOOR, "room", ((left, 0), (right, 0), (right, DEPTH_M), (left, DEPTH_M)), name))
            for name, xy in RECEIVERS.items():
                edit.put(Node(name, FLOOR, xy))
            simulator = Simulator(edit.site, rate_hz=RATE_HZ, loss=0, body=True)
            simulator.change_device(DeviceResponse(STRONGER_DB))
            spots = route.grid_over(route.surveyable(edit.site, FLOOR), SURVEY_STEP_M)
            for point in route.plan_points(edit, FLOOR, spots):
                heard = simulator.capture(FLOOR, point.xy, SURVEY_PACKETS)
                add_capture(edit, FLOOR, point, align(heard), dict.fromkeys(heard, ALWAYS), simulated=True)
        for name in RECEIVERS:
            accept(project, f"{name}@127.0.0.1", name)
        store_model(project, train(project.path))
        path = tour(project.site, FLOOR, tuple(spots[0]), np.random.default_rng(0))

    xy = Motion(FLOOR, path, loop=True).at(np.arange(WALK_S * RATE_HZ) / RATE_HZ)
    records = {}
    heard = simulator.capture(FLOOR, xy)
    began = min(packets.meta["time_s"][0] for packets in heard.values())
    for name, packets in heard.items():
        # Where a record has faded away, the one before stands in for it, so that the load is exactly as stated.
        packets.meta["sender"] = FIRST_SENDER
        number = np.rint((packets.meta["time_s"] - began) * RATE_HZ)
        latest = np.maximum(np.searchsorted(number, np.arange(len(xy)), "right") - 1, 0)
        records[name] = np.frombuffer(intel5300.encode(packets[latest]), np.uint8).reshape(len(xy), -1)
    np.savez(Path(folder) / "walk.npz", xy=xy, **records)
    return project.path


class Schedule:
    """When each device sends, and from where. Both processes work it out alike."""

    def __init__(self, devices, start, seconds):
        random = np.random.default_rng(0)
        self.first_s = start + random.uniform(0, STAGGER_S, devices)  # [device] Unix time of its first packet
        self.packets = int(seconds * RATE_HZ)  # that each device sends
        self._first_step = random.permutation(devices) * (2 * WALK_S * RATE_HZ // devices)

    def step(self, device, packet):
        """Return the row of the walk that a device's packet is taken from."""
        steps = WALK_S * RATE_HZ
        there_and_back = (self._first_step[device] + packet) % (2 * steps)
        return np.minimum(there_and_back, 2 * steps - 1 - there_and_back)

    def between(self, start, stop):
        """Return the time, the device and the packet's number of all that is sent in a span, in order of time."""
        first = np.ceil((start - self.first_s) * RATE_HZ).astype(int)
        packet = first[:, None] + np.arange(math.ceil((stop - start) * RATE_HZ) + 1)
        sent = (packet >= 0) & (packet < np.minimum(np.ceil((stop - self.first_s) * RATE_HZ), self.packets)[:, None])
        device, packet = np.nonzero(sent)[0], packet[sent]
        time_s = self.first_s[device] + packet / RATE_HZ
        order = np.argsort(time_s)
        return time_s[order], device[order], packet[order]


class Crowd:
    """The sending process, as the measuring side sees it. Its forwarders connect at once, and wait for `start`."""

    def __init__(self, folder, port, devices=100):
        self.senders = [FIRST_SENDER + device for device in range(devices)]  # their addresses
        self.schedule = None
        self._xy = np.load(Path(folder) / "walk.npz")["xy"]
        command = [sys.executable, __file__, "send", str(folder), str(port), str(devices)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.process.stdout.readline()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def start(self, seconds):
        """Have every device send for so long. Call it once."""
        start = time.time() + LEAD_S
        self.schedule = Schedule(len(self.senders), start, seconds)
        self.ends_s = start + STAGGER_S + seconds  # Unix time by which all has been sent
        print(repr(start), repr(seconds), file=self.process.stdin, flush=True)

    def wait(self):
        """Block until all has been sent. Return how many records that was, at all the receivers together."""
        return int(self.process.stdout.readline())

    def sent_at(self, sender, time_s):
        """Return when the packet that the app dated `time_s` was really heard. Both may be arrays."""
        return self.schedule.first_s[sender - FIRST_SENDER] + self._packet(sender, time_s) / RATE_HZ

    def true_xy(self, sender, time_s):
        """Return where a device was at that packet."""
        return self._xy[self.schedule.step(sender - FIRST_SENDER, self._packet(sender, time_s))]

    def _packet(self, sender, time_s):
        return np.rint((time_s - self.schedule.first_s[sender - FIRST_SENDER]) * RATE_HZ).astype(int)


class _Receiver:
    """One forwarder. It batches on its own beat, as the real one does."""

    def __init__(self, name, records, port):
        self._records = records
        self._backlog = forwarder.Backlog()
        self.sent = 0
        self.schedule = None
        self.finished = threading.Event()
        # Each row is a frame stub and then a CSI record.
        self._fields = np.dtype(
            {
                "names": ["address", "sequence", "stamp", "count"],
                "formats": [">u8", "<u2", "<u4", "<u2"],
                "offsets": [11, 25, 38, 42],
                "itemsize": records.shape[1],
            }
        )
        arguments = (("127.0.0.1", port), name, self._backlog, threading.Event(), lambda text: None)
        threading.Thread(target=forwarder.send_forever, args=arguments, daemon=True).start()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        while not self.schedule:
            self._beat()
        start = self.schedule.first_s.min() - 1e-3
        while self.sent < self.schedule.packets * len(self.schedule.first_s):
            self._send(*self.schedule.between(start, start + STAGGER_S))
            start += STAGGER_S
        self.finished.set()
        while True:
            self._beat()

    def _beat(self):
        self._backlog.add([], b"", 0, forwarder.clock())
        time.sleep(forwarder.HEARTBEAT_S)

    def _send(self, time_s, device, packet):
        records = self._records[self.schedule.step(device, packet)]
        changing = records.view(self._fields)[:, 0]
        changing["address"] = FIRST_SENDER + device
        changing["sequence"] = packet << 4
        changing["stamp"] = (time_s * 1e6).astype(np.int64)
        changing["count"] = self.sent + 1 + np.arange(len(records))
        clock_s = (time_s - time.time() + forwarder.clock()).tolist()
        done = 0
        while done < len(records):
            time.sleep(forwarder.BATCH_S)
            now = forwarder.clock()
            due = bisect_right(clock_s, now, done)
            for first in range(done, due, forwarder.MOST_BATCH_RECORDS):
                batch = slice(first, min(first + forwarder.MOST_BATCH_RECORDS, due))
                through = now if batch.stop == due else clock_s[batch.stop - 1]
                self._backlog.add(clock_s[batch], records[batch].tobytes(), 0, through)
            done = due
        self.sent += len(records)


def _send_crowd(folder, port, devices):
    walk = np.load(Path(folder) / "walk.npz")
    receivers = [_Receiver(name, walk[name], int(port)) for name in RECEIVERS]
    print("ready", flush=True)
    schedule = Schedule(int(devices), *map(float, sys.stdin.readline().split()))
    for receiver in receivers:
        receiver.schedule = schedule
    for receiver in receivers:
        receiver.finished.wait()
    print(sum(receiver.sent for receiver in receivers), flush=True)
    sys.stdin.read()  # the forwarders stay connected until the measuring side has done


if __name__ == "__main__":
    {"create": create, "send": _send_crowd}[sys.argv[1]](*sys.argv[2:])
