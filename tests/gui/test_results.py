import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import nexmon_device as nexmon
import toy_survey
from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.trial import Trial
from csisurvey.exchange.importer import import_file
from csisurvey.gui import style
from csisurvey.gui.ids import Dock
from csisurvey.gui.results import overlay
from csisurvey.gui.results.scales import Scale
from csisurvey.jobs.evaluate import evaluate
from csisurvey.jobs.stored import Evaluated, store_result
from csisurvey.models.model import Fixes
from csisurvey.site.layout import Floor
from csisurvey.survey.items import StoredResult
from csisurvey.survey.recording import Recording
from exchange_surveys import logs_folder


@pytest.fixture
def app(open_window, tmp_path):
    with toy_survey.create(tmp_path, simulated=True) as project:
        store_result(project, evaluate(project.path, Trial("knn")))
    app = open_window(project.path)
    app.results = app.window.features.results
    app.overlay = app.results.overlay
    app.window.show_dock(Dock.RESULTS)
    app.wait(lambda: app.overlay.image.heat)
    return app


def colour_at(app, x, y):
    app.qtbot.wait(1)
    return np.array(app.canvas.viewport().grab().toImage().pixelColor(app.canvas.to_pixel((x, y))).getRgb()[:3])


def choose_layer(app, key, title):
    QTest.keyClick(app.results.layers.layer, key)
    app.wait(lambda: app.overlay.legend.title.startswith(title))


def test_the_plan_shows_the_colour_of_the_value_under_the_cursor(app):
    QTest.keyClick(app.results.layers.opacity, Qt.Key.Key_End)
    QTest.keyClick(app.results.layers.arrows, Qt.Key.Key_Space)
    choose_layer(app, "s", "Signal level: strongest")
    for xy in ((0.2, 0.3), (2.3, 1.7), (1.3, 2.8)):
        value = app.overlay.image.heat.at(xy)
        expected = app.overlay.legend.colours.picture(np.array([[value]])).pixelColor(0, 0).getRgb()[:3]
        assert colour_at(app, *xy) == pytest.approx(expected, abs=6)
        assert app.overlay.readout(xy) == f"level {value:.0f} dBm"
    assert app.overlay.readout((9, 9)) == ""
    solid = colour_at(app, 2.3, 1.7)
    QTest.keyClick(app.results.layers.opacity, Qt.Key.Key_Home)
    assert colour_at(app, 2.3, 1.7).sum() > solid.sum() + 100


def test_crowded_points_shrink_so_that_the_heatmap_shows_between_them(app):
    def marked_pixels():
        """Count those of a mark's blue along one row of points."""
        picture = app.canvas.viewport().grab().toImage()
        row = app.canvas.to_pixel((0, 1)).y()
        return sum(picture.pixelColor(x, row).name() == style.BLUE for x in range(picture.width()))

    QTest.keyClick(app.results.layers.arrows, Qt.Key.Key_Space)
    app.press("Train", app.window.toolbar)
    roomy = marked_pixels()
    factor = 12 * app.canvas.metres_per_pixel  # which leaves 12 pixels from point to point
    app.canvas.zoom(factor)
    assert 0 < marked_pixels() <= 4 * 3 < roomy
    app.canvas.zoom(1 / factor)
    assert marked_pixels() == roomy


def test_stored_errors_open_with_a_scale_in_metres_arrows_and_the_centre_guess(app):
    spots = app.results.loaded.current.evaluation.spots(1)
    assert app.overlay.image.heat.at(spots.xy[0]) == pytest.approx(spots.error[0], abs=0.02)
    assert (app.overlay.legend.colours.unit, app.overlay.legend.caution) == ("m", "Simulated")
    shafts = np.column_stack(app.overlay.arrows.getData()).reshape(-1, 6, 2)[:, :2]
    assert shafts == pytest.approx(np.stack([spots.xy, spots.estimate], axis=1))
    assert [row[0] for row in app.results.table.rows] == ["Model", "knn", "guess the centre"]


def test_hardware_with_no_level_says_why_that_layer_is_empty(open_window, tmp_path):
    log = nexmon.pcap(nexmon.timed(nexmon.frame_of(np.random.default_rng(0), 1, rssi=None)))
    import_file(logs_folder(tmp_path / "logs", [(log, 0, "pi")]), tmp_path / "site.survey")
    user = open_window()
    user.window.show_dock(Dock.RESULTS)
    QTest.keyClick(user.window.features.results.layers.layer, "s")
    user.wait(lambda: "no signal level" in user.window.banner.news.text(), 10)


def test_each_layer_follows_the_receiver_and_the_floor(app):
    choose_layer(app, "s", "Signal level")
    QTest.keyClick(app.results.layers.node, "w")
    app.wait(lambda: app.overlay.legend.title == "Signal level: west")
    assert app.overlay.image.heat.at((0, 0)) == pytest.approx(app.project.captures[1].feeds["west"].rss_dbm, abs=0.2)
    choose_layer(app, Qt.Key.Key_Down, "Packet loss")
    assert app.overlay.readout((1, 1)) == "loss 0 %"
    choose_layer(app, Qt.Key.Key_Down, "Distance")
    assert app.overlay.image.heat.at((0.5, 0)) == pytest.approx(0.5, abs=0.02)
    with app.project.edit("Floor") as edit:
        upstairs = edit.put(Floor("Upstairs"))
    app.workspace.set_floor(upstairs.id)
    app.wait(lambda: not app.overlay.legend.isVisible())
    assert app.overlay.image.pixmap().isNull()
    QTest.keyClick(app.results.layers.layer, Qt.Key.Key_Home)
    app.wait(lambda: app.overlay.legend.title == "Error of knn")
    assert app.overlay.image.pixmap().isNull()


def test_a_layer_appears_when_its_captures_take_several_turns_to_read(app, monkeypatch):
    monkeypatch.setattr(overlay, "CAPTURES_AT_ONCE", 1)
    with app.project.edit("Logs that ended early") as edit:
        for x in (4.0, 5.0, 6.0):
            heard = toy_survey.recordings(np.tile((x, 0.0), (20, 1)))
            heard["west"] = Recording(heard["west"].packets[:10], heard["west"].row[:10])
            toy_survey.stand(edit, (x, 0.0), heard=heard, listening=dict.fromkeys(heard), simulated=True)
    choose_layer(app, "p", "Packet loss")
    assert app.overlay.readout((5, 0)) == "loss 0 %"


def test_an_estimate_is_labelled_and_displaces_only_a_stale_result(app):
    app.press("Survey", app.window.toolbar)
    xy, floor = np.array(toy_survey.GRID), np.ones(16, int)
    estimate = Evaluation.approximate("radiomap", xy, floor, Fixes(xy + 0.1, floor, np.ones(16)), simulated=False)
    app.window.features.results.loaded.put_approximate(Evaluated(estimate, app.project.selection))
    assert app.results.loaded.chosen == "knn"
    with app.project.edit("Another point") as edit:
        toy_survey.stand(edit, (0.5, 0.5), simulated=True)
    app.wait(lambda: "Stale" in app.overlay.legend.caution)
    app.window.features.results.loaded.put_approximate(Evaluated(estimate, app.project.selection))
    app.wait(lambda: app.overlay.legend.caution == "Approximate")
    assert len(app.project.results) == 1


def test_a_damaged_result_is_named_and_the_rest_still_show(app):
    with app.project.edit("Damage") as edit:
        edit.put(StoredResult("sae", "kfold", edit.blob(b"rubbish"), "", {}))
    assert "sae: Stored data is damaged" in app.results.method.text()
    assert list(app.results.loaded.entries) == ["knn"]


@pytest.mark.parametrize("colours", ["viridis", "magma", "cividis", "plasma"])
def test_every_scale_gets_steadily_lighter(qapp, colours):
    image = Scale("", "", 0, 1, colours, 0).picture(np.linspace(0, 1, 20)[None])
    luminance = [np.array(image.pixelColor(x, 0).getRgbF()[:3]) ** 2.2 @ (0.2126, 0.7152, 0.0722) for x in range(20)]
    assert (np.diff(luminance) > 0).all()
