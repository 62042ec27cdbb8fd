"""Which captures can share one model."""

import math
from collections import Counter
from collections.abc import Sequence

from csisurvey.survey.items import Capture, Setup

SAME_PLACE_M = 0.25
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
            if floor != other_floor or math.dist(xy, other_xy) > SAME_PLACE_M:
                return f"{name} has moved"
    return ""


def _merged(known: Setup, more: Setup) -> Setup:
    """Fill what one set-up leaves unknown from another that compares with it."""
    return Setup(
        known.carried,
        known.channel or more.channel,
        known.width_mhz or more.width_mhz,
        known.device or more.device,
        more.height_m if known.height_m is None else known.height_m,
        more.positions | known.positions,
    )


def comparable(captures: Sequence[Capture]) -> tuple[list[Capture], list[str]]:
    """Keep the captures that compare with the latest training capture, and say what was left out.

    The latest decides because it is the one that live packets will resemble. Real captures outrank simulated ones.
    """
    newest_first = sorted(captures, key=lambda c: (not c.simulated, c.role == "train", c.started or 0, c.id))[::-1]
    if not newest_first:
        return [], []
    reference, simulated = newest_first[0].setup, newest_first[0].simulated
    kept, reasons = [], Counter[str]()
    for capture in newest_first:
        if reason := "they are simulated" if capture.simulated != simulated else difference(reference, capture.setup):
            reasons[reason] += 1
        else:
            kept.append(capture)
            reference = _merged(reference, capture.setup)
    notes = [f"{count} of {len(captures)} captures were set aside: {reason}." for reason, count in reasons.items()]
    return sorted(kept, key=lambda capture: capture.id), notes
