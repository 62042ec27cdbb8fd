"""An AX200 or AX210 whose machine runs `feitcsi --udp-socket`.

FeitCSI takes a datagram that holds its own command line. It then sends each record as a datagram to whoever wrote to
it last, until it gets `stop`. It acknowledges nothing, and exits if an argument is wrong.
"""

import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

import numpy as np

from csisurvey.capture.clocks import ArrivalClock
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.errors import SurveyError
from csisurvey.radio.codecs.codec import Codec
from csisurvey.radio.codecs.feitcsi import FeitCsi
from csisurvey.radio.packets import channel_at

PORT = 8008
START_COMMAND = "sudo feitcsi --udp-socket"
WIDTHS = ("20", "40", "HT40-", "80", "160")  # as FeitCSI spells them; "40" puts the second channel above the first
WIDTHS_BY_FORMAT = {"NOHT": WIDTHS[:1], "HT": WIDTHS[:3], "VHT": WIDTHS, "HESU": WIDTHS}
POLL_S = 0.02  # longer makes larger batches, which are cheaper to decode but arrive later
# A restarted FeitCSI is as silent as one that hears nothing. Asking again sooner recovers sooner, but each time it sets
# its card up anew, and is deaf for a second.
ASK_AGAIN_S = 10.0
REFUSED_RETRY_S = 1.0
BUFFER_BYTES = 4 << 20  # 128 of the largest records
MOST_DATAGRAMS = 1000  # in one round, so that a flood cannot keep the source from stopping


@dataclass(frozen=True)
class Tuning:
    """What FeitCSI is to measure. It drops packets of any other width or format."""

    frequency_mhz: int = 5180  # of the primary channel
    width: str = "20"
    format: str = "HT"

    def __post_init__(self) -> None:
        if not 0 < self.frequency_mhz < 10_000 or not self.channel:
            raise SurveyError(f"{self.frequency_mhz} MHz is in no Wi-Fi band. Give a frequency such as 2437 or 5180.")
        if self.format not in WIDTHS_BY_FORMAT:
            raise SurveyError(f"“{self.format}” is not a format. Choose from {', '.join(WIDTHS_BY_FORMAT)}.")
        if self.width not in (widths := WIDTHS_BY_FORMAT[self.format]):
            raise SurveyError(
                f"{self.format} packets cannot have the width {self.width}. Choose {' or '.join(widths)}."
            )
        if self.frequency_mhz < 3000 and self.width in ("80", "160"):
            raise SurveyError(f"The 2.4 GHz band has no room for {self.width} MHz. Choose a frequency such as 5180.")

    @property
    def channel(self) -> int:
        return int(channel_at(np.array(self.frequency_mhz)))

    def command(self, mode: str) -> str:
        settings = f"--frequency {self.frequency_mhz} --channel-width {self.width} --format {self.format}"
        return f"feitcsi --mode {mode} {settings}"

    def sender_command(self) -> str:
        """Return what makes another such card send a hundred of these packets a second."""
        return f"sudo {self.command('inject')} --inject-delay 10000"


class FeitCsiSource(Source):
    """Asks FeitCSI to measure, asks again if it restarts, and tells it to stop."""

    def __init__(self, host: str, tuning: Tuning, port: int = PORT) -> None:
        if not host:
            raise SurveyError("Give the name or address of the machine that runs FeitCSI.")
        if not 0 < port < 2**16:
            raise SurveyError("A port is a number from 1 to 65535.")
        self._codec, self._tuning = FeitCsi(), tuning
        self.label = f"{self._codec.title} on {host}" + (f", port {port}" if port != PORT else "")
        self._receiver = Receiver(f"feitcsi/{host}:{port}", host)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.connect((host, port))  # so that nobody else's datagrams come in
        except (OSError, TypeError, UnicodeError) as error:
            self._socket.close()
            reason = getattr(error, "strerror", None) or "that is not a host name"
            raise SurveyError(f"Cannot reach {host}: {reason}. Check the name, or give its IPv4 address.") from error
        self._socket.setblocking(False)
        with suppress(OSError):  # some systems refuse what they cannot grant in full
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)

    def run(self, sink: Sink, stop: Event) -> None:
        try:
            while not stop.is_set():
                try:
                    self._socket.send(b"stop")  # a second command would otherwise start a second measurement
                    self._socket.send(self._tuning.command("measure").encode())
                    self._receive_until_quiet(sink, stop)
                except ConnectionError:
                    sink.gone(self._receiver, f"FeitCSI is not listening there. Start it with `{START_COMMAND}`")
                    stop.wait(REFUSED_RETRY_S)
                except OSError as error:
                    sink.gone(self._receiver, f"its machine cannot be reached ({error.strerror})")
                    stop.wait(REFUSED_RETRY_S)
        finally:
            with suppress(OSError):
                self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # an earlier refusal would fail the send
                self._socket.send(b"stop")  # which gives the machine its Wi-Fi back

    def _receive_until_quiet(self, sink: Sink, stop: Event) -> None:
        heard = time.monotonic()
        decoder, clock = self._codec.stream(), ArrivalClock(time.time())
        while not stop.wait(POLL_S) and time.monotonic() - heard < ASK_AGAIN_S:
            packets = decoder.feed(self._datagrams())
            if len(packets):
                heard = time.monotonic()
                packets.meta["channel"] = self._tuning.channel
            sink.deliver(self._receiver, clock.date(packets, time.time()))

    def _datagrams(self) -> bytes:
        arrived: list[bytes] = []
        with suppress(BlockingIOError):
            while len(arrived) < MOST_DATAGRAMS:
                arrived.append(self._socket.recv(2**16))
        return b"".join(arrived)

    def codec_of(self, receiver: Receiver) -> Codec:
        return self._codec

    def close(self) -> None:
        self._socket.close()
