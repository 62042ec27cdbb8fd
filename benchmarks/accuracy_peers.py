"""The peers of accuracy.py: the usual ways to fingerprint with scikit-learn, and a guess that ignores the CSI.

Each is a function of the `Features` of the known windows, their packets' positions [window, packet, 2] and the
`Features` of the asked windows. It returns a position for each asked window, [window, 2].

Where a survey has several floors, the peers are told the true floor and learn each floor apart. Our models are not.
"""

import warnings
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from accuracy_folds import window_rows
from csisurvey.survey.windows import mean_positions

SILENT_DB = -100  # the level of what was not heard
SMOOTHING_GAINS = (0.6, 0.3, 0.15)  # the weight of the newest fix. Each is a peer of its own, so the best one counts

# The Gaussian process peer
SPOT_M = 0.25  # windows within one square of this side are averaged
CELLS_PER_SIDE = 60
LEAST_REACH_M = 0.7  # cells count within this of a spot, or within the spots' spacing if that is more
NOISE_DB = 0.3  # added to the predicted spread of a level
DEGREES_OF_FREEDOM = 7  # of the Student t likelihood, whose long tails keep one odd link from deciding


class Features:
    """What the peers read of the windows `rows` [window, packet]. Each kind is computed when it is first used."""

    def __init__(self, data, rows, known=None):
        """`known` is the features of the training windows, unless these are they."""
        self._data, self._rows, self._known = data, rows, known or self
        self._csi = data.csi[rows]  # [window, packet, link, antenna, subcarrier]

    def __len__(self):
        return len(self._rows)

    def of_packets(self):
        """Return the features of each packet on its own."""
        known = None if self._known is self else self._known
        return Features(self._data, self._rows.reshape(-1, 1), known)

    @cached_property
    def level(self):
        """Mean amplitude in dB, [window, feature]."""
        return self._columns(self._decibels)

    @cached_property
    def shape(self):
        """The level less each antenna's mean over its subcarriers, [window, feature]."""
        return self._columns(self._decibels - self._decibels.mean(axis=-1, keepdims=True, where=self._known.measured))

    @cached_property
    def relative_level(self):
        """The level less the mean of all that was heard: the usual answer to a device of another power."""
        heard = self.level > SILENT_DB
        total = np.where(heard, self.level, 0).sum(axis=1, keepdims=True)
        return self.level - total / np.maximum(heard.sum(axis=1, keepdims=True), 1)

    @cached_property
    def link_level(self):
        """The mean level of each link that the survey heard, [window, link]."""
        measured = self._known.measured
        return self._decibels.mean(axis=(2, 3), where=measured)[:, measured.any(axis=(1, 2))]

    @cached_property
    def phase(self):
        """The mean cosine and sine of each antenna's phase against its link's last antenna, [window, feature]."""
        links = np.arange(self._csi.shape[2])
        measured = self._known.measured
        antennas = np.arange(measured.shape[1])
        last = np.where(measured.any(axis=2), antennas, 0).max(axis=1)  # [link]
        product = self._csi * self._csi[:, :, links, last, None].conj()
        unit = np.nan_to_num(np.nanmean(product / (np.abs(product) + 1e-30), axis=1))
        unit = unit[:, measured & (antennas != last[:, None])[..., None]]
        return np.c_[unit.real, unit.imag]

    @cached_property
    def measured(self):
        """Flags [link, antenna, subcarrier]. The rest is the padding of narrower hardware, or was never heard."""
        return np.isfinite(self._csi).any(axis=(0, 1))

    @cached_property
    def _decibels(self):
        """[window, link, antenna, subcarrier]. A receiver that was off says nothing, so it gets the survey's mean."""
        decibels = np.nan_to_num(np.nanmean(20 * np.log10(np.abs(self._csi) + 1e-9), axis=1), nan=SILENT_DB)
        listening = self._data.listening(self._rows)[..., None, None]
        if listening.all():
            return decibels
        if self._known is self:
            usual = np.nan_to_num(decibels.mean(axis=0, where=listening), nan=SILENT_DB)
        else:
            usual = self._known._decibels.mean(axis=0)
        return np.where(listening, decibels, usual)

    def _columns(self, values):
        return np.ascontiguousarray(values[:, self._known.measured])


def centre(known, path, asked):
    return np.tile(path.mean(axis=(0, 1)), (len(asked), 1))


def nearest_points(known, path, asked):
    """Weigh the three points whose mean levels are nearest, as RADAR does."""
    points, point = _distinct(path.mean(axis=1).round(2))
    neighbours = KNeighborsRegressor(min(3, len(points)), weights="distance")
    return neighbours.fit(_means(known.level, point), points).predict(asked.level)


def nearest_shape(known, path, asked):
    return KNeighborsRegressor(1, p=1).fit(known.shape, path.mean(axis=1)).predict(asked.shape)


def nearest_packets(known, path, asked):
    """Place each packet at the known packet of the nearest shape, and take the window's median."""
    nearest = KNeighborsRegressor(1, p=1).fit(known.of_packets().shape, path.reshape(-1, 2))
    return np.median(nearest.predict(asked.of_packets().shape).reshape(len(asked), -1, 2), axis=1)


def discriminant(known, path, asked):
    """Classify among 10 cm cells by linear discriminant analysis, and weigh the cells by their probabilities."""
    xy = path.mean(axis=1)
    cells, cell = _distinct(xy.round(1))
    classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3)
    if len(cells) < len(known):
        classifier.fit(known.level, cell)
    else:  # with one window in each cell, only its packets show how much a cell's levels vary
        classifier.fit(known.of_packets().level, np.repeat(cell, path.shape[1]))
    return classifier.predict_proba(asked.level) @ mean_positions(xy, cell)


def forest(known, path, asked):
    return _forest().fit(known.level, path.mean(axis=1)).predict(asked.level)


def forest_with_phase(known, path, asked):
    return _forest().fit(np.c_[known.level, known.phase], path.mean(axis=1)).predict(np.c_[asked.level, asked.phase])


def support_vectors(known, path, asked):
    return _standardized(_support_vectors(), known.level, path.mean(axis=1), asked.level)


def support_vectors_relative(known, path, asked):
    return _standardized(_support_vectors(), known.relative_level, path.mean(axis=1), asked.relative_level)


def neural_network(known, path, asked):
    network = MLPRegressor(hidden_layer_sizes=(256, 128), alpha=0.01, random_state=0)
    return _standardized(network, known.level, path.mean(axis=1), asked.level)


def gaussian_process(known, path, asked):
    """Map each link's level with a Gaussian process, and answer with the posterior mean over the surveyed area.

    With z = (level − mean) / spread at a cell and ν degrees of freedom, each link adds the Student t log-likelihood
    −(ν + 1) / 2 · log(1 + z² / ν) − log(spread).
    """
    xy = path.mean(axis=1)
    _, spot = _distinct((xy / SPOT_M).round())
    spot_xy, spot_level = _means(xy, spot), _means(known.link_level, spot)
    cells = _cells_near(spot_xy, xy.min(axis=0), xy.max(axis=0))
    log_likelihood = np.zeros((len(asked), len(cells)))
    for surveyed, level in zip(spot_level.T, asked.link_level.T, strict=True):
        process = GaussianProcessRegressor(1.0 * Matern(3, nu=1.5) + WhiteKernel(0.1), normalize_y=True)
        mean, spread = process.fit(spot_xy, surveyed).predict(cells, return_std=True)
        spread = spread + NOISE_DB
        z = (level[:, None] - mean) / spread
        log_likelihood -= (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(z**2 / DEGREES_OF_FREEDOM) + np.log(spread)
    weights = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    return weights @ cells / weights.sum(axis=1, keepdims=True)


PEERS = {
    "centre": centre,
    "3-nn": nearest_points,
    "1-nn shape": nearest_shape,
    "1-nn packets": nearest_packets,
    "lda": discriminant,
    "forest": forest,
    "forest+phase": forest_with_phase,
    "svr levels": support_vectors,
    "svr relative": support_vectors_relative,
    "gaussian process": gaussian_process,
    "mlp": neural_network,
}


def locate_with_peer(name, fold):
    """Train a peer on a fold, and return its position for each of the fold's windows, [window, 2]."""
    known_rows = window_rows(fold.known)
    known_floor = fold.known.floor[known_rows[:, 0]]
    xy = np.empty((len(fold.rows), 2))
    for floor in np.unique(fold.true_floor):
        rows = known_rows[known_floor == floor] if floor in known_floor else known_rows
        here, path = fold.true_floor == floor, fold.known.xy[rows]
        peer = PEERS[name] if np.ptp(path, axis=(0, 1)).any() else centre  # one point leaves nothing to learn
        with warnings.catch_warnings(action="ignore"):  # of means over nothing, and of fits that stop at their limit
            known = Features(fold.known, rows)
            xy[here] = peer(known, path, Features(fold.asked, fold.rows[here], known))
    return xy


def smoothings(xy, fold, both_ways=False):
    """Yield the end of a name, and positions: those given, and then each smoothing of the fold's walks."""
    yield "", xy
    if (fold.walk < 0).all():
        return
    for gain in SMOOTHING_GAINS:
        forwards = _smoothed(xy, fold.walk, gain)
        yield f", smoothed {gain}", forwards
        if both_ways:
            yield f", smoothed {gain} both ways", _smoothed(forwards[::-1], fold.walk[::-1], gain)[::-1]


def _smoothed(xy, walk, gain):
    """Smooth exponentially along each walk: s[n] = gain · xy[n] + (1 − gain) · s[n − 1]."""
    smoothed = xy.copy()
    for window in np.flatnonzero((walk[1:] == walk[:-1]) & (walk[1:] >= 0)) + 1:
        smoothed[window] = gain * xy[window] + (1 - gain) * smoothed[window - 1]
    return smoothed


def _forest():
    return RandomForestRegressor(100, max_features="sqrt", random_state=0)


def _support_vectors():
    return MultiOutputRegressor(SVR(C=3, epsilon=0.05))


def _standardized(regressor, known, xy, asked):
    """Fit and predict with each feature and each coordinate at a mean of 0 and a standard deviation of 1."""
    mean, spread = known.mean(axis=0), known.std(axis=0) + 1e-6
    xy_mean, xy_spread = xy.mean(axis=0), xy.std(axis=0)
    xy_spread[xy_spread == 0] = 1e-6  # the points lie along one axis
    regressor.fit((known - mean) / spread, (xy - xy_mean) / xy_spread)
    return regressor.predict((asked - mean) / spread) * xy_spread + xy_mean


def _cells_near(spot_xy, lowest, highest):
    """Return the cells [cell, 2] of a lattice between two corners that lie among the surveyed spots."""
    cells = np.stack(np.meshgrid(*np.linspace(lowest, highest, CELLS_PER_SIDE).T), axis=-1).reshape(-1, 2)
    spots = KDTree(spot_xy)
    spacing = spots.query(spot_xy, k=2)[0][:, 1].mean()
    return cells[spots.query(cells)[0] < max(spacing, LEAST_REACH_M)]


def _distinct(rows):
    """Return the different rows, and the number of each row among them."""
    different, number = np.unique(rows, axis=0, return_inverse=True)
    return different, number.ravel()


def _means(values, group):
    return np.stack([values[group == number].mean(axis=0) for number in range(group.max() + 1)])
