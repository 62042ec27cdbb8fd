"""Where a model put held-out packets, beside where they were."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.evaluate.heatmap import Heatmap, heatmap, spot_numbers
from csisurvey.evaluate.splits import SPLITS
from csisurvey.models.model import WINDOW, Fixes
from csisurvey.site.layout import Site
from csisurvey.survey.blobs import pack, unpack

ARRAYS: dict[str, tuple[type[np.generic], tuple[int, ...]]] = {  # the type and shape of a row
    "xy": (np.float64, (2,)),
    "floor": (np.int64, ()),
    "walking": (np.bool, ()),
    "estimate": (np.float64, (2,)),
    "estimated_floor": (np.int64, ()),
    "radius90": (np.float64, ()),
    "centre": (np.float64, (2,)),
}


class Cost(msgspec.Struct, frozen=True):
    """What one model takes, measured on a fold that is trained alone."""

    train_seconds: float
    fix_ms: float
    memory_mb: float  # how far training raised the memory of the process, at the peak
    size_kb: float


class Trial(msgspec.Struct, frozen=True):
    """What was evaluated, and how."""

    model: str
    split: str = ""  # empty until one is chosen
    preset: str = "default"
    changes: dict[str, Any] = {}  # settings that differ from the preset
    seed: int = 0
    folds: int = 0
    seconds: float = 0.0  # of all folds together
    cost: Cost | None = None
    simulated: bool = False
    approximate: bool = False  # from the model's own quick test, which shares some tuning across points
    notes: tuple[str, ...] = ()


class Statistics(NamedTuple):
    """Of errors, in metres."""

    mean: float
    median: float
    std: float
    p90: float

    @staticmethod
    def of(errors: np.ndarray) -> Statistics:
        return Statistics(*map(np.float64, (errors.mean(), np.median(errors), errors.std(), np.percentile(errors, 90))))


class Spots(NamedTuple):
    """The held-out points of one floor, and short stretches of its held-out walks."""

    xy: np.ndarray  # [spot, 2]
    estimate: np.ndarray  # [spot, 2] its fix of median error
    error: np.ndarray  # [spot] mean over its fixes


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A row for each held-out window of packets."""

    trial: Trial
    xy: np.ndarray  # [window, 2] the true position
    floor: np.ndarray  # [window]
    walking: np.ndarray  # [window]
    estimate: np.ndarray  # [window, 2]
    estimated_floor: np.ndarray  # [window]
    radius90: np.ndarray  # [window]
    centre: np.ndarray  # [window, 2] the guess that ignores CSI

    @staticmethod
    def approximate(
        model: str, xy: np.ndarray, floor: np.ndarray, fixes: Fixes, simulated: bool, walking: np.ndarray | bool = False
    ) -> Evaluation:
        """Wrap what a model's `leave_one_out` returns."""
        trial = Trial(model, "loo", simulated=simulated, approximate=True)
        on_walk, centre = np.full(len(xy), walking), centre_guess(xy, floor, floor)
        return Evaluation(trial, xy, floor, on_walk, fixes.xy, fixes.floor, fixes.radius90, centre)

    @cached_property
    def errors(self) -> np.ndarray:
        """Metres across the plan, [window]. A wrong floor is counted apart, in `wrong_floor`."""
        return np.linalg.norm(self.estimate - self.xy, axis=1)

    @cached_property
    def centre_errors(self) -> np.ndarray:
        return np.linalg.norm(self.centre - self.xy, axis=1)

    @property
    def statistics(self) -> Statistics:
        return Statistics.of(self.errors)

    @property
    def centre_statistics(self) -> Statistics:
        return Statistics.of(self.centre_errors)

    @property
    def wrong_floor(self) -> float:
        return float(np.mean(self.estimated_floor != self.floor))

    @property
    def in_radius90(self) -> float:
        return float(np.mean((self.errors <= self.radius90) & (self.estimated_floor == self.floor)))

    @property
    def method(self) -> str:
        """Say how the errors were measured."""
        if self.trial.approximate:
            how = "Approximate: the radio map's own quick test, refitted without a few points at a time."
        else:
            how = f"Held out from training: {SPLITS[self.trial.split]}. {len(self.xy):,} fixes of {WINDOW} packets."
        return f"Simulated data. {how}" if self.trial.simulated else how

    def spots(self, floor: int) -> Spots:
        here = np.flatnonzero(self.floor == floor)
        spot = spot_numbers(self.xy[here], self.walking[here])
        count = np.bincount(spot)
        by_error = here[np.lexsort((self.errors[here], spot))]
        typical = by_error[np.cumsum(count) - count + (count - 1) // 2]
        return Spots(self.xy[typical], self.estimate[typical], np.bincount(spot, self.errors[here]) / count)

    def heatmap(self, site: Site, floor: int) -> Heatmap | None:
        """Return the mean error around the held-out spots of a floor, or None where it has none."""
        spots = self.spots(floor)
        return heatmap(site, floor, spots.xy, spots.error)

    def summary(self) -> dict[str, Any]:
        """Return the figures as plain values, as `evaluate --json` prints them."""
        about = msgspec.to_builtins(self.trial)
        return {
            "model": about.pop("model"),
            **self.statistics._asdict(),
            "seconds": about.pop("seconds"),
            "centre": self.centre_statistics._asdict(),
            "in_radius90": self.in_radius90,
            "wrong_floor": self.wrong_floor,
            "fixes": len(self.xy),
            **(about.pop("cost") or {}),
            **about,
        }

    def to_bytes(self) -> bytes:
        trial = np.frombuffer(msgspec.json.encode(self.trial), np.uint8)
        return pack({"trial": trial} | {name: getattr(self, name) for name in ARRAYS})

    @staticmethod
    def from_bytes(data: bytes) -> Evaluation:
        arrays = unpack(data)
        try:
            trial = msgspec.json.decode(arrays["trial"].tobytes(), type=Trial)
            count = len(arrays["xy"])
            columns = [arrays[name].astype(kind).reshape(count, *shape) for name, (kind, shape) in ARRAYS.items()]
            if not count or trial.split not in SPLITS or not all(np.isfinite(column).all() for column in columns):
                raise ValueError("its values make no sense")
        except (msgspec.MsgspecError, KeyError, ValueError, TypeError) as error:
            raise SurveyError(f"The stored result is damaged ({error}). Train or evaluate again.") from error
        return Evaluation(trial, *columns)


def centre_guess(known_xy: np.ndarray, known_floor: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return, for each entry of `floor`, the mean of the known positions on that floor."""
    guess = np.tile(known_xy.mean(axis=0), (len(floor), 1))
    for level in np.unique(known_floor):
        guess[floor == level] = known_xy[known_floor == level].mean(axis=0)
    return guess


def cdf(errors: np.ndarray, steps: int = 500) -> tuple[np.ndarray, np.ndarray]:
    """Return a curve of metres, and the share of errors within them."""
    share = np.linspace(0, 1, steps + 1)
    return np.quantile(errors, share, method="inverted_cdf"), share


def error_scale(evaluations: Sequence[Evaluation]) -> float:
    """Return the top, in metres, of one colour scale that suits all their heatmaps."""
    errors = np.concatenate([each.spots(floor).error for each in evaluations for floor in np.unique(each.floor)])
    top = max(float(np.percentile(errors, 95)), 0.05)
    round_tops = 10 ** np.floor(np.log10(top)) * np.array([1, 1.5, 2, 3, 4, 5, 6, 8, 10])
    return float(round_tops[round_tops >= top][0])
