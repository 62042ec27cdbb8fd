"""The toolbar: the stages, and then the commands of the one on show."""

from collections.abc import Sequence
from itertools import pairwise

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QToolBar, QToolButton

from csisurvey.gui import style
from csisurvey.gui.widgets import ENTER_KEYS

CAPTIONED, BARE = Qt.ToolButtonStyle.ToolButtonTextUnderIcon, Qt.ToolButtonStyle.ToolButtonIconOnly
FOLDS = ((CAPTIONED, 1.0), (CAPTIONED, 0.85), (BARE, 1.0), (BARE, 0.75))  # a style and a scale, widest first
ICON = QSize(26, 26)
TINT = "rgba(0, 114, 178, 45)"


class StageBar(QToolBar):
    """Where it is narrow, the commands shrink and lose their captions. Any left over are behind its arrow."""

    def __init__(self, stages: Sequence[QAction]) -> None:
        super().__init__("Stages")
        self.setObjectName("Stages")
        self.setMovable(False)
        self.toggleViewAction().setVisible(False)
        self.setIconSize(ICON)
        self.setToolButtonStyle(CAPTIONED)
        self.setStyleSheet(
            "#stage { min-width: 50px; font-weight: bold; border: none; border-bottom: 3px solid transparent; }"
            f"#stage:checked {{ border-bottom-color: {style.BLUE}; background: {TINT}; }}"
            f"#command:checked {{ border: 1px solid {style.BLUE}; border-radius: 3px; background: {TINT}; }}"
        )
        self._commands: Sequence[QAction] = ()
        self._folded_for: object = None
        self.addActions(stages)
        self.addSeparator()
        for button in self._buttons(stages):
            button.setObjectName("stage")
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_commands(self, commands: Sequence[QAction]) -> None:
        for action in self._commands:
            self.removeAction(action)
        self._commands = tuple(commands)
        self.addActions(commands)
        for button in self._buttons(commands):
            button.setObjectName("command")
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        controls = [action for action in self.actions() if not action.isSeparator()]
        for first, second in pairwise(filter(None, map(self.widgetForAction, controls))):
            self.setTabOrder(first, second)
        self._folded_for = None
        self._fold()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._fold()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Let Enter press the focused button, since Space has a job of its own in Survey."""
        button = self.focusWidget()
        if event.key() in ENTER_KEYS and isinstance(button, QToolButton):
            button.click()
        else:
            super().keyPressEvent(event)

    def _fold(self) -> None:
        contents = self.width(), [(action.text(), action.isVisible()) for action in self._commands]
        if contents == self._folded_for:  # folding asks for a new layout, which must not fold again
            return
        self._folded_for = contents
        for button_style, scale in FOLDS:
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * scale)
            for button in self._buttons(self._commands):
                button.setToolButtonStyle(button_style)
                button.setFont(font)
                button.setIconSize(ICON * scale)
            if self.sizeHint().width() <= self.width():
                return

    def _buttons(self, actions: Sequence[QAction]) -> list[QToolButton]:
        return [widget for widget in map(self.widgetForAction, actions) if isinstance(widget, QToolButton)]
