import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.survey import blobs
from csisurvey.tracking.recorded import ROW, Track


def track():
    rows = np.array([(t, 1, (t, 0), 1, 0.5, True, False) for t in range(9)] + [(0.5, 2, (7, 7), 1, 1, True, True)], ROW)
    rows["jumped"][2], rows["fits"][4], rows["floor"][7:9] = True, False, 2
    return Track.of(rows)


def test_lines_break_at_jumps_misfits_and_other_floors():
    saved = Track.from_bytes(track().to_bytes())
    assert [line[:, 0].tolist() for line in saved.strokes(1, floor=1)] == [[0, 1], [2, 3], [5, 6]]
    assert saved.strokes(2, floor=2) == []
    assert saved.between(0.5, 2).rows["sender"].tolist() == [2, 1, 1]


@pytest.mark.parametrize("change", [{"xy": np.zeros((3, 2))}, {"time_s": np.full(10, np.nan)}, {"time_s": np.array(1)}])
def test_a_damaged_track_is_a_plain_message(change):
    with pytest.raises(SurveyError, match="damaged"):
        Track.from_bytes(blobs.pack(blobs.unpack(track().to_bytes()) | change))
