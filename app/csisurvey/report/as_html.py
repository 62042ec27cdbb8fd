"""The report as one HTML file that needs nothing else."""

import base64
from importlib.resources import files
from pathlib import Path

import jinja2

from csisurvey.report.document import Document


def write_html(document: Document, path: Path) -> None:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string((files("csisurvey.resources") / "report.html").read_text("utf-8"))
    path.write_text(template.render(report=document), encoding="utf-8")
