"""Running one source in a thread of its own."""

from __future__ import annotations

import logging
from threading import Event, Thread
from typing import TYPE_CHECKING

from csisurvey.capture.source import Receiver, Source
from csisurvey.errors import SurveyError
from csisurvey.radio.packets import Packets

if TYPE_CHECKING:
    from csisurvey.capture.hub import Hub

log = logging.getLogger(__name__)


class SourceRunner:
    """A source's thread, and the Sink that passes its reports on to the hub."""

    def __init__(self, hub: Hub, source: Source) -> None:
        self._hub = hub
        self._source = source
        self.stop = Event()
        self.error = ""
        self.thread = Thread(target=self._run, name=f"source: {source.label}", daemon=True)

    def deliver(self, receiver: Receiver, packets: Packets) -> None:
        self._hub.report_packets(self._source, receiver, packets)

    def alive(self, receiver: Receiver, through_s: float) -> None:
        self._hub.report_alive(self._source, receiver, through_s)

    def lost(self, receiver: Receiver, packets: int) -> None:
        self._hub.report_lost(self._source, receiver, packets)

    def gone(self, receiver: Receiver, reason: str) -> None:
        self._hub.report_gone(self._source, receiver, reason)

    def forget(self, receiver: Receiver) -> None:
        self._hub.report_withdrawn(receiver)

    def _run(self) -> None:
        try:
            self._source.run(self, self.stop)
        except (SurveyError, OSError) as error:
            self.error = str(error)
        except Exception as error:  # one source's fault must show in the window, and stop no other source
            log.exception("%s failed", self._source.label)
            self.error = f"Unexpected error: {error!r}"
        finally:
            self._source.close()
        self._hub.report_ended(self._source, self.error or "its source has ended")
