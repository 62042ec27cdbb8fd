"""The verdict on the requirements: the project's in a sentence, and then that of the floor on screen."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout, QWidget

from csisurvey.evaluate.requirements import describe
from csisurvey.evaluate.verdicts import Verdict, headline, tone_of
from csisurvey.gui import style
from csisurvey.gui.widgets import button

TINT_ALPHA = 55  # of 255


class RequirementCard(QWidget):
    def __init__(self, set_requirements: Callable[[], object]) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.headline = style.plain_label()
        self.details = QLabel(wordWrap=True)
        self.details.setTextFormat(Qt.TextFormat.RichText)
        self.button = button("", "Set the accuracy that the project, a floor or a room must reach", set_requirements)
        top = QHBoxLayout()
        top.addWidget(self.headline, 1)
        top.addWidget(self.button, 0, Qt.AlignmentFlag.AlignTop)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 6, 6, 6)
        column.addLayout(top)
        column.addWidget(self.details)

    def show_verdicts(self, verdicts: Sequence[Verdict], floor: int) -> None:
        self.headline.setText(headline(verdicts))
        self.headline.setStyleSheet("font-weight: bold" if verdicts else "")
        self.button.setText("Change…" if verdicts else "Set a requirement…")
        here = [verdict for verdict in verdicts if verdict.floor == floor]
        self.details.setText("".join(map(_line, here)))
        self.details.setVisible(bool(here))
        tint = QColor(style.TONES[tone_of(verdicts)])
        tint.setAlpha(TINT_ALPHA)
        background = tint.name(QColor.NameFormat.HexArgb)
        self.setStyleSheet(f"RequirementCard {{ background: {background}; border-radius: 4px; }}")


def _line(verdict: Verdict) -> str:
    subject = html.escape(f"{verdict.name}, {describe(verdict.requirement)}")
    return f"<p style='margin: 4px 0'>{subject}: <b>{verdict.status.lower()}.</b> {html.escape(verdict.evidence)}</p>"
