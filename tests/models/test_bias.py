import numpy as np
import pytest

from csisurvey.models import registry
from csisurvey.models.evidence import evidence_of
from csisurvey.models.grid import Grid
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from model_surveys import GRID, channel, fitted, standing

EDGES = np.array([(-0.3, 0.5), (-0.3, 2.5), (4.3, 0.5), (4.3, 2.5), (0.5, -0.3), (3.5, -0.3), (0.5, 3.3), (3.5, 3.3)])
CELLS = Grid.over(Site(), GRID, standing(packets=1).floor, 0.05)


def windows_at(points):
    data = standing(points, 10, seed=1)
    return data.windows(data.window_rows(10))


def likeliest(evidence):
    return CELLS.xy[evidence.log.argmax(axis=1)]


@pytest.fixture(scope="module")
def model():
    return fitted("knn", standing())


def test_evidence_undoes_the_inward_pull_just_beyond_the_outer_points(model):
    windows = windows_at(EDGES)
    outwards = (EDGES - GRID.mean(axis=0)) / np.linalg.norm(EDGES - GRID.mean(axis=0), axis=1, keepdims=True)
    fixes, peaks = model.locate(windows).xy, likeliest(model.evidence(windows, CELLS))
    pull_before, pull_after = (((EDGES - xy) * outwards).sum(axis=1).mean() for xy in (fixes, peaks))
    assert abs(pull_after) < 0.7 * pull_before


def test_a_surveyed_point_is_not_pushed_outwards(model):
    windows = windows_at(GRID)
    assert np.abs(likeliest(model.evidence(windows, CELLS)) - model.locate(windows).xy).max() < CELLS.cell_m


def test_the_bias_is_stored_and_a_model_stored_without_it_tracks_as_before(model):
    windows, loaded = windows_at(EDGES), registry.create("knn")
    loaded.restore(model.state)
    np.testing.assert_array_equal(loaded.evidence(windows, CELLS).log, model.evidence(windows, CELLS).log)
    loaded.restore({name: array for name, array in model.state.items() if not name.startswith("bias.")})
    np.testing.assert_array_equal(loaded.evidence(windows, CELLS).log, evidence_of(model.locate(windows), CELLS).log)


def test_a_walked_survey_learns_no_bias():
    xy = np.linspace((0, 0), (4, 3), 400)
    assert fitted("knn", Dataset.of(channel(xy), np.zeros(400, int), xy=xy)).fix_bias is None
