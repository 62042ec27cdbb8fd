"""Live capture under load: eight forwarders stream to the real window while it tracks and a model trains.

    xvfb-run -a -s "-screen 0 1366x768x24" .venv/bin/python benchmarks/live.py [--seconds 600]

The packets are simulated. Everything after the driver is the product's own code.
"""

import os
import subprocess
import sys
import time
from array import array
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from csisurvey.capture.network import TcpSource
from csisurvey.capture.simulator import Simulator
from csisurvey.evaluate.trial import Trial
from csisurvey.gui.ids import Dock, Stage
from csisurvey.gui.track.marks import Dot
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.stored import store_model
from csisurvey.jobs.train import train
from csisurvey.radio.logs import write_log
from csisurvey.site.layout import Node
from csisurvey.site.samples import sample
from csisurvey.survey import plan_edits, route
from csisurvey.survey.edits import add_capture
from csisurvey.survey.listening import ALWAYS
from csisurvey.survey.live import accept
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from meters import parser_for, percentiles, scratch_home

RECEIVERS = 8
RATE_HZ = 1000
HIGHER_RATES_HZ = (2000, 4000, 8000, 12000, 15000)  # the last is near the limit on one peer's bytes
TICK_MS = 5
SMOOTH_MS = 33  # a frame at 30 a second
KEPT_UP_S = 0.5


def survey(folder, model):
    """Make a trained project with eight receivers, and a log of what each hears from one spot."""
    project = Project.open(folder / "live.survey", create=True)
    with project.edit("Survey") as edit:
        plan_edits.use_sample(edit, 1, sample("Two corridors"))
        spots = route.grid_over(route.surveyable(edit.site, 1), 0.8)
        for spare in range(len(edit.nodes), RECEIVERS):
            edit.put(Node(f"spare{spare}", 1, tuple(spots[spare] + 0.3)))
        simulator = Simulator(edit.site, loss=0)
        fewest = {}
        for point in route.plan_points(edit, 1, spots):
            heard = simulator.capture(1, point.xy)
            add_capture(edit, 1, point, align(heard), dict.fromkeys(heard, ALWAYS), simulated=True)
            fewest[point.xy] = min(map(len, heard.values()))
    for name, packets in simulator.capture(1, max(fewest, key=fewest.get), 1000).items():
        write_log(folder / f"{name}.dat", packets)
        accept(project, f"{name}@127.0.0.1", name)
    store_model(project, train(project.path, model))
    return project


def spin(seconds=600.0, until=lambda: False):
    """Run the event loop until a condition holds or the time is up."""
    loop = QEventLoop()
    end = time.monotonic() + seconds

    def quit_if_done():
        if until() or time.monotonic() > end:
            loop.quit()

    poll = QTimer(interval=50)
    poll.timeout.connect(quit_if_done)
    poll.start()
    loop.exec()


class Probe:
    """Watches the window's event loop, its dot and its memory."""

    def __init__(self, track):
        self.ticks = array("d")
        self.latencies = array("d")
        self.memory_mb = array("d")
        self._drawn = self._painted = 0.0
        self._timers = [QTimer(interval=ms, timerType=Qt.TimerType.PreciseTimer) for ms in (TICK_MS, 1000)]
        self._timers[0].timeout.connect(lambda: self.ticks.append(time.perf_counter()))
        self._timers[1].timeout.connect(lambda: self.memory_mb.append(psutil.Process().memory_info().rss / 2**20))
        show, paint = track.marks.show, Dot.paint

        def watched_show(*arguments):
            self._drawn = max((fix.time_s for fix in track.session.latest.values()), default=0.0)
            show(*arguments)

        def watched_paint(dot, *arguments):
            paint(dot, *arguments)
            if self._drawn > self._painted:
                heard = self._painted = self._drawn
                # This runs once the whole frame has been painted and handed to the screen.
                QTimer.singleShot(0, lambda: self.latencies.append(time.time() - heard))

        track.marks.show, Dot.paint = watched_show, watched_paint

    def start(self):
        del self.latencies[:]
        for timer in self._timers:
            timer.start()

    def report(self):
        gaps = 1000 * np.diff(self.ticks)
        late = 1000 * np.array(self.latencies)
        stuck = gaps[gaps > SMOOTH_MS].sum() / gaps.sum()
        thirds = [f"{np.median(part):.0f}" for part in np.array_split(self.memory_mb, 3)]
        print(f"Memory: {', '.join(thirds)} MB in the first, second and last third")
        print(f"Event-loop gaps: {percentiles(gaps)}; {stuck:.1%} of the time is in gaps over {SMOOTH_MS} ms")
        print(f"Last packet to painted dot: {percentiles(late)}, over {len(late):,} fixes")


def others_cpu_s():
    """Return the processor time that everything but this process and its children has used."""
    machine = psutil.cpu_times()
    ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return machine.user + machine.nice + machine.system - sum(sum(process.cpu_times()[:4]) for process in ours)


def stream(hub, senders, rate_hz, seconds):
    """Return how many packets were sent and how many arrived, and how long after the end the last one came."""

    def arrived():
        return sum(status.packets for status in hub.receivers())

    before = arrived()
    start = time.time() + 0.3
    for sender in senders:
        print(rate_hz, start, start + seconds, file=sender.stdin, flush=True)
    sent = len(senders) * int(rate_hz * (start + seconds - start))
    spin(seconds + 0.2)
    spin(10, lambda: arrived() - before >= sent)
    return sent, arrived() - before, time.time() - start - seconds


def measure(window, folder, options, stack):
    project, hub = window.workspace.project, window.workspace.hub
    track, trainer = window.features.track, window.features.train.trainer
    hub.add(source := TcpSource(port=0))
    script = Path(__file__).with_name("live_sender.py")
    senders = []
    for node in project.nodes.values():
        command = [sys.executable, script, folder / f"{node.name}.dat", str(source.port), node.name]
        senders.append(stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, text=True)))
    probe = Probe(track)
    track._picked = options.track  # or it would change to each newly trained model
    window.workspace.set_stage(Stage.TRACK)
    window.show_dock(Dock.RECEIVERS)
    spin(60, lambda: len(hub.receivers()) == RECEIVERS and track.session.tracker.locator)

    def keep_training():
        if not trainer.job:
            trainer.train(project, Trial(options.train, "", "paper"))

    trainer.refused.connect(print)
    training = QTimer(interval=100)
    training.timeout.connect(keep_training)
    training.start()
    stream(hub, senders, RATE_HZ, 5)
    probe.start()
    cpu = time.process_time()
    others = others_cpu_s()
    sent, arrived, _ = stream(hub, senders, RATE_HZ, options.seconds)
    print(f"{RECEIVERS} receivers at {RATE_HZ:,} packets a second for {options.seconds:g} s")
    print(f"Tracking with {options.track}, training {options.train}")
    others = max(others_cpu_s() - others, 0) / options.seconds
    print(f"{os.cpu_count()} cores; other programs, the X server among them, used about {others:.0%} of one")
    print(f"Lost: {sent - arrived:,} of {sent:,} packets")
    print(f"The window's process used {(time.process_time() - cpu) / options.seconds:.0%} of a core")
    probe.report()
    held = RATE_HZ if sent == arrived else 0
    higher_rates_hz = HIGHER_RATES_HZ if held and options.step else ()
    for rate_hz in higher_rates_hz:
        sent, arrived, late_s = stream(hub, senders, rate_hz, options.step)
        if sent != arrived or late_s > KEPT_UP_S:
            print(f"At {rate_hz:,} a second, {sent - arrived:,} were lost and the last came {late_s:.1f} s late")
            break
        held = rate_hz
    print(f"Highest rate held without loss or lag: {RECEIVERS} x {held:,} packets a second")
    training.stop()


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--step", type=float, default=10, help="seconds at each higher rate; 0 tries none")
    parser.add_argument("--track", default="radiomap", metavar="MODEL")
    parser.add_argument("--train", default="vsdl", metavar="MODEL")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_home())
        application = QApplication([])
        window = MainWindow(survey(folder, options.track))
        stack.callback(window.close)
        window.show()
        measure(window, folder, options, stack)
        application.processEvents()


if __name__ == "__main__":
    main()
