"""A stand-in for a device with Nexmon, written from nexmon_csi's `src/csi_extractor.c` and the capture formats."""

import os
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager

import numpy as np

PHONE = 0x0A1B2C3D4E5F
CHIPS = {"4339": 0x0001, "43455c0": 0x0065, "4358": 0x0003, "4366c0": 0x006A}
FLOATS = {"4358": (8, 5), "4366c0": (11, 6)}  # bits of each part's size, and of the exponent
CHANSPECS = {20: 0xD024, 40: 0xD826, 80: 0xE02A}  # all with 36 as the primary channel
LINKS = {  # by name: the link type, and what comes before IP
    "ethernet": (1, b"\xff" * 6 + b"NEXMON\x08\x00"),
    "cooked": (113, struct.pack("!HHH8sH", 1, 1, 6, b"NEXMON", 0x0800)),
    "cooked2": (276, struct.pack("!HHIHBB8s", 0x0800, 0, 3, 1, 1, 6, b"NEXMON")),
    "raw": (101, b""),
}


def spectrum(rng, width_mhz=20, filled=None, echo_ns=60.0):
    """Return a two-path channel as the chip reports it, lowest tone first, with noise outside the `filled` tones."""
    count = width_mhz * 16 // 5
    tone = np.arange(count) - count // 2
    paths = 1 + 0.5 * np.exp(-2j * np.pi * tone * 312.5e3 * echo_ns * 1e-9)
    values = 120 * paths * np.exp(1j * (rng.uniform(0, 6) + rng.uniform(-0.3, 0.3) * tone))
    if filled is not None:
        values[~np.isin(np.arange(count), filled)] = 0
    return np.round(values + rng.normal(0, 3, (count, 2)) @ [1, 1j])


def words(values, chip, exponent=-8):
    values = np.fft.ifftshift(values)
    if chip not in FLOATS:
        return np.stack([values.real, values.imag], axis=1).astype("<i2").tobytes()
    size_bits, exponent_bits = FLOATS[chip]
    packed = np.zeros(len(values), int)
    for part in (values.real, values.imag):
        packed = packed << size_bits + 1 | (part < 0) << size_bits | np.abs(part).astype(int)
    return (packed << exponent_bits | exponent % 2**exponent_bits).astype("<u4").tobytes()


def datagram(values, number=1, chip="43455c0", rssi=-50, core=0, stream=0, sender=PHONE, chanspec=None, exponent=-8):
    """Return a UDP payload. With no `rssi`, it has the older header."""
    start = b"\x11" * 4 if rssi is None else struct.pack("<HbB", 0x1111, rssi, 0x88)
    chanspec = chanspec or CHANSPECS[len(values) * 5 // 16]
    fields = struct.pack("<4H", number % 4096 << 4, core | stream << 3, chanspec, CHIPS[chip])
    return start + sender.to_bytes(6) + fields + words(values, chip, exponent)


def frame_of(rng, number, width_mhz=20, cores=1, streams=1, **fields):
    """Return the datagrams of one Wi-Fi frame, in the firmware's order."""
    slots = [(core, stream) for core in range(cores) for stream in range(streams)]
    return [datagram(spectrum(rng, width_mhz), number, core=core, stream=stream, **fields) for core, stream in slots]


def ip_packet(payload, port=5500):
    header = struct.pack("!BBHHHBBH", 0x45, 0, 28 + len(payload), 1, 0, 1, 17, 0) + b"\x0a" * 4 + b"\xff" * 4
    return header + struct.pack("!4H", port, port, 8 + len(payload), 0) + payload


def timed(payloads, start_s=1.7e9, step_s=0.001):
    return [(start_s + step_s * number, ip_packet(payload)) for number, payload in enumerate(payloads)]


def pcap(packets, order="<", nano=False, link="ethernet", snap=1 << 18):
    """Return the capture of (time, IP packet) pairs."""
    link_type, lead = LINKS[link]
    parts = [struct.pack(order + "IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, snap, link_type)]
    for time_s, packet in packets:
        frame = lead + packet
        ticks = round(time_s % 1 * 1e6) * (1000 if nano else 1)
        parts.append(struct.pack(order + "4I", int(time_s), ticks, len(frame[:snap]), len(frame)) + frame[:snap])
    return b"".join(parts)


def pcapng(packets, order="<", nano=False, link="ethernet"):
    """As `pcap`, with the packets on a second interface, and with the comments and statistics that Wireshark adds."""

    def block(kind, body):
        size = struct.pack(order + "I", 12 + len(body))
        return struct.pack(order + "I", kind) + size + body + size

    def padded(data):
        return data + bytes(-len(data) % 4)

    def option(code, value):
        return struct.pack(order + "HH", code, len(value)) + padded(value)

    link_type, lead = LINKS[link]
    options = option(2, b"wlan0") + (option(9, b"\x09") if nano else b"") + option(0, b"")
    parts = [
        block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1) + option(4, b"Dumpcap") + option(0, b"")),
        block(1, struct.pack(order + "HHI", 127, 0, 0)),
        block(1, struct.pack(order + "HHI", link_type, 0, 0) + options),
    ]
    for number, (time_s, packet) in enumerate(packets):
        frame = lead + packet
        ticks = round(time_s * 1e6) * (1000 if nano else 1)
        head = struct.pack(order + "5I", 1, *divmod(ticks, 2**32), len(frame), len(frame))
        parts.append(block(6, head + padded(frame) + (option(1, b"seen") + option(0, b"")) * (number % 3 == 0)))
    return b"".join([*parts, block(5, struct.pack(order + "3I", 1, 0, 0))])


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Firmware:
    """Sends to a free port of this machine's loopback, where the real one broadcasts to port 5500 of wlan0."""

    def __init__(self):
        self.port = free_udp_port()
        self.count = 0
        self._rng = np.random.default_rng(0)

    def send(self, *payloads):
        with socket.socket(type=socket.SOCK_DGRAM) as sending:
            sending.bind(("127.0.0.1", 0))
            for payload in payloads:
                sending.sendto(payload, ("127.0.0.1", self.port))

    def hear(self, **form):
        """Report one more frame, and return its datagrams."""
        self.count += 1
        frame = frame_of(self._rng, self.count, **form)
        self.send(*frame)
        return frame

    @contextmanager
    def forwarder(self, command, *more):
        """Run a command that the app shows, as a user would on the device. FORWARDER_PYTHON may name Python 3.4."""
        shown = [word.replace("wlan0", "lo") for word in command[2:]]
        python = [os.environ.get("FORWARDER_PYTHON", sys.executable), "-I", "-S"]
        arguments = [*python, *shown, "--nexmon-port", str(self.port), "--name", "pi", *more]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.terminate()
