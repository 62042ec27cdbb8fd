"""Logging fixes and events to PostgreSQL."""

import logging
import threading
from collections import deque
from datetime import UTC, datetime

import psycopg

from csisurvey.errors import SurveyError
from csisurvey.exchange.database.address import Database
from csisurvey.exchange.database.connection import connected, explained, make_tables
from csisurvey.exchange.database.writing import without_nul
from csisurvey.tracking.messages import Event, Fix

WRITE_EVERY_S = 1.0
RETRY_S = 2.0
BATCH = 2000
MOST_WAITING = 200_000  # about 60 MB: a quarter of an hour of a hundred devices, or a day of one
LAST_WRITE_S = 3.0  # how long stopping may wait for the database
TABLES = {
    Fix: ("fixes", ("x", "y", "radius90", "floor", "room", "fits", "simulated", "rough")),
    Event: ("events", ("event", "floor", "room", "simulated")),
}

log = logging.getLogger(__name__)


class FixLog:
    """One of the service's outputs. A thread of its own writes, so tracking never waits for the database."""

    def __init__(self, database: Database, building: str) -> None:
        self.problem = ""
        self._database, self._building = database, building
        self._waiting: deque[Fix | Event] = deque()
        self._batch: list[Fix | Event] = []  # taken from those, and not yet known to be stored
        self._dropped = 0
        self._refused_names: set[str] = set()  # of the devices whose refusal has been logged
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="fix log", daemon=True)

    def start(self) -> None:
        logging.getLogger("psycopg").setLevel(logging.ERROR)  # it warns of a lost connection, which `_run` explains
        self._thread.start()

    def describe(self, devices: object) -> None:
        """Only what happens is logged."""

    def publish(self, message: Fix | Event) -> None:
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(message)
        else:
            self._dropped += 1

    def close(self) -> None:
        self._stop.set()
        self._thread.join(LAST_WRITE_S)
        self._dropped += len(self._waiting) + len(self._batch)
        self._report_dropped()

    def _run(self) -> None:
        cause = ""
        while True:
            last_try = self._stop.is_set()
            try:
                self._write_until_stopped()
                return
            except SurveyError as error:
                if not self.problem or str(error) != cause:
                    log.warning("%s", cause := str(error))
                self.problem = "Fixes cannot be logged to the database, and wait for it. The log says why."
            if last_try:
                return
            self._stop.wait(RETRY_S)

    def _write_until_stopped(self) -> None:
        with connected(self._database) as connection:
            make_tables(connection)
            while True:
                stopping = self._stop.is_set()
                self._write_waiting(connection)
                self.problem = ""
                self._report_dropped()
                if stopping:
                    return
                self._stop.wait(WRITE_EVERY_S)

    def _write_waiting(self, connection: psycopg.Connection) -> None:
        """A batch whose fate is unknown is written again, and the tables' keys keep it from being there twice."""
        while True:
            self._batch = self._batch or [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]
            try:
                self._insert(connection, self._batch)  # even if it is empty, to notice a lost server
            except psycopg.DataError:
                self._insert_singly(connection)
            written, self._batch = len(self._batch), []
            if written < BATCH:
                return

    def _insert_singly(self, connection: psycopg.Connection) -> None:
        """A row that the database will never take, such as a name outside its encoding, must not hold up the rest."""
        for message in self._batch:
            try:
                self._insert(connection, [message])
            except psycopg.DataError as error:
                if message.name not in self._refused_names:
                    self._refused_names.add(message.name)
                    log.warning("Rows of %s are left out. %s", message.name, explained(error, self._database))

    def _insert(self, connection: psycopg.Connection, messages: list[Fix | Event]) -> None:
        with connection.transaction(), connection.cursor() as cursor:
            for kind, (table, fields) in TABLES.items():
                rows = [self._row(message, fields) for message in messages if isinstance(message, kind)]
                columns = ("building", "name", "time", *fields)
                places = ", ".join(["%s"] * len(columns))
                insert = (
                    f"INSERT INTO csi_survey.{table} ({', '.join(columns)}) VALUES ({places}) ON CONFLICT DO NOTHING"
                )
                cursor.executemany(insert.encode(), rows)

    def _row(self, message: Fix | Event, fields: tuple[str, ...]) -> list[object]:
        time = datetime.fromtimestamp(message.time_s, UTC)
        values = [self._building, message.name, time, *(getattr(message, field) for field in fields)]
        return [without_nul(value) if isinstance(value, str) else value for value in values]

    def _report_dropped(self) -> None:
        dropped, self._dropped = self._dropped, 0
        if dropped:
            log.warning("%s fixes and events were not logged, because the database was away.", f"{dropped:,}")
