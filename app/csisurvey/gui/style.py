"""Colours, icons and plain-text widgets that every part of the window shares."""

import html

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QLabel

# From Okabe and Ito's set, which stays distinct under every common colour blindness.
BLUE = "#0072b2"
SKY = "#56b4e9"
GREEN = "#009e73"
ORANGE = "#e69f00"
RED = "#d55e00"
PURPLE = "#cc79a7"
ANTENNA_COLOURS = (BLUE, ORANGE, GREEN, PURPLE)

GREY = "#8a8f98"
TONES = {"": GREY, "good": GREEN, "doubtful": ORANGE, "bad": RED}  # of a verdict
INK = "#22262b"  # these are the light theme's. `theme.adapt` turns them into the dark one's
PAPER = "#f4f5f7"
ICON_COLOUR = QColor(INK)  # icons read it whenever they are painted, and the theme changes it in place


def icon(name: str) -> QIcon:
    """Return a Material Design icon, such as "map-marker", which follows the theme."""
    return qtawesome.icon(f"mdi6.{name}", color=ICON_COLOUR, color_disabled=GREY)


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
