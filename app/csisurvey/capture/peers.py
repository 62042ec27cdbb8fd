"""What a remote receiver's bytes mean. Each kind of peer turns them into reports, or raises BadPeer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Annotated

import msgspec
import numpy as np

from csisurvey.capture import forwarder
from csisurvey.capture.clocks import ArrivalClock, PingedClock, stamp
from csisurvey.capture.forwarder import (
    BATCH,
    BATCH_HEAD,
    HELLO,
    INTEL_5300,
    MAGIC,
    MESSAGE,
    PING,
    PONG,
    PONG_BODY,
    TUNED_BATCH,
    TUNING,
    Finding,
)
from csisurvey.capture.routing import SENDER_PREFIX
from csisurvey.capture.source import Receiver, Sink
from csisurvey.radio.codecs.codec import Codec, StreamDecoder
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.codecs.sniffing import SniffingDecoder
from csisurvey.radio.packets import Packets, channel_at

MOST_BYTES_A_SECOND = 4 * 2**20  # over ten times what a card makes at 1,000 packets a second
MOST_BURST_BYTES = forwarder.MOST_BACKLOG_BYTES + MOST_BYTES_A_SECOND
MOST_MESSAGE_BYTES = 2**18
MOST_DAMAGED_BYTES = 8192  # a peer is dropped once it has sent this many more damaged bytes than good ones
TIME_BYTES = 8  # each packet's time in a batch
PING_S = 0.5
STALL_S = 5.0
BARE_STALL_S = 30.0
NOT_CSI = "it sent data that is not CSI in any known format"
NO_PACKETS = SniffingDecoder().feed(b"")


class BadPeer(Exception):
    """The reason to drop a peer."""


class Peer(ABC):
    """One remote receiver. Its listener calls `take` with what arrives, and `tick` several times a second."""

    _decoder: StreamDecoder

    def __init__(self, receiver: Receiver, now: float) -> None:
        self.receiver = receiver
        self.heard_at = now
        self._allowance = float(MOST_BURST_BYTES)  # a token bucket: the bytes that it may still send
        self._excess_damage = 0

    def take(self, data: bytes, sink: Sink, now: float) -> None:
        self._allowance = min(self._allowance + abs(now - self.heard_at) * MOST_BYTES_A_SECOND, MOST_BURST_BYTES)
        self.heard_at = now
        self.charge(len(data))
        self._read(data, sink, now)

    def charge(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise BadPeer(f"it sent more than the limit of {MOST_BYTES_A_SECOND // 2**20} MB a second")

    @property
    @abstractmethod
    def codec(self) -> Codec: ...

    @abstractmethod
    def tick(self, sink: Sink, now: float) -> bytes:
        """Do what is due, and return what to send to the peer."""

    @abstractmethod
    def _read(self, data: bytes, sink: Sink, now: float) -> None: ...

    def _decode(self, data: bytes) -> Packets:
        before = self._decoder.skipped_bytes
        packets = self._decoder.feed(data)
        skipped = max(self._decoder.skipped_bytes - before, 0)  # the count restarts when a codec takes over
        good = len(data) - skipped
        self._excess_damage = max(0, self._excess_damage + skipped - good)
        if self._excess_damage > max(MOST_DAMAGED_BYTES, 2 * self.codec.longest_record):
            raise BadPeer(NOT_CSI)
        return packets


class BarePeer(Peer):
    """Log records and nothing else, as from `log_to_server`. It is known to listen only while it hears packets."""

    _decoder: SniffingDecoder

    def __init__(self, receiver: Receiver, now: float, connected: bool) -> None:
        super().__init__(receiver, now)
        self._decoder = SniffingDecoder()
        self._clock = ArrivalClock(now)
        self._connected = connected
        self._packets = 0

    @property
    def codec(self) -> Codec:
        return self._decoder.codec

    def _read(self, data: bytes, sink: Sink, now: float) -> None:
        packets = self._decode(data)
        self._packets += len(packets)
        if self._packets:
            sink.deliver(self.receiver, self._clock.date(packets, now))

    def tick(self, sink: Sink, now: float) -> bytes:
        waited = now - self.heard_at
        decoder = self._decoder
        if not self._packets and waited > STALL_S and (decoder.skipped_bytes or decoder.mid_record):
            raise BadPeer(NOT_CSI)
        if self._connected and waited > BARE_STALL_S and decoder.mid_record:
            raise BadPeer("it stalled in the middle of a record")
        self.release(sink, now)
        return b""

    def release(self, sink: Sink, now: float) -> None:
        """Deliver held packets that can be dated by `now`. An open connection shows that the receiver is online."""
        released = self._clock.date(NO_PACKETS, now)
        if len(released) or self._connected:
            sink.deliver(self.receiver, released)


Text = Annotated[str, msgspec.Meta(max_length=600)]


class Hello(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    run: Text  # new each time that the forwarder starts
    findings: Annotated[list[tuple[Text, Text, bool]], msgspec.Meta(max_length=8)]
    hardware: Text = INTEL_5300  # the codec of its records; the first forwarders did not say
    fully_checked: bool = True  # whether its findings would show any reason why it cannot hear
    key_id: Text = ""  # of the key that it claims to hold
    radio: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f:]{0,32}\Z")] = ""  # its radio's MAC address


@dataclass
class Run:
    """How far a forwarder's stream has come. It outlives a connection, so that a resent batch counts once."""

    id: str
    findings: list[Finding]
    codec: Codec
    serial: int = 0
    packets: int | None = None  # how many it has sent, or dropped from its backlog
    overruns: int = 0
    set_up: bool = False  # whether its own checks show that it can hear
    heard_any: bool = False
    keyless_address: str = ""  # once it has proved the key, what it would be known by without
    clock: PingedClock = field(default_factory=PingedClock)

    def greeted(self, hello: Hello) -> None:
        self.findings = [Finding(*finding) for finding in hello.findings]
        self.set_up = hello.fully_checked and not any(finding.blocking for finding in self.findings)


def read_hello(data: bytes) -> tuple[Hello, bytes] | None:
    """Return a forwarder's greeting and the bytes after it, or None while it is incomplete."""
    message = next_message(data, len(MAGIC))
    if message is None:
        return None
    kind, body, end = message
    try:
        hello = msgspec.json.decode(body, type=Hello)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadPeer(f"its greeting is not a forwarder's: {error}") from error
    if kind != HELLO or not hello.name.isprintable():
        raise BadPeer("its greeting is not a forwarder's")
    if hello.name.startswith(SENDER_PREFIX):
        raise BadPeer(f"a forwarder's name cannot start with {SENDER_PREFIX}")
    if hello.hardware not in CODECS:
        raise BadPeer("it forwards hardware that this version cannot read")
    return hello, data[end:]


def next_message(data: bytes, start: int) -> tuple[int, bytes, int] | None:
    if len(data) < start + MESSAGE.size:
        return None
    kind, size = MESSAGE.unpack_from(data, start)
    if size > MOST_MESSAGE_BYTES:
        raise BadPeer(f"it sent a message over the limit of {MOST_MESSAGE_BYTES // 2**10} KB")
    end = start + MESSAGE.size + size
    return (kind, data[end - size : end], end) if end <= len(data) else None


@lru_cache(maxsize=8)
def _channel(mhz: int) -> int:
    return int(channel_at(np.array(mhz)))


class ForwarderPeer(Peer):
    """Our own forwarder, which dates each packet, counts its losses and has a heartbeat."""

    def __init__(self, receiver: Receiver, now: float, run: Run) -> None:
        super().__init__(receiver, now)
        self.run = run
        self._decoder = run.codec.stream()
        self._inbox = b""
        self._pinged = 0.0
        self._advanced = now  # when its last batch came

    @property
    def codec(self) -> Codec:
        return self.run.codec

    def tick(self, sink: Sink, now: float) -> bytes:
        if now - self._advanced > STALL_S:
            raise BadPeer(f"it stalled: no heartbeat for {STALL_S:.0f} s")
        if abs(now - self._pinged) < PING_S:
            return b""
        self._pinged = now
        return PING.pack(now, self.run.serial)

    def _read(self, data: bytes, sink: Sink, now: float) -> None:
        data = self._inbox + data
        start = 0
        batches = []
        while message := next_message(data, start):
            kind, body, start = message
            self.charge(forwarder.Backlog.OVERHEAD - MESSAGE.size)  # or tiny messages could flood within the limit
            if kind == PONG and len(body) == PONG_BODY.size:
                pinged, theirs = PONG_BODY.unpack(body)
                self.run.clock.update(pinged, theirs, now)
            elif kind == BATCH and len(body) >= BATCH_HEAD.size:
                batches.append((0, body))
            elif kind == TUNED_BATCH and len(body) >= TUNING.size + BATCH_HEAD.size:
                batches.append((TUNING.unpack_from(body)[0], body[TUNING.size :]))
            else:
                raise BadPeer("it sent a message that forwarders do not send")
        self._inbox = data[start:]
        for mhz, tuned_alike in groupby(batches, key=itemgetter(0)):
            self._advanced = now
            self._report([body for _, body in tuned_alike], mhz, sink, now)

    def _report(self, batches: list[bytes], mhz: int, sink: Sink, now: float) -> None:
        run = self.run
        stamps, records = [], []
        through = None  # the forwarder's clock at its newest batch
        for body in batches:
            serial, before, count, overruns, closed_at = BATCH_HEAD.unpack_from(body)
            if serial <= run.serial:
                continue
            records_start = BATCH_HEAD.size + TIME_BYTES * count
            if records_start > len(body):
                raise BadPeer("it sent a batch that is cut short")
            if run.packets is not None:
                lost = (before - run.packets) + (overruns - run.overruns)  # from its backlog, and in its kernel
                if lost > 0:
                    sink.lost(self.receiver, lost)
            run.serial = serial
            run.packets = before + count
            run.overruns = overruns
            through = closed_at
            stamps.append(body[BATCH_HEAD.size : records_start])
            records.append(body[records_start:])
        if through is None:
            return
        packets = self._decode(b"".join(records))
        own_s = packets.meta["time_s"] if self.codec.holds_wall_times else np.frombuffer(b"".join(stamps), ">f8")
        times = np.append(own_s, through) + run.clock.offset
        if not (np.isfinite(times).all() and times.max() < now + 1):
            raise BadPeer("its clock makes no sense")
        stamp(packets, times[:-1])
        if mhz:
            packets.meta["channel"] = _channel(mhz)
        run.heard_any = run.heard_any or len(packets) > 0
        sink.deliver(self.receiver, packets)
        if run.heard_any or run.set_up:  # a broken receiver is not silent
            sink.alive(self.receiver, float(times[-1]))
