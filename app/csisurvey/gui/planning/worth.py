"""What each receiver of a survey is worth, and where one more would help most."""

from functools import partial

from PySide6.QtWidgets import QTableWidgetItem, QVBoxLayout, QWidget

from csisurvey.evaluate.planning.floors import place_receivers
from csisurvey.evaluate.planning.worth import METHOD, FloorWorth, Worth
from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.ids import Command, Dock
from csisurvey.gui.jobs import Job, wait_for
from csisurvey.gui.plan.receivers import RING_PX
from csisurvey.gui.plan.sketch import Sketch
from csisurvey.gui.sender_question import ask_for_sender
from csisurvey.gui.widgets import CompactTable, button
from csisurvey.gui.window import MainWindow
from csisurvey.jobs.planning import worth
from csisurvey.site.layout import Floor, Node, Shape
from csisurvey.survey.items import Capture, Options, Point

TIP = "Measure the error without each receiver in turn, and find where one more would help most"
COLUMNS = {
    "Without": "The receiver that is left out",
    "Mean error rises by": "With its 95% interval",
    "Verdict": "It helps or harms only where the whole interval says so",
}


class WorthTable(CompactTable):
    def __init__(self) -> None:
        super().__init__()
        self.setColumnCount(len(COLUMNS))
        for column, (heading, tip) in enumerate(COLUMNS.items()):
            self.setHorizontalHeaderItem(column, item := QTableWidgetItem(heading))
            item.setToolTip(tip)

    def show_worths(self, worths: tuple[Worth, ...]) -> None:
        self.setRowCount(len(worths))
        for row, each in enumerate(worths):
            for column, text in enumerate((each.name, each.rise_text, each.verdict)):
                self.setItem(row, column, cell := QTableWidgetItem(text))
                cell.setToolTip(style.plain_tip(str(each)))
        self.fit_to_cells()
        self.setVisible(bool(worths))


class WorthView(QWidget):
    """It shows the floor in view, until the survey changes."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self._window = window
        self._workspace = window.workspace
        self.floors: dict[int, FloorWorth] = {}
        self._digest = ""  # of the survey that they were measured on
        self._in_front = False
        self.mark = Sketch(window.canvas)
        action = window.add_action(
            Command.RECEIVERS_WORTH,
            "Measure receivers' worth",
            lambda: ask_for_sender(window, self._start),
            tip=TIP,
            menu=window.menus.tools,
            icon="scale-balance",
        )
        self.measure = button(action.text(), TIP, action.trigger)
        self.title = style.plain_label()
        self.table = WorthTable()
        self.one_more = style.plain_label()
        self.add = button("Add it", "Put a receiver on the marked spot", partial(guarded, window, self._add))
        self.method = style.plain_label(METHOD)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.measure, self.title, self.table, self.one_more, self.add, self.method):
            column.addWidget(widget)
        self._workspace.changed.connect(self._forget_outdated)
        self._workspace.watch([Capture, Floor, Node, Options, Point, Shape], self._show)

    def follow_panel(self, in_front: bool) -> None:
        self._in_front = in_front
        self._show()

    def _start(self) -> None:
        project = self._workspace.project
        job = Job(worth, project.path)
        wait_for(job, "Measuring what each receiver is worth", self._window, partial(self._keep, project.digest))

    def _keep(self, digest: str, floors: list[FloorWorth]) -> None:
        self._digest = digest
        self.floors = {each.floor: each for each in floors}
        self._window.show_dock(Dock.PLANNING)
        self._show()

    def _forget_outdated(self, kinds: frozenset[type]) -> None:
        if self.floors and (kinds & {Floor, Node, Shape} or self._workspace.project.digest != self._digest):
            self.floors = {}

    def _show(self) -> None:
        found = self.floors.get(self._workspace.floor)
        more = found.one_more if found else None
        self.measure.setEnabled(bool(self._workspace.project.captures))
        if found:
            self.title.setText(found.title)
        elif self.floors:
            self.title.setText("This floor has not been surveyed.")
        else:
            self.title.setText("After a survey, this says how much each receiver helps, and where one more would.")
        self.table.show_worths(found.receivers if found else ())
        self.one_more.setText(str(more or ""))
        self.one_more.setVisible(more is not None)
        self.add.setVisible(more is not None)
        self.method.setVisible(found is not None)
        self.mark.clear()
        if more and self._in_front:
            self.mark.dots([more.xy], size=RING_PX)
            self.mark.caption(more.xy, "One more here")

    def _add(self) -> None:
        floor = self._workspace.floor
        if more := self.floors[floor].one_more:
            with self._workspace.project.edit("Add receiver") as edit:
                place_receivers(edit, [(floor, more.xy)])
            self._window.banner.tell("It is on the plan. It counts once it is mounted and the floor is surveyed again.")
