"""Exports, the report and saved views, in the File menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from csisurvey.exchange.database.address import Database
from csisurvey.gui import folders
from csisurvey.gui.dialogs import choose_file, choose_folder
from csisurvey.gui.exchange.database import DatabaseQuestion
from csisurvey.gui.exchange.views import save_view, views_of
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.jobs import Job, wait_for
from csisurvey.site.georeference import on_earth

if TYPE_CHECKING:
    from csisurvey.gui.window import MainWindow

EXPORTS = {
    ".npz": "Dataset for Python, or to import again",
    ".mat": "Dataset for MATLAB, or to import again",
    ".csv": "Dataset as a table",
    ".geojson": "Points, shapes and tracks, in the plan's metres",
}
MAP_EXPORTS = {".geojson": "Standard GeoJSON of all floors, with errors", ".tif": "GeoTIFF of this floor's heatmap"}
REPORTS = {".pdf": "PDF", ".html": "Web page"}
PICTURES = {".png": "PNG picture", ".svg": "SVG drawing"}


class ExportCommands:
    def __init__(self, window: MainWindow, database: DatabaseQuestion) -> None:
        self.window = window
        self.project = window.workspace.project
        self._database = database
        menu = window.menus.file
        add = partial(window.add_action, menu=menu)
        menu.addSeparator()
        tip = "Write a dataset, or the site as GeoJSON"
        add(Command.EXPORT, "&Export…", self._choose_export, tip=tip, icon="export", shortcut="Ctrl+E")
        tip = "Write standard GeoJSON with errors, or this floor's heatmap as a GeoTIFF, in longitude and latitude"
        add(Command.EXPORT_FOR_MAPS, "Export for maps and GIS…", self._choose_map_export, tip=tip, icon="earth")
        add(
            Command.EXPORT_LOGS,
            "Export logs…",
            self._choose_folder,
            tip="Write hardware logs and a points.csv in a folder",
        )
        tip = "Keep this survey in PostgreSQL, in place of its earlier export"
        add(Command.EXPORT_DATABASE, "Export to a database…", self._choose_database, tip=tip)
        tip = "Write the verdict, maps and errors as PDF or HTML, for the client to sign"
        add(
            Command.REPORT,
            "Report…",
            self._choose_report,
            tip=tip,
            stage=Stage.TRAIN,
            icon="file-chart",
            shortcut="Ctrl+P",
        )
        self.views = menu.addMenu("Save view as")
        self.views.aboutToShow.connect(self._list_views)
        tip = "Leave devices' true addresses in exports and reports, in place of labels"
        self.addresses = add(Command.KEEP_ADDRESSES, "Keep addresses in exports", lambda: None, tip=tip, checkable=True)

    def _choose_export(self) -> None:
        self._choose_target("Export", self.project.path.stem, EXPORTS, partial(self._export, folder=False))

    def _choose_database(self) -> None:
        self._database.ask("Export", self.project.path.stem, self._export_database)

    def _export_database(self, database: Database) -> None:
        from csisurvey.exchange.exporter import export_database

        def tell(notes: list[str]) -> None:
            self._tell(" ".join([f"Exported to {database.name}.", *notes]), ())

        job = Job(export_database, self.project.path, database, self.addresses.isChecked())
        wait_for(job, f"Exporting to {database.name}", self.window, tell)

    def _choose_map_export(self) -> None:
        on_earth(self.project.floors[self.window.workspace.floor])  # says what is missing before a file is chosen
        self._choose_target("Export for maps and GIS", f"{self.project.path.stem} map", MAP_EXPORTS, self._export_map)

    def _choose_folder(self) -> None:
        choose_folder(
            self.window,
            "Export logs into a folder",
            folders.proposed(self.project.path),
            partial(self._export, folder=True),
        )

    def _choose_report(self) -> None:
        from csisurvey.gui.exchange.report_dialog import ReportDialog

        stem = f"{self.project.path.stem} report"
        ReportDialog(self.window, self.project, partial(self._choose_target, "Report", stem, REPORTS, self._report))

    def _choose_target(self, title: str, stem: str, kinds: dict[str, str], then: Callable[[Path], object]) -> None:
        filters = {f"{name} (*{ending})": ending for ending, name in kinds.items()}
        suggestion = folders.proposed(self.project.path) / (stem + next(iter(kinds)))
        dialog = choose_file(self.window, title, ";;".join(filters), then, suggestion)
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))

    def _export(self, out: Path, folder: bool) -> None:
        from csisurvey.exchange.exporter import GEOTIFF_ENDINGS, export_file

        if out.suffix.lower() in GEOTIFF_ENDINGS and not folder:
            self._export_map(out)
        else:
            self._follow_export(Job(export_file, self.project.path, out, self.addresses.isChecked(), folder), out)

    def _export_map(self, out: Path) -> None:
        from csisurvey.exchange.exporter import GEOTIFF_ENDINGS
        from csisurvey.jobs.export import export

        floor = self.project.floors[self.window.workspace.floor].name if out.suffix.lower() in GEOTIFF_ENDINGS else None
        self._follow_export(Job(export, self.project.path, out, self.addresses.isChecked(), True, floor), out)

    def _follow_export(self, job: Job, out: Path) -> None:
        wait_for(job, f"Exporting {out.name}", self.window, lambda notes: self._tell(f"Exported to {out}.", notes))

    def _report(self, out: Path) -> None:
        from csisurvey.jobs.report import report

        job = Job(report, self.project.path, out, self.addresses.isChecked())
        answers = {"Open": lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(out))}
        wait_for(job, "Writing the report", self.window, lambda notes: self._tell(f"Wrote {out}.", notes, answers))

    def _list_views(self) -> None:
        self.views.clear()
        for name, view in views_of(self.window).items():
            self.views.addAction(f"{name}…", partial(self._choose_picture, view))

    def _choose_picture(self, view: QWidget) -> None:
        self._choose_target("Save view", f"{self.project.path.stem} view", PICTURES, partial(self._save_view, view))

    def _save_view(self, view: QWidget, out: Path) -> None:
        save_view(view, out, self.window.workspace.simulated)
        self._tell(f"Saved {out}.", ())

    def _tell(self, news: str, notes: tuple[str, ...] | list[str], answers: dict | None = None) -> None:
        self.window.banner.tell(" ".join([news, *notes]), answers, problem=bool(notes))
