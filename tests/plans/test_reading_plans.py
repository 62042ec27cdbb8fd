import io
import struct
import zlib
from xml.etree.ElementTree import canonicalize

import ezdxf
import numpy as np
import pytest
import shapely
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.plans import svg, transforms
from csisurvey.site.plans.dxf import Dxf
from csisurvey.site.plans.pdf import Pdf
from csisurvey.site.plans.reading import read_plan
from csisurvey.site.samples import sample
from plan_files import cad, marked


def pixels(drawing):
    return np.asarray(Image.open(io.BytesIO(drawing.data)).convert("L"))


@pytest.mark.parametrize(("name", "mode"), [("a.png", "P"), ("a.jpg", "CMYK"), ("a.tif", "1"), ("a.webp", "RGB")])
def test_pictures(tmp_path, name, mode):
    marked(mode).save(tmp_path / name)
    drawing = read_plan((tmp_path / name).rename(tmp_path / "scan"))
    assert drawing.size == (80, 40)
    assert pixels(drawing)[5, 5] < 30 < 225 < pixels(drawing)[30, 70]


def test_phone_photo_is_upright_and_says_nothing_of_the_phone(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "PhoneMaker"
    marked().transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.jpg", exif=exif)
    drawing = read_plan(tmp_path / "a.jpg")
    assert drawing.size == (80, 40)
    assert pixels(drawing)[5, 5] < 30
    assert b"PhoneMaker" not in drawing.data


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_huge_picture_is_refused_by_its_header(tmp_path, side):
    marked().save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(SurveyError, match="150 megapixels"):
        read_plan(tmp_path / "a.png")


def test_svg_keeps_its_drawing_and_loses_every_link():
    data, size = svg.clean(b"""<?xml version="1.0"?><?xml-stylesheet href="outside.css"?>
        <!DOCTYPE svg SYSTEM "outside.dtd" [<!ENTITY ns "http://www.w3.org/2000/svg">]>
        <svg xmlns="&ns;" xmlns:x="http://www.w3.org/1999/xlink" width="200mm" height="10cm" onload="outside()">
        <style>@import "outside.css"; .a { fill: URL( 'outside.svg#a' ); stroke: url(#kept) }</style>
        <script>outside()</script><foreignObject><p>outside</p></foreignObject>
        <image href="outside.png"/><image x:href="data:image/png;base64,AAAA"/><use href="outside.svg#a"/>
        <a href="outside"><rect id="room" width="5" height="5" style="fill:url(outside.svg)"/></a><use x:href="#room"/>
        </svg>""")
    assert b"outside" not in data
    assert all(kept in data for kept in (b"url(#kept)", b"base64,AAAA", b'<rect id="room"', b'href="#room"'))
    assert size == pytest.approx((2000, 1000))
    assert canonicalize(svg.clean(data)[0]) == canonicalize(data)


DOUBLING = "".join(f'<g id="g{n + 1}"><use href="#g{n}"/><use href="#g{n}"/></g>' for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<html/>", "not an SVG"),
        ("<svg/>", "usable size"),
        ('<svg viewBox="0 0 nan 1"/>', "usable size"),
        ('<!DOCTYPE svg [<!ENTITY e SYSTEM "other.txt">]><svg viewBox="0 0 1 1"><text>&e;</text></svg>', "damaged"),
        (f'<svg viewBox="0 0 1 1">{DOUBLING}</svg>', "more than"),
        ('<svg viewBox="0 0 1 1"><g id="a"><use href="#a"/></g></svg>', "contain themselves"),
    ],
)
def test_bad_svg(text, message):
    with pytest.raises(SurveyError, match=message):
        svg.clean(text.encode())


def test_pdf_page(tmp_path):
    Image.new("RGB", (40, 80), "white").save(tmp_path / "a.pdf", save_all=True, append_images=[marked()])
    pdf = Pdf(tmp_path / "a.pdf")
    drawing = pdf.drawing(1)
    assert (pdf.pages, drawing.name, drawing.size) == (2, "a.pdf, page 2", (5000, 2500))
    assert pixels(drawing)[300, 300] < 30 < 225 < pixels(drawing)[2000, 4000]


@pytest.mark.parametrize(("offset", "fmt"), [(0, "asc"), (5e9, "asc"), (0, "bin")])
def test_dxf_units_layers_and_blocks(tmp_path, offset, fmt):
    dxf = Dxf(cad(tmp_path / "a.dxf", offset, fmt))
    assert (dxf.unit, sorted(dxf.layers), dxf.likely_walls()) == ("millimetres", ["A-WALL", "Furniture"], ["A-WALL"])
    drawing = dxf.drawing(dxf.unit, ["A-WALL"])
    expected = shapely.box(0, 0, 8, 5).boundary.union(shapely.LineString([(4, 0), (4, 3)]))
    assert shapely.MultiLineString(drawing.walls).equals(expected)
    assert transforms.apply(drawing.to_metres, np.array(drawing.size) / 2) == pytest.approx((4, 2.5))
    assert b"R&amp;D &lt;lab&gt;" in svg.clean(drawing.data)[0]
    assert dxf.drawing("feet", []).walls == ()
    with pytest.raises(SurveyError, match="8 km across"):
        dxf.drawing("metres", [])


@pytest.mark.parametrize("inner", ["b0", "b9"])
def test_dxf_blocks_that_multiply_or_hold_themselves(tmp_path, inner):
    document = ezdxf.new()
    document.blocks.new("b0").add_line((0, 0), (1, 1))
    for level in range(1, 10):
        block = document.blocks.new(f"b{level}")
        for _ in range(10):
            block.add_blockref(f"b{level - 1}" if level > 1 else inner, (0, 0))
    document.modelspace().add_blockref("b9", (0, 0))
    document.saveas(tmp_path / "a.dxf")
    with pytest.raises(SurveyError, match=r"more than|damaged"):
        Dxf(tmp_path / "a.dxf")


@pytest.mark.parametrize("ending", ["png", "jpg", "pdf", "svg", "dxf"])
def test_damaged_files_open_or_get_a_plain_message(tmp_path, ending):
    path, rng = tmp_path / f"a.{ending}", np.random.default_rng(0)
    if ending == "svg":
        path.write_bytes(sample("Classroom").picture)
    else:
        cad(path) if ending == "dxf" else marked().save(path)
    readers = {
        "svg": svg.read_svg,
        "dxf": lambda p: Dxf(p).drawing("millimetres", []),
        "pdf": lambda p: Pdf(p).picture(0, 99),
    }
    clean, refused = path.read_bytes(), 0
    for data in [
        b"",
        clean[:20],
        *(clean[:at] + rng.bytes(3) + clean[at + 9 :] for at in rng.integers(len(clean), size=30)),
    ]:
        path.write_bytes(data)
        try:
            readers.get(ending, read_plan)(path)
        except SurveyError as error:
            refused += path.name in str(error)
    assert refused >= 2
