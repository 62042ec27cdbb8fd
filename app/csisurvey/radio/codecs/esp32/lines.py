"""The CSV lines of ESP32-CSI-Tool and esp-csi to arrays, and back."""

import re
from collections import defaultdict
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from csisurvey.radio.clocks import Clock, settle_log_times, steady_wall_times
from csisurvey.radio.decoded import WALL_CLOCK_S, Decoded
from csisurvey.radio.packets import META, Packets
from csisurvey.radio.senders import label

NAME = "esp32"
MARK = b"CSI_DATA,"
LONGEST_LINE = 8192
BLOCK_BYTES = 1 << 20

_COMMON = (
    *("rssi", "rate", "sig_mode", "mcs", "bandwidth", "smoothing", "not_sounding", "aggregation", "stbc"),
    *("fec_coding", "sgi", "noise_floor", "ampdu_cnt", "channel", "secondary_channel", "timestamp_us", "ant"),
    *("sig_len", "rx_state"),
)
_SHORT = ("rssi", "rate", "noise_floor", "fft_gain", "agc_gain", "channel", "timestamp_us", "sig_len", "rx_state")
CSI_TOOL, ESP_CSI, ESP_CSI_C5 = 26, 25, 15
"""The variants, each known by its number of columns."""
COLUMNS = {
    CSI_TOOL: (*_COMMON, "real_time_set", "real_timestamp", "len"),
    ESP_CSI: (*_COMMON, "len", "first_word"),
    ESP_CSI_C5: (*_SHORT, "len", "first_word"),
}
"""By variant, the numbers between the address and the array."""

_WIDE = {"timestamp_us": "<u4", "id": "<i8", "real_timestamp": "<f8"}
HEADER = np.dtype(
    [(name, _WIDE.get(name, "<i2")) for name in dict.fromkeys(("variant", "id", "pairs", *chain(*COLUMNS.values())))]
)
"""Every variant's columns; `pairs` counts the values printed, which `len` does not always do."""

_LINE = re.compile(
    rb"CSI_DATA,([\w-]{1,18}),((?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}),((?:-?\d{1,10}(?:\.\d{1,9})?,){11,22})"
    rb'"?\[([-\d, ]{1,%d})\]' % LONGEST_LINE
)
_SPACES = bytes.maketrans(b",", b" ")
FEWEST_PAIRS, MOST_PAIRS = 26, 512
LEGACY_PAIRS = 64
LEGACY_TONES = {52: np.r_[-26:0, 1:27], 51: np.r_[-26:0, 2:27]}
"""By their count, the tones that `_tones` keeps of the legacy preamble, in steps from the primary channel's centre."""


def decode(data: bytes) -> Decoded:
    """Decode a whole log. Times are the board's Unix time where it was set, else its own clock."""
    decoder = StreamDecoder()
    blocks = [decoder.feed(data[at : at + BLOCK_BYTES]) for at in range(0, len(data), BLOCK_BYTES)]
    packets = Packets.join([*blocks, decoder.feed(b"\n")])
    settle_log_times(packets, decoder.clock)
    real = packets.header["real_timestamp"]
    if len(real) and real.min() > WALL_CLOCK_S:
        packets.meta["time_s"] = steady_wall_times(real, packets.header["timestamp_us"])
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
        *lines, self._rest = (self._rest + chunk).replace(b"\r", b"\n").split(b"\n")
        if len(self._rest) > 2 * LONGEST_LINE:
            self.skipped_bytes += len(self._rest) - LONGEST_LINE
            self._rest = self._rest[-LONGEST_LINE:]
        found = []
        for line in lines:
            # A line cut short runs straight into the next, so any mark may be the start of a whole one.
            before, *pieces = line.split(MARK)
            if before.endswith((b"]", b']"')):  # the end of a line whose start was lost
                self.skipped_bytes += len(before)
            for piece in pieces:
                if parsed := _parse(MARK + piece):
                    found.append(parsed)
                else:
                    self.skipped_bytes += len(MARK) + len(piece)
        return _packets(found, self.clock)


def encode(packets: Packets) -> bytes:
    """Write packets as lines of the variant that they came in. The subcarriers that were dropped are zero."""
    lines = []
    for raw, header, sender in zip(packets.raw, packets.header, packets.meta["sender"].tolist(), strict=True):
        fields = dict(zip(HEADER.names or (), header.item(), strict=True))
        tones = _tones(fields["variant"], fields["pairs"], fields["secondary_channel"])
        pairs = np.zeros((fields["pairs"], 2), int)
        pairs[tones] = raw[0, 0, : len(tones), ::-1]
        fields["real_timestamp"] = f"{fields['real_timestamp']:.6f}"
        numbers = ",".join(str(fields[name]) for name in COLUMNS[fields["variant"]])
        values = map(str, pairs.ravel().tolist())
        address = label(sender) if sender else "00:00:00:00:00:00"
        if fields["variant"] == CSI_TOOL:
            lines.append(f"CSI_DATA,PASSIVE,{address},{numbers},[{' '.join(values)} ]\n")
        else:
            lines.append(f'CSI_DATA,{fields["id"]},{address},{numbers},"[{",".join(values)}]"\n')
    return "".join(lines).encode()


class _Line(NamedTuple):
    variant: int
    id: int
    sender: int
    columns: bytes  # the text of the numbers between the address and the array
    values: np.ndarray


def _parse(line: bytes) -> _Line | None:
    match = _LINE.match(line)
    if not match:
        return None
    number, address, columns, array = match.groups()
    variant = columns.count(b",") + 4  # with the mark, the id, the address and the array
    try:
        values = np.fromstring(array.translate(_SPACES), np.int64, sep=" ")
    except ValueError:
        return None
    if variant not in COLUMNS or len(values) % 2 or not FEWEST_PAIRS <= len(values) // 2 <= MOST_PAIRS:
        return None
    stated = columns.rsplit(b",", 3)[-2 if variant == CSI_TOOL else -3]
    # ESP32-CSI-Tool can state every field's length and print only the first. Any other count means lost characters.
    if stated != b"%d" % len(values) and (variant, len(values)) != (CSI_TOOL, 2 * LEGACY_PAIRS):
        return None
    sender = int(address.replace(b":", b""), 16)
    return _Line(variant, int(number) if number.isdigit() else 0, sender, columns, values)


@cache
def _tones(variant: int, pairs: int, secondary_channel: int) -> np.ndarray:
    """Return which pairs carry signal, lowest frequency first.

    The older chips begin with the 64 tones of the legacy preamble, which is the part that every packet has. With no
    secondary channel these come in FFT order, and pair 1 is lost to the invalid first word.
    """
    if variant == ESP_CSI_C5 or pairs < LEGACY_PAIRS:
        return np.arange(2, pairs)
    return np.r_[6:32, 33:59] if secondary_channel else np.r_[38:64, 2:27]


def _packets(lines: list[_Line], clock: Clock) -> Packets:
    header, meta = np.zeros(len(lines), HEADER), np.zeros(len(lines), META)
    header["id"] = [line.id for line in lines]
    meta["sender"] = [line.sender for line in lines]
    groups = defaultdict(list)
    for row, line in enumerate(lines):
        groups[line.variant, len(line.values) // 2].append(row)
    parts = []
    for (variant, pairs), numbers in groups.items():
        rows = np.array(numbers)
        table = np.fromstring(b"".join(lines[row].columns for row in numbers)[:-1], sep=",").reshape(len(rows), -1)
        for name, column, whole in zip(COLUMNS[variant], table.T, table.astype(np.int64).T, strict=True):
            header[name][rows] = column if name == "real_timestamp" else whole
        header["variant"][rows] = variant
        header["pairs"][rows] = pairs
        printed = np.array([lines[row].values for row in numbers]).reshape(len(rows), pairs, 2)
        secondary = header["secondary_channel"][rows]
        for channel in np.unique(secondary).tolist():
            these = secondary == channel
            parts.append((rows[these], printed[these][:, _tones(variant, pairs, channel), ::-1]))
    raw = np.zeros((len(lines), 1, 1, max((part.shape[1] for _, part in parts), default=0), 2), np.int16)
    for rows, part in parts:
        raw[rows, 0, 0, : part.shape[1]] = part
        meta["subcarriers"][rows] = part.shape[1]
    meta["time_s"] = clock.read(header["timestamp_us"]).seconds
    meta["rss_dbm"] = np.minimum(header["rssi"], 127)
    meta["width_mhz"] = np.where(header["variant"] == ESP_CSI_C5, 0, 20)  # the legacy preamble is always 20 MHz wide
    meta["channel"] = header["channel"].clip(min=0)
    meta["streams"] = meta["antennas"] = 1
    return Packets(NAME, raw, meta, header)
