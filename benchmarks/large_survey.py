"""What a survey of many points costs, in the real window and on the command line. The survey is simulated.

Each has 100 packets a point from seven receivers. A timing in the window ends once its result is drawn, and its CPU
time includes the worker's. The last rows set the live estimate, after it has followed new points, against a fresh one.
"""

import shutil
import statistics
import time
from pathlib import Path

from meters import (
    Cost,
    add_keep_option,
    call,
    command,
    duration,
    heading,
    kept_folder,
    parser_for,
    python,
    report,
    reported,
    row,
    scratch_home,
)

PACKETS = 100
NEW_POINTS = 10  # that are captured in the window, one after another
LOOK_S = 2  # from opening the project to pressing Start


def opened(path):
    from PySide6.QtWidgets import QApplication

    from speed_window import User

    application = QApplication([])
    return application, User(Path(path), None)


def start(path):
    from csisurvey.gui.ids import Command
    from csisurvey.gui.results.overlay import Overlay

    _application, user = opened(path)
    pressed_at = time.monotonic() + LOOK_S
    user.wait(lambda: time.monotonic() > pressed_at)
    user.do("Start, to the heatmap", Command.START_TRAINING, lambda: not user.features.train.trainer.job)
    assert user.project.results
    assert user.window.findChild(Overlay).image.isVisible()
    user.window.close()


def surveying(path):
    """Ask where to go, and capture there, as a surveyor would."""
    from csisurvey.gui.guidance.estimate import LEAST_SPOTS_TO_UPDATE
    from csisurvey.gui.ids import Command
    from csisurvey.gui.results.loaded import APPROXIMATE
    from csisurvey.jobs.guidance import estimate

    _application, user = opened(path)
    project, live, results = user.project, user.features.guidance.estimate, user.features.results.loaded
    with project.edit("Short captures") as edit:
        edit.change(edit.options, capture_packets=PACKETS, capture_seconds=0.1)
    is_small = len(project.captures) < LEAST_SPOTS_TO_UPDATE  # and so is not read beforehand
    user.do("Go to Survey, until the survey is read", Command.SHOW_SURVEY, lambda: is_small or live.latest)
    _, xy = project.point_positions(1)
    for number in range(NEW_POINTS):
        captures, points = len(project.captures), len(project.points) + 1
        add_point(user, (xy[number * len(xy) // NEW_POINTS] + xy[number * len(xy) // NEW_POINTS + 1]) / 2)
        user.wait(lambda count=captures: len(project.captures) > count)
        with user.doing(f"Live estimate, after a new point#{number}"):
            user.wait(lambda: APPROXIMATE in results.entries and not results.entries[APPROXIMATE].stale)
        with user.doing(f"Where next?#{number}"):
            user.press(Command.WHERE_NEXT)
            user.wait(lambda count=points: len(project.points) > count or user.told("no space")())
        if len(project.points) > points:
            user.press(Command.UNDO)
    for name, found in {"followed": live.latest, "fresh": estimate(project.path)}.items():
        report(f"The live estimate, {name}", Cost(0, 0, 0, described(found.quick.evaluation)))
    user.window.close()


def add_point(user, xy):
    from csisurvey.gui.ids import Command
    from csisurvey.survey.items import Point

    with user.project.edit("Plan a point") as edit:
        point = edit.put(Point(1, tuple(xy.tolist())))
    user.workspace.select([point.id])
    user.press(Command.ADD_VISIT)


def described(evaluation):
    return f"{evaluation.statistics.mean:.3f} m, {evaluation.in_radius90:.0%} in the radius"


def errors(path):
    from csisurvey.jobs.stored import load_result
    from csisurvey.survey.project import Project

    with Project.open(path, write=False) as project:
        print(described(load_result(project, *project.results.values()).evaluation))


def measure(points, folder):
    """Return the text of each row."""
    survey, copy = str(folder / f"{points}.survey"), str(folder / "copy.survey")
    if not Path(survey).exists():
        python(*call("made_up_survey.create", survey, points, PACKETS))
    costs = {}
    for part in ("large_survey.start", "large_survey.surveying"):
        shutil.copy(survey, copy)
        for job, cost in reported(*call(part, copy)).items():
            costs.setdefault(job.partition("#")[0], []).append(cost)
    del costs["Open the project"]
    shutil.copy(survey, copy)
    costs["`train`"] = [command("train", copy)]
    costs["`report`, which evaluates"] = [command("report", copy, folder / "report.pdf")]
    costs["`evaluate`"] = [command("evaluate", copy)]
    texts = {job: median_of(each) if each[0].seconds else each[0].output for job, each in costs.items()}
    return texts | {"The evaluation": python(*call("large_survey.errors", copy)).output.strip()}


def median_of(costs):
    seconds, cpu = (statistics.median(getattr(cost, name) for cost in costs) for name in ("seconds", "cpu"))
    return f"{duration(seconds)} ({duration(cpu)} of CPU)"


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[100, 1000])
    add_keep_option(parser)
    options = parser.parse_args()
    with kept_folder(options) as folder, scratch_home():
        columns = [measure(points, folder) for points in options.points]
    heading("Job", *(f"{points:,} points" for points in options.points))
    for job in columns[0]:
        row(job, *(column[job] for column in columns))


if __name__ == "__main__":
    main()
