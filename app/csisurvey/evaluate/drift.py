"""Whether an old survey still holds: new visits to surveyed points, set against the radio map of the rest.

Fading moves one point's level by several decibels, so a slight change needs about three points to show. The limits were
tried on simulated changes (benchmarks/drift.py), and on no real hardware that was moved.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.models.features import known_mean
from csisurvey.models.radiomap.model import RadioMap
from csisurvey.models.radiomap.observations import map_samples
from csisurvey.models.radiomap.settings import Settings
from csisurvey.progress import Progress, silent
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset, Windows, heard
from csisurvey.tracking.calibration.offsets import Layout
from csisurvey.tracking.faults.agreement import Agreement
from csisurvey.tracking.faults.diagnosis import diagnose
from csisurvey.tracking.faults.fault import Fault
from csisurvey.tracking.measured import Measured

State = Literal["steady", "weaker", "stronger", "changed", "silent", "faulty", "unchecked"]
SPREADS = 2.5  # of held-out points' departures; those of a point that the map knows are narrower
LEAST_LIMITS, UNTESTED_LIMITS = (3, 0.5), (10, np.inf)  # in dB, and as the log of a mean square
SHARED_BY = 3  # receivers that must move together before the carried device is blamed
SHARED_GAIN_DB = 4  # lower notices a smaller change of power, and takes more fading for one
FAR_OFF = 2  # times its radius90, for a fix to be more than chance


class Finding(NamedTuple):
    """One fixed node. It is `changed` where its signal has another shape, and `unchecked` where it was offline."""

    node: str
    state: State
    gain_db: float  # its level over the map's; NaN where unchecked
    limit_db: float  # how far that goes at this site while nothing has changed

    @property
    def drifted(self) -> bool:
        return self.state not in ("steady", "unchecked")

    @property
    def text(self) -> str:
        return {
            "steady": "As surveyed",
            "weaker": "Weaker: moved, blocked or an antenna loose?",
            "stronger": "Stronger: moved, or something taken away?",
            "changed": "Its signal has another shape: restarted, moved or turned?",
            "faulty": "Moved, swapped or damaged",
            "silent": "Hears nothing, though it did before",
            "unchecked": "Not checked: offline, or not in the survey",
        }[self.state]


@dataclass(frozen=True)
class Check:
    findings: tuple[Finding, ...]
    error_m: float  # of the old survey's fixes for the new visit, in the median
    usual_m: float  # what nine in ten of its held-out points stay under
    shared_db: float  # the change of level that the nodes have in common; 0 unless it stands out
    points: int
    faults: tuple[Fault, ...]  # by the rule that tracking uses, which needs six points or more

    @property
    def drifted(self) -> list[str]:
        return [finding.node for finding in self.findings if finding.drifted]

    @property
    def holds(self) -> bool:
        return not (self.drifted or self.shared_db or self.error_m > FAR_OFF * self.usual_m)

    @property
    def headline(self) -> str:
        if self.holds:
            return "The survey still holds."
        if self.shared_db:
            way = "stronger" if self.shared_db > 0 else "weaker"
            return (
                f"Every link is about {abs(self.shared_db):.0f} dB {way}. Has the carried device or its power changed?"
            )
        if self.drifted:
            return f"{', '.join(self.drifted)} {'has' if len(self.drifted) == 1 else 'have'} drifted."
        return "The survey places this visit far from its point. Are you standing on it?"


def check(survey: Dataset, visit: Dataset, site: Site, progress: Progress = silent) -> Check:
    """Judge `visit`, which has the survey's links and is no part of it. The more points it has, the finer the check."""
    if not np.isin(visit.floor, survey.floor).all():
        raise SurveyError("This floor has no other training captures to check against.")
    if not len(visit):
        raise SurveyError("The new visit has no packets like the survey's. Have the channel or transmitter changed?")
    model = RadioMap(Settings())
    model.fit(survey, site, 0, progress)
    return judge(model, visit)


def judge(model: RadioMap, visit: Dataset) -> Check:
    """Do the same with a map that is already trained."""
    samples = map_samples(visit)
    windows = visit.windows(samples.rows)
    xy, floor = visit.xy[samples.rows[:, -1]], samples.floor
    departures = known_mean(model.departures(windows, xy, floor), 0)
    heard_nothing = ~np.asarray(heard(windows.csi).any(axis=(0, 1)))
    points = samples.spot_count
    # Misfits have a long upper tail, which a few points tame faster than they narrow a normal spread.
    limits = model.calibration.usual + SPREADS * model.calibration.spread / (np.sqrt(points), points)
    limits = np.where(np.isnan(limits), UNTESTED_LIMITS, np.maximum(limits, LEAST_LIMITS))

    nodes = np.array([link.node for link in visit.links])
    links = {node: nodes == node for node in nodes.tolist()}
    findings = tuple(
        _finding(node, known_mean(departures[own], 0), limits[own].mean(axis=0), bool(heard_nothing[own].all()))
        for node, own in links.items()
    )
    faults = _faults(model, visit, windows[samples.first_of_spot])
    findings = tuple(each._replace(state="faulty") if each.node in faults else each for each in findings)
    fixes = model.locate(windows)
    error = np.where(fixes.floor == floor, np.linalg.norm(fixes.xy - xy, axis=1), np.inf)
    true_xy, _, held_out = model.leave_one_out()
    usual = max(np.percentile(np.linalg.norm(held_out.xy - true_xy, axis=1), 90), model.grid.cell_m)
    return Check(findings, float(np.median(error)), float(usual), _shared_gain(findings), points, (*faults.values(),))


def _faults(model: RadioMap, visit: Dataset, windows: Windows) -> dict[str, Fault]:
    """Ask what tracking would, of one window from each point."""
    agreement = Agreement(model, Layout(visit.links, Measured.of(visit)))
    signatures = np.stack([agreement.read(windows[point : point + 1]) for point in range(len(windows))])
    return diagnose(agreement, signatures, windows.online, {})


def _finding(node: str, departure: np.ndarray, limit: np.ndarray, heard_nothing: bool) -> Finding:
    gain, misfit = departure.tolist()
    gain_limit, misfit_limit = limit.tolist()
    state: State = "steady"
    if np.isnan(gain):
        state = "unchecked"
    elif abs(gain) > gain_limit and heard_nothing:
        state = "silent"
    elif abs(gain) > gain_limit:
        state = "stronger" if gain > 0 else "weaker"
    elif misfit > misfit_limit and not heard_nothing:
        state = "changed"
    return Finding(node, state, gain, gain_limit)


def _shared_gain(findings: tuple[Finding, ...]) -> float:
    gains = np.array([finding.gain_db for finding in findings if finding.state not in ("unchecked", "silent")])
    same_way = (gains > 0).all() or (gains < 0).all()
    if len(gains) < SHARED_BY or not same_way:
        return 0.0
    usual = float(np.median(gains))
    return usual if abs(usual) > SHARED_GAIN_DB else 0.0
