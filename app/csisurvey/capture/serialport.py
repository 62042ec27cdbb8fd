"""An ESP32 on a serial port."""

import time
from pathlib import PurePath
from threading import Event

import serial
from serial.tools import list_ports

from csisurvey.capture.clocks import ArrivalClock
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.errors import SurveyError
from csisurvey.radio.codecs.codec import Codec
from csisurvey.radio.codecs.esp32 import Esp32

BAUD = 921600
READ_S = 0.02  # longer makes larger batches, which are cheaper to decode but arrive later
REOPEN_S = 0.5


def usb_ports() -> list[str]:
    return sorted(port.device for port in list_ports.comports() if port.vid is not None)


class SerialSource(Source):
    """Reads a board's CSI lines, and picks it up again after it is unplugged."""

    def __init__(self, port: str, baud: int = BAUD) -> None:
        self._codec = Esp32()
        self.label = f"{self._codec.title} on {port}"
        self._receiver = Receiver(f"serial/{port}", PurePath(port).name)
        self._port = serial.Serial(baudrate=baud, timeout=READ_S, exclusive=True)
        self._port.port = port
        try:
            self._port.open()
        except (serial.SerialException, ValueError) as error:
            remedy = " Run `sudo usermod -aG dialout $USER`, and log in again." if "Permission" in str(error) else ""
            raise SurveyError(f"Cannot open {port}: {error}.{remedy}") from error

    def run(self, sink: Sink, stop: Event) -> None:
        while not stop.is_set():
            try:
                if not self._port.is_open:
                    self._port.open()
                self._read(sink, stop)
            except OSError:
                self._port.close()
                sink.gone(self._receiver, "it is unplugged")
                stop.wait(REOPEN_S)

    def _read(self, sink: Sink, stop: Event) -> None:
        decoder = self._codec.stream()
        clock = ArrivalClock(time.time())
        working = False
        while not stop.is_set():
            packets = decoder.feed(self._port.read(2**16))
            now = time.time()
            packets = clock.date(packets, now)
            sink.deliver(self._receiver, packets)
            working = working or len(packets) > 0  # an open port alone may have the wrong firmware or baud rate
            if working:
                sink.alive(self._receiver, now)

    def codec_of(self, receiver: Receiver) -> Codec:
        return self._codec

    def close(self) -> None:
        self._port.close()
