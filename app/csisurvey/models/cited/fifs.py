"""FIFS: distributions of CSI power, summed over antennas and over sub-bands a coherence bandwidth wide.

A point's prior follows the Pearson correlation ρ between its fingerprint and the window's: (1 + ρ) / 2.

After Xiao, Wu, Yi and Ni, “FIFS: Fine-grained Indoor Fingerprinting System”. Our build shares Horus's distributions,
with the added spread that `distributions.py` describes, and cuts the sub-bands by each link's true frequencies.
"""

from typing import Annotated

import numpy as np

from csisurvey.models.cited.distributions import Distributions
from csisurvey.models.features import known_mean
from csisurvey.models.radiomap.band import known_tones
from csisurvey.models.record import Axes
from csisurvey.survey.dataset import Dataset, Link

NARROWEST_MHZ = 20  # the width that is assumed of a link that gives neither its width nor its tones
LEAST_PRIOR = 1e-3  # so that no point is ruled out by its correlation alone


class Fifs(Distributions):
    sub_bands: Annotated[np.ndarray, Axes("link", "subcarrier", "sub-band")]  # 1 where the subcarrier is in it

    def learn_links(self, data: Dataset) -> None:
        count = data.csi.shape[-1]
        numbers = [_sub_band_numbers(link, count, self.settings.sub_band_mhz) for link in data.links]
        self.sub_bands = np.zeros((len(numbers), count, max(map(max, numbers)) + 1), np.float32)
        for table, own in zip(self.sub_bands, numbers, strict=True):
            table[np.arange(len(own)), own] = 1

    def amplitudes(self, csi: np.ndarray) -> np.ndarray:
        power = known_mean(np.square(np.abs(csi)), -2, keepdims=True)
        counts = np.isfinite(power).astype(np.float32) @ self.sub_bands
        return np.sqrt(np.nan_to_num(power) @ self.sub_bands / np.where(counts > 0, counts, np.nan))

    def log_weights(self, x: np.ndarray) -> np.ndarray:
        asked = x.mean(axis=1).reshape(len(x), self.means.shape[1])
        correlation = self._standardised(asked) @ self._standardised(self.means).T
        return super().log_weights(x) + np.log(np.maximum((1 + correlation) / 2, LEAST_PRIOR))

    def _standardised(self, inputs: np.ndarray) -> np.ndarray:
        """Return the powers in dB behind `inputs` [n, input], with each row centred and of length 1."""
        gain, centre = self.scaling.gain.ravel(), self.scaling.centre.ravel()
        powers = inputs[:, gain > 0] / gain[gain > 0] + centre[gain > 0]
        powers -= powers.mean(axis=1, keepdims=True)
        return powers / np.maximum(np.linalg.norm(powers, axis=1, keepdims=True), 1e-6)


def _sub_band_numbers(link: Link, subcarriers: int, width_mhz: float) -> np.ndarray:
    """Cut a link's band into equal parts of about `width_mhz`, and return the part of each of its tones."""
    if (known := known_tones([link], subcarriers)) is None:
        tones_mhz = np.linspace(0, link.width_mhz or NARROWEST_MHZ, min(link.kept_tones or subcarriers, subcarriers))
    else:
        tones_mhz = (known[~np.isnan(known)] - known[0, 0]) / 1e6
    edges = np.linspace(0, tones_mhz[-1], max(round(tones_mhz[-1] / width_mhz), 1) + 1)
    return np.searchsorted(edges[1:-1], tones_mhz)
