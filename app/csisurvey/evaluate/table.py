"""The table that compares models, as text. The window, the command line and the report all show this one."""

from collections.abc import Sequence

from csisurvey.evaluate.evaluation import Evaluation, Statistics, Trial

CENTRE = "guess the centre"
COLUMNS = {
    "Model": "",
    "Mean m": "Mean distance from the fix to the true position",
    "Median m": "Half of the fixes are at least this close",
    "Std m": "Standard deviation of the error",
    "90% m": "Nine fixes in ten are at least this close",
    "In radius": "Share of true positions inside the model's own 90% radius",
    "Wrong floor": "Share of fixes on another floor. The distances leave height out",
    "Train s": "Time to train on one fold",
    "Fix ms": "Time to place one window of packets",
    "Memory MB": "Peak memory that training one fold adds",
    "Size kB": "Size of the trained model",
}


def label(trial: Trial) -> str:
    """Name a model, with whatever sets it apart from the default."""
    details = [trial.preset] * (trial.preset != "default") + [f"{k}={v}" for k, v in trial.changes.items()]
    return f"{trial.model} ({', '.join(details)})" if details else trial.model


def table(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    """Return a header, a row for each evaluation, and a last row for the guess that ignores CSI."""
    rows = [_row(each) for each in evaluations]
    rows.append(_errors(CENTRE, evaluations[0].centre_statistics))
    header = [name for name in COLUMNS if any(name in row for row in rows)]
    return [header, *([row.get(name, "") for name in header] for row in rows)]


def as_text(rows: Sequence[Sequence[str]]) -> str:
    """Align a table: the first column to the left, the rest to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows)
    return "\n".join(lines)


def _errors(name: str, statistics: Statistics) -> dict[str, str]:
    return dict(zip(COLUMNS, [name, *(f"{metres:.2f}" for metres in statistics)], strict=False))


def _row(evaluation: Evaluation) -> dict[str, str]:
    row = _errors(label(evaluation.trial), evaluation.statistics) | {"In radius": f"{evaluation.in_radius90:.0%}"}
    if len({*evaluation.floor.tolist(), *evaluation.estimated_floor.tolist()}) > 1:
        row["Wrong floor"] = f"{evaluation.wrong_floor:.1%}"
    if cost := evaluation.trial.cost:
        row["Train s"], row["Fix ms"] = f"{cost.train_seconds:.2f}", f"{cost.fix_ms:.2f}"
        row["Memory MB"], row["Size kB"] = f"{cost.memory_mb:.0f}", f"{cost.size_kb:.0f}"
    return row
