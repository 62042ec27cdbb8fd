"""Packets from every link, side by side: what models learn from and locate."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from csisurvey.errors import SurveyError
from csisurvey.survey.lazy_csi import Csi, LazyCsi, batches
from csisurvey.survey.places import ON_A_WALK, place_numbers

LABELS = ("capture", "xy", "floor", "time_s", "online", "test")
PER_PACKET = ("csi", *LABELS)


def heard(csi: np.ndarray) -> np.ndarray:
    """Return whether each record of `csi` [..., antenna, subcarrier] was heard. One of nothing but zeros was not."""
    return (np.abs(csi) > 0).any(axis=(-2, -1))


class Link(Struct, frozen=True):
    """One spatial stream at one fixed node, and the kind of packet that its fingerprint is made of."""

    name: str
    node: str
    stream: int = 0
    streams: int = 1
    width_mhz: int = 0  # 0 where unknown
    subcarriers: int = 0  # in each packet; a dataset holds `kept_tones` of them
    named: bool = True  # False where the source gave no name, so that only the order counts
    antennas: int = 0
    phase: bool = True  # False where there are amplitudes only
    channel: int = 0  # 0 where the hardware does not report it
    hardware: str = ""  # its codec's name; empty where unknown
    level_known: bool = True  # False where there is no RSSI. Each packet then has a power of 1, which means nothing
    tone_step: Annotated[int, Meta(ge=1)] = 1  # a dataset holds every nth of its subcarriers, from the first
    tones_hz: tuple[float, ...] = ()  # [subcarrier] each kept tone's offset from the centre; empty where unknown

    @property
    def kept_tones(self) -> int:
        """How much of a dataset's subcarrier axis it fills. The rest is NaN, where another link is wider."""
        return math.ceil(self.subcarriers / self.tone_step)


def links_by_node(links: Sequence[Link]) -> dict[str, list[int]]:
    """Return where each node's links are among `links`, in the order of its streams."""
    places: dict[str, list[int]] = {}
    for index, link in sorted(enumerate(links), key=lambda pair: pair[1].stream):
        places.setdefault(link.node, []).append(index)
    return places


def levels_known(links: Sequence[Link]) -> np.ndarray:
    """Return which links report a signal level, [link]."""
    return np.array([link.level_known for link in links])


def without_unknown_levels(csi: np.ndarray, links: Sequence[Link]) -> np.ndarray:
    """Scale each record of `csi` [packet, link, antenna, subcarrier] to a power of 1 where its link has no level.

    That is all that tells a survey without levels from one with, so its queries are scaled too, whatever they hold.
    """
    if all(link.level_known for link in links):
        return csi
    gain = np.ones(csi.shape[:2], np.float32)
    for streams in links_by_node(links).values():
        if not links[streams[0]].level_known:
            squares = np.square(np.abs(csi[:, streams]))
            tones = np.isfinite(squares).any(axis=(1, 2)).sum(axis=1)
            power = np.nansum(squares, axis=(1, 2, 3)) / np.maximum(tones, 1)
            done = (power == 0) | np.isclose(power, 1)  # so that scaling twice changes no value
            gain[:, streams] = np.where(done, 1, power)[:, None] ** -0.5
    return csi if (gain == 1).all() else csi * gain[..., None, None]


@dataclass(frozen=True)
class Windows:
    """Runs of consecutive packets, each to be given one position."""

    csi: np.ndarray  # [window, packet, link, antenna, subcarrier]
    online: np.ndarray  # [window, link] whether it was listening; only then is its silence evidence
    time_s: np.ndarray  # [window], of the last packet; NaN where unknown
    age_s: np.ndarray | None = None  # [window, packet, link or 1] how long before `time_s`; None or NaN where unknown

    def __len__(self) -> int:
        return len(self.csi)

    def __getitem__(self, index: slice | np.ndarray) -> Windows:
        age_s = None if self.age_s is None else self.age_s[index]
        return Windows(self.csi[index], self.online[index], self.time_s[index], age_s)


@dataclass(frozen=True)
class Dataset:
    """A row for each transmission. The packets of a capture are consecutive and in time order.

    A survey that is loaded for the models has a `LazyCsi`, which all its subsets share. So that memory does not follow
    the number of packets, models read it only by rows, and in `batches`. Any other dataset has a plain array.
    """

    csi: Csi  # [packet, link, antenna, subcarrier]; complex64, or float32 amplitude; NaN where not heard
    capture: np.ndarray  # [packet] integer; larger is later
    xy: np.ndarray  # [packet, 2] metres; NaN where unlabelled
    floor: np.ndarray  # [packet] the floor's id
    time_s: np.ndarray  # [packet]; NaN where unknown
    online: np.ndarray  # [packet, link]
    test: np.ndarray  # [packet]; True in captures marked as tests
    links: tuple[Link, ...]
    simulated: bool = False
    notes: tuple[str, ...] = ()  # what was set aside on the way here, in words for the user

    @staticmethod
    def of(csi: Csi, capture: np.ndarray, links: tuple[Link, ...] = (), **given: np.ndarray) -> Dataset:
        """Make a dataset from the arrays at hand; the others say unknown, one floor, online and not a test."""
        count, link_count = csi.shape[:2]
        arrays = {
            "xy": np.full((count, 2), np.nan),
            "floor": np.ones(count, int),
            "time_s": np.full(count, np.nan),
            "online": np.ones((count, link_count), bool),
            "test": np.zeros(count, bool),
        } | given
        links = links or tuple(Link(f"link{n}", f"link{n}", named=False) for n in range(1, link_count + 1))
        return Dataset(csi, capture, links=links, **arrays)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.csi)

    def __getitem__(self, index: slice | np.ndarray) -> Dataset:
        csi = self.csi.subset(index) if isinstance(self.csi, LazyCsi) else self.csi[index]
        return replace(self, csi=csi, **{name: getattr(self, name)[index] for name in LABELS})

    def converted(self, convert: Callable[[np.ndarray], np.ndarray]) -> Dataset:
        """Return a dataset whose packets go through `convert` when they are read. It must treat each on its own."""
        csi = self.csi

        def read(rows: np.ndarray) -> np.ndarray:
            return np.concatenate([convert(csi[batch]) for batch in batches(csi, rows)])

        return replace(self, csi=LazyCsi(read, np.arange(len(self))))

    def spans(self) -> list[slice]:
        """Return the packets of each capture."""
        starts = [0, *(np.flatnonzero(np.diff(self.capture)) + 1).tolist()]
        return [slice(start, stop) for start, stop in pairwise([*starts, len(self)]) if start < stop]

    def walking(self) -> np.ndarray:
        """Return, for each packet, whether its capture moves."""
        starts = np.array([span.start for span in self.spans()], int)
        extent = np.maximum.reduceat(self.xy, starts) - np.minimum.reduceat(self.xy, starts)
        return np.repeat(extent.max(axis=1) > 0, np.diff(np.r_[starts, len(self)]))

    @cached_property
    def place(self) -> np.ndarray:
        """The number of each packet's place, [packet], from 0. It is ON_A_WALK in walks and unlabelled captures.

        A part of a dataset numbers its places afresh.
        """
        starts = np.array([span.start for span in self.spans()], int)
        stands = ~self.walking()[starts] & np.isfinite(self.xy[starts]).all(axis=1)
        place = np.full(len(starts), ON_A_WALK)
        if stands.any():
            place[stands] = place_numbers(self.xy[starts[stands]], self.floor[starts[stands]])
        return np.repeat(place, np.diff(np.r_[starts, len(self)]))

    def window_rows(self, size: int, pad: bool = False) -> np.ndarray:
        """Return packet numbers, [window, size], for every `size` consecutive packets of a capture.

        With `pad`, a capture too short for one window repeats its packets to fill one.
        """
        parts = [np.empty((0, size), int)]
        for span in self.spans():
            rows = np.arange(span.start, span.stop)
            count = max(len(rows) // size, 1) if pad else len(rows) // size
            parts.append(rows[np.arange(count * size).reshape(count, size) % len(rows)])
        return np.concatenate(parts)

    def windows(self, rows: np.ndarray) -> Windows:
        """Gather the packets `rows` [window, packet]."""
        time_s = self.time_s[rows]
        return Windows(self.csi[rows], self.listening(rows), time_s[:, -1], (time_s[:, -1:] - time_s)[..., None])

    def heard_any(self, rows: np.ndarray) -> bool:
        """Return whether any link heard any packet of the windows `rows` [window, packet]."""
        return any(heard(self.csi[window]).any() for window in rows)

    def listening(self, rows: np.ndarray) -> np.ndarray:
        """Return which links were listening in the windows `rows` [window, packet], as [window, link].

        A link was listening if it heard a packet, or was online for at least half of them. Fewer may all be lost by
        chance, which must not read as silence.
        """
        listening = self.online[rows].mean(axis=1) >= 0.5
        in_doubt = np.flatnonzero(~listening.all(axis=1))
        if len(in_doubt):
            parts = [heard(self.csi[batch]).any(axis=1) for batch in batches(self.csi, rows[in_doubt])]
            listening[in_doubt] |= np.concatenate(parts)
        return listening

    def with_links(self, links: tuple[Link, ...], nodes: Sequence[str] = ()) -> Dataset:
        """Put the links in a survey's order: by name where both sides have names, else as they come.

        `nodes` are all the survey's, in order. One that has no link, since it never heard anything, is left out.
        """
        ours = [link.name for link in self.links]
        wanted = [link.name for link in links]
        every: list[str] = []  # as `wanted`, with a node that has no link standing for itself
        for node in nodes:
            every += [link.name for link in links if link.node == node] or [node]
        if not all(link.named for link in self.links + links):
            if len(ours) not in (len(wanted), len(every)):
                raise SurveyError(f"The data has {len(ours)} links, but the survey has {len(wanted)}.")
            ours = wanted if len(ours) == len(wanted) else every
        never_heard = set(every) - set(wanted)
        left_out = {name for name in ours if name in never_heard or name.rpartition("/")[0] in never_heard} - set(
            wanted
        )
        if sorted(name for name in ours if name not in left_out) != sorted(wanted):
            raise SurveyError(f"The data's links are {', '.join(ours)}, but the survey's are {', '.join(wanted)}.")
        levelless = {name for name, link in zip(ours, self.links, strict=True) if not link.level_known}
        if lacking := [link.name for link in links if link.level_known and link.name in levelless]:
            raise SurveyError(
                f"The data has no signal level for {', '.join(lacking)}, but the survey has, and relies on it. "
                "Record with firmware that reports RSSI, or survey again without."
            )
        order = slice(None) if ours == wanted else [ours.index(name) for name in wanted]
        csi = np.asarray(self.csi)[:, order]
        if all(link.tone_step == 1 for link in self.links):
            csi = _thinned(csi, links)
        return replace(self, csi=without_unknown_levels(csi, links), online=self.online[:, order], links=links)


def _thinned(csi: np.ndarray, links: Sequence[Link]) -> np.ndarray:
    """Keep the links' tones, if `csi` [packet, link, antenna, subcarrier] has all of them, as an export does."""
    if all(link.tone_step == 1 for link in links) or csi.shape[3] != max(link.subcarriers for link in links):
        return csi
    thin = np.full((*csi.shape[:3], max(link.kept_tones for link in links)), np.nan, csi.dtype)
    for index, link in enumerate(links):
        thin[:, index, :, : link.kept_tones] = csi[:, index, :, : link.subcarriers : link.tone_step]
    return thin
