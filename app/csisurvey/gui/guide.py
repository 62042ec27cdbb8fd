"""The illustrated guide to a first survey."""

from importlib.resources import files

from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget


def show_guide(parent: QWidget) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Your first survey")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    page = QTextBrowser()
    page.document().setDocumentMargin(16)
    page.setSource(QUrl.fromLocalFile(str(files("csisurvey.resources") / "guide" / "first-survey.md")))
    QVBoxLayout(dialog).addWidget(page)
    dialog.resize(950, 680)
    dialog.show()
