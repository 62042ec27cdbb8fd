import ezdxf
import numpy as np
import pytest
import shapely
from ezdxf import xclip
from ezdxf.addons import acadctb
from ezdxf.enums import TextEntityAlignment

from csisurvey.site.plans.dxf import Dxf
from csisurvey.site.plans.dxf_content import read_content
from plan_files import CASES, footprint, ink

ROOM = [(0, 0), (10, 0), (10, 6), (0, 6)]


def walls(path):
    dxf = Dxf(path)
    return shapely.MultiLineString(dxf.drawing(dxf.unit, dxf.likely_walls()).walls)


def inked_box(path, inside):
    """The bounds, in metres, of what the picture shows within a box."""
    spots = ink(Dxf(path).drawing("metres", []))
    spots = spots[shapely.contains_xy(shapely.box(*inside), *spots.T)]
    return (*spots.min(axis=0), *spots.max(axis=0))


@pytest.fixture
def room(tmp_path):
    """A drawing of one room, and what saves it."""
    document = ezdxf.new(units=6)
    document.modelspace().add_lwpolyline(ROOM, close=True, dxfattribs={"layer": "Wall"})

    def saved():
        document.saveas(tmp_path / "room.dxf")
        return tmp_path / "room.dxf"

    return document, saved


@pytest.mark.parametrize(
    ("name", "more"), [("dxf_layer0_off", []), ("dxf_invisible", [[(5, 3), (6, 3)]]), ("dxf_xclip", [])]
)
def test_walls_are_what_cad_shows(name, more):
    assert Dxf(CASES / f"{name}.dxf").extent == pytest.approx((10, 6))
    assert walls(CASES / f"{name}.dxf").equals(shapely.MultiLineString([[*ROOM, ROOM[0]], *more]))


def test_nothing_else_on_a_wall_layer_becomes_a_wall(room):
    document, saved = room
    space, on_walls = document.modelspace(), {"layer": "Wall"}
    document.layers.add("Frozen").freeze()
    document.blocks.new("annex").add_line((1, 1), (2, 2), on_walls)
    space.add_blockref("annex", (0, 0), {"layer": "Frozen"})
    space.add_blockref("annex", (1, 0), {"invisible": 1})
    space.add_linear_dim((0, -1), (0, 0), (10, 0), dxfattribs=on_walls).render()
    space.add_hatch(dxfattribs=on_walls).paths.add_polyline_path([(1, 1), (2, 1), (2, 2)])
    space.add_xline((0, 3), (1, 0), on_walls)
    space.add_mtext("Note", {**on_walls, "insert": (3, 3), "char_height": 0.2}).set_bg_color(1, text_frame=True)
    assert walls(saved()).equals(shapely.LinearRing(ROOM))


def test_a_wide_dashed_or_clipped_line_is_one_wall(room):
    document, saved = room
    space = document.modelspace()
    document.linetypes.add("DASHED", [0.6, 0.5, -0.1])
    space.add_lwpolyline([(2, 1), (2, 5)], dxfattribs={"layer": "WALL", "const_width": 0.3})
    space.add_line((4, 1), (4, 5), {"layer": "wall", "linetype": "DASHED"})
    block = document.blocks.new("site")
    block.add_line((6, -20), (6, 20), {"layer": "Wall"})
    block.add_text("Clipped away", height=0.2).set_placement((6, 5.5))
    xclip.XClip(space.add_blockref("site", (0, 0), {"layer": "Wall"})).set_block_clipping_path([(5, 1), (7, 5)])
    assert (list(Dxf(saved()).layers), read_content(saved()).labels) == (["Wall"], [])
    assert walls(saved()).equals(shapely.MultiLineString([[*ROOM, ROOM[0]], *([(x, 1), (x, 5)] for x in (2, 4, 6))]))


def test_a_long_arc_is_within_a_centimetre(tmp_path):
    bulged = ezdxf.new(units=6)
    bulged.modelspace().add_lwpolyline([(100, 0, 1), (-100, 0, 0)], format="xyb", dxfattribs={"layer": "Wall"})
    bulged.saveas(tmp_path / "bulged.dxf")
    for path, radius, turn in [(CASES / "dxf_bigarc.dxf", 30, np.pi / 2), (tmp_path / "bulged.dxf", 100, np.pi)]:
        angles = np.linspace(0, turn, 2000)
        assert walls(path).distance(shapely.points(radius * np.cos(angles), radius * np.sin(angles))).max() < 0.01


@pytest.mark.parametrize(("name", "start"), [("dxf_mirrored_block_text", (15, 3)), ("dxf_attrib", (5, 3))])
def test_a_label_in_a_block_is_in_its_place(name, start):
    (label,) = read_content(CASES / f"{name}.dxf").labels
    assert label.text == "Kitchen"
    assert label.corners[0] == pytest.approx(start)
    x, y = start
    expected = (*label.corners.min(axis=0), *label.corners.max(axis=0))
    assert inked_box(CASES / f"{name}.dxf", (x - 3, y - 2, x + 3, y + 2)) == pytest.approx(expected, abs=0.06)


def test_a_paragraph_is_centred_and_a_title_is_not_cut_off():
    path = CASES / "labels.dxf"
    assert [label.text for label in read_content(path).labels] == ["Store", "20 m2", "LEVEL 1"]
    left, bottom, right, top = inked_box(path, (1, 1, 11, 7))
    assert ((left + right) / 2, (bottom + top) / 2) == pytest.approx((6, 4), abs=0.1)
    assert top - bottom > 1
    assert inked_box(path, (0, -5, 12, -0.5))[1::2] == pytest.approx((-2, -1.2), abs=0.06)


def test_aligned_text_and_a_stray_note(room):
    document, saved = room
    document.modelspace().add_text("HALL", height=0.5).set_placement((8, 3), align=TextEntityAlignment.TOP_RIGHT)
    document.modelspace().add_text("Stray").set_placement((5000, 0))
    assert inked_box(saved(), (1, 1, 9, 5))[2:] == pytest.approx((8, 3), abs=0.06)
    assert footprint(Dxf(saved()).drawing("metres", [])) == pytest.approx((-0.3, -0.3, 10.3, 6.3))


def test_metres_marked_as_millimetres():
    dxf = Dxf(CASES / "metres_marked_as_mm.dxf")
    assert (dxf.unit, *dxf.extent) == ("metres", 12, 8)
    assert "in millimetres, but then it would be 0.012 m across" in dxf.unit_note()


@pytest.mark.parametrize(
    ("code", "side", "proposed"),
    [
        (6, 12_000, "millimetres"),
        (4, 1200, "centimetres"),
        (1, 25, "metres"),
        (1, 600, "inches"),
        (4, 3000, "millimetres"),
        (0, 12, None),
    ],
)
def test_the_proposed_unit(tmp_path, code, side, proposed):
    document = ezdxf.new(units=code)
    document.modelspace().add_line((0, 0), (side, side / 2))
    document.saveas(tmp_path / "a.dxf")
    assert Dxf(tmp_path / "a.dxf").unit == proposed


def test_a_drawing_opens_no_file_that_it_names(room, tmp_path, monkeypatch):
    document, saved = room
    document.modelspace().dxf_layout.dxf.current_style_sheet = str(tmp_path / "private.ctb")
    document.modelspace().add_image(document.add_image_def(str(tmp_path / "private.png"), (8, 8)), (0, 0), (1, 1))
    monkeypatch.setattr(acadctb, "load", pytest.fail)
    monkeypatch.setattr("PIL.Image.open", pytest.fail)
    assert b"private" not in Dxf(saved()).drawing("metres", []).data
