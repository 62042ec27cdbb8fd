"""The synthetic logs that decode.py times, and how each peer reads them.

To add one, write a function that returns a log of `count` packets, and add a line to LOGS. Each peer gets its fastest
settings, and returns the last packet's CSI as [stream, antenna, subcarrier].
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import csiread
import numpy as np
from CSIKit import reader as csikit

from csisurvey.radio import senders
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.codecs.nexmon import Nexmon
from csisurvey.radio.packets import META, Packets

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # which has a writer for each format
import other_logs as writers


class Log(NamedTuple):
    write: Callable[[int], bytes]
    peers: dict[str, Callable[[str], np.ndarray]]  # the first must return our values, and may add pilots


def intel_packets(count, streams=(1,), frames=True):
    rng = np.random.default_rng(0)
    number = np.arange(count)
    return intel5300.build(
        rng.integers(-60, 60, (count, max(streams), 3, 30, 2), np.int8),
        number / 1000,
        senders.injector(128) * frames,
        number % 20_000 + 1,
        ntx=rng.choice(streams, count),
        antenna_sel=rng.choice([0x24, 0x09, 0x12], count),
    )


def intel_log(streams, frames):
    def by_csiread(path):
        peer = csiread.Intel(path, 3, max(streams), if_report=False)
        peer.read()
        return peer.csi[-1].T

    peers = {"csiread": by_csiread, "CSIKit": partial(by_csikit, csikit.IWLBeamformReader)}
    return Log(lambda count: intel5300.encode(intel_packets(count, streams, frames)), peers)


def nexmon_log(chip, chip_field, width_mhz, cores=1):
    """Make frames with as many streams as cores. Their largest values are those to which csiread scales floats."""
    codec, tuned = Nexmon(), width_mhz // 20
    tones = np.rint(codec.tones_hz(width_mhz, 48 * tuned) / 312.5e3).astype(int)

    def write(count):
        turn = np.random.default_rng(0).uniform(0.1, 0.3, (count, cores, cores, 1)).astype(np.float32) * tones
        raw = 8 * np.rint(200 * np.stack([np.cos(turn), np.sin(turn)], axis=-1)).astype(np.int16)
        meta, header = np.zeros(count, META), np.zeros(count, codec.header)
        meta["time_s"], meta["key"] = 1.7e9 + np.arange(count) / 100, 16 * np.arange(count)
        meta["sender"], meta["width_mhz"], meta["antennas"] = 0x0A1B2C3D4E5F, width_mhz, 2**cores - 1
        header[:] = -50, 0x88, {20: 0xD024, 80: 0xE02A}[width_mhz], chip_field, tuned, 2**cores - 1
        return codec.encode(Packets(codec.name, raw, meta, header))

    def by_csiread(path):
        peer = csiread.Nexmon(path, chip, width_mhz, if_report=False)
        peer.read()
        return peer.csi[-cores * cores :, tones].reshape(cores, cores, -1).swapaxes(0, 1)

    return Log(write, {"csiread": by_csiread, "CSIKit": partial(by_csikit, csikit.NEXBeamformReader)})


def esp32_tool_log(count):
    values = np.random.default_rng(0).integers(-40, 40, (min(count, 1000), 128))
    arrays = [" ".join(map(str, row)) for row in values.tolist()]
    columns = "-53,11,1,0,1,0,1,0,0,0,0,-95,0,2,1"
    lines = (
        f"CSI_DATA,AP,3C:71:BF:6D:2A:78,{columns},{1000 * n},0,83,0,0,{n / 1000:.6f},384,[{arrays[n % 1000]} ]\n"
        for n in range(count)
    )
    return "".join(lines).encode()


def esp32_by_csiread(path):
    peer = csiread.ESP32(path, if_report=False)
    peer.read()
    return peer.csi[-1][None, None, np.r_[6:32, 33:59]]


def by_csikit(reader, path, **settings):
    return reader().read_file(path, **settings).frames[-1].csi_matrix.T


def repeated(record, clock_at, count):
    """Repeat a record, with its 32-bit clock a millisecond later each time."""
    records = np.tile(np.frombuffer(record, np.uint8), (count, 1))
    records[:, clock_at : clock_at + 4] = (1000 * np.arange(1, count + 1, dtype="<u4"))[:, None].view(np.uint8)
    return records


def feitcsi_log(tones, width_mhz, form):
    record = writers.feitcsi_record(writers.random_csi(0, tones), 0, width_mhz, form)
    peers = {"CSIKit": partial(by_csikit, csikit.FeitCSIBeamformReader, interpolate=False)}
    return Log(lambda count: repeated(record, 88, count).tobytes(), peers)


def with_varied_frames(record_of, clock_at):
    """Return a writer of logs whose frames differ in size, as in real traffic."""

    def write(count):
        frames = [writers.data_frame(0, payload=b"\1" * size) for size in (72, 1016, 1016, 1500)]
        kinds = [repeated(record_of(frame), clock_at, count) for frame in frames]
        chosen = np.random.default_rng(0).integers(len(kinds), size=count)
        return b"".join(kinds[kind][number].tobytes() for number, kind in enumerate(chosen))

    return write


def atheros_log(tones, streams):
    def by_csiread(path):
        peer = csiread.Atheros(path, 3, streams, tones=tones, if_report=False)
        peer.read()
        return peer.csi[-1].reshape(tones, streams, 3).transpose(1, 2, 0)  # see radio/codecs/qca9300.py

    record_of = partial(writers.atheros_record, writers.random_csi(0, tones, 3, streams), 0)
    peers = {"csiread": by_csiread, "CSIKit": partial(by_csikit, csikit.ATHBeamformReader)}
    return Log(with_varied_frames(record_of, 2), peers)


def picoscenes_log(device, tones, antennas):
    def by_csiread(path):
        peer = csiread.Picoscenes(path, {"CSI": (tones, antennas, 1)}, if_report=False)
        peer.read()
        return peer.raw["CSI"]["CSI"][-1].T

    csi = writers.random_csi(0, tones, antennas, largest=128)
    peers = {"csiread": by_csiread}
    if device == writers.AX200:  # whose pilots csiread misplaces
        peers = {"CSIKit": partial(by_csikit, csikit.PicoScenesBeamformReader)} | peers
    return Log(with_varied_frames(partial(writers.picoscenes_frame, csi, 0, device=device), 29), peers)


LOGS = {
    "Intel 5300, 1 stream": intel_log((1,), frames=False),
    "Intel 5300, with frames": intel_log((1,), frames=True),
    "Intel 5300, 1 and 2 streams": intel_log((1, 2), frames=False),
    "FeitCSI, 20 MHz HT": feitcsi_log(56, 20, writers.HT),
    "FeitCSI, 160 MHz HE": feitcsi_log(1992, 160, writers.HE),
    "Atheros, 20 MHz, 3 × 1": atheros_log(56, 1),
    "Atheros, 40 MHz, 3 × 2": atheros_log(114, 2),
    "PicoScenes, 5300": picoscenes_log(writers.IWL5300, 30, 3),
    "PicoScenes, QCA9300": picoscenes_log(writers.QCA9300, 56, 3),
    "PicoScenes, AX200": picoscenes_log(writers.AX200, 56, 2),
    "Nexmon bcm43455c0, 20 MHz": nexmon_log("43455c0", 0x65, 20),
    "Nexmon bcm43455c0, 80 MHz": nexmon_log("43455c0", 0x65, 80),
    "Nexmon bcm4358, 80 MHz, 2 × 2": nexmon_log("4358", 0x03, 80, cores=2),
    "Nexmon bcm4366c0, 80 MHz, 4 × 4": nexmon_log("4366c0", 0x6A, 80, cores=4),
    "ESP32-CSI-Tool": Log(esp32_tool_log, {"csiread": esp32_by_csiread}),
}
