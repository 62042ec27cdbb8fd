"""Which kind of packet makes each node's fingerprint, and which of its tones the models read."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from csisurvey.errors import SurveyError
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.survey.contents import Contents
from csisurvey.survey.dataset import Link
from csisurvey.survey.items import Capture, Kind, Senders
from csisurvey.survey.recording import form_faults

ENOUGH_OF_THE_SITE = 0.8  # share of a node's points that a channel or a form must cover to be used outright
ENOUGH_OF_A_POINT = 0.1  # share of a point's packets that covers it. Lower would let a few stray frames do so
# Of one link, for the models. A dataset pads every link to the widest, so more cost memory and time at all of them.
# These lie at most 1.25 MHz apart even at 160 MHz, which tells delays apart up to 800 ns, or 240 m of path.
MOST_TONES = 128

Spot = tuple[int | None, str]  # a point, or a walk


class Form(NamedTuple):
    """What packets must share to be compared, in the words of `Link` and `Kind`."""

    streams: int
    width_mhz: int
    subcarriers: int
    antennas: int
    phase: bool
    channel: int
    level_known: bool

    @staticmethod
    def of(kind: Kind) -> "Form":
        return Form(
            kind.streams, kind.width_mhz, kind.subcarriers, kind.antennas, kind.phase, kind.channel, kind.level_known
        )


def surveyed_kinds(capture: Capture, senders: Senders) -> Iterator[tuple[str, Kind]]:
    """Yield each node with each kind of packet that it has from the surveyed sender, or from an unnamed one."""
    for node, feed in capture.feeds.items():
        for kind in feed.kinds:
            if not kind.sender or node not in senders or kind.sender in senders[node]:
                yield node, kind


def choose_links(project: Contents, captures: Sequence[Capture], senders: Senders) -> tuple[Link, ...]:
    """Return a link for each stream of each node's usual kind of packet, in the order of the project's nodes.

    `captures` are given oldest first.
    """
    heard: dict[str, list[tuple[Capture, Kind]]] = {node.name: [] for node in project.nodes.values()}
    for capture in captures:
        for node, kind in surveyed_kinds(capture, senders):
            heard.setdefault(node, []).append((capture, kind))
    links = []
    for node, kinds in heard.items():
        if not kinds:
            continue
        channel = _channel(node, kinds, project.options.setup.channel)
        form = _form([(capture, kind) for capture, kind in kinds if kind.channel == channel])
        hardware = _hardware([kind for _, kind in kinds if Form.of(kind) == form])
        first = Link(node, node, named=project.options.links_named, hardware=hardware, **form._asdict())
        first = with_tones(project, first, MOST_TONES)
        for stream in range(form.streams):
            links.append(replace(first, name=node if form.streams == 1 else f"{node}/{stream + 1}", stream=stream))
    return tuple(links)


def with_tones(project: Contents, link: Link, most: int | None = None) -> Link:
    """Give a link its tones' frequencies, and keep every nth so that `most` or fewer are left; by default, all.

    Tones of unknown frequency are all kept, since nothing says that neighbours are alike.
    """
    tones: np.ndarray | tuple[float, ...] | None
    if link.hardware:
        tones = CODECS[link.hardware].tones_hz(link.width_mhz, link.subcarriers)
    else:
        tones = next((node.tones_hz for node in project.nodes.values() if node.name == link.node), None)
    if tones is None or len(tones) != link.subcarriers:
        return link
    step = math.ceil(len(tones) / most) if most else 1
    return replace(link, tone_step=step, tones_hz=tuple(np.asarray(tones, float)[::step].tolist()))


def mismatch(kind: Kind, link: Link) -> str:
    """Say why packets of a kind cannot join a link's fingerprint, or return an empty string."""
    form = kind.streams, kind.width_mhz, kind.subcarriers, kind.channel
    faults = form_faults(link, *form, kind.phase, kind.hardware, kind.level_known)
    return next((fault for fault, found in faults.items() if found), "")


def _form(kinds: list[tuple[Capture, Kind]]) -> Form:
    """Return the commonest form among those that cover the site, or else the one that covers most of it.

    A sender that adapts its rate uses its widest form only near the node, and sends most of its packets there.
    """
    counts: dict[Form, Counter[Spot]] = defaultdict(Counter)
    totals: Counter[Spot] = Counter()
    for capture, kind in kinds:
        spot = _spot(capture)
        counts[Form.of(kind)][spot] += kind.packets
        totals[spot] += kind.packets

    def merit(form: Form) -> tuple[float, int]:
        covered = sum(count >= ENOUGH_OF_A_POINT * totals[spot] for spot, count in counts[form].items())
        return min(covered / len(totals), ENOUGH_OF_THE_SITE), counts[form].total()

    return max(counts, key=merit)


def _spot(capture: Capture) -> Spot:
    return capture.point, capture.path


def _hardware(kinds: Sequence[Kind]) -> str:
    """Return the hardware that gave most packets, or an empty string if all came from datasets."""
    counts: Counter[str] = Counter()
    for kind in kinds:
        if kind.hardware in CODECS:
            counts[kind.hardware] += kind.packets
    return max(counts, key=counts.__getitem__, default="")


def _channel(node: str, kinds: list[tuple[Capture, Kind]], in_use: int | None) -> int:
    """Return the channel in use if the node reports it, else the latest that covers the site; 0 if it reports none."""
    points: dict[int, set[Spot]] = defaultdict(set)
    for capture, kind in reversed(kinds):
        if kind.channel:
            points[kind.channel].add(_spot(capture))
    if not points:
        return 0
    if in_use in points:
        return in_use
    everywhere = set().union(*points.values())
    for channel, covered in points.items():
        if len(covered) >= ENOUGH_OF_THE_SITE * len(everywhere):
            return channel
    shares = " and ".join(f"{len(covered)} on channel {channel}" for channel, covered in sorted(points.items()))
    raise SurveyError(
        f"Of the points that {node} heard, {shares} were surveyed, and fingerprints from two channels do not compare. "
        "Survey them all on one, or choose the channel in use with --channel, or in Tools ▸ Radio set-up."
    )
