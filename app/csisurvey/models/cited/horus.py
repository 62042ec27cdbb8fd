"""Horus: a distribution of each link's RSS at each point. The fix is the centre of mass of the likeliest points.

After Youssef and Agrawala, “The Horus WLAN Location Determination System”. The spread in `distributions.py` stands in
for its small-scale compensation. Its clustering only saves time, and is left out.
"""

import numpy as np

from csisurvey.models.cited.distributions import Distributions
from csisurvey.models.cited.needs import links_with_level
from csisurvey.models.features import known_mean
from csisurvey.survey.dataset import Dataset


class Horus(Distributions):
    def learn_links(self, data: Dataset) -> None:
        links_with_level(data)

    def amplitudes(self, csi: np.ndarray) -> np.ndarray:
        return np.sqrt(known_mean(np.square(np.abs(csi)), (-2, -1), keepdims=True))
