"""The live tracker under a crowd: 100 walking devices, 8 receivers, 20 packets a second each, over TCP.

    python benchmarks/many_devices.py [--seconds 60] [--devices 100] [--keep FOLDER]

The packets are simulated, and come from another process on the same cores; see crowd.py.
"""

import sys
import threading
import time
from array import array
from contextlib import closing

import numpy as np
import psutil

import crowd
from csisurvey.capture.hub import Hub
from csisurvey.capture.network import TcpSource
from csisurvey.survey.live import routing_of
from csisurvey.survey.project import Project
from csisurvey.tracking.live import LiveTracker
from csisurvey.tracking.loading import load_locator
from csisurvey.tracking.locator import choose_model
from meters import percentiles, python

LISTEN_S = 0.5  # between looks at who is heard, as the window and the service take
START = """
import sys
from pathlib import Path
from csisurvey.survey.project import Project
from csisurvey.tracking import live, loading, locator
project = Project.open(Path(sys.argv[1]), write=False)
loading.load_locator(project, locator.choose_model(project))
print(*{"torch", "matplotlib", "scipy.linalg", "scipy.sparse", "sklearn", "PySide6"} & set(sys.modules))
"""


def start_up(path):
    """Time a fresh process until it has loaded the model, which includes one tracked fix."""
    cost = python("-c", START, path)
    print(f"Start to a loaded model: {cost}; large imports: {cost.output.strip() or 'none'}")


def thread_cpu_s():
    """Return the processor time of each of this process's threads, by the first word of its name."""
    return {
        thread.name.split(":")[0]: time.clock_gettime(time.pthread_getcpuclockid(thread.ident))
        for thread in threading.enumerate()
    }


def measure(project, folder, devices, seconds):
    fixes = array("d")  # for each: sender, its last packet's time, when it was delivered, x, y
    memory_mb = []
    with closing(Hub()) as hub:
        hub.route(routing_of(project))
        hub.add(source := TcpSource(port=0))
        with crowd.Crowd(folder, source.port, devices) as senders:
            tracker = LiveTracker(
                hub,
                lambda: load_locator(project, choose_model(project)),
                lambda fix: fixes.extend((fix.sender, fix.time_s, time.time(), *fix.xy)),
                senders.senders,
            )
            while tracker.running and not (tracker.locator and len(hub.receivers()) == len(crowd.RECEIVERS)):
                time.sleep(0.1)
            senders.start(crowd.SETTLING_S + seconds)
            time.sleep(crowd.LEAD_S + crowd.SETTLING_S)
            sending = psutil.Process(senders.process.pid)
            began, cpu, senders_cpu = time.time(), thread_cpu_s(), sum(sending.cpu_times()[:2])
            while time.time() < began + seconds:
                hub.senders()
                memory_mb.append(psutil.Process().memory_info().rss / 2**20)
                time.sleep(min(LISTEN_S, max(began + seconds - time.time(), 0)))
            cpu = {name: (used - cpu.get(name, 0)) / seconds for name, used in thread_cpu_s().items()}
            senders_cpu = (sum(sending.cpu_times()[:2]) - senders_cpu) / seconds
            sent = senders.wait()
            time.sleep(1)
            arrived = sum(status.packets for status in hub.receivers())
            tracker.close()
    if tracker.error:
        sys.exit(tracker.error)

    rows = np.reshape(fixes, (-1, 5))
    rows = rows[(rows[:, 1] >= began) & (rows[:, 1] < began + seconds)]
    sender, time_s, delivered_s = rows[:, 0].astype(int), rows[:, 1], rows[:, 2]
    rates = np.bincount(sender - crowd.FIRST_SENDER, minlength=devices) / seconds
    late_ms = 1000 * (delivered_s - senders.sent_at(sender, time_s))
    error = np.linalg.norm(rows[:, 3:] - senders.true_xy(sender, time_s), axis=1)
    records_a_second = devices * len(crowd.RECEIVERS) * crowd.RATE_HZ
    print(f"{devices} devices x {len(crowd.RECEIVERS)} receivers x {crowd.RATE_HZ} packets a second for {seconds:g} s")
    print(f"Lost: {sent - arrived:,} of {sent:,} records")
    print(f"Fixes a second: {rates.min():.2f} for the worst served device, {rates.mean():.2f} on average")
    print(f"Last packet to fix: {percentiles(late_ms)}")
    print(f"CPU: {sum(cpu.values()):.0%} of a core, and the senders {senders_cpu:.0%}")
    print(f"  tracking {1000 * cpu['tracker'] * seconds / len(rows):.2f} ms a fix")
    print(f"  receiving {1e6 * cpu['source'] / records_a_second:.1f} µs a record")
    print(f"  listing the senders {1000 * cpu['MainThread'] * LISTEN_S:.1f} ms a time")
    print(f"Memory by fifths: {', '.join(f'{part.max():.0f}' for part in np.array_split(np.array(memory_mb), 5))} MB")
    print(f"Mean error (simulated): {error.mean():.2f} m, on {len(tracker.locator.grid):,} cells")


def main():
    with crowd.prepared(__doc__) as (folder, options):
        start_up(folder / "crowd.survey")
        with Project.open(folder / "crowd.survey", write=False) as project:
            measure(project, folder, options.devices, options.seconds)


if __name__ == "__main__":
    main()
