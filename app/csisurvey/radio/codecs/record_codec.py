"""What the codecs of length-prefixed records share: telling their logs, reading them in blocks, and streaming."""

import io
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from csisurvey.radio.clocks import Clock, forget_if_stopped, steady_wall_times
from csisurvey.radio.codecs.codec import LEAST_READABLE_SHARE, Codec, Match, Unreadable
from csisurvey.radio.codecs.framing import Bytes, Framing, Rows
from csisurvey.radio.decoded import Decoded, Gatherer, is_wall_time, keep_freed_pages
from csisurvey.radio.packets import META, Packets, zero_raw

BLOCK_BYTES = 1 << 21  # larger blocks need fewer calls, but fall out of the processor's cache
SPARE_BYTES = 128  # after the last record, so that a field of fixed size may be read from one that is too short for it


class Batch(NamedTuple):
    packets: Packets  # whose times are Unix times where the records have them, and else 0
    rows: np.ndarray  # [packet] which record it came from
    unreadable_bytes: int = 0  # of records that are whole, but whose CSI cannot be read


class RecordCodec(Codec):
    """A format in which each packet is one record, and each header has the radio's clock.

    A card that gives each antenna a gain of its own has their levels in the header field `antenna_dbm`, with 0 for an
    unknown one. `Packets.csi` applies them.
    """

    framings: tuple[Framing, ...]  # of which a log keeps to one
    file_marks: tuple[bytes, ...] = ()  # bytes that may come before a log's first record

    @abstractmethod
    def unpack(self, data: Bytes, starts: np.ndarray, ends: np.ndarray, framing: Framing) -> Batch:
        """Decode one or more whole records. At least SPARE_BYTES follow the last."""

    def why_unreadable(self, data: bytes) -> str | None:
        """Say what keeps a log's records from being read, if it is not damage."""
        return None

    def sniff(self, start: bytes) -> Match:
        if self.opening(start):
            return Match.CERTAIN
        searched = start[: 3 * self.longest_record]  # its start may be cut off
        return Match.LIKELY if any(framing.occurs_in(searched) for framing in self.framings) else Match.NO

    def opening(self, start: Bytes) -> tuple[Framing, int] | None:
        """Return the framing of a log that starts so, and where its first record is; None if it is not there."""
        for mark, framing in product((b"", *self.file_marks), self.framings):
            if start[: len(mark)] == mark and framing.starts_at(start, len(mark)):
                return framing, len(mark)
        return None

    def decode(self, data: bytes) -> Decoded:
        return self._decode(io.BytesIO(data), len(data))

    def stream(self, head: bytes = b"") -> "RecordStream":
        return RecordStream(self)

    def read(self, file: io.BufferedIOBase, size: int) -> Decoded:
        decoded = self._decode(file, size)
        if decoded.skipped_bytes > (1 - LEAST_READABLE_SHARE) * size:
            file.seek(0)
            if fault := self.fault(file.read(), decoded):
                raise Unreadable(fault)
        return decoded

    def pieces(self, file: io.BufferedIOBase, size: int, with_csi: bool = True) -> Iterator[Decoded]:
        reader = _Reader(self)
        records = skipped = 0
        for _, (packets, rows, _) in reader.read(file, size):
            _date_log(packets)
            yield Decoded(packets, reader.skipped_bytes - skipped, rows - records, reader.records - records)
            records, skipped = reader.records, reader.skipped_bytes
        yield Decoded(self.no_packets(), reader.skipped_bytes - skipped, np.zeros(0, int), reader.records - records)

    def fault(self, data: bytes, decoded: Decoded) -> str | None:
        read = len(data) - decoded.skipped_bytes
        written = data.rstrip(b"\0")  # a crash can leave a long tail of zeros, which is not CSI that was lost
        if read >= LEAST_READABLE_SHARE * len(written):
            return None
        if len(written) <= self.longest_record:
            ends = [end for framing in self.framings for end in framing.headers(written)[1]]
            if len(ends) == 1 and ends[0] > len(data):
                return None  # the logger stopped within its first record
        return self.why_unreadable(data) or (
            f"is a damaged {self.title} log: only {len(decoded.packets):,} packets can be read, and "
            f"{len(written) - read:,} bytes cannot. Copy it again in binary mode, or record it again."
        )

    def packets(self, header: np.ndarray, parts: Sequence[tuple[Rows, np.ndarray]], antennas: int = 1) -> Packets:
        """Put together groups of rows that each have CSI of one shape, in at least so many antenna slots.

        Of `meta`, only what the shapes tell is filled in.
        """
        meta = np.zeros(len(header), META)
        shapes = [(1, antennas, 1), *(part.shape[1:4] for _, part in parts)]
        shape = (len(header), *map(max, zip(*shapes, strict=True)), 2)
        alone = len(parts) == 1 and parts[0][1].shape == shape
        raw = parts[0][1].astype(np.int16, copy=False) if alone else zero_raw(shape, np.int16)
        for rows, part in parts:
            streams, chains, tones = part.shape[1:4]
            if not alone:
                raw[rows, :streams, :chains, :tones] = part
            meta["streams"][rows] = streams
            meta["antennas"][rows] = (1 << chains) - 1
            meta["subcarriers"][rows] = tones
        return Packets(self.name, raw, meta, header)

    def no_packets(self) -> Packets:
        return self.packets(np.zeros(0, self.header), [])

    def _decode(self, file: io.BufferedIOBase, size: int) -> Decoded:
        reader = _Reader(self)
        largest: tuple[int, ...] = (1, 1, 1, 2)  # of the packets so far

        def allocate(count: int, _streams: int) -> Packets:
            raw = zero_raw((count, *largest), np.int16)
            return Packets(self.name, raw, np.zeros(count, META), np.zeros(count, self.header))

        gathered, packets = Gatherer(allocate), None
        numbers: list[np.ndarray] = []
        for share, (batch, rows, _) in reader.read(file, size):
            if share == 1 and not numbers:  # the only batch needs no copy
                packets = batch
            else:
                if (shape := tuple(map(max, largest, batch.raw.shape[1:]))) != largest:
                    largest = shape
                    gathered.start_part()
                gathered.reserve(share, len(batch), largest[0]).write(0, batch)
            numbers.append(rows)
        packets = packets or gathered.packets()
        _date_log(packets)
        return Decoded(packets, reader.skipped_bytes, np.concatenate(numbers or [np.zeros(0, int)]), reader.records)


class _Reader:
    """Follows one log or stream from block to block."""

    def __init__(self, codec: RecordCodec) -> None:
        self._codec = codec
        self._framings = codec.framings  # those that are still possible
        self._at_start = True
        self.records = self.skipped_bytes = 0

    def read(self, file: io.BufferedIOBase, size: int) -> Iterator[tuple[float, Batch]]:
        """Yield a file's batches that have packets, each with the share of the file at which it ends."""
        # Joining two blocks' packets would cost more than the cache saves.
        block_bytes = size if size <= 2 * BLOCK_BYTES else BLOCK_BYTES
        keep_freed_pages(4 * block_bytes)
        buffer = np.empty(block_bytes + SPARE_BYTES, np.uint8)
        held = done = 0
        final = False
        while not final:
            room = len(buffer) - SPARE_BYTES
            held += file.readinto(buffer.data[held : min(room, size - done)])  # the log may be growing
            final = held < room or done + held == size
            batch, consumed = self.take(buffer.data, held, final)
            done += consumed
            if len(batch.packets):
                yield done / size, batch
            held -= consumed
            buffer[:held] = buffer[consumed : consumed + held]
            if held > room // 2:
                buffer = np.concatenate([buffer, buffer])

    def take(self, data: Bytes, size: int, final: bool) -> tuple[Batch, int]:
        """Decode the first `size` bytes. Return their packets, numbered within the log, and the bytes done with."""
        view, mark_bytes = memoryview(data), 0
        may_have_mark = self._at_start and self._codec.file_marks
        if may_have_mark and (opening := self._codec.opening(view[:size])):
            self._framings, mark_bytes = opening[:1], opening[1]
        elif may_have_mark and not final and size <= self._framings[0].head.itemsize:
            return Batch(self._codec.no_packets(), np.zeros(0, int)), 0
        self._at_start = False
        tried = [(framing, framing.find(view[mark_bytes:size], final)) for framing in self._framings]
        framing, (starts, ends, consumed, skipped) = min(tried, key=lambda pair: pair[1].skipped)
        if len(starts):
            self._framings = (framing,)
            batch = self._codec.unpack(view[mark_bytes:], starts, ends, framing)
        else:
            batch = Batch(self._codec.no_packets(), starts)
        batch.rows[:] += self.records
        self.records += len(starts)
        self.skipped_bytes += skipped + batch.unreadable_bytes
        return batch, mark_bytes + consumed


class RecordStream:
    """The StreamDecoder of a RecordCodec."""

    def __init__(self, codec: RecordCodec) -> None:
        self._reader = _Reader(codec)
        self._clock = Clock()
        self._rest = b""

    @property
    def skipped_bytes(self) -> int:
        return self._reader.skipped_bytes

    @property
    def mid_record(self) -> bool:
        return bool(self._rest)

    def feed(self, chunk: bytes) -> Packets:
        data = b"".join([self._rest, chunk, bytes(SPARE_BYTES)])
        size = len(data) - SPARE_BYTES
        batch, consumed = self._reader.take(data, size, final=False)
        self._rest = data[consumed:size]
        packets = batch.packets
        radio_s = self._clock.read(packets.header["timestamp_us"]).seconds
        if not is_wall_time(packets.meta["time_s"]).all():
            packets.meta["time_s"] = radio_s
        return packets


def wall_microseconds(packets: Packets) -> np.ndarray:
    """Return each packet's Unix time for a record to hold, or 0 where it has none."""
    time_s = packets.meta["time_s"]
    return np.rint(np.where(is_wall_time(time_s), time_s, 0) * 1e6).astype(np.uint64)


def _date_log(packets: Packets) -> None:
    """Keep a log's Unix times if most packets have one, and else use the radio's clock."""
    time_s, clock_us = packets.meta["time_s"], packets.header["timestamp_us"]
    dated = is_wall_time(time_s)
    if 2 * np.count_nonzero(dated) <= len(dated):
        time_s[:] = Clock().read(clock_us).seconds
        forget_if_stopped(time_s)
        return
    if not dated.all():
        radio_s = Clock().read(clock_us).seconds
        time_s[~dated] = radio_s[~dated] + np.interp(radio_s[~dated], radio_s[dated], (time_s - radio_s)[dated])
    time_s[:] = np.maximum.accumulate(steady_wall_times(time_s, clock_us))
