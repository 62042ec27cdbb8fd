"""A survey project. Every edit is on disk when it returns, and can be undone."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Floor, Item
from csisurvey.survey import staleness, version1
from csisurvey.survey.contents import KINDS, Contents, Tables
from csisurvey.survey.items import (
    Device,
    Options,
    Point,
    ReportDetails,
    Requirement,
    Selection,
    Senders,
    StoredCalibration,
    StoredModel,
    StoredResult,
    StoredTrack,
)
from csisurvey.survey.locking import ProjectLockedError
from csisurvey.survey.selection import select
from csisurvey.survey.store import FORMAT_VERSION, Store, content_key

AnyItem = TypeVar("AnyItem", bound=Item)
Key = tuple[type[Item], int]
Listener = Callable[[frozenset[type[Item]]], None]

FIRST_FLOOR = "Ground floor"
DERIVED_KINDS = (StoredModel, StoredResult, StoredTrack, StoredCalibration)
SURVEYED_KINDS = tuple(kind for kind in KINDS if kind not in (*DERIVED_KINDS, Requirement, ReportDetails, Device))
"""The kinds of item that a Selection depends on."""


class HistoryStep(NamedTuple):
    label: str
    changes: dict[Key, tuple[Item | None, Item | None]]  # before and after; None where it did not exist


class Edit(Contents):
    """One transaction. It reads as the project will once the edit is done."""

    def __init__(self, tables: Tables, store: Store, last_ids: dict[type[Item], int]) -> None:
        super().__init__(dict(tables))
        self._store, self._last_ids = store, last_ids
        self.before: dict[Key, Item | None] = {}
        self.kinds: set[type[Item]] = set()

    def put(self, item: AnyItem) -> AnyItem:
        """Add an item whose id is 0, or replace the one with its id. Return it as stored."""
        kind = type(item)
        number = item.id or self._last_ids[kind] + 1
        if kind is Options:
            number = 1  # a project has only one
        self._last_ids[kind] = max(self._last_ids[kind], number)
        # Reading it back now means that nothing can be stored that the project would later refuse to open.
        try:
            body = msgspec.json.encode(msgspec.structs.replace(item, id=number), enc_hook=lambda value: value.tolist())
            stored = msgspec.json.decode(body, type=kind)
        except msgspec.ValidationError as error:
            raise SurveyError(f"This {KINDS[kind]} cannot be stored: {error}.") from error
        self._changing(kind, number)[number] = stored
        self._store.put_item(KINDS[kind], number, body.decode())
        return stored

    def change(self, item: AnyItem, **fields: object) -> AnyItem:
        """Store an item with some of its fields changed."""
        return self.put(msgspec.structs.replace(item, **fields))

    def delete(self, item: Item) -> None:
        self.remove(type(item), item.id)

    def remove(self, kind: type[Item], number: int) -> None:
        self._changing(kind, number).pop(number, None)
        self._store.put_item(KINDS[kind], number, None)

    def blob(self, data: bytes) -> str:
        """Store bytes, and return the key for an item to hold."""
        return self._store.put_blob(data)

    def read_blob(self, key: str) -> bytes:
        return self._store.blob(key)

    def revert(self, step: HistoryStep) -> None:
        """Put back the fields that a step changed. The others may since have changed outside the history."""
        for (kind, number), (before, after) in step.changes.items():
            current = self._tables[kind].get(number)
            if before is None:
                self.remove(kind, number)
            elif after is None or current is None:
                self.put(before)
            else:
                old = msgspec.structs.asdict(before)
                self.change(current, **{name: value for name, value in old.items() if value != getattr(after, name)})

    def as_step(self, label: str) -> HistoryStep:
        return HistoryStep(label, {key: (old, self._tables[key[0]].get(key[1])) for key, old in self.before.items()})

    def finish(self) -> Tables:
        for each in list(self.requirements.values()):  # a requirement goes with its floor or its room
            if (each.floor and each.floor not in self.floors) or (each.room and each.room not in self.shapes):
                self.delete(each)
        if problem := self.broken_reference():
            raise SurveyError(f"Nothing was changed, because {problem}.")
        return self._tables | {kind: dict(sorted(self._tables[kind].items())) for kind in self.kinds}

    def _changing(self, kind: type[Item], number: int) -> dict[int, Item]:
        if kind not in self.kinds:
            self.kinds.add(kind)
            self._tables[kind] = dict(self._tables[kind])
        self.before.setdefault((kind, number), self._tables[kind].get(number))
        return self._tables[kind]


class Project(Contents):
    def __init__(self, store: Store, writable: bool) -> None:
        super().__init__(_read_tables(store))
        self.path, self.writable = store.path, writable
        self.listeners: list[Listener] = []  # told which kinds changed, on the thread that edited
        self.gui_thread: threading.Thread | None = None  # its edits are refused, not kept waiting, during another's
        self._store = store
        self._last_ids = {kind: max(table, default=0) for kind, table in self._tables.items()}
        # A model may outlive its floor, and must not answer for a new one that is given the same number.
        frames = [model.selection.frames for model in self.models.values()]
        frames += [result.frames for result in self.results.values()]
        self._last_ids[Floor] = max([*self.floors, *(floor for each in frames for floor in each)])
        self._selection: tuple[Tables, Selection | SurveyError] | None = None
        self._undo: list[HistoryStep] = []
        self._redo: list[HistoryStep] = []

    @staticmethod
    def open(path: str | Path, create: bool = False, write: bool = True) -> Project:
        """Open a project. Any number may read one, but only one may write."""
        path = Path(path)
        if not path.exists():
            if not create:
                raise SurveyError(f"There is no project at {path}.")
            first = (Options(id=1), Floor(FIRST_FLOOR, id=1))
            Store.create(path, [(KINDS[type(item)], 1, msgspec.json.encode(item).decode()) for item in first])
        if path.is_dir():
            raise SurveyError(f"{path} is a folder. A project is one file, ending in .survey.")
        store = Store(path, write)
        try:
            return Project(store, write)
        except BaseException:
            store.close()
            raise

    def swap_with(self, other: Project) -> None:
        """Exchange contents with a later opening of this path, which is then to be closed. Both must only be read."""
        self._store, other._store = other._store, self._store
        self._tables, other._tables = other._tables, self._tables

    def close(self) -> None:
        if self.writable:
            self._store.drop_unused_blobs()
        self.writable = False
        self._store.close()

    def __enter__(self) -> Project:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def copy_to(self, path: Path) -> None:
        self._store.copy_to(path)

    def blob(self, key: str) -> bytes:
        return self._store.blob(key)

    @property
    def checksum(self) -> str:
        """It is the same for as long as every item is."""
        return content_key(msgspec.json.encode(list(self._tables.values())))

    @property
    def selection(self) -> Selection:
        """What a model would learn from now. It raises SurveyError if there is nothing, or the user must choose."""
        outcome = self._selected()
        if isinstance(outcome, SurveyError):
            raise outcome.with_traceback(None)
        return outcome

    @property
    def selection_if_any(self) -> Selection | None:
        outcome = self._selected()
        return None if isinstance(outcome, SurveyError) else outcome

    @property
    def surveyed_senders(self) -> Senders:
        """The selection's senders. There are none while there is no selection."""
        selection = self.selection_if_any
        return selection.senders if selection else {}

    @property
    def digest(self) -> str:
        """Names all that an evaluation reads. It is empty while there is no selection."""
        selection = self.selection_if_any
        return selection.digest_with_tests if selection else ""

    def is_stale(self, stored: StoredModel | StoredResult) -> bool:
        """Say whether anything that a model or a result read has changed since."""
        now = self.selection_if_any
        return now is None or staleness.is_stale(stored, now)

    def _selected(self) -> Selection | SurveyError:
        """Select once for each state of the project, since the window asks at every redraw."""
        tables, cached = self._tables, self._selection
        if cached is None or any(cached[0][kind] is not tables[kind] for kind in SURVEYED_KINDS):
            try:
                cached = tables, select(Contents(tables))
            except SurveyError as error:
                cached = tables, error
            self._selection = cached
        return cached[1]

    @contextmanager
    def edit(self, label: str, undoable: bool = True) -> Iterator[Edit]:
        """Change the project, wholly or not at all. Derived things, such as models, need not be `undoable`."""
        with self._transaction() as edit:
            yield edit
        if undoable and edit.before:
            self._undo.append(edit.as_step(label))
        if (undoable and edit.before) or Point in edit.kinds:  # Redo might need a number that is now taken
            self._redo.clear()
        self._announce(edit)

    @property
    def undo_label(self) -> str:
        return self._undo[-1].label if self._undo else ""

    @property
    def redo_label(self) -> str:
        return self._redo[-1].label if self._redo else ""

    def undo(self) -> None:
        """Take back the latest edit. The numbers of the points that it added are free again, since users see them."""
        changes = self._undo[-1].changes if self._undo else {}
        self._revert_latest(self._undo, self._redo)
        if added := [number for (kind, number), (before, _) in changes.items() if kind is Point and before is None]:
            self._last_ids[Point] = max([min(added) - 1, *self.points])

    def redo(self) -> None:
        self._revert_latest(self._redo, self._undo)

    def _revert_latest(self, source: list[HistoryStep], destination: list[HistoryStep]) -> None:
        if not source:
            return
        with self._transaction() as edit:
            edit.revert(source[-1])
        destination.append(edit.as_step(source.pop().label))
        self._announce(edit)

    @contextmanager
    def _transaction(self) -> Iterator[Edit]:
        if not self.writable:
            raise ProjectLockedError(f"{self.path} is open for reading only.")
        if not self._store.mutex.acquire(blocking=threading.current_thread() is not self.gui_thread):
            raise ProjectLockedError("The project is busy with an import. Try again when that has finished.")
        try:
            with self._store.transaction():
                self._save_in_current_format()
                last_ids = dict(self._last_ids)  # an edit that fails uses up no numbers
                edit = Edit(self._tables, self._store, last_ids)
                yield edit
                tables = edit.finish()
            self._tables, self._last_ids = tables, last_ids
        finally:
            self._store.mutex.release()

    def _save_in_current_format(self) -> None:
        """An earlier version's file is upgraded with its first edit, so that looking at it changes nothing."""
        if self._store.version() < FORMAT_VERSION:
            for kind, name in KINDS.items():
                for number, item in self._tables[kind].items():
                    self._store.put_item(name, number, msgspec.json.encode(item).decode())
            self._store.mark_as_current_version()

    def _announce(self, edit: Edit) -> None:
        if edit.kinds:
            for listener in list(self.listeners):
                listener(frozenset(edit.kinds))


def _read_tables(store: Store) -> Tables:
    """Read every item, in today's form whichever version saved it."""
    rows, version = store.items()
    shapes = version1.SHAPES if version == 1 else {}
    tables: Tables = {kind: {} for kind in KINDS}
    decoders = {name: (tables[kind], msgspec.json.Decoder(shapes.get(kind, kind))) for kind, name in KINDS.items()}
    for name, number, body in rows:
        try:
            table, decoder = decoders[name]
            item = decoder.decode(body)
        except (KeyError, TypeError, RecursionError, msgspec.DecodeError) as error:
            raise store.damaged(f"{name} {number} cannot be read ({error})") from error
        table[item.id] = item
    if problem := Contents(tables).broken_reference():
        raise store.damaged(problem)
    return version1.upgraded(tables, store.blob) if version == 1 else tables
