"""Support vector regression from VSDL's input. It is fitted by scikit-learn and evaluated here, from plain arrays."""

import numpy as np

from csisurvey.models.papers.base import flat, packet_rows
from csisurvey.models.papers.regression import Lesson, Regressor
from csisurvey.models.papers.samples import spread
from csisurvey.progress import Progress, Step

MOST_VECTORS = 4000  # the kernel matrix grows with the square of this


def _kernel(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    return np.exp(-gamma * (np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T))


class Svr(Regressor):
    def learn(self, lesson: Lesson, seed: int, progress: Progress) -> None:
        from sklearn.svm import SVR

        _, _, samples, x, shares = lesson
        rows = packet_rows(samples, x, np.arange(len(x)))
        rows = rows[spread(len(rows), MOST_VECTORS)]
        window = rows // x.shape[1]
        vectors, targets = flat(x)[rows].astype(float), self.targets(samples)[window]
        gamma = self.settings.sharpness / (vectors.var(axis=0).sum() or 1)
        kernel = _kernel(vectors, vectors, gamma)
        weights = np.zeros((len(shares), len(rows), targets.shape[1]))
        bias = np.zeros((len(shares), 1, targets.shape[1]))
        for done, (member, target) in enumerate(np.ndindex(len(shares), targets.shape[1]), start=1):
            own = np.flatnonzero(np.isin(window, shares[member]))
            machine = SVR(kernel="precomputed", C=self.settings.penalty, epsilon=self.settings.tube)
            machine.fit(kernel[np.ix_(own, own)], targets[own, target])
            weights[member, own[machine.support_], target] = machine.dual_coef_[0]
            bias[member, 0, target] = machine.intercept_[0]
            progress(Step(done / bias.size, "Fitting"))
        self.state |= {"vectors": flat(x)[rows], "weights": weights, "bias": bias, "gamma": np.array([gamma])}

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        kernel = _kernel(flat(x), self.state["vectors"], self.state["gamma"][0])
        outputs = kernel @ self.state["weights"] + self.state["bias"]
        return outputs.reshape(len(outputs), *x.shape[:2], outputs.shape[2]).mean(axis=2), {}

    def keep(self, members: int) -> None:
        weights = self.state["weights"][:members]
        support = weights.any(axis=(0, 2))
        self.state["vectors"] = self.state["vectors"][support]
        self.state |= {"weights": np.ascontiguousarray(weights[:, support]), "bias": self.state["bias"][:members]}
