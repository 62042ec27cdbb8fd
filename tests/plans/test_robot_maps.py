import math
import shutil

import numpy as np
import pytest
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.plans import transforms
from csisurvey.site.plans.reading import read_plan
from plan_files import CASES, footprint, greys, ink, marked


@pytest.fixture
def robot_map(tmp_path):
    """Write a map of 8 × 4 m, whose top left 1.6 m square is occupied."""
    folder = tmp_path / "maps"
    folder.mkdir()
    marked("L").save(folder / "map.pgm")

    def write(**changes):
        fields = {"image": "map.pgm", "resolution": "0.1", "origin": "[1, 2, 0]", "negate": 0} | changes
        (folder / "map.yaml").write_text(
            "".join(f"{key}: {text}\n" for key, text in fields.items() if text is not None)
        )
        return folder / "map.yaml"

    return write


@pytest.mark.parametrize("name", ["robot_map.yaml", "robot_map.pgm"])
def test_either_file_of_a_map_opens_it_to_scale(name):
    drawing = read_plan(CASES / name)
    assert footprint(drawing) == pytest.approx((-1, -2, 5, 2))
    assert (greys(drawing) == np.asarray(Image.open(CASES / "robot_map.pgm"))).all()


def test_a_picture_that_no_map_names_has_no_scale(robot_map):
    folder = robot_map().parent
    marked().save(folder / "map.png")
    assert read_plan(folder / "map.png").to_metres is None


def test_yaw_turns_a_map_about_its_lower_left_corner(robot_map):
    drawing = read_plan(robot_map(origin=f"[1, 2, {math.pi / 2}]", resolution="1e-1"))
    assert transforms.apply(drawing.to_metres, [(0, 40), (80, 40)]) == pytest.approx(np.array([(1, 2), (1, 10)]))
    assert ink(drawing).mean(axis=0) == pytest.approx((1 - 3.2, 2 + 0.8))


@pytest.mark.parametrize(
    ("fields", "values", "shown"),
    [
        ({"negate": 1}, [255, 0, 50], [0, 255, 205]),
        ({"negate": "True"}, [255, 0, 50], [0, 255, 205]),
        ({"negate": None, "mode": "trinary"}, [0, 254, 205], [0, 254, 205]),
        ({"mode": "raw"}, [100, 0, 255], [0, 255, 205]),
    ],
)
def test_occupied_is_dark_and_free_is_light(robot_map, fields, values, shown):
    path = robot_map(resolution=1, **fields)
    Image.fromarray(np.array([values], np.uint8)).save(path.with_suffix(".pgm"))
    assert greys(read_plan(path)).tolist() == [shown]


@pytest.mark.parametrize("image", ["/home/robot/map.pgm", "./map.pgm", "maps/map.pgm", r"C:\maps\map.pgm", "old/a.pgm"])
def test_a_map_copied_from_its_robot_finds_its_picture(robot_map, image):
    path = robot_map(image=image)
    (path.parent / "old").mkdir()
    shutil.copy(path.with_suffix(".pgm"), path.parent / "old/a.pgm")
    assert footprint(read_plan(path)) == pytest.approx((1, 2, 9, 6))


def test_a_map_shows_no_picture_from_outside_its_folder(robot_map, tmp_path):
    marked().save(tmp_path / "private.png")
    (tmp_path / "maps/link.png").symlink_to(tmp_path / "private.png")
    for image in (tmp_path / "private.png", "../private.png", (tmp_path / "private.png").as_uri(), "link.png"):
        with pytest.raises(SurveyError, match=r"needs its picture, \w+\.png\. Copy"):
            read_plan(robot_map(image=image))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"image": None}, "not a ROS map"),
        ({"image": "map.yaml"}, "not a plan"),
        ({"resolution": None}, "resolution must be"),
        ({"resolution": "0,05"}, "resolution must be"),
        ({"resolution": "-0.1"}, "resolution must be"),
        ({"resolution": "100"}, "8,000.00 m across"),
        ({"origin": "[1, 2, -nan]"}, "origin must be"),
        ({"origin": "[1,5, 2,5, 0,0]"}, "origin must be"),
        ({"origin": "!!python/object/apply:os.getpid []"}, "origin must be"),
        ({"origin": "[1, 2"}, "line 4, is not valid YAML"),
        ({"negate": "[1]"}, "negate must be"),
    ],
)
def test_a_bad_map_gets_a_message(robot_map, fields, message):
    with pytest.raises(SurveyError, match=message):
        read_plan(robot_map(**fields))
