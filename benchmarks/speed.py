"""Time the product through the window, the command line, the API and the service, and print Markdown tables.

python benchmarks/speed.py [PART ... | --all] [--keep FOLDER]

main      the figures that a user decides by, at 100 and at 1,000 points. This is the default, and takes a few minutes
large     launching, and a project of 2,000 points and 2 million packets
window, commands, api, service
          every feature, in a small office and in one with 10 times the points and 60 times the rooms

The surveys are simulated. The window is drawn offscreen unless there is a display, such as xvfb-run's.
A figure is the elapsed time, with the CPU time and the peak memory. The window's figures leave out its workers' memory,
and say for how long it stopped answering.
"""

import compileall
import shutil
import tempfile
from pathlib import Path

import csisurvey
import made_up_files
import made_up_office
import made_up_survey
from meters import (
    add_keep_option,
    call,
    command,
    duration,
    heading,
    kept_folder,
    parser_for,
    python,
    reported,
    row,
    scratch_home,
)

HERE = Path(__file__).parent
LAUNCHES = 3  # of which the median counts
UNTIL_DRAWN = """
import os, sys
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from csisurvey.cli.main import main

def leave_when_drawn():
    shown = [window for window in QApplication.topLevelWidgets() if window.isVisible()]
    assert QTest.qWaitForWindowExposed(shown[0])
    for _ in range(3):
        QApplication.processEvents()
    os._exit(0)

QApplication.exec = staticmethod(leave_when_drawn)
sys.exit(main())
"""
# Each entry is one sitting at the window. The first two start from an empty project.
SITTINGS = (
    ["opening_plans"],
    ["importing"],
    ["drawing"],
    ["planning", "suggesting"],
    ["judging", "tracking", "reporting", "exporting", "saving"],
    ["guidance", "checking", "surveying"],
    ["training"],
)


def median(measure, *arguments):
    return sorted(measure(*arguments) for _ in range(LAUNCHES))[LAUNCHES // 2]


def launch(*arguments):
    return median(python, "-c", UNTIL_DRAWN, *arguments)


def in_window(project, files, *parts):
    return reported(*call("speed_window.main", project, files, *parts))


def copy_of(project, scratch):
    return Path(shutil.copy(project, tempfile.mkdtemp(dir=scratch)))


def corridors(folder, points, packets):
    """Return a survey of the sample plan "Two corridors", with its seven receivers."""
    if not (path := folder / f"{points}.survey").exists():
        made_up_survey.create(folder / "unfinished.survey", points, packets).rename(path)
    return path


def office(folder, name):
    """Return a trained and evaluated office, and the folder of its files."""
    files, size = folder / name, made_up_office.SIZES[name]
    if not (project := files / "office.survey").exists():
        shutil.rmtree(files, ignore_errors=True)
        files.mkdir()
        unfinished = made_up_office.create(files / "unfinished.survey", size)
        made_up_files.write_all(files, size, unfinished)
        command("train", unfinished)
        command("evaluate", unfinished)
        unfinished.rename(project)
    return project, files


def main_figures(survey, scratch):
    project = copy_of(survey, scratch)
    files = project.parent
    command("export", project, files / "logs")
    made_up_files.write_live(files / "live", project, seconds=30)
    launched = launch("open", project)
    imported = command("import", files / "logs", files / "imported.survey")
    window = in_window(project, files, "training", "looking", "first_dot", "reporting", "exporting", "guidance")
    jobs = [job for job in window if job not in ("Open the project", "Close")]
    return {
        "Launch the window on a project": launched,
        "`import` its logs": imported,
        **{job: window[job] for job in jobs},
        "`train`": command("train", project),
        "`serve`, to the first fix": reported(HERE / "speed_service.py", project, files)["Start, to the first fix"],
    }


def main_part(folder, scratch):
    heading("Job, with 7 receivers and 100 packets a point", "100 points", "1,000 points")
    usual, tenfold = (main_figures(corridors(folder, points, 100), scratch) for points in (100, 1000))
    for job in usual:
        row(job, *(f"{duration(cost.seconds)} ({duration(cost.cpu)} of CPU)" for cost in (usual[job], tenfold[job])))


def large_part(folder, scratch):
    large = copy_of(corridors(folder, 2000, 143), scratch)
    heading("Job", "Cost")
    row("`csi-survey --help`", median(command, "--help"))
    row("Launch to the welcome page", launch("open"))
    row("Launch to the demo, which is surveyed on the way", launch("demo"))
    row("Launch to 2,000 points and 2 million packets", launch("open", large))
    row("`info` on them", command("info", large))
    for job, cost in in_window(large, scratch, "made_up_errors", "looking").items():
        row(job, f"{cost}; {cost.output}")


def every_feature(measure):
    """Return a part that sets the small office beside the large one."""

    def part(folder, scratch):
        small, large = (measure(*office(folder, name), scratch) for name in made_up_office.SIZES)
        heading("Job", *made_up_office.SIZES.values(), "Grows")
        for job, cost in small.items():
            cells = ("; ".join(filter(None, (str(each), each.output))) for each in (cost, large[job]))
            row(job, *cells, f"{large[job].seconds / cost.seconds:.1f}×")

    return part


def through_window(project, files, scratch):
    costs = {}
    for number, parts in enumerate(SITTINGS):
        empty = csisurvey.Survey(Path(tempfile.mkdtemp(dir=scratch), "empty.survey"), create=True).path
        costs |= in_window(empty if number < 2 else copy_of(project, scratch), files, *parts)
    return costs


def through(script, *first):
    return lambda project, files, scratch: reported(HERE / script, *first, copy_of(project, scratch), files)


PARTS = {
    "main": main_part,
    "large": large_part,
    "window": every_feature(through_window),
    "commands": every_feature(through("speed_jobs.py", "Command")),
    "api": every_feature(through("speed_jobs.py", "API")),
    "service": every_feature(through("speed_service.py")),
}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--all", action="store_true", help="run every part")
    add_keep_option(parser)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    compileall.compile_dir(Path(csisurvey.__file__).parent, quiet=1)  # as installing it does, or each start would
    with kept_folder(options) as folder:
        for part in PARTS if options.all else options.parts or ["main"]:
            with scratch_home() as scratch:
                print(f"\n## {part}\n", flush=True)
                PARTS[part](folder, scratch)


if __name__ == "__main__":
    main()
