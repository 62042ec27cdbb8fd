"""Why no CSI arrives, or what is wrong with the CSI that does. The checks of a machine are in the forwarder."""

import sys
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from csisurvey.capture import forwarder
from csisurvey.capture.advice import BACKLOG, REPLAY_STATES
from csisurvey.capture.forwarder import INTEL_5300, USUAL_CAUSES, Finding
from csisurvey.capture.hub import Hub, ReceiverStatus
from csisurvey.capture.network import TcpSource
from csisurvey.capture.source import Source
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import label

LOW_RATE_HZ = 10.0  # below this, the default capture of 100 packets takes over ten seconds
# Smaller shares would find milder faults, and also warn of more that do no harm.
MIXED_SHARE = 0.05
LOST_SHARE = 0.01
MOST_JUDGED = 4  # senders, where it is not known which is surveyed
JUDGED_BYTES = 2 << 20  # of the newest packets, for antennas' levels; more are steadier, and slow the window


class Diagnosis(NamedTuple):
    subject: str
    verdict: str
    findings: list[Finding]
    healthy: bool


def antenna_levels(packets: Packets) -> np.ndarray:
    """Return each antenna's mean level in dBm; NaN for one that most packets lack. Empty if they have no level."""
    with_level = packets if packets.level_known.all() else packets[packets.level_known]
    codec = CODECS.get(packets.hardware)
    return codec.usual_antenna_db(_newest(with_level)) if codec and len(with_level) else np.empty(0)


def _newest(packets: Packets) -> Packets:
    return packets[-max(JUDGED_BYTES // packets.bytes_each, 1) :]


def check_packets(packets: Packets, rate_hz: float) -> list[Finding]:
    """Judge the latest packets that one receiver has from one sender."""
    if not (codec := CODECS.get(packets.hardware)):  # a replayed array of CSI has no hardware to mend
        return []
    findings = []
    if rate_hz < LOW_RATE_HZ:
        problem = f"Only {rate_hz:.1f} packets a second arrive: captures will be slow."
        findings.append(Finding(problem, codec.send_faster, False))
    findings += [Finding(*advice, False) for advice in codec.advice(_newest(packets))]
    for field, what in (("streams", "number of streams"), ("width_mhz", "channel width")):
        odd = 1 - np.bincount(packets.meta[field]).max() / len(packets)
        if odd > MIXED_SHARE:
            problem = f"The {what} keeps changing, so {odd:.0%} of packets will be set aside. Fix the sender's rate."
            findings.append(Finding(problem, codec.fix_rate, False))
    return findings


def check_this_machine() -> Diagnosis:
    if sys.platform != "linux":
        return Diagnosis("This machine", "It cannot host an Intel 5300: the CSI driver needs Linux.", [], False)
    findings = forwarder.check_machine() + forwarder.check_stream(0.0)[0]
    ready = not any(finding.blocking for finding in findings)
    return Diagnosis("This machine", "Its card is set up." if ready else "It cannot give CSI itself.", findings, ready)


def diagnose(hub: Hub, check_machine: bool = False) -> list[Diagnosis]:
    """Examine every source and receiver. With none running, or when asked, examine this machine too."""
    sources, receivers = hub.sources(), hub.receivers()
    found = [check_this_machine()] if check_machine or not sources else []
    connected = {status.source for status in receivers if status.online}
    for source, running, error in sources:
        if error:
            found.append(Diagnosis(source.label, f"It has stopped: {error}", [], False))
        elif source.playback:
            found.append(Diagnosis(source.label, REPLAY_STATES[source.playback.state], [], True))
        elif running and source.needs_acceptance and source not in connected:
            found.append(Diagnosis(source.label, "No receiver is connected.", _unreached(source), False))
    transmitter = hub.surveyed_sender()
    surveyed = {route.sender(transmitter) for route in hub.routes().values()}
    # A replay's receiver that has nothing to play is no fault.
    return found + [_examine(status, surveyed) for status in receivers if status.senders or not status.source.playback]


def _unreached(source: Source) -> list[Finding]:
    if not isinstance(source, TcpSource):
        return []
    if source.host.startswith("127."):
        problem = (
            "Only this machine can connect. For others, choose a network: Receivers > Add source, or doctor --listen."
        )
        return [Finding(problem, f"{source.command()}  # for a card in this machine", True)]
    return [
        Finding("The forwarder may not be running. On the receiver:", f"{source.command()} --doctor", True),
        Finding("Or, on a receiver with Nexmon:", f"{source.command(nexmon=True)} --doctor", True),
        Finding("A firewall on this machine may be in the way.", f"sudo ufw allow {source.port}/tcp", True),
    ]


def _examine(status: ReceiverStatus, surveyed: Collection[int | None]) -> Diagnosis:
    name = status.receiver.name + (" (simulated)" if status.source.simulated else "")
    if not status.online:
        return Diagnosis(name, f"Offline: {status.reason}.", [], False)
    if status.backlog:
        return Diagnosis(name, BACKLOG, [], False)
    machine = status.source.machine_findings(status.receiver)
    if not status.senders:
        if any(finding.blocking for finding in machine):
            return Diagnosis(name, "Online, but not set up for CSI.", machine, False)
        return Diagnosis(
            name, "Online, but it hears nothing. It may be out of range.", machine + _causes(status), False
        )
    findings = [finding for finding in machine if not finding.blocking] + _check_senders(status, surveyed)
    if status.lost > LOST_SHARE * status.packets:
        problem = f"{status.lost:,} packets were lost between its driver and the app. Use Ethernet, or send less often."
        findings.append(Finding(problem, "", False))
    return Diagnosis(name, f"{status.rate_hz:.0f} packets a second arrive.", findings, True)


def _check_senders(status: ReceiverStatus, surveyed: Collection[int | None]) -> list[Finding]:
    """Judge each surveyed sender by itself, so that a busy neighbour neither hides its faults nor lends it any."""
    judged = [window for window in status.senders if window.sender in surveyed]
    if not judged:
        judged = sorted(status.senders, key=lambda window: window.rate_hz, reverse=True)[:MOST_JUDGED]
    findings = []
    for sender, rate_hz, held in judged:
        prefix = f"{label(sender)}: " if len(status.senders) > 1 else ""
        findings += [found._replace(problem=prefix + found.problem) for found in check_packets(held.packets, rate_hz)]
    return findings


def _causes(status: ReceiverStatus) -> list[Finding]:
    """List why a receiver may hear nothing. The forwarder stands alone, so it holds the causes for its radios."""
    if status.source.simulated:
        return []
    codec = status.source.codec_of(status.receiver)
    if codec is None:  # a bare stream that has said nothing yet is most likely log_to_server's
        return USUAL_CAUSES[INTEL_5300]
    return USUAL_CAUSES.get(codec.name) or [Finding(*advice, True) for advice in codec.silence_advice]
