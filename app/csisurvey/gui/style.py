"""Colours, icons and plain-text widgets that every part of the window shares."""

import html

import pyqtgraph as pg
import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QLabel

# From Okabe and Ito's set, which stays distinct under every common colour blindness.
BLUE = "#0072b2"
SKY = "#56b4e9"
GREEN = "#009e73"
ORANGE = "#e69f00"
RED = "#d55e00"
PURPLE = "#cc79a7"

GREY = "#8a8f98"
INK = "#22262b"  # for marks on the plan, which is light in either theme


def theme_colour(role: QPalette.ColorRole) -> QColor:
    return QApplication.palette().color(role)


def theme_plots() -> None:
    """Make pyqtgraph follow the system's light or dark theme."""
    background, foreground = theme_colour(QPalette.ColorRole.Base), theme_colour(QPalette.ColorRole.Text)
    pg.setConfigOptions(background=background, foreground=foreground, antialias=True)


def icon(name: str) -> QIcon:
    """Return a Material Design icon, such as "map-marker", in the theme's colour."""
    return qtawesome.icon(f"mdi6.{name}", color=theme_colour(QPalette.ColorRole.WindowText))


def plain_label(text: str = "", wrap: bool = True) -> QLabel:
    """Return a label that never reads its text as markup."""
    label = QLabel(text, wordWrap=wrap)
    label.setTextFormat(Qt.TextFormat.PlainText)
    return label


def plain_caption(text: str) -> str:
    """Quote text for a menu or a button, where & would mark a shortcut."""
    return text.replace("&", "&&")


def rough_duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def plain_tip(text: str) -> str:
    """Quote text for a tooltip, which has no plain mode."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""
