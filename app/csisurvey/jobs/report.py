"""The report, with errors that are true of the survey as it stands. It only reads the project."""

from pathlib import Path

from csisurvey.errors import SurveyError
from csisurvey.evaluate.evaluation import Evaluation, Trial
from csisurvey.exchange.exporter import check_destination
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.files import replacing
from csisurvey.jobs.evaluate import evaluate
from csisurvey.jobs.stored import trial_of
from csisurvey.models.registry import DEFAULT_MODEL
from csisurvey.progress import Progress, Step, portion, silent
from csisurvey.survey.project import Project
from csisurvey.tracking.locator import choose_model

MEASURING, DRAWING = 0.5, 0.9  # how far the whole job is when each ends


def report(path: Path, out: Path, addresses: bool = False, progress: Progress = silent) -> list[str]:
    """Write a .pdf or .html report, and return notes on the errors that it lacks."""
    if out.suffix.lower() not in (".pdf", ".html", ".htm"):
        raise SurveyError(f"{out} must end in .pdf or .html.")
    with Project.open(path, write=False) as project:
        check_destination(path, out)
        evaluations, notes = _evaluations(project, portion(progress, 0, MEASURING))
        # These load matplotlib and more, which the window must be able to start without.
        from csisurvey.report.as_html import write_html
        from csisurvey.report.as_pdf import write_pdf
        from csisurvey.report.content import compose

        document = compose(Outgoing(project, addresses), evaluations, notes, portion(progress, MEASURING, DRAWING))
    progress(Step(DRAWING, "Writing the report"))
    with replacing(out) as partial:
        (write_pdf if out.suffix.lower() == ".pdf" else write_html)(document, partial)
        progress(Step(1, "Saving"))
    return notes


def _evaluations(project: Project, progress: Progress) -> tuple[list[Evaluation], list[str]]:
    """Return the up-to-date results, led by that of the model which `locate` uses. It is measured if need be."""
    stored = {result.model: result for result in project.results.values()}
    fresh = {name: Evaluation.from_bytes(project.blob(r.blob)) for name, r in stored.items() if not project.is_stale(r)}
    if project.models:
        main = trial_of(choose_model(project))
    else:
        main = Trial(DEFAULT_MODEL if DEFAULT_MODEL in fresh or not fresh else next(iter(fresh)))
    notes = []
    if main.model not in fresh:
        try:
            fresh[main.model] = evaluate(project.path, main, progress=progress).evaluation
        except SurveyError as error:
            notes.append(f"The error of {main.model} could not be measured. {error}")
    if stale := [name for name in stored if name not in fresh]:
        notes.append(f"Left out, because the survey has changed since they were measured: {', '.join(stale)}.")
    return sorted(fresh.values(), key=lambda evaluation: evaluation.trial.model != main.model), notes
