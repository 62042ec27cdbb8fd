"""Whether cost follows the survey, and not the floor's area or the number of floors. Every site is simulated.

Each figure is a whole command's CPU time and peak memory. The small site is the warehouse shrunk five times, with the
same 800 points and 16 receivers. "Drawn" sites have an outline and racks or rooms; on bare ones nothing is drawn.
The vast site is the warehouse in the corner of a building with ten times its area.

start     `locate --track` on one window: loading the model, and preparing to track
locate    600 windows at random new positions
track     a minute's walk, with calibration and the watch for faults; smooth is the same with `--smooth`
"""

import csv
import json
import math
import os
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from csisurvey.capture.simulator import Simulator
from csisurvey.capture.simulator.walks import Motion
from csisurvey.site import ways
from csisurvey.site.geometry import walkable
from csisurvey.site.layout import Floor, Node, Shape
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from meters import add_keep_option, command, heading, kept_folder, parser_for, row
from simulated_walks import record


class Layout(NamedTuple):
    size_m: tuple[float, float]
    points: tuple[int, int]  # along x and y, on each floor
    receivers: tuple[int, int]
    floors: int = 1
    packets: int = 50  # at each point
    building: float = 1  # the outline's width and depth, over those of the part that is surveyed


LAYOUTS = {
    "small": Layout((40, 20), (40, 20), (4, 4)),
    "warehouse": Layout((200, 100), (40, 20), (4, 4)),
    "sparse": Layout((200, 100), (10, 10), (4, 4), packets=270),
    "floors": Layout((40, 20), (10, 6), (3, 1), floors=10),
    "vast": Layout((200, 100), (40, 20), (4, 4), building=10**0.5),
    "tunnel": Layout((1000, 10), (400, 2), (16, 1)),
}
USUAL_SITES = ("small", "warehouse", "sparse", "floors")
JOBS = ("train", "start", "locate", "track", "smooth", "evaluate", "report")
NEW_POINTS = 300  # at random, for `locate` to place
WALK_S, RATE_HZ = 60, 100


def draw_site(edit, layout, drawn):
    """Put the floors and receivers in a project, and if `drawn`, an outline round 4 × 9 racks or 2 × 5 rooms."""

    def add(kind, *corners, material=""):
        edit.put(Shape(floor, kind, tuple(map(tuple, np.multiply(corners, layout.size_m).tolist())), "", material))

    for storey in range(layout.floors):
        floor = edit.put(Floor(f"Floor {storey + 1}")).id if storey else next(iter(edit.floors))
        # Off the points' lines, and staggered so that three receivers are not in a row.
        for number, (x, y) in enumerate(lattice(layout.receivers)):
            shares = (x + 0.004, y + (0.013 if layout.receivers[1] > 1 else 0.26 * (-1) ** (number + storey)))
            edit.put(Node(f"rx{storey + 1}-{number + 1}", floor, tuple(np.multiply(shares, layout.size_m).tolist())))
        if not drawn:
            continue
        add("wall", *layout.building * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]))
        if layout.floors > 1:
            for y in (0.45, 0.55):
                add("wall", (0, y), (1, y), material="plasterboard")
                for x in np.arange(5) / 5:
                    add("door", (x + 0.09, y), (x + 0.112, y))
                    add("wall", (x, y), (x, round(y)), material="plasterboard")
            continue
        for x in np.arange(4) / 4 + 0.025:
            for y in np.arange(1, 10) / 10:
                add("wall", (x, y), (x + 0.2, y), material="plasterboard")
                add("no-go", (x, y - 0.006), (x + 0.2, y - 0.006), (x + 0.2, y + 0.006), (x, y + 0.006))


def lattice(counts):
    """Return the centres of so many tiles along x and y, in shares of the site's size."""
    across, up = counts
    return [((column + 0.5) / across, (line + 0.5) / up) for line in range(up) for column in range(across)]


def create(folder, layout, drawn):
    """Write survey.survey, and as datasets with their true positions: new points, a walk, and one window of it."""
    random = np.random.default_rng(0)
    points = np.multiply(lattice(layout.points), layout.size_m)
    with Project.open(folder / "survey.survey", create=True) as project, project.edit("Survey") as edit:
        draw_site(edit, layout, drawn)
        site = edit.site
        simulator = Simulator(site, RATE_HZ)
        for floor in edit.floors:
            for xy in points.tolist():
                heard = simulator.capture(floor, xy, layout.packets)
                if any(len(packets) for packets in heard.values()):
                    listening = dict.fromkeys(heard)
                    add_capture(edit, floor, Point(floor, tuple(xy)), align(heard), listening, simulated=True)

    def save(name, visits):
        parts = [record(simulator, site, xy, capture, floor) for capture, (floor, xy) in enumerate(visits)]
        arrays = {key: np.concatenate([getattr(part, key) for part in parts]) for key in ("csi", "capture", "time_s")}
        np.savez(folder / f"{name}.npz", link_names=[node.name for node in site.nodes], **arrays)
        names = {floor.id: floor.name for floor in site.floors}
        truth = [[*xy, names[int(part.floor[0])]] for part in parts for xy in part.xy.tolist()]
        (folder / f"{name}.json").write_text(json.dumps(truth))

    floors = [floor.id for floor in site.floors]
    anywhere = random.uniform(points.min(axis=0), points.max(axis=0), (2 * NEW_POINTS, 2))
    anywhere = anywhere[shapely.contains_xy(walkable(site, floors[0], points), *anywhere.T)][:NEW_POINTS]
    save("locate", [(int(random.choice(floors)), np.tile(xy, (20, 1))) for xy in anywhere])
    floor = floors[len(floors) // 2]
    way = ways.way_through(list(map(tuple, anywhere[:20].tolist())), ways.obstacles(site, floor))
    walk = Motion(floor, way, 0).at(np.arange(WALK_S * RATE_HZ) / RATE_HZ)
    save("track", [(floor, walk)])
    save("start", [(floor, walk[:15])])


def surveyed(surveys, name, drawn):
    """Return the folder of a site's survey, which is simulated unless it is there already."""
    folder = surveys / (name + "-drawn" * drawn)
    if not (folder / "start.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        create(folder, LAYOUTS[name], drawn)
    return folder


def accuracy(output, truth):
    """Describe the rows that `locate` printed, given each packet's true position and floor."""
    rows = [(fix, truth[int(fix["packet"])]) for fix in csv.DictReader(output.splitlines())]
    errors = [math.dist((float(fix["x"]), float(fix["y"])), true[:2]) for fix, true in rows]
    inside = statistics.mean(error <= float(fix["radius90"]) for error, (fix, _) in zip(errors, rows, strict=True))
    wrong = statistics.mean(fix["floor"] != true[2] for fix, true in rows)
    floors = f", {wrong:.0%} on the wrong floor" if wrong else ""
    return f"{statistics.mean(errors):.2f} m, {inside:.0%} in the radius{floors}"


def measure(folder, jobs, model):
    """Yield each job, its cost, and what came of it."""
    with tempfile.TemporaryDirectory() as name:
        project = Path(shutil.copy(folder / "survey.survey", name))
        commands = {
            "train": ["train", project, "--model", model],
            "start": ["locate", project, folder / "start.npz", "--track"],
            "locate": ["locate", project, folder / "locate.npz"],
            "track": ["locate", project, folder / "track.npz", "--track"],
            "smooth": ["locate", project, folder / "track.npz", "--smooth"],
            "evaluate": ["evaluate", project, "--model", model],
            "report": ["report", project, Path(name) / "report.pdf"],
        }
        packets_mb = project.stat().st_size / 1e6
        for job in dict.fromkeys(["train", *jobs]):
            # On a copy from before the evaluation, so that the report has to measure the errors as well.
            if job == "report" and "evaluate" in jobs:
                shutil.copy(Path(name) / "trained.survey", project)
            cost = command(*commands[job])
            outcome = ""
            if job == "train":
                shutil.copy(project, Path(name) / "trained.survey")
            if job in ("train", "evaluate"):
                outcome = f"the project grows from {packets_mb:.0f} to {project.stat().st_size / 1e6:.0f} MB"
            elif job in ("locate", "track", "smooth"):
                outcome = accuracy(cost.output, json.loads(commands[job][2].with_suffix(".json").read_text()))
            yield job, cost, outcome


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--sites", nargs="+", choices=LAYOUTS, default=USUAL_SITES)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="a model is always trained first")
    parser.add_argument("--plans", nargs="+", choices=("bare", "drawn"), default=("drawn",))
    parser.add_argument("--model", default="radiomap")
    add_keep_option(parser)
    options = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # idle threads would count as CPU time
    heading("Site", "Job", "CPU", "Times the small site's", "Memory", "Outcome")
    with kept_folder(options) as surveys:
        for plan in options.plans:
            small = {}
            for site in options.sites:
                folder = surveyed(surveys, site, plan == "drawn")
                for job, cost, outcome in measure(folder, options.jobs, options.model):
                    ratio = f"{cost.cpu / small[job]:.1f}" if job in small else ""
                    row(f"{site}, {plan}", job, f"{cost.cpu:.1f} s", ratio, f"{cost.peak_mb:,.0f} MB", outcome)
                    if site == "small":
                        small[job] = cost.cpu


if __name__ == "__main__":
    main()
