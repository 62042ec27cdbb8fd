import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.survey.dataset import Dataset, Link


def dataset(names=()):
    csi = np.arange(14.0).reshape(7, 2, 1, 1)
    return Dataset.of(csi, np.array([4, 4, 4, 4, 4, 9, 9]), tuple(Link(name, name) for name in names))


def test_windows_never_span_captures():
    assert dataset().window_rows(2).tolist() == [[0, 1], [2, 3], [5, 6]]
    assert dataset().window_rows(3).tolist() == [[0, 1, 2]]
    assert dataset().window_rows(3, pad=True).tolist() == [[0, 1, 2], [5, 6, 5]]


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
