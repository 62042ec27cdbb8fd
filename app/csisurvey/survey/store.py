"""The SQLite file behind a project: JSON items, and blobs named by their hash."""

import hashlib
import os
import re
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from csisurvey.errors import SurveyError
from csisurvey.survey.locking import ProjectLockedError, locked, new_project_file

APPLICATION_ID = 0x43534953  # "CSIS"
FORMAT_VERSION = 2
TABLES = (
    "CREATE TABLE items (kind TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, id))",
    "CREATE TABLE blobs (key TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE checksum (total INTEGER NOT NULL)",  # one row: the sum of the items' checksums
)
BLOB_KEY = re.compile(r'"([0-9a-f]{32})"')
BUSY_SECONDS = 30

CAUSES = {
    sqlite3.SQLITE_FULL: "cannot be saved, because the disk is full. Free some space and try again",
    sqlite3.SQLITE_READONLY: "cannot be changed, because it or its folder is read-only",
    sqlite3.SQLITE_READONLY_DBMOVED: "has been moved or deleted while open. Put it back, or save a copy",
    sqlite3.SQLITE_READONLY_ROLLBACK: "was cut off while saving. Copy it, with its -journal, to a writable folder",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened or changed: check the permissions on it and on its folder",
    sqlite3.SQLITE_NOTADB: "is not a CSI Survey project",
    sqlite3.SQLITE_CORRUPT: "is damaged. It has been left as it is; restore it from a copy",
    sqlite3.SQLITE_BUSY: "is busy in another program. Try again in a moment",
    sqlite3.SQLITE_IOERR: "could not be read or written: the disk may be full, failing or unplugged",
}


def content_key(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def sqlite_uri(path: PurePath) -> str:
    """Name an existing file. Even a reader asks for "rw": after a crash it may have to roll a journal back.

    Separators are escaped too, since SQLite would take the server of a Windows share for a URI's host, and refuse it.
    """
    return f"file:{quote(os.fsencode(path), safe='')}?mode=rw"


def _checksum(kind: str, number: int, body: str) -> int:
    return zlib.crc32(f"{kind} {number} {body}".encode())


class Store:
    """One connection, safe to share between threads.

    It keeps SQLite's rollback journal, not a write-ahead log, so that a project at rest is always one file.
    """

    def __init__(self, path: Path, write: bool) -> None:
        self.path = path
        self.mutex = threading.RLock()  # held for a whole transaction
        self._statement = threading.RLock()  # held for one statement, so that a blob can be read during a transaction
        self._total = 0  # the checksum of the items as this connection last read or wrote them
        with ExitStack() as opened, self._explained():
            address = sqlite_uri(path.resolve())
            self._db = sqlite3.connect(address, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
            opened.callback(self._db.close)
            self._db.execute(f"PRAGMA query_only = {not write}")
            self._check_format()
            if write:
                opened.enter_context(locked(path))
                self._db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")  # outlast a flat battery
            self._opened = opened.pop_all()

    @staticmethod
    def create(path: Path, rows: list[tuple[str, int, str]]) -> None:
        with new_project_file(path) as partial:
            partial.touch()
            try:
                with closing(sqlite3.connect(partial)) as db:
                    header = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}"
                    db.executescript(f"PRAGMA auto_vacuum = FULL; BEGIN; {header}; {'; '.join(TABLES)}")
                    db.executemany("INSERT INTO items VALUES (?, ?, ?)", rows)
                    db.execute("INSERT INTO checksum VALUES (?)", (sum(_checksum(*row) for row in rows),))
                    db.commit()
            except sqlite3.Error as error:
                raise SurveyError(f"Cannot create {path}: {error}.") from error

    def close(self) -> None:
        with self.mutex, self._statement:
            self._opened.close()

    def copy_to(self, path: Path) -> None:
        if path.exists() and path.samefile(self.path):
            raise SurveyError(f"{path} is the project itself. Choose another name for the copy.")
        with self.mutex, new_project_file(path, overwrite=True) as partial:
            try:
                with closing(sqlite3.connect(partial)) as copy:
                    self._db.backup(copy)
            except sqlite3.Error as error:
                raise SurveyError(f"Cannot copy the project to {path}: {error}.") from error

    def items(self) -> tuple[list[tuple[str, int, str]], int]:
        """Return each item's kind, id and body, and the format version that they had at that same moment."""
        with self.mutex, self._explained():
            query = (
                "SELECT kind, id, body, (SELECT total FROM checksum), (SELECT user_version FROM pragma_user_version) "
                "FROM items ORDER BY kind, id"
            )
            rows = self._db.execute(query).fetchall()
            total = sum(_checksum(*row[:3]) for row in rows)
            if not rows or total != rows[0][3]:
                raise self.damaged("its list of points and captures has changed on disk")
            self._total = total
        return [row[:3] for row in rows], rows[0][4]

    def blob(self, key: str) -> bytes:
        """Read on any thread, without waiting for a transaction. A key names its bytes, so no edit can change them."""
        with self._statement, self._explained():
            row = self._db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE key = ?", (key,)).fetchone()
        if row is None or row[0] is None or content_key(row[0]) != key:
            raise self.damaged("some of its data is missing or has changed on disk")
        return row[0]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.mutex, self._explained():
            self._db.execute("BEGIN IMMEDIATE")
            total = self._total
            try:
                # The lock can be missed, through a hard link or a synced folder. Writing on would replace captures.
                if self._db.execute("SELECT total FROM checksum").fetchone() != (total,):
                    raise ProjectLockedError(f"{self.path} has been changed by another program. Open it again.")
                yield
                self._db.execute("UPDATE checksum SET total = ?1 WHERE total != ?1", (self._total,))
                with self._statement:
                    self._db.commit()
            except BaseException:
                self._total = total
                with self._statement:
                    self._db.rollback()
                raise

    def put_item(self, kind: str, number: int, body: str | None) -> None:
        with self._statement:
            for (old,) in self._db.execute("SELECT body FROM items WHERE kind = ? AND id = ?", (kind, number)):
                self._total -= _checksum(kind, number, old)
            if body is None:
                self._db.execute("DELETE FROM items WHERE kind = ? AND id = ?", (kind, number))
            else:
                self._db.execute("INSERT OR REPLACE INTO items VALUES (?, ?, ?)", (kind, number, body))
                self._total += _checksum(kind, number, body)

    def version(self) -> int:
        with self.mutex, self._explained():
            return self._db.execute("PRAGMA user_version").fetchone()[0]

    def mark_as_current_version(self) -> None:
        self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def put_blob(self, data: bytes) -> str:
        key = content_key(data)
        with self._statement:
            self._db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (key, data))
        return key

    def drop_unused_blobs(self) -> None:
        """Free what only Undo could have brought back. Failing to costs space and nothing else."""
        with suppress(SurveyError), self.transaction():
            used = {key for *_, body in self.items()[0] for key in BLOB_KEY.findall(body)}
            for key in {key for (key,) in self._db.execute("SELECT key FROM blobs")} - used:
                self.blob(key)  # refuses one that looks unused only because its key is damaged
                self._db.execute("DELETE FROM blobs WHERE key = ?", (key,))

    def damaged(self, detail: str) -> SurveyError:
        return SurveyError(f"{self.path} is damaged: {detail}. It has been left as it is; restore it from a copy.")

    def _check_format(self) -> None:
        if self._db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise SurveyError(f"{self.path} {CAUSES[sqlite3.SQLITE_NOTADB]}.")
        if self.version() > FORMAT_VERSION:
            raise SurveyError(f"{self.path} was saved by a newer version of CSI Survey. Upgrade to open it.")
        # A view or trigger in a stranger's file would run when we read or write.
        try:
            tables = {sql for (sql,) in self._db.execute("SELECT sql FROM sqlite_master") if sql}
        except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes
            tables = set()
        if tables != set(TABLES):
            raise self.damaged("its tables are not a project's")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0)
            cause = CAUSES.get(code) or CAUSES.get(code & 0xFF, f"cannot be used: {str(error)[:100]}")
            raise SurveyError(f"{self.path} {cause}.") from error
