"""What shows when no project is named."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCommandLinkButton, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from csisurvey.gui import launcher, preferences, style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.guide import show_guide

PATH_ROLE = Qt.ItemDataRole.UserRole


class Welcome(QWidget):
    def __init__(self) -> None:
        super().__init__(windowTitle="CSI Survey", minimumWidth=520)
        column = QVBoxLayout(self)
        column.setContentsMargins(24, 20, 24, 20)
        title = style.plain_label("CSI Survey")
        title.setStyleSheet("font-size: 22pt; font-weight: bold")
        column.addWidget(title)
        column.addWidget(style.plain_label("Survey a floor's Wi-Fi fingerprints, train a model, and track live."))
        for text, detail, icon, action in (
            ("New survey", "Start from a floor plan, or import logs", "map-plus", launcher.ask_new),
            ("Open a project", "Carry on with a .survey file", "folder-open", launcher.ask_open),
            ("Try the demo", "A simulated site. It needs no hardware", "play-circle", launcher.open_demo),
            ("Read the guide", "A first survey, in four pictures", "book-open-variant", show_guide),
        ):
            button = QCommandLinkButton(text, detail)
            button.setIcon(style.icon(icon))
            button.setIconSize(QSize(28, 28))
            button.clicked.connect(lambda _=False, action=action: guarded(self, action, self))
            column.addWidget(button)
        self.recent = QListWidget()
        self.recent.setMaximumHeight(130)
        for path in preferences.recent_projects():
            item = QListWidgetItem(f"{path.stem}   –   {path.parent}", self.recent)
            item.setData(PATH_ROLE, path)
        self.recent.itemActivated.connect(lambda item: guarded(self, launcher.open_project, item.data(PATH_ROLE), self))
        for widget in (style.plain_label("Recent projects: double-click one to open it"), self.recent):
            column.addWidget(widget)
            widget.setVisible(self.recent.count() > 0)
