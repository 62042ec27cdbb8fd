"""The lines of ESP32-CSI-Tool, esp-csi and esp-radar to arrays, and back."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import numpy as np

from csisurvey.radio.clocks import Clock, adopt_wall_times, settle_log_times
from csisurvey.radio.codecs.esp32.columns import COLUMNS, CSI_TOOL, HEADER, RADARS, line_of
from csisurvey.radio.codecs.esp32.fields import Fields, Lines
from csisurvey.radio.codecs.esp32.integers import read_integers
from csisurvey.radio.codecs.esp32.layouts import LEGACY_PAIRS, as_printed, signal_tones
from csisurvey.radio.decoded import Decoded, keep_freed_pages
from csisurvey.radio.packets import META, Packets
from csisurvey.radio.senders import label

NAME = "esp32"
NO_ADDRESS = "00:00:00:00:00:00"
LONGEST_LINE = 8192
BLOCK_BYTES = 1 << 19  # larger blocks leave the processor's cache, and smaller ones add overhead
FEWEST_PAIRS, MOST_PAIRS = 26, 512

RADAR_COLUMNS = 3  # before the address
OTHER_COLUMNS = 7  # the mark, the id, the address, the array, the last two numbers, and the first, which has no comma
_ADDRESS = re.compile(rb"(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}")


def decode(data: bytes) -> Decoded:
    """Decode a whole log. Times are Unix times where the logger or the board gave them, else the board's own clock."""
    keep_freed_pages(32 * BLOCK_BYTES)
    decoder = StreamDecoder()
    blocks = (data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES))
    batches, host_times = zip(*map(decoder.feed_with_host_times, chain(blocks, [b"\n"])), strict=True)
    packets = Packets.join([batch for batch in batches if len(batch)] or batches[:1])
    settle_log_times(packets, decoder.clock)
    host_s = np.concatenate(host_times)
    adopt_wall_times(packets, host_s if host_s.any() else packets.header["real_timestamp"])
    return Decoded(packets, decoder.skipped_bytes, np.arange(len(packets)), len(packets))


class StreamDecoder:
    """Decode text that arrives in chunks cut anywhere. Boot messages and headings pass; broken CSI lines count."""

    def __init__(self) -> None:
        self.skipped_bytes = 0
        self._rest = b""
        self.clock = Clock()

    @property
    def mid_record(self) -> bool:
        return bool(self._rest)

    def feed(self, chunk: bytes) -> Packets:
        """Return the packets whose lines this chunk completes. Times are the board's clock."""
        return self.feed_with_host_times(chunk)[0]

    def feed_with_host_times(self, chunk: bytes) -> tuple[Packets, np.ndarray]:
        """Also return the Unix time that was added to each line, or 0, [packet]."""
        text, _, self._rest = (self._rest + chunk).replace(b"\r", b"\n").rpartition(b"\n")
        if len(self._rest) > 2 * LONGEST_LINE:
            self.skipped_bytes += len(self._rest) - LONGEST_LINE
            self._rest = self._rest[-LONGEST_LINE:]
        lines = Lines(text)
        packets, whole = _packets(lines.fields) if len(lines) else (_blank(0, 0), np.zeros(0, bool))
        packets.meta["time_s"] = self.clock.read(packets.header["timestamp_us"]).seconds
        self.skipped_bytes += lines.damaged_bytes(whole)
        return packets, lines.host_times()[whole]


def encode(packets: Packets) -> bytes:
    """Write packets as lines of the variant that they came in. The subcarriers that were dropped are zero."""
    lines = []
    forms = packets.meta[["sender", "width_mhz", "subcarriers"]].tolist()
    for raw, header, (sender, width_mhz, subcarriers) in zip(packets.raw, packets.header, forms, strict=True):
        fields = dict(zip(HEADER.names or (), header.item(), strict=True))
        printed = as_printed(raw[0, 0, :subcarriers, ::-1], width_mhz, fields)
        fields["real_timestamp"] = f"{fields['real_timestamp']:.6f}"
        numbers = ",".join(str(fields[name]) for name in COLUMNS[fields["variant"]])
        values = list(map(str, printed.ravel().tolist()))
        address = label(sender) if sender else NO_ADDRESS
        lines.append(line_of(fields["variant"], fields["id"], address, numbers, values) + "\n")
    return "".join(lines).encode()


@lru_cache(256)
def _sender(address: bytes) -> int:
    """Return -1 for a damaged address."""
    return int(address.replace(b":", b""), 16) if _ADDRESS.fullmatch(address) else -1


def _number(text: bytes) -> float:
    """Return NaN for anything but a number of a likely size."""
    try:
        return number if abs(number := float(text)) < 2**32 else np.nan
    except ValueError:
        return np.nan


def _blank(count: int, subcarriers: int) -> Packets:
    raw = np.zeros((count, 1, 1, subcarriers, 2), np.int16)
    return Packets(NAME, raw, np.zeros(count, META), np.zeros(count, HEADER))


def _headers(fields: Fields) -> tuple[np.ndarray, np.ndarray]:
    """Return each line's header, and whether it is whole."""
    is_radar = np.array([time is not None for time in fields.radar_time])
    commas = np.array([columns.count(b",") for columns in fields.columns])
    numbers = read_integers(fields.columns, np.int64)
    last_but_one = np.array(list(map(_number, fields.last_but_one)))
    last = np.array(list(map(int, fields.last)))
    variants = commas + OTHER_COLUMNS + np.where(is_radar, RADAR_COLUMNS, 0)
    readable = (numbers.counts == commas + 1) & np.isfinite(last_but_one)

    header, whole = np.zeros(len(commas), HEADER), np.zeros(len(commas), bool)
    header["variant"] = variants
    header["id"] = [int(text) if text.removeprefix(b"-").isdigit() else 0 for text in fields.id]
    for variant in COLUMNS.keys() & set(variants.tolist()):
        rows = np.flatnonzero(readable & (variants == variant) & (is_radar == (variant in RADARS)))
        if not len(rows):
            continue
        table = numbers.table(rows, len(COLUMNS[variant]) - 2).T
        before_last = last_but_one[rows] if variant == CSI_TOOL else last_but_one[rows].astype(np.int64)
        for name, column in zip(COLUMNS[variant], [*table, before_last, last[rows]], strict=True):
            header[name][rows] = column
        whole[rows] = True
    return header, whole


def _packets(fields: Fields) -> tuple[Packets, np.ndarray]:
    """Return the packets of the lines that are whole, without times, and a flag for each line that is."""
    header, whole = _headers(fields)
    senders = np.array(list(map(_sender, fields.address)))
    arrays = read_integers(fields.array, np.int16)
    counts = arrays.counts
    # ESP32-CSI-Tool can state every field's length and print only the first. Any other count means lost characters.
    whole &= (counts == header["len"]) | ((header["variant"] == CSI_TOOL) & (counts == 2 * LEGACY_PAIRS))
    whole &= (counts % 2 == 0) & (counts >= 2 * FEWEST_PAIRS) & (counts <= 2 * MOST_PAIRS) & (senders >= 0)
    header["pairs"] = counts // 2
    lines = np.flatnonzero(whole)
    if not whole.all():
        header = header[lines]

    parts = []
    for (pairs, variant, secondary_channel, first_word), rows in _forms(header):
        printed = arrays.table(lines[rows], 2 * pairs).reshape(-1, pairs, 2)
        found = signal_tones(printed, variant, secondary_channel, first_word)
        parts += [(rows[these], width_mhz, tones) for these, width_mhz, tones in found if len(these)]

    blank = _blank(len(header), max((tones.shape[1] for *_, tones in parts), default=0))
    raw, meta = blank.raw, blank.meta
    for rows, width_mhz, tones in parts:
        raw[rows, 0, 0, : tones.shape[1], 0], raw[rows, 0, 0, : tones.shape[1], 1] = tones[..., 1], tones[..., 0]
        meta["subcarriers"][rows], meta["width_mhz"][rows] = tones.shape[1], width_mhz
    meta["sender"] = senders[lines]
    meta["rss_dbm"] = np.where(header["rssi"] == 0, np.nan, np.minimum(header["rssi"], 127))
    meta["channel"] = header["channel"].clip(min=0)
    meta["streams"] = meta["antennas"] = 1
    return Packets(NAME, raw, meta, header), whole


def _forms(header: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Group packets by the fields that decide their layout. Yield those fields, and the packets' numbers."""
    forms = np.stack([header[name] for name in ("pairs", "variant", "secondary_channel", "first_word")], axis=1)
    codes = forms.view(np.int64)[:, 0]  # four fields of 16 bits
    for code in np.unique(codes):
        rows = np.flatnonzero(codes == code)
        yield forms[rows[0]].tolist(), rows
