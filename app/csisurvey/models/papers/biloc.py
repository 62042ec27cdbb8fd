"""BiLoc: DeepFi's scheme on mean amplitudes of antenna pairs and on angles of arrival, with the errors blended."""

import numpy as np

from csisurvey.models.papers.base import flat
from csisurvey.models.papers.deepfi import DeepFi


class BiLoc(DeepFi):
    def modes(self, x: np.ndarray) -> dict[str, tuple[float, np.ndarray]]:
        amplitudes, angles = (flat(x[..., columns]) for columns in self.inputs.reader.columns())
        share = self.settings.amplitude_share
        return {"amplitude": (share, amplitudes), "angle": (1 - share, angles)}
