"""A page of a PDF, as a picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import pypdfium2
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing, read_file
from csisurvey.site.plans.raster import png_drawing

LONGER_SIDE = 5000


class Pdf:
    """Pages count from 0. Forms are never set up, so no script in the file runs."""

    kind: Literal["pages"] = "pages"

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._data = read_file(path)
        with self._opened() as document:
            self.pages = len(document)

    def picture(self, page: int, longer_side: int) -> Image.Image:
        with self._opened() as document:
            sheet = document[page]
            return sheet.render(scale=longer_side / max(sheet.get_size()), may_draw_forms=False).to_pil().copy()

    def drawing(self, page: int) -> Drawing:
        name = f"{self.name}, page {page + 1}" if self.pages > 1 else self.name
        return png_drawing(name, self.picture(page, LONGER_SIDE))

    @contextmanager
    def _opened(self) -> Iterator[pypdfium2.PdfDocument]:
        try:
            with pypdfium2.PdfDocument(self._data) as document:
                yield document
        except (pypdfium2.PdfiumError, ValueError) as error:
            cause = (
                "needs a password. Save a copy without one" if "password" in str(error) else "is damaged or not a PDF"
            )
            raise SurveyError(f"{self.name} {cause}.") from error
