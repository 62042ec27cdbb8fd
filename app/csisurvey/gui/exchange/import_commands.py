"""Importing, in the File menu."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from csisurvey.errors import SurveyError
from csisurvey.exchange.database.address import Database
from csisurvey.exchange.geojson import PLAN_ENDINGS
from csisurvey.exchange.sheets import TABLE_ENDINGS
from csisurvey.gui import folders
from csisurvey.gui.dialogs import choose_file, choose_folder, warn
from csisurvey.gui.exchange.database import DatabaseQuestion
from csisurvey.gui.exchange.importing import ImportJob
from csisurvey.gui.ids import Command, Stage
from csisurvey.gui.jobs import Job, wait_for
from csisurvey.gui.sender_question import ask_for_fixed_senders, ask_for_sender
from csisurvey.radio.senders import spelling

if TYPE_CHECKING:
    from csisurvey.exchange.importer import Imported
    from csisurvey.exchange.log_folder import LogFolder
    from csisurvey.exchange.points_csv import Table
    from csisurvey.gui.exchange.folder_import import FolderImport
    from csisurvey.gui.window import MainWindow

IMPORT_ENDINGS = (*TABLE_ENDINGS, ".npz", ".mat", *PLAN_ENDINGS)
IMPORTS = f"Tables of logs, datasets and plans ({' '.join(f'*{ending}' for ending in IMPORT_ENDINGS)})"


class ImportCommands:
    def __init__(self, window: MainWindow, database: DatabaseQuestion) -> None:
        self.window = window
        self.project = window.workspace.project
        self._database = database
        self._import: ImportJob | None = None
        self.folder_import: FolderImport | None = None
        add = partial(window.add_action, menu=window.menus.file)
        tip = "Add a points.csv with its logs, a dataset, or a GeoJSON plan"
        add(Command.IMPORT, "&Import…", self._choose_source, tip=tip, icon="import", shortcut="Ctrl+I")
        tip = "List a folder's logs, and place them by their names or by clicking the plan"
        add(Command.IMPORT_FOLDER, "Import a folder of logs…", self._choose_source_folder, tip=tip)
        tip = "Add a survey that is kept in PostgreSQL"
        add(Command.IMPORT_DATABASE, "Import from a database…", self._choose_source_database, tip=tip)
        window.accept_drops(IMPORT_ENDINGS, self.start_import)
        window.open_folder = self.start_import
        window.close_checks.insert(0, self._may_close)  # first, because the other checks save things

    def start_import(self, source: Path) -> None:
        from csisurvey.exchange.log_folder import list_logs, tables_in

        if source.is_dir() and not tables_in(source):
            wait_for(Job(list_logs, source), f"Looking for logs in {source.name}", self.window, self._list_logs)
        else:
            self._start(source)

    def _list_logs(self, found: LogFolder) -> None:
        from csisurvey.gui.exchange.folder_import import FolderImport

        def show() -> None:
            self.folder_import = FolderImport(self.window, found, self._import_list)

        if self.folder_import:
            self.folder_import.close_then(show)
        else:
            show()

    def _import_list(self, table: Table) -> None:
        """The list stays open if the import fails, so that it can be corrected."""
        self._start(table, first=self.folder_import.close if self.folder_import else None)

    def _start(
        self,
        source: Path | Table | Database,
        first: Callable[[], object] | None = None,
        fixed_senders: Sequence[int] = (),
    ) -> None:
        """Import, and on success call `first` before the result is shown."""
        from csisurvey.exchange.fixed_senders import FixedSendersNeeded
        from csisurvey.exchange.importer import import_into
        from csisurvey.exchange.incoming import Stated

        workspace = self.window.workspace
        if workspace.importing:
            raise SurveyError("Another import is under way. Try again when that has finished.")
        floor = self.project.floors[workspace.floor]
        stated = Stated(tuple(map(spelling, fixed_senders)), carried="receiver" if fixed_senders else None)
        workspace.begin_import()
        job = self._import = ImportJob(partial(import_into, stated=stated), self.project, source, floor.name)

        def ask_or_warn(text: str) -> None:
            if isinstance(job.refusal, FixedSendersNeeded):
                ask_for_fixed_senders(self.window, job.refusal.heard, partial(self._start, source, first))
            else:
                warn(self.window, text)

        if first:
            job.finished.connect(first)
        wait_for(job, f"Importing {source.name}", self.window, partial(self._show_import, source), ask_or_warn)
        job.ended.connect(workspace.end_import)

    def _may_close(self) -> bool:
        """Cancel an import, and close once it has stopped and the results that waited for it are stored."""
        if self._import and self._import.running:
            self._import.cancel()
            self.window.workspace.when_editable(self.window.close)
            return False
        if self.folder_import and self.folder_import.has_unsaved_work:
            self.folder_import.close_then(self.window.close)
            return False
        if self.folder_import:
            self.folder_import.close()  # or the next window would start with its width
        return True

    def _show_import(self, source: Path | Table | Database, imported: Imported) -> None:
        workspace = self.window.workspace
        if imported.captures:
            workspace.set_floor(self.project.captures[max(self.project.captures)].floor)
            workspace.set_stage(Stage.TRAIN)
        elif imported.plan:
            workspace.set_floor(imported.plan.floor)
        self.window.features.base_layers.show_all()
        self.window.banner.tell(" ".join([str(imported), *imported.notes]), problem=bool(imported.notes))
        ask_for_sender(self.window, lambda: None, self._as_carried_receiver(source, imported))

    def _as_carried_receiver(
        self, source: Path | Table | Database, imported: Imported
    ) -> Callable[[list[int]], None] | None:
        """Return how to import again with fixed senders, where the project is just this import of one receiver."""
        project = self.project
        if project.options.links_named or len(project.nodes) > 1 or imported.captures != len(project.captures):
            return None
        step = project.undo_label

        def import_again(fixed_senders: list[int]) -> None:
            if project.undo_label != step:
                raise SurveyError("The project has changed since the import. Undo both, and import again.")
            project.undo()
            self._start(source, fixed_senders=fixed_senders)

        return import_again

    def _choose_source(self) -> None:
        choose_file(self.window, "Import", IMPORTS, self.start_import)

    def _choose_source_folder(self) -> None:
        choose_folder(self.window, "Import a folder of logs", folders.proposed(self.project.path), self.start_import)

    def _choose_source_database(self) -> None:
        self._database.ask("Import", "Not needed if it holds only one", self._start)
