"""FILA: ranges from an effective CSI that leaves out the echoes, and trilateration from placed receivers.

The impulse response keeps its first cluster of taps: from the first tap that reaches half the strongest, until they
fall below that again. Back in frequency, the effective CSI is the mean amplitude over subcarriers and antennas.

After Wu, Xiao, Yi, Gao and Ni, “FILA: Fine-grained Indoor Localization”. The paper's weight of each tone by its
frequency is under 0.5% at 20 MHz, and is left out. The likelihood of `geometric.py` takes the place of its
trilateration. With amplitudes only, the echoes cannot be parted, and this reads about their mean.
"""

from typing import Annotated

import numpy as np

from csisurvey.models.cited.geometric import Geometric, law_from_nodes
from csisurvey.models.cited.needs import links_with_level, placed_nodes
from csisurvey.models.features import known_mean
from csisurvey.models.radiomap.band import bands, known_tones
from csisurvey.models.radiomap.observations import Observations
from csisurvey.models.record import Axes
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset

KEPT_SHARE = 0.5  # of the strongest tap's amplitude


class Fila(Geometric):
    nodes: Annotated[np.ndarray, Axes("link", 3)]  # site coordinates; NaN for a link that is not used
    tones_hz: Annotated[np.ndarray | None, Axes("link", "subcarrier")]  # as from `known_tones`

    def learn_links(self, data: Dataset, site: Site) -> None:
        self.nodes = placed_nodes(data, site, links_with_level(data))
        self.tones_hz = known_tones(data.links, data.csi.shape[-1])

    def measure(self, csi: np.ndarray) -> np.ndarray:
        effective = np.empty(csi.shape[:-1], np.float32)
        for links, band in bands(self.tones_hz, csi.shape[-1]):
            own = np.nan_to_num(csi[:, :, links, :, : band.count])
            effective[:, :, links] = effective_csi(band.evenly_spaced(own, band.count))
        return 20 * np.log10(known_mean(np.where(effective > 0, effective, np.nan), (1, 3)))[..., None]

    def learn(self, observed: Observations) -> None:
        self.ranges = self.fit_ranges(observed, ~np.isnan(self.nodes[:, 0]), law_from_nodes(self.nodes))


def effective_csi(csi: np.ndarray) -> np.ndarray:
    """Return [...] for `csi` [..., subcarrier] at evenly spaced tones, whose delays count from their mean."""
    taps = np.fft.fftshift(np.fft.ifft(csi), axes=-1)  # the earliest first
    size = np.abs(taps)
    strong = size >= KEPT_SHARE * size.max(axis=-1, keepdims=True)
    ended = np.logical_or.accumulate(np.logical_or.accumulate(strong, axis=-1) & ~strong, axis=-1)
    return np.abs(np.fft.fft(np.where(strong & ~ended, taps, 0))).mean(axis=-1)
