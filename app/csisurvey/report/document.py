"""A report with no form yet. Every string in it is plain text."""

from dataclasses import dataclass
from typing import NamedTuple

from csisurvey.evaluate.evaluation import Evaluation


class Errors(NamedTuple):
    """What a report can say of the accuracy."""

    headline: Evaluation | None  # of the model that `locate` uses
    others: list[Evaluation]
    notes: list[str]  # why some are missing; the first is about the headline, if that is


class Picture(NamedTuple):
    png: bytes
    inches: tuple[float, float]
    caption: str


class Table(NamedTuple):
    rows: list[list[str]]  # the heading first
    numeric: range  # the columns that are set to the right


class Heading(NamedTuple):
    text: str


class Tile(NamedTuple):
    value: str
    label: str


Block = str | Heading | Picture | Table


class Section(NamedTuple):
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    warning: str  # shown on every page, or empty
    tiles: list[Tile]
    summary: str
    sections: list[Section]
    footer: str
