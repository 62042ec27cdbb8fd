"""The standard arrays of a dataset .npz or .mat, checked."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.archive import Archive
from csisurvey.exchange.limits import MAX_COORDINATE_M, MAX_CSI_SHAPE, MAX_NAME
from csisurvey.exchange.mat_archive import open_archive
from csisurvey.radio.packets import MAX_CSI_VALUE
from csisurvey.survey.dataset import Dataset, Link

NUMBERS = "iuf"  # NumPy's kinds of type
TEXT = "US"
WIDEST_CHANNEL_HZ = 320e6  # of Wi-Fi 7


@dataclass(frozen=True)
class Labels:
    """Everything in a dataset but its CSI. What the file leaves out is None."""

    capture: np.ndarray  # [packet]
    xy: np.ndarray | None  # [packet, 2]
    time_s: np.ndarray  # [packet]
    floor: np.ndarray  # [packet], into `floor_names`
    floor_names: tuple[str, ...] | None
    online: np.ndarray  # [packet, link]
    test: np.ndarray | None  # [packet]
    link_names: tuple[str, ...] | None
    simulated: bool


class Rows(NamedTuple):
    """Some packets of a dataset."""

    packets: np.ndarray  # their numbers in the file
    csi: np.ndarray
    others: dict[str, np.ndarray]  # their rows of other arrays, by name

    def part(self, index: slice) -> "Rows":
        return Rows(self.packets[index], self.csi[index], {name: rows[index] for name, rows in self.others.items()})


def read_dataset(path: Path | str) -> Dataset:
    """Read a dataset, labelled or not, in the file's order and with its capture numbers.

    Floors are numbered from 1 in the order that they appear.
    """
    with open_archive(Path(path).expanduser()) as archive:
        labels = read_labels(archive)
        csi = _checked(archive, archive.read("csi"), labels.online)
        links = read_links(archive, labels.link_names)
    given = {"floor": labels.floor + 1, "time_s": labels.time_s, "online": labels.online}
    given |= {name: array for name, array in (("xy", labels.xy), ("test", labels.test)) if array is not None}
    return replace(Dataset.of(csi, labels.capture, links, **given), simulated=labels.simulated)


def read_links(archive: Archive, names: tuple[str, ...] | None) -> tuple[Link, ...]:
    """Describe the links by the arrays that exports add. One that no longer fits `csi` says nothing."""
    _, count, _, subcarriers = archive.header("csi").shape

    def optional(name: str, unknown: np.ndarray) -> np.ndarray:
        fits = archive.holds_plain(name) and archive.header(name).shape == unknown.shape
        return archive.read(name) if fits and archive.header(name).dtype == unknown.dtype else unknown

    tones_hz = optional("tones_hz", np.full((count, subcarriers), np.nan))
    level_known = optional("level_known", np.ones(count, bool))
    links = []
    for index, name in enumerate(names or (f"link{number + 1}" for number in range(count))):
        tones = _rising_tones(tones_hz[index])
        links.append(Link(name, name, named=bool(names), level_known=bool(level_known[index]), tones_hz=tones))
    return tuple(links)


def _rising_tones(tones_hz: np.ndarray) -> tuple[float, ...]:
    """Return a link's frequencies without their padding; none unless they are those of one channel, lowest first."""
    tones_hz = tones_hz[: np.isfinite(tones_hz).sum()]
    rise = len(tones_hz) > 1 and (np.diff(tones_hz) >= 1).all() and np.ptp(tones_hz) <= WIDEST_CHANNEL_HZ
    return tuple(tones_hz.tolist()) if rise else ()


def read_captures(archive: Archive, labels: Labels, others: Sequence[str] = ()) -> Iterator[Rows]:
    """Yield each capture, with its rows of `others`. Only one is in memory at a time, where the file allows it."""
    capture = labels.capture
    starts = np.flatnonzero(np.diff(capture)) + 1
    consecutive = len(starts) + 1 == len(np.unique(capture))
    if consecutive:
        groups = np.split(np.arange(len(capture)), starts)
    else:
        order = np.argsort(capture, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(capture[order])) + 1)

    def pieces(name: str) -> Iterator[np.ndarray]:
        if consecutive:
            return archive.pieces(name, [len(packets) for packets in groups])
        whole = archive.read(name)
        return (whole[packets] for packets in groups)

    for packets, csi, *rows in zip(groups, pieces("csi"), *map(pieces, others), strict=True):
        yield Rows(packets, _checked(archive, csi, labels.online[packets]), dict(zip(others, rows, strict=True)))


def read_labels(archive: Archive) -> Labels:
    count, links = _csi_shape(archive)[:2]
    capture = _array(archive, "capture", (count,), NUMBERS)
    if capture.dtype.kind == "f" and not ((capture == capture.round()) & (abs(capture) < 2.0**63)).all():
        raise archive.error("`capture` must hold whole numbers.")
    xy = None
    time_s = np.full(count, np.nan)
    if "xy" in archive:
        xy = _array(archive, "xy", (count, 2), NUMBERS).astype(float)
        if (abs(xy) > MAX_COORDINATE_M).any():
            raise archive.error(f"`xy` goes beyond {MAX_COORDINATE_M:,} m, which is the limit.")
    if "time_s" in archive:
        time_s = _array(archive, "time_s", (count,), NUMBERS).astype(float)
        time_s[np.isinf(time_s)] = np.nan
    online = np.ones((count, links), bool)
    if "online" in archive:
        online = _array(archive, "online", (count, links), "b" + NUMBERS) != 0
    floor_names, floor = _names(archive, "floor", count) if "floor" in archive else (None, np.zeros(count, int))
    link_names = None
    if "link_names" in archive:
        link_names = _names(archive, "link_names", links)[0]
        if len(link_names) < links or "" in link_names:
            raise archive.error("`link_names` must give every link a name of its own.")
    flagged = archive.holds_plain("simulated") and archive.header("simulated") == ((), False, np.dtype(bool))
    simulated = flagged and bool(archive.read("simulated"))
    test = _tests(archive, count)
    return Labels(capture.astype(np.int64), xy, time_s, floor, floor_names, online, test, link_names, simulated)


def _csi_shape(archive: Archive) -> tuple[int, ...]:
    shape, _, dtype = archive.header("csi")
    if len(shape) != 4:
        raise archive.error(f"`csi` has the shape {shape}, but needs four axes: packet, link, antenna, subcarrier.")
    if dtype.kind not in "c" + NUMBERS:
        raise archive.error(f"`csi` must hold complex or real numbers, not {dtype}.")
    for size, (axis, limit) in zip(shape, MAX_CSI_SHAPE.items(), strict=True):
        if size == 0:
            raise archive.error(f"`csi` has no {axis}.")
        if size > limit:
            raise archive.error(
                f"`csi` has {size:,} {axis}; the limit is {limit:,}. Its axes are packet, link, antenna, subcarrier."
            )
    return shape


def checked_csi(csi: np.ndarray) -> np.ndarray:
    """Return numbers as the single-precision CSI that models read."""
    with np.errstate(over="ignore", invalid="ignore"):
        csi = np.ascontiguousarray(csi, np.complex64 if csi.dtype.kind == "c" else np.float32)
    parts = csi.view(np.float32)
    if (parts > MAX_CSI_VALUE).any() or (parts < -MAX_CSI_VALUE).any():
        raise SurveyError(
            f"`csi` holds infinite values, or ones over {MAX_CSI_VALUE:g}. Use NaN where a link missed the packet."
        )
    if csi.dtype.kind == "f" and np.count_nonzero(csi < 0) > 9 * np.count_nonzero(csi > 0):
        raise SurveyError("`csi` is mostly negative, as decibels are. It must be linear: 10 ** (dB / 20).")
    return csi


def _checked(archive: Archive, csi: np.ndarray, online: np.ndarray) -> np.ndarray:
    csi[~online] = 0  # whatever fills the place of a receiver that was off is no measurement
    try:
        csi = checked_csi(csi)
    except SurveyError as error:
        raise archive.error(str(error)) from None
    csi[~online] = np.nan
    return csi


def _array(archive: Archive, name: str, shape: tuple[int, ...], kinds: str) -> np.ndarray:
    """Read an array of a known shape. Axes of length one, such as MATLAB adds, do not count."""
    found, _, dtype = archive.header(name)
    if [n for n in found if n != 1] != [n for n in shape if n != 1]:
        raise archive.error(f"`{name}` has the shape {found}, but `csi` calls for {shape}.")
    if dtype.kind not in kinds:
        raise archive.error(f"`{name}` must hold {'text' if 'U' in kinds else 'numbers'}, not {dtype}.")
    if dtype.itemsize > 4 * MAX_NAME:
        raise archive.error(f"`{name}` has room for names of over {MAX_NAME} letters, which is the limit.")
    return archive.read(name).reshape(shape)


def _names(archive: Archive, name: str, count: int) -> tuple[tuple[str, ...], np.ndarray]:
    """Return an array's different values as text, in order of appearance, and each element's place among them."""
    values = _array(archive, name, (count,), TEXT + NUMBERS)
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])  # sorting millions of strings is slow
    different, first, which = np.unique(values[starts], return_index=True, return_inverse=True)
    try:
        texts = [_text(value) for value in different.tolist()]
    except (ValueError, SystemError) as error:  # NumPy does not check that its strings hold real characters
        raise archive.error(f"`{name}` holds something that is not a name.") from error
    places = {text: n for n, text in enumerate(dict.fromkeys(texts[i] for i in np.argsort(first)))}
    return tuple(places), np.repeat(np.array([places[text] for text in texts])[which], np.diff([*starts, count]))


def _text(value: str | bytes | float) -> str:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(value)
        return f"{value:.12g}"
    return (value if isinstance(value, bytes) else str(value).encode()).decode().strip()


def _tests(archive: Archive, count: int) -> np.ndarray | None:
    """Read the `role` array that exports add. Somebody else's array of that name is ignored like any other."""
    if not archive.holds_plain("role"):
        return None
    header = archive.header("role")
    if header.dtype.kind not in TEXT or header.shape != (count,):
        return None
    names, which = _names(archive, "role", count)
    roles = [name.lower() for name in names]
    if {"train", "test"}.isdisjoint(roles):
        return None
    if others := set(roles) - {"train", "test"}:
        raise archive.error(f"`role` must be train or test, not “{min(others)}”.")
    return np.array([role == "test" for role in roles])[which]
