"""What the mouse does on the plan."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from csisurvey.site.layout import XY


class Tool:
    """Override what you need. Positions are in metres, and a SurveyError becomes a message.

    This base only pans. Escape goes back to the stage's first tool unless `key` takes it.
    """

    hint = ""  # shown above the plan; after changing it, emit `canvas.tool_changed`
    cursor = Qt.CursorShape.ArrowCursor

    def activate(self) -> None: ...

    def deactivate(self) -> None: ...

    def hover(self, xy: XY) -> None: ...

    def click(self, xy: XY) -> None: ...

    def double_click(self, xy: XY) -> None:
        """Follows a `click` at the same spot."""

    def right_click(self, xy: XY) -> None: ...

    def grab(self, xy: XY) -> bool:
        """Return True to take the drag that starts here. Otherwise it pans."""
        return False

    def drag(self, xy: XY) -> None: ...

    def drop(self, xy: XY) -> None: ...

    def key(self, event: QKeyEvent) -> bool:
        """Return True if the key was used."""
        return False
