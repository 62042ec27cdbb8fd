"""A stand-in for `feitcsi --udp-socket` on loopback, written from its UdpSocket.cpp and Arguments.cpp."""

import argparse
import socket
import threading
import time

import numpy as np

from other_logs import HE, HT, LEGACY, VHT, feitcsi_record

FORMATS = {"NOHT": LEGACY, "HT": HT, "VHT": VHT, "HESU": HE}
WIDTHS = {"20": 20, "40": 40, "HT40-": 40, "80": 80, "160": 160}


def room_csi(tones, width_mhz, seed=0):
    """Return two antennas' CSI over three paths, with a little noise."""
    rng = np.random.default_rng(seed)
    hz = np.linspace(-0.49e6, 0.49e6, tones) * width_mhz
    gains = np.array([[90, 40j, -25], [70j, 45, 20]])
    csi = gains @ np.exp(-2j * np.pi * np.outer([0, 21e-9, 64e-9], hz))
    return np.rint(np.stack([csi.real, csi.imag], axis=-1) + rng.normal(0, 2, (2, tones, 2))).astype(int)[None]


class FeitCsiTool:
    """Its card hears 160 MHz HE packets. Like the real tool, it passes them on only if it was asked for such."""

    def __init__(self, port=0):
        self.commands, self.settings, self.measurements = [], None, 0
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", port))
        self._socket.settimeout(0.01)
        self.port = self._socket.getsockname()[1]
        self._parser = argparse.ArgumentParser(allow_abbrev=False)  # which exits on a wrong argument, as argp does
        self._parser.add_argument("--frequency", type=int, default=2412)
        self._parser.add_argument("--channel-width", choices=WIDTHS, default="20")
        self._parser.add_argument("--format", choices=FORMATS, default="HT")
        self._parser.add_argument("--mode", choices=["measure", "inject"], default="measure")
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self._thread.join()
        self._socket.close()

    def _serve(self):
        csi, peer = room_csi(1992, 160), None
        while not self._done.is_set():
            try:
                command, peer = self._socket.recvfrom(1024)
            except TimeoutError:
                asked = self.measurements and (self.settings.mode, self.settings.channel_width, self.settings.format)
                if asked == ("measure", "160", "HESU"):
                    record = feitcsi_record(csi, int(time.monotonic() * 1e6), 160, HE)
                    for _ in range(self.measurements):
                        self._socket.sendto(record, peer)
                continue
            if command.startswith(b"stop"):
                self.measurements = 0
            else:
                self.settings = self._parser.parse_args(command.decode().split()[1:])
                self.measurements += 1
            self.commands.append(command.decode())
