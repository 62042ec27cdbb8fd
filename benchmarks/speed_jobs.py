"""The jobs that speed.py times both as commands and through the API: `speed_jobs.py Command|API PROJECT FILES JOB...`.

A job's first words choose it. PROJECT is trained and evaluated, and FILES is a folder of made_up_files.py.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import meters

CITED = ("horus", "fifs", "fila", "ez", "spotfi")


class Job(NamedTuple):
    title: str
    words: list  # after `csi-survey`
    call: Callable[[], object]
    prepare: Callable[[], object] = lambda: None


def survey(path, create=False):
    from csisurvey import Survey

    return Survey(path, create)


def importing(title, source, target):
    return Job(f"Import {title}", ["import", source, target], lambda: survey(target, create=True).add(source))


def exporting(title, project, out, *words, **options):
    return Job(f"Export {title}", ["export", project, out, *words], lambda: survey(project).export(out, **options))


def with_picture(path, plan):
    from csisurvey.site.plans.reading import read_plan
    from csisurvey.survey.plan_edits import set_picture
    from csisurvey.survey.project import Project

    with Project.open(path, create=True) as project, project.edit("Plan") as edit:
        set_picture(edit, 1, read_plan(plan))


def bringing_in(files, new):
    def propose():
        from csisurvey import propose_table

        propose_table(files / "logs", new("proposed.csv"))

    yield Job("Propose a table for a folder", ["propose", files / "logs", new("proposed.csv")], propose)
    yield importing("logs by `points.csv`", files / "points.csv", new("table.survey"))
    yield importing("logs by a typed table", files / "typed.csv", new("typed.survey"))
    yield importing("logs by a workbook", files / "points.xlsx", new("workbook.survey"))
    for table in sorted(files.glob("hardware/*/points.csv")):
        yield importing(f"long logs of {table.parent.name}", table, new(f"{table.parent.name}.survey"))
    yield importing("a GeoJSON plan", files / "plan.geojson", new("plan.survey"))
    mapped = new("mapped.survey")
    yield Job(
        "Find walls",
        ["walls", mapped],
        lambda: survey(mapped).find_walls(),
        lambda: with_picture(mapped, files / "plan.yaml"),
    )


def planning(project):
    yield Job("Predict the error", ["plan", project], lambda: survey(project).predict())
    yield Job("Suggest receivers", ["plan", project, "--suggest"], lambda: survey(project).suggest_receivers())
    yield Job("Measure receivers' worth", ["plan", project, "--worth"], lambda: survey(project).receivers_worth())


def locating(project, files):
    logs = {log.stem: log for log in sorted(files.glob("live/*.dat"))}
    named = [f"{receiver}={log}" for receiver, log in logs.items()]
    for title, mode in (("Locate logs", ""), ("Track logs, calibrating", "track"), ("Smooth logs", "smooth")):
        words, options = ([f"--{mode}"], {mode: True}) if mode else ([], {})
        yield Job(title, ["locate", project, *named, *words], lambda how=options: survey(project).locate(logs, **how))


def handing_over(project, new):
    for name, out in (("PDF", new("report.pdf")), ("HTML", new("report.html"))):
        yield Job(f"Report as {name}", ["report", project, out], lambda out=out: survey(project).report(out))
    for title, name in (("`.npz`", "out.npz"), ("`.mat`", "out.mat"), ("a folder of logs", "out")):
        yield exporting(title, project, new(name))
        yield importing(f"{title} back", new(name), new(f"{name}.survey"))
    yield exporting("`.csv`", project, new("out.csv"))
    yield exporting("GeoJSON", project, new("out.geojson"))
    yield exporting("GeoJSON in degrees", project, new("map.geojson"), "--wgs84", wgs84=True)
    yield exporting("GeoTIFF", project, new("map.tif"), "--floor", "Floor 1", floor="Floor 1")


def training(project):
    for model in (*CITED, "knn", "sae"):
        words = ["train", project, "--model", model]
        yield Job(f"Train {model}", words, lambda model=model: survey(project).train(model))


def jobs(project, files):
    new = project.with_name
    yield Job("Describe the project", ["info", project], lambda: survey(project).points())
    yield Job("Judge the requirement", ["require", project], lambda: survey(project).verdicts())
    yield from bringing_in(files, new)
    yield from planning(project)
    yield from locating(project, files)
    yield from handing_over(project, new)
    yield from training(project)


def main(route, project, files, *wanted):
    warnings.simplefilter("ignore")
    for job in jobs(Path(project), Path(files)):
        if not wanted or job.title.startswith(wanted):
            job.prepare()
            if route == "API":
                with meters.timed(job.title):
                    job.call()
            else:
                meters.report(job.title, meters.command(*job.words)._replace(output=""))


if __name__ == "__main__":
    main(*sys.argv[1:])
