import pytest

from geojson_plans import office, write_plan


@pytest.mark.parametrize("way", ["drop", "menu", "button"])
def test_a_plan_is_shown_on_its_floor_and_is_one_undo_step(open_window, tmp_path, way):
    user = open_window()
    plan = write_plan(tmp_path / "plan.geojson", office(origin=(100, 0), floor="Attic"))
    if way == "drop":
        user.drop(plan)
    elif way == "menu":
        user.menu("File", "Import")
        user.choose_file(plan)
    else:
        user.press("Open plan")
        user.choose_file(plan)
    user.wait(lambda: user.window.banner.news.text().startswith("Imported 1 wall"))
    assert user.project.floors[user.workspace.floor].name == "Attic"
    user.hover(104, 3)
    user.keys("Ctrl+Z")
    site = user.project.site
    assert not site.shapes + site.nodes + site.zones
    assert not user.project.undo_label


def test_degrees_get_a_message(open_window, tmp_path):
    user = open_window()
    user.drop(write_plan(tmp_path / "plan.geojson", office(1e-5, (8.54, 47.37))))
    assert "longitude and latitude" in user.message()
    assert not user.project.shapes
