"""The report as a PDF, on A4 pages."""

import io
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import matplotlib
from reportlab import platypus, rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from csisurvey.report.document import Block, Document, Heading, Picture, Table

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"  # matplotlib ships them, and they cover far more than PDF's own fonts
INK, MUTED, ACCENT, RULE, TINT, WARNING = "#1d2733", "#566170", "#0b5c8f", "#dfe4ea", "#f1f5f9", "#b35900"
MARGIN, FRAME_PADDING = 44, 6
WIDTH = A4[0] - 2 * (MARGIN + FRAME_PADDING)
CELL_SIZE, CELL_PADDING = 7.5, 5
LONGEST_CELL = 1000  # letters; a row cannot be taller than a page

BODY = ParagraphStyle("body", fontName=REGULAR, fontSize=8.5, leading=12.5, textColor=INK, spaceAfter=6)
TITLE = ParagraphStyle("title", BODY, fontName=BOLD, fontSize=22, leading=27, spaceAfter=2)
SUBTITLE = ParagraphStyle("subtitle", BODY, fontSize=10.5, textColor=MUTED, spaceAfter=14)
SUMMARY = ParagraphStyle("summary", BODY, fontSize=10, leading=15, spaceBefore=12)
HEADING = ParagraphStyle("heading", BODY, fontName=BOLD, fontSize=10, spaceBefore=8, keepWithNext=True)
SECTION = ParagraphStyle(
    "section", HEADING, fontSize=13, leading=17, textColor=ACCENT, spaceBefore=14, keepWithNext=False
)
CAPTION = ParagraphStyle("caption", BODY, fontSize=7.5, leading=10.5, textColor=MUTED, spaceBefore=2, spaceAfter=12)
CELL = ParagraphStyle("cell", BODY, fontSize=CELL_SIZE, leading=9, spaceAfter=0)


def write_pdf(document: Document, path: Path) -> None:
    rl_config.useA85 = 0  # that encoding only makes pictures larger, and slowly
    for name in (REGULAR, BOLD):
        registerFont(TTFont(name, Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")))

    def frame(canvas: Canvas, _: object) -> None:
        left = MARGIN + FRAME_PADDING
        canvas.setFillColor(ACCENT)
        canvas.rect(0, A4[1] - 8, A4[0], 8, stroke=0, fill=1)
        canvas.setFont(BOLD, 8.5)
        canvas.setFillColor(WARNING)
        canvas.drawString(left, A4[1] - 32, document.warning)
        canvas.setFont(REGULAR, 7)
        canvas.setFillColor(MUTED)
        canvas.drawString(left, 26, f"{document.title[:60]}  ·  {document.footer}")
        canvas.drawRightString(left + WIDTH, 26, str(canvas.getPageNumber()))

    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), MARGIN)
    about = {"title": document.title, "subject": document.subtitle, "author": "", "creator": "CSI Survey"}
    pages = platypus.SimpleDocTemplate(str(path), pagesize=A4, **margins, **about)
    pages.build(list(_story(document)), onFirstPage=frame, onLaterPages=frame)


def _text(text: str, style: ParagraphStyle) -> platypus.Paragraph:
    """Paragraphs are markup, in which a tag can load a file."""
    return platypus.Paragraph(escape(text), style)


def _story(document: Document) -> Iterator[platypus.Flowable]:
    yield _text(document.title, TITLE)
    yield _text(document.subtitle, SUBTITLE)
    style = [
        ("FONT", (0, 0), (-1, 0), BOLD, 15),
        ("FONT", (0, 1), (-1, 1), REGULAR, 8),
        ("TEXTCOLOR", (0, 0), (-1, 0), ACCENT),
        ("TEXTCOLOR", (0, 1), (-1, 1), MUTED),
        ("BACKGROUND", (0, 0), (-1, -1), TINT),
        ("LINEBEFORE", (1, 0), (-1, -1), 5, "white"),
        ("ALIGN", (0, 0), (-1, -1), "CENTER"),
        ("TOPPADDING", (0, 0), (-1, 0), 10),
        ("TOPPADDING", (0, 1), (-1, 1), 0),
        ("BOTTOMPADDING", (0, 1), (-1, 1), 10),
    ]
    yield platypus.Table(list(zip(*document.tiles, strict=True)), WIDTH / len(document.tiles), style=style)
    yield _text(document.summary, SUMMARY)
    for title, blocks in document.sections:
        # A title stays with what follows it, but a long table need not move to a new page whole.
        first = next((block for block in blocks[:2] if isinstance(block, Picture)), None)
        yield platypus.CondPageBreak(110 + (72 * first.inches[1] if first else 20))
        yield _text(title, SECTION)
        for block in blocks:
            yield from _flow(block)


def _flow(block: Block) -> list[platypus.Flowable]:
    if isinstance(block, Heading):
        return [platypus.CondPageBreak(370), _text(block.text, HEADING)]
    if isinstance(block, Picture):
        image = platypus.Image(io.BytesIO(block.png), WIDTH, WIDTH * block.inches[1] / block.inches[0])
        return [platypus.KeepTogether([image, _text(block.caption, CAPTION)])]
    return [_table(block) if isinstance(block, Table) else _text(block, BODY)]


def _table(table: Table) -> platypus.Table:
    rows = [[" ".join(cell.split())[:LONGEST_CELL] for cell in row] for row in table.rows]
    needs = [
        [stringWidth(cell, REGULAR if number else BOLD, CELL_SIZE) + 2 * CELL_PADDING for cell in row]
        for number, row in enumerate(rows)
    ]
    widths = _column_widths([max(column) for column in zip(*needs, strict=True)])
    cells = [
        [
            cell if need <= width + 0.1 else _text(cell, CELL)
            for cell, need, width in zip(row, row_needs, widths, strict=True)
        ]
        for row, row_needs in zip(rows, needs, strict=True)
    ]
    everywhere = (0, 0), (-1, -1)
    style = [
        ("FONT", *everywhere, REGULAR, CELL_SIZE),
        ("FONT", (0, 0), (-1, 0), BOLD, CELL_SIZE),
        ("TEXTCOLOR", *everywhere, INK),
        ("VALIGN", *everywhere, "TOP"),
        ("BACKGROUND", (0, 0), (-1, 0), TINT),
        ("LINEBELOW", *everywhere, 0.4, RULE),
        *((padding, *everywhere, CELL_PADDING) for padding in ("LEFTPADDING", "RIGHTPADDING")),
        *((padding, *everywhere, 2.2) for padding in ("TOPPADDING", "BOTTOMPADDING")),
        *(("ALIGN", (column, 0), (column, -1), "RIGHT") for column in table.numeric),
    ]
    return platypus.LongTable(cells, widths, style=style, repeatRows=1, spaceBefore=2, spaceAfter=10)


def _column_widths(needs: list[float]) -> list[float]:
    """Share the page among columns: evenly what is spare, and where there is too little, the widest give way."""
    if sum(needs) <= WIDTH:
        return [need + (WIDTH - sum(needs)) / len(needs) for need in needs]
    ordered = sorted(needs)
    cap = max((WIDTH - sum(ordered[:narrow])) / (len(needs) - narrow) for narrow in range(len(needs)))
    return [min(need, cap) for need in needs]
