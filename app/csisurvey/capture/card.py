"""An Intel 5300 in this machine."""

import socket
import sys
import time
from threading import Event

import numpy as np

from csisurvey.capture import forwarder
from csisurvey.capture.clocks import stamp
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.errors import SurveyError
from csisurvey.radio.codecs.intel5300 import StreamDecoder
from csisurvey.radio.packets import channel_at


class NeedsRoot(SurveyError):
    """This process may not read the driver, but a forwarder run with sudo may."""


class CardSource(Source):
    """Reads the driver's netlink connector directly, which needs CAP_NET_ADMIN."""

    label = "Intel 5300 in this machine"

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise SurveyError("The Intel 5300's CSI driver runs only on Linux. Use a receiver on the network.")
        try:
            self._reader = forwarder.NetlinkReader()
        except PermissionError as error:
            raise NeedsRoot("Reading the card needs root. Run the forwarder with sudo instead.") from error
        except OSError as error:
            raise SurveyError(f"This kernel has no netlink connector: {error.strerror}.") from error
        self._tuning = forwarder.Tuning()

    def run(self, sink: Sink, stop: Event) -> None:
        receiver = Receiver("card", socket.gethostname())
        decoder = StreamDecoder("big")
        overruns = 0
        working = not any(finding.blocking for finding in forwarder.check_machine())
        while not stop.is_set():
            times, records = self._reader.read()
            now = time.time()
            if self._reader.overruns > overruns:
                sink.lost(receiver, self._reader.overruns - overruns)
                overruns = self._reader.overruns
            to_wall_clock = now - forwarder.clock()
            packets = stamp(decoder.feed(records), np.array(times) + to_wall_clock)
            packets.meta["channel"] = channel_at(np.array(self._tuning.mhz))
            sink.deliver(receiver, packets)
            working = working or bool(times)
            if working:
                sink.alive(receiver, now)

    def machine_findings(self, receiver: Receiver) -> list[forwarder.Finding]:
        return forwarder.check_machine()

    def close(self) -> None:
        self._tuning.close()
        self._reader.close()
