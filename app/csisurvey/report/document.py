"""A report with no form yet. Every string in it is plain text, except `Picture.drawing`. Lengths are points."""

from typing import Literal, NamedTuple

from msgspec import Struct

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.verdicts import Tone

WIDTH = 500  # between the margins of a page
INK, MUTED, WARNING = "#1d2733", "#566170", "#a84a00"


class Errors(NamedTuple):
    """What a report can say of the accuracy."""

    headline: Evaluation | None  # of the model that `locate` uses
    others: list[Evaluation]
    notes: list[str]  # why some are missing; the first is about the headline, if that is


class Raster(Struct, frozen=True):
    data: bytes
    format: Literal["png", "jpeg"]
    x: float  # of its top left corner
    y: float
    width: float
    height: float


class Label(Struct, frozen=True):
    """Text in a picture. Each form sets it with its own fonts, as it does a paragraph."""

    text: str
    x: float
    y: float  # of the middle of its letters, down from the top
    size: float = 7
    anchor: Literal["start", "middle", "end"] = "start"
    colour: str = MUTED
    bold: bool = False
    on_map: bool = False  # it then needs some white behind it


class Block(Struct, frozen=True, tag_field="kind", tag=str.lower):
    pass


class Heading(Block, frozen=True):
    text: str
    level: int = 1


class Paragraph(Block, frozen=True):
    text: str
    small: bool = False
    right_to_left: bool = False


class Banner(Block, frozen=True):
    title: str
    text: str
    tone: Tone


class Table(Block, frozen=True):
    rows: list[list[str]]  # the heading first
    numeric: list[int]  # the columns that are set to the right
    tones: list[Tone] = []  # of the last cell of each row under the heading, or none at all

    @staticmethod
    def of(rows: list[list[str]], words: int = 1) -> "Table":
        """Make a table with so many columns of `words`, and then numbers. Empty columns are left out."""
        kept = [column for column in range(len(rows[0])) if any(row[column] for row in rows[1:])]
        numeric = [place for place, column in enumerate(kept) if column >= words]
        return Table([[row[column] for column in kept] for row in rows], numeric)


class Picture(Struct, frozen=True):
    """Rasters at the bottom, then the drawing, then the labels."""

    width: float
    height: float
    rasters: list[Raster]
    drawing: str  # SVG elements, which hold no text
    labels: list[Label]
    caption: str


class Pictures(Block, frozen=True):
    side_by_side: list[Picture]


class Signatures(Block, frozen=True):
    parties: list[tuple[str, str]]  # each one's part, and name if it is known


class Document(Struct, frozen=True):
    title: str
    subtitle: str
    logo: Raster | None
    facts: list[tuple[str, str]]  # under the title
    warning: str  # shown on every page, or empty
    blocks: list[Block]
    author: str
    running_title: str  # at the foot of every page
    made_by: str


def rasters_in(document: Document) -> list[Raster]:
    """Return those of all its pictures."""
    rows = (block for block in document.blocks if isinstance(block, Pictures))
    return [raster for row in rows for picture in row.side_by_side for raster in picture.rasters]
