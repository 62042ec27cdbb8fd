import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.survey.dataset import Dataset, Link
from csisurvey.survey.places import ON_A_WALK
from csisurvey.survey.windows import sample_windows


def dataset(names=()):
    csi = np.arange(14.0).reshape(7, 2, 1, 1)
    return Dataset.of(csi, np.array([4, 4, 4, 4, 4, 9, 9]), tuple(Link(name, name) for name in names))


def test_windows_never_span_captures():
    assert dataset().window_rows(2).tolist() == [[0, 1], [2, 3], [5, 6]]
    assert dataset().window_rows(3).tolist() == [[0, 1, 2]]
    assert dataset().window_rows(3, pad=True).tolist() == [[0, 1, 2], [5, 6, 5]]


def test_visits_a_click_apart_share_a_place_and_a_walk_has_none():
    xy = np.array([(0, 0), (2, 0), (0.03, 0.01), (0, 0), (0, 0), (1, 0), (np.nan, np.nan)])
    data = Dataset.of(
        np.ones((7, 1, 1, 1)), np.array([0, 1, 2, 3, 4, 4, 5]), xy=xy, floor=np.array([1, 1, 1, 2, 1, 1, 1])
    )
    assert data.place.tolist() == [0, 1, 0, 2, ON_A_WALK, ON_A_WALK, ON_A_WALK]
    assert data[:0].place.tolist() == []


def test_a_link_listens_in_a_window_if_it_heard_a_packet_or_was_online_for_half_of_them():
    csi, online = np.full((10, 4, 1, 1), np.nan), np.zeros((10, 4), bool)
    online[:1, 0] = online[:4, 1] = online[:5, 2] = online[:1, 3] = True
    csi[0, 3] = 1
    data = Dataset.of(csi, np.zeros(10, int), online=online)
    assert data.windows(data.window_rows(10)).online.tolist() == [[False, False, True, True]]


def test_the_sampler_spreads_over_a_visit_and_keeps_a_walk_whole():
    xy = np.r_[np.zeros((100, 2)), np.linspace((1, 0), (5, 0), 45)]
    data = Dataset.of(np.ones((145, 1, 1, 1)), np.repeat([0, 1], [100, 45]), xy=xy)
    samples = sample_windows(data, per_visit=2)
    assert samples.rows[:, 0].tolist() == [0, 50, 100, 110, 120, 130]
    assert samples.spot.tolist() == [0, 0, 1, 2, 3, 4]
    assert samples.thinned(1).rows[:, 0].tolist() == [0, 100, 110, 120, 130]
    assert samples.pooled(3).spot_count <= 3
    assert np.unique(sample_windows(data, every_packet=True).rows).tolist() == list(range(145))


def test_links_match_by_name_or_else_by_order():
    survey = dataset("ab").links
    assert dataset("ba").with_links(survey).csi[0].ravel().tolist() == [1, 0]
    assert dataset().with_links(survey).csi[0].ravel().tolist() == [0, 1]
    with pytest.raises(SurveyError, match="links are a, c"):
        dataset("ac").with_links(survey)
    with pytest.raises(SurveyError, match="has 2 links"):
        dataset().with_links(survey[:1])


def test_a_node_that_the_survey_never_heard_is_left_out():
    survey = dataset("ab").links[1:]
    for data in (dataset(), dataset("ab"), dataset(["a/1", "b"])):
        assert data.with_links(survey, nodes="ab").csi[0].ravel().tolist() == [1]
