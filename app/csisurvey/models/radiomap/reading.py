"""The two ways in which the radio map reads a window of packets.

A signature holds features that may change over metres, and so carry to the space between surveyed points. Which of
them do depends on the site and the hardware; the coarse layer finds that out, so the list is generous. A fingerprint
is the fading itself, which changes within centimetres and is recognised only at the very spot where it was recorded.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from csisurvey.models.features import DEEPEST_FADE_DB, has_phase, known_mean, part_correlations
from csisurvey.models.radiomap.band import DELAYS, TERMS, Band, bands
from csisurvey.parallel import in_parallel
from csisurvey.progress import Progress, Step, silent
from csisurvey.survey.lazy_csi import Csi, LazyCsi, batches

LEVELS = 2  # the mean power, and the mean of the spectrum in dB
RIPPLES = 6  # cosine terms across the band in a signature; a fingerprint has more
DEEPEST_FADE = 10 ** (-DEEPEST_FADE_DB / 10)
FADE_FILL = 0.1  # the depth of a fade is what changes most between two visits, so a fingerprint fills fades in

T = TypeVar("T")


def power_features(csi: Csi) -> int:
    """Return how many features, counted from the first, are powers in dB and so follow the path loss."""
    return LEVELS + len(DELAYS) if np.iscomplexobj(csi) else LEVELS


def feature_kinds(csi: Csi) -> np.ndarray:
    """Number a signature's features by their kind, [feature], in the order of `Reading.signature`."""
    antennas, subcarriers = csi.shape[-2:]
    delays, ripples = power_features(csi) - LEVELS, min(RIPPLES, subcarriers - 1)
    unevenness, balances = 1, antennas if antennas > 1 else 0
    correlations = antennas * (antennas - 1) if has_phase(csi) else 0
    sizes = [LEVELS, delays, unevenness, ripples, balances, correlations, correlations, correlations]
    return np.repeat(np.arange(len(sizes)), sizes)


def correlation_features(antennas: int, features: int) -> np.ndarray:
    """Return which of a signature's features are correlations between antennas, [part, real or imaginary, pair].

    They are all that an antenna's phase offset changes. The parts are the whole band, early taps and late taps.
    """
    shape = (3, 2, antennas * (antennas - 1) // 2)
    return np.arange(features - np.prod(shape), features).reshape(shape)


def antenna_features(csi: np.ndarray) -> np.ndarray:
    """Return which of a signature's features are each antenna's level in dB over the link's. One antenna has none."""
    balances = 4  # their number in `feature_kinds`
    return np.flatnonzero(feature_kinds(csi) == balances)


class Reading:
    """Windows of CSI, [window, packet, link, antenna, subcarrier], with each packet's gain taken out.

    `tones_hz` is as from `known_tones`. To be compared with a radio map, windows must be read with that map's.
    """

    def __init__(self, csi: np.ndarray, tones_hz: np.ndarray | None = None) -> None:
        self.csi = csi
        self.tones_hz = tones_hz
        self._signatures: dict[bytes, np.ndarray] = {}  # by the folds
        self._links, self._subcarriers = csi.shape[2], csi.shape[-1]
        self._parts = []
        for links, band in bands(tones_hz, self._subcarriers):
            # On a large site most links are silent. So the others are read alone, as if they made one window.
            own = csi[:, :, links, :, : band.count].swapaxes(0, 1)
            known = np.isfinite(own).any(axis=0).any(axis=(2, 3))  # [window, link]
            window, link = np.nonzero(known)
            part = _BandReading(own.reshape(1, len(own), known.size, *own.shape[3:]).compress(known.ravel(), 2), band)
            self._parts.append(((window, np.arange(self._links)[links][link]), part))

    @property
    def level(self) -> np.ndarray:
        """Each link's mean power in dB, [window, link]; NaN where it heard nothing."""
        return self._joined([part.level for _, part in self._parts])[..., 0]

    def signature(self, folds: np.ndarray) -> np.ndarray:
        """Return [window, link, feature], NaN where a link heard nothing. The first feature is its level in dB."""
        if folds.tobytes() not in self._signatures:
            ripples = min(RIPPLES, self._subcarriers - 1)
            parts = [part.signature(folds[link], ripples) for (_, link), part in self._parts]
            self._signatures[folds.tobytes()] = self._joined(parts)
        return self._signatures[folds.tobytes()].copy()

    def fingerprint(self) -> np.ndarray:
        """Return [window, link, term]: cosine terms of each antenna's spectrum in dB; NaN where not heard."""
        return self._joined([part.fingerprint(min(TERMS, self._subcarriers)) for _, part in self._parts])

    def _joined(self, values: list[np.ndarray]) -> np.ndarray:
        """Put each band's values [1, heard link, n] at their windows and links, and NaN at the others."""
        joined = np.full((len(self.csi), self._links, values[0].shape[-1]), np.nan, np.float32)
        for (where, _), own in zip(self._parts, values, strict=True):
            joined[where] = own[0]
        return joined


class _BandReading:
    """`Reading` for the links of one band, without their padding."""

    def __init__(self, csi: np.ndarray, band: Band) -> None:
        self._band = band
        self._csi = np.where(np.isfinite(csi), csi, 0)
        power = np.square(np.abs(self._csi))
        by_antenna = known_mean(power, -1)
        present = (by_antenna > 0).astype(np.float32)  # the 5300 drops an antenna from some packets
        total = by_antenna.sum(axis=-1) / np.maximum(present.sum(axis=-1), 1)
        heard = total > 0
        self.heard = heard.any(axis=1)  # [window, link]
        self._total = np.where(heard, total, 1)
        self._share = (heard / np.maximum(heard.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        self.level = np.where(self.heard, self._average(10 * np.log10(self._total)), np.nan)[..., None]
        self._spectrum = self._average(power / self._total[..., None, None])
        self._spectrum /= np.maximum(self._average(present), 1e-6)[..., None]

    def signature(self, folds: np.ndarray, ripples: int) -> np.ndarray:
        csi, level, spectrum = self._csi, self.level, self._spectrum
        faded = _decibels(spectrum)
        by_antenna = known_mean(faded, -1, keepdims=True)
        unevenness = np.sqrt(known_mean(np.square(faded - by_antenna), -1))
        powers = [level, level + known_mean(by_antenna, -2)]
        shapes = [np.log(known_mean(unevenness, -1, keepdims=True) + 0.1)]
        shapes.append(known_mean(np.sqrt(spectrum), -2) @ self._cosines(ripples + 1)[:, 1:])
        if csi.shape[-2] > 1:
            shapes.append(_decibels(known_mean(spectrum, -1)))
        if np.iscomplexobj(csi):
            paths = self._band.paths(csi * self._total[..., None, None] ** -0.5)
            powers.append(level + _decibels(self._average(paths.powers)))
        if has_phase(csi):
            pairs = known_mean(part_correlations([csi, paths.early, paths.late], folds), 1)
            for part in range(pairs.shape[-1]):
                shapes += [pairs.real[..., part], pairs.imag[..., part]]
        features = np.concatenate(powers + shapes, axis=-1, dtype=np.float32)
        features[~np.isfinite(features)] = 0
        features[~self.heard] = np.nan
        return features

    def fingerprint(self, count: int) -> np.ndarray:
        terms = (self.level[..., None] + 10 * np.log10(self._spectrum + FADE_FILL)) @ self._cosines(count)
        return terms.reshape(*self.heard.shape, terms.shape[-2] * count).astype(np.float32)

    def _cosines(self, count: int) -> np.ndarray:
        """Return so many of the band's cosines, with zeros for those that it has too few subcarriers for."""
        cosines = self._band.cosines[:, :count]
        return cosines if cosines.shape[1] == count else np.pad(cosines, ((0, 0), (0, count - cosines.shape[1])))

    def _average(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("wpl,wpl...->wl...", self._share, values)


def read_windows(
    csi: Csi, rows: np.ndarray, tones_hz: np.ndarray | None, take: Callable[[Reading], Iterable[T]], progress: Progress
) -> Iterator[T]:
    """Yield what `take` finds in each of the windows `rows` [window, packet], which are read a few at a time."""
    chunks = batches(csi, rows) if len(rows) else []
    for done, found in enumerate(in_parallel(lambda chunk: take(Reading(csi[chunk], tones_hz)), chunks)):
        progress(Step(done / len(chunks), "Reading fingerprints"))
        yield from found


def read_survey(
    csi: Csi, rows: np.ndarray, tones_hz: np.ndarray | None, folds: np.ndarray, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Return the signatures and the fingerprints of one or more of a survey's windows, `rows` [window, packet]."""

    def both(reading: Reading) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        return zip(reading.signature(folds), reading.fingerprint(), strict=True)

    read = partial(read_windows, csi, tones_hz=tones_hz, take=both, progress=progress)

    kind = "radio map", folds.tobytes(), None if tones_hz is None else tones_hz.tobytes()
    windows = csi.features(kind, rows, read) if isinstance(csi, LazyCsi) else read(rows)
    signatures, fingerprints = zip(*windows, strict=True)
    return np.array(signatures), np.array(fingerprints)


def _decibels(relative_power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(relative_power + DEEPEST_FADE)
