"""The strip above the plan: what to do next, or news that may want an answer."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout

from csisurvey.gui import style
from csisurvey.gui.dialogs import guarded
from csisurvey.gui.widgets import icon_button


class Banner(QFrame):
    """Its height is fixed, so that the plan never shifts under a cursor that is about to click."""

    def __init__(self) -> None:
        super().__init__()
        self.hint = style.plain_label()
        self.news = style.plain_label()
        self.buttons: list[QPushButton] = []
        self.problem = False
        self.optional = False
        self._dismiss = icon_button("Dismiss", "close", "Dismiss")
        self._dismiss.setAutoRaise(True)
        self._dismiss.clicked.connect(self.clear_news)
        self._row = QHBoxLayout()
        for widget, stretch in ((self.hint, 1), (self.news, 1), (self._dismiss, 0)):
            self._row.addWidget(widget, stretch)
        self.corner = QHBoxLayout()  # for controls that every stage shows
        self._row.addLayout(self.corner)
        frame = QVBoxLayout(self)
        frame.setContentsMargins(10, 2, 6, 2)
        frame.addLayout(self._row)
        self.setFixedHeight(self.fontMetrics().lineSpacing() * 2 + 14)
        self.clear_news()

    def set_hint(self, text: str) -> None:
        if text != self.hint.text() and not self.buttons:
            self.clear_news()
        self.hint.setText(text)

    def tell(
        self,
        text: str,
        answers: Mapping[str, Callable[[], object]] | None = None,
        problem: bool = False,
        optional: bool = False,
    ) -> None:
        """Show news in place of the hint. With `answers` it stays until answered; else until the hint changes.

        A tool may clear an `optional` offer when the user goes on to something else.
        """
        self.clear_news()
        self.news.setText(text)
        self.news.setToolTip(style.plain_tip(text))
        for label, action in (answers or {}).items():
            button = QPushButton(label)
            self.buttons.append(button)
            button.clicked.connect(lambda _=False, action=action: self._answer(action))
            self._row.insertWidget(self._row.indexOf(self._dismiss), button)
        self.problem = problem
        self.optional = optional
        self._show(news=True, tint="230, 159, 0, 70" if problem else "0, 158, 115, 50")

    def clear_news(self) -> None:
        while self.buttons:
            button = self.buttons.pop()
            button.hide()
            button.deleteLater()
        self.news.clear()
        self.problem = self.optional = False
        self._show(news=False, tint="0, 114, 178, 28")

    def _answer(self, action: Callable[[], object]) -> None:
        self.clear_news()
        guarded(self, action)

    def _show(self, news: bool, tint: str) -> None:
        self.hint.setVisible(not news)
        self.news.setVisible(news)
        self._dismiss.setVisible(news)
        self.setStyleSheet(f"Banner {{ background: rgba({tint}); }}")
