"""The times that a logging script or a serial terminal adds to an ESP32's lines."""

import re
from datetime import datetime

from csisurvey.radio.decoded import WALL_CLOCK_S

LONGEST_SEARCHED = 80  # characters
_TIME = re.compile(
    rb"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)?)"
    rb"|(?<![\d.])(\d{10}(?:\d{3}){0,3}(?:\.\d+)?)(?!\d)"
)


def unix_time(text: bytes) -> float:
    """Return the time in a text, or 0. It is a date, taken as local time, or Unix time in s, ms, µs or ns."""
    found = _TIME.search(text, 0, LONGEST_SEARCHED)
    if not found:
        return 0.0
    date, number = found.groups()
    if number:
        whole_digits = len(number.partition(b".")[0])
        seconds = float(number) / 10 ** (whole_digits - 10)
        return seconds if seconds > WALL_CLOCK_S else 0.0
    try:
        return datetime.fromisoformat(date.decode()).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0
