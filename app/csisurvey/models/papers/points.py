"""A survey as the papers see it: discrete points, each with some windows of packets. A walk's points are cells."""

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import Samples, sample_windows

LEAST_WINDOWS_PER_POINT = 2  # one would not show what varies at a point


def point_samples(data: Dataset, cell_m: float, most: int) -> Samples:
    """Keep about `most` windows of a survey, shared equally between its points, which are the samples' spots."""
    if not len(data) or not np.isfinite(data.xy).all():
        raise SurveyError("Training needs packets with known positions. Capture some points first.")
    samples = sample_windows(data, every_packet=True, stretch_m=cell_m)
    samples = samples[np.flatnonzero(data.listening(samples.rows).any(axis=1))]  # the rest say nothing of their point
    if not data.heard_any(samples.rows):
        raise SurveyError("No receiver heard any packet of this survey, so there is nothing to train on.")
    if samples.spot_count < 2:
        raise SurveyError("Training needs at least two surveyed points, and this survey has one.")
    return samples.thinned(max(most // samples.spot_count, LEAST_WINDOWS_PER_POINT))
