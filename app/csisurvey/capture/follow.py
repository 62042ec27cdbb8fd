"""Following a log while its logger writes it."""

import os
import time
from pathlib import Path
from threading import Event

from csisurvey.capture.clocks import FlushClock
from csisurvey.capture.forwarder import Finding
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.errors import SurveyError
from csisurvey.radio.codecs.codec import Codec, Match
from csisurvey.radio.codecs.registry import CODECS, SNIFF_BYTES
from csisurvey.radio.codecs.sniffing import SniffingDecoder

POLL_S = 0.02  # shorter dates packets more closely, and opens the file more often
QUIET_S = 30.0  # at one packet a second, the logger writes once in 19 s
READ_BYTES = 2**22
HEAD_BYTES = 1024  # these hold the first record, after any file header, so they change when the logger restarts


class FollowedFile(Source):
    """Reads what is added to a log from now on, and starts again when the logger does.

    A logger writes a block at a time, so packets turn up late. They are dated by when they can have been heard.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        if not self._path.is_file():
            raise SurveyError(f"{path} is not a file. Start the logger first.")
        self.label = f"Following {path.name} in {self._path.parent}"
        self._receiver = Receiver(f"file/{self._path}", path.stem)
        self._looked = time.time()
        try:
            with self._path.open("rb") as file:
                status = os.fstat(file.fileno())
                start = file.read(min(status.st_size, SNIFF_BYTES))
        except OSError as error:
            raise SurveyError(f"Cannot read {path}: {error.strerror}.") from error
        self._head = start[:HEAD_BYTES]
        self._start(status.st_size, min(status.st_mtime, self._looked), start)

    def _start(self, position: int, written: float, head: bytes = b"") -> None:
        self._position = position
        self._written = written  # the last write came no earlier than this
        if position < HEAD_BYTES:  # it may end within its file header
            self._decoder = SniffingDecoder()
            self._decoder.feed(head)
        else:
            self._decoder = SniffingDecoder(head)
        self._clock = FlushClock()

    def run(self, sink: Sink, stop: Event) -> None:
        grew = time.time()
        while not stop.wait(POLL_S):
            looked = time.time()
            try:
                data = self._read()
            except FileNotFoundError:
                sink.gone(self._receiver, "its file is gone")
                self._start(0, looked)
                continue
            packets = self._decoder.feed(data)
            if len(packets):
                self._clock.date(packets, self._written, time.time())
            if len(data) < READ_BYTES:  # else more of the same age is waiting
                if data:
                    self._written = self._looked
                self._looked = looked
            if data:
                grew = looked
            if looked - grew < QUIET_S:
                sink.deliver(self._receiver, packets)

    def codec_of(self, receiver: Receiver) -> Codec | None:
        return self._decoder.codec if self._decoder.match > Match.POSSIBLE else None

    def machine_findings(self, receiver: Receiver) -> list[Finding]:
        """While the log does not show its hardware, give the advice for all whose logs are named like it."""
        if self.codec_of(receiver):
            return []
        possible = [codec for codec in CODECS.values() if self._path.suffix.lower() in codec.suffixes]
        return [
            Finding(f"{codec.title}: {problem}", command, False)
            for codec in possible
            for problem, command in codec.silence_advice
        ]

    def _read(self) -> bytes:
        with self._path.open("rb") as file:
            head = file.read(HEAD_BYTES)
            # A restarted logger may have outgrown our position already, so the size alone does not tell.
            if file.seek(0, os.SEEK_END) < self._position or not head.startswith(self._head):
                self._start(0, self._looked)
            self._head = head
            file.seek(self._position)
            data = file.read(READ_BYTES)
        self._position += len(data)
        return data
