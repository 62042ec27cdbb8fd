"""Which captures can share one model."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from csisurvey.survey.items import Capture, Setup

NODE_MOVED_M = 0.25  # less is a more careful click on the same mounting
SAME_HEIGHT_M = 0.3


def difference(one: Setup, other: Setup) -> str:
    """Say why fingerprints from two set-ups do not compare, or return an empty string if they do."""
    if one.carried != other.carried:
        return "the other end was carried"
    for what, ours, theirs in (
        ("channel", one.channel, other.channel),
        ("channel width", one.width_mhz, other.width_mhz),
        ("device", one.device.strip().casefold(), other.device.strip().casefold()),
    ):
        if ours and theirs and ours != theirs:
            return f"the {what} differs"
    if one.height_m is not None and other.height_m is not None and abs(one.height_m - other.height_m) > SAME_HEIGHT_M:
        return "the device's height differs"
    if one.positions != other.positions:
        for name, (floor, *xy) in one.positions.items():
            other_floor, *other_xy = other.positions.get(name, (floor, *xy))
            if floor != other_floor or math.dist(xy, other_xy) > NODE_MOVED_M:
                return f"{name} has moved"
    return ""


def merged(setups: Sequence[Setup]) -> Setup:
    """Return the first of some set-ups that compare, with what it leaves unknown filled in from the others."""
    known = setups[0] if setups else Setup()
    for more in setups[1:]:
        if more != known:
            known = Setup(
                known.carried,
                known.channel or more.channel,
                known.width_mhz or more.width_mhz,
                known.device or more.device,
                more.height_m if known.height_m is None else known.height_m,
                more.positions | known.positions,
            )
    return known


def oldest_first(captures: Iterable[Capture]) -> list[Capture]:
    """Order captures by the clock if all have a time, and else as they were added."""
    added = sorted(captures, key=lambda capture: capture.id)
    if any(capture.started is None for capture in added):
        return added
    return sorted(added, key=lambda capture: capture.started or 0)


def comparable(captures: Sequence[Capture]) -> tuple[list[Capture], list[str]]:
    """Keep the captures that compare with the latest training capture, and say what was left out.

    The latest decides because it is the one that live packets will resemble. Real captures outrank simulated ones.
    """
    by_rank = sorted(oldest_first(captures), key=lambda capture: (not capture.simulated, capture.role == "train"))
    if not by_rank:
        return [], []
    reference, simulated = by_rank[-1].setup, by_rank[-1].simulated
    kept, reasons = [], Counter[str]()
    for capture in reversed(by_rank):
        reason = "they are simulated" if capture.simulated != simulated else difference(reference, capture.setup)
        if reason:
            reasons[reason] += 1
        else:
            kept.append(capture)
            reference = merged([reference, capture.setup])
    notes = [f"{count} of {len(captures)} captures were set aside: {reason}." for reason, count in reasons.items()]
    return sorted(kept, key=lambda capture: capture.id), notes
