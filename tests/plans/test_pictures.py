import io

import numpy as np
import pytest
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing
from csisurvey.site.plans.reading import read_plan
from csisurvey.site.plans.rendering import render_page, render_region
from plan_files import CASES, DRAWN_SVGS, greys, ink, marked


def test_a_big_endian_scan_has_a_dark_and_a_light_half():
    shown = greys(read_plan(CASES / "gray16be.tif"))
    assert ((shown < 50).mean(), (shown > 200).mean()) == (0.5, 0.5)


@pytest.mark.parametrize(
    ("name", "white"),
    [("a.png", np.uint16(4095)), ("a.pgm", np.uint16(65535)), ("a.tif", np.int32(10**6)), ("a.tif", np.float32(1))],
)
def test_deep_greys(tmp_path, name, white):
    Image.fromarray(np.array([[0, white / 5, white]], white.dtype)).save(tmp_path / name)
    assert greys(read_plan(tmp_path / name)).tolist() == [[0, 51, 255]]


def test_a_fax_is_not_squashed():
    assert read_plan(CASES / "fax_204x98.tif").size == (2040, 2040)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
@pytest.mark.parametrize(
    ("dpi", "orientation", "size"), [((200, 100), 1, (80, 80)), ((100, 200), 6, (40, 160)), ((300, 1), 1, (80, 40))]
)
def test_oblong_pixels_are_made_square(tmp_path, name, dpi, orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    marked().save(tmp_path / name, dpi=dpi, exif=exif)
    drawing = read_plan(tmp_path / name)
    assert drawing.size == greys(drawing).shape[::-1] == size


def test_a_fax_with_a_cover_sheet_offers_its_pages(tmp_path):
    Image.new("1", (40, 80), 1).save(tmp_path / "a.tif", save_all=True, append_images=[marked("1")])
    scan = read_plan(tmp_path / "a.tif")
    drawing = scan.drawing(1)
    assert (scan.pages, scan.picture(1, 20).size, drawing.name) == (2, (20, 10), "a.tif, page 2")
    assert (greys(drawing) == np.asarray(marked("L"))).all()


def drawn(body):
    page = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 100">{body}</svg>'.encode()
    return np.asarray(Image.open(io.BytesIO(render_page(page, 200))))


@pytest.mark.parametrize(("name", "dark"), DRAWN_SVGS.items())
def test_svg_in_the_report(name, dark):
    shown = greys(read_plan(CASES / name))
    for (u, v), is_dark in dark.items():
        assert (shown[v * 9, u * 9] < 128) == is_dark


@pytest.mark.parametrize(
    "body",
    [
        '<rect width="100%" height="100%" fill="red" style="fill: light-dark(rgb(255, 0, 0), var(--dark, #000))"/>',
        '<filter id="f"><feOffset/></filter><rect width="200" height="100" fill="red" filter="url(#f)"/>',
        '<style>rect { filter: url(#f); fill: red }</style><rect width="200" height="100" style="filter:url(#f)"/>',
    ],
)
def test_a_style_that_cannot_be_drawn_does_not_hide_its_shape(body):
    assert (drawn(body) == (255, 0, 0, 255)).all()


@pytest.mark.parametrize("font", ["", 'font-family="No Such Font"', 'font-family="monospace"'])
def test_text_is_drawn_whatever_fonts_the_computer_has(font):
    assert (drawn(f'<text y="60" font-size="50" {font}>Hall</text>')[..., 3] > 128).mean() > 0.02


def test_a_plan_stored_by_the_first_release_keeps_its_place_and_scale():
    stored = b"""<svg xmlns="http://www.w3.org/2000/svg" x="9" width="2000.0" height="1000.0"
        viewBox="-30.0 40.0 200.0 100.0"><rect x="10" y="60" width="100" height="50"/></svg>"""
    spots = ink(Drawing("old.svg", stored, "svg", (2000, 1000), (0.01, 0, 0, -0.01, 0, 10)))
    assert (*spots.min(axis=0), *spots.max(axis=0)) == pytest.approx((4, 3, 14, 8), abs=0.01)


def test_a_region_is_that_part_of_the_page():
    page = b'<svg viewBox="-50 30 200 100" x="70"><rect x="50" y="80" width="25%" height="25%"/></svg>'
    shown = np.asarray(Image.open(io.BytesIO(render_region(page, (0.5, 0.5, 0.5, 0.5), (40, 20)))).getchannel("A"))
    assert (shown[:10, :20] == 255).all()
    assert (shown == 0).mean() == 0.75
    with pytest.raises(SurveyError, match="damaged"):
        render_region(page[:-3], (0, 0, 1, 1), (40, 20))
