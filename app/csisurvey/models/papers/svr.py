"""Support vector regression from VSDL's input. It is fitted by scikit-learn and evaluated here, from plain arrays."""

from typing import Annotated

import numpy as np

from csisurvey.models.papers.base import flat, packet_rows
from csisurvey.models.papers.regression import Regressor, TrainingSet
from csisurvey.models.record import Axes
from csisurvey.progress import Progress, Step
from csisurvey.survey.windows import spread

MOST_VECTORS = 4000  # the kernel matrix grows with the square of this
CACHE_MB = 2  # of the solver, which would otherwise keep a second copy of the kernel matrix


def _kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """Return exp(-γ |a - b|²), where |a - b|² = |a|² + |b|² - 2 a·b. It is worked out in place, being large."""
    kernel = (first @ second.T).astype(float, copy=False)
    kernel *= -2
    kernel += np.vecdot(first, first)[:, None]
    kernel += np.vecdot(second, second)
    kernel *= -gamma
    return np.exp(kernel, out=kernel)


class Svr(Regressor):
    """target(x) = Σ weight × exp(-γ |x - vector|²) + bias, over the support vectors."""

    vectors: Annotated[np.ndarray, Axes("vector", "input")]
    weights: Annotated[np.ndarray, Axes("member", "vector", "target")]
    bias: Annotated[np.ndarray, Axes("member", 1, "target")]
    gamma: float

    def learn(self, training: TrainingSet, seed: int, progress: Progress) -> None:
        from sklearn.svm import SVR

        _, _, samples, x, shares = training
        rows = packet_rows(samples, x, np.arange(len(x)))
        rows = rows[spread(len(rows), MOST_VECTORS)]
        window = rows // x.shape[1]
        targets = self.targets(samples)[window]
        gamma = self.settings.sharpness / (flat(x)[rows].var(axis=0, dtype=float).sum() or 1)
        machine = SVR(kernel="precomputed", C=self.settings.penalty, epsilon=self.settings.tube, cache_size=CACHE_MB)
        weights = np.zeros((len(shares), len(rows), targets.shape[1]))
        bias = np.zeros((len(shares), 1, targets.shape[1]))
        for member, share in enumerate(shares):
            own = np.flatnonzero(np.isin(window, share))
            vectors = flat(x)[rows[own]].astype(float)
            kernel = _kernel(vectors, vectors, gamma)
            for target in range(targets.shape[1]):
                machine.fit(kernel, targets[own, target])
                weights[member, own[machine.support_], target] = machine.dual_coef_[0]
                bias[member, 0, target] = machine.intercept_[0]
                progress(Step((member * targets.shape[1] + target + 1) / bias.size, "Fitting"))
            del vectors, kernel  # before the next are made
        self.vectors, self.weights, self.bias = flat(x)[rows], weights, bias
        self.gamma = float(gamma)

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        kernel = _kernel(flat(x), self.vectors, self.gamma)
        outputs = kernel @ self.weights + self.bias
        return outputs.reshape(len(outputs), *x.shape[:2], outputs.shape[2]).mean(axis=2), {}

    def keep(self, members: int) -> None:
        weights = self.weights[:members]
        support = weights.any(axis=(0, 2))
        self.vectors = self.vectors[support]
        self.weights = np.ascontiguousarray(weights[:, support])
        self.bias = self.bias[:members]
