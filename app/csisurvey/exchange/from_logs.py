"""The captures of a points.csv. Where the folder is our export, the table and the logs outrank the extras."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from csisurvey.errors import SurveyError
from csisurvey.exchange import version1
from csisurvey.exchange.archive import Archive
from csisurvey.exchange.extras import EXTRAS_FILE, Extras, file_checksum
from csisurvey.exchange.fixed_senders import FixedSenders
from csisurvey.exchange.incoming import Incoming, Visit, exported_visit
from csisurvey.exchange.known_captures import digest_of
from csisurvey.exchange.log_facts import with_facts
from csisurvey.exchange.other_logs import OtherLogs
from csisurvey.exchange.points_csv import Row, Table
from csisurvey.exchange.visits import find_logs, group_visits
from csisurvey.progress import Progress, Step, portion
from csisurvey.radio.logs import is_long, read_log, read_pieces
from csisurvey.radio.packets import Packets
from csisurvey.radio.stamps import STAMPS_ENDING
from csisurvey.survey.arrangement import Listening
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Capture
from csisurvey.survey.listening import NEVER, Spans
from csisurvey.survey.recording import Recording, align
from csisurvey.survey.stretches import stretches
from csisurvey.wording import counted, listed

ONLY_RECEIVER = "receiver"
MOST_NAMED = 5  # logs in a note


@contextmanager
def open_logs(table: Table, target: Contents, progress: Progress, fixed: FixedSenders | None) -> Iterator[Incoming]:
    rows = table.rows
    try:
        logs = find_logs(rows, table.folder)
        visits = group_visits(rows)
    except SurveyError as error:
        raise SurveyError(f"{table.name}: {error}") from None
    exports = _exports_among(table, logs)
    if not rows and len(exports) != 1:
        raise SurveyError(f"{table.name}: there are no rows under the heading.")
    with ExitStack() as opened:
        extras = Extras(opened.enter_context(Archive(exports[0]))) if len(exports) == 1 else None
        # With a receiver column, each log is already one node's.
        fixed = None if any(row.receiver for row in rows) else fixed
        receivers = {} if fixed else _match_receivers(table, target, extras)
        reader = _Reader(table, logs, extras, receivers, fixed)
        if len(exports) > 1:
            reader.notes.append("The logs come from several exports, so their plans, set-ups and notes were left out.")
        yield Incoming(
            reader.visits(visits, progress),
            nodes=list(receivers.values()),
            named="" not in receivers,
            extras=extras,
            notes=reader.notes,
            unlisted=reader.unlisted_visits(extras, exports[0].parent) if extras else (),
        )


def _exports_among(table: Table, logs: dict[Row, Path]) -> list[Path]:
    """Return the extras that lie beside a table's logs. A survey of walks or planned points alone has no rows."""
    folders = {log.parent for log in logs.values()} or set(table.folder.glob("logs*"))
    return sorted(folder / EXTRAS_FILE for folder in folders if (folder / EXTRAS_FILE).is_file())


def _match_receivers(table: Table, target: Contents, extras: Extras | None) -> dict[str, str]:
    """Return the node that each receiver of the table is."""
    receivers = list(dict.fromkeys(row.receiver for row in table.rows))
    known = extras.manifest.node_labels() if extras else {node.name: node.name for node in target.nodes.values()}
    by_label = {label.casefold(): name for name, label in known.items()}
    by_name = {receiver: by_label.get(receiver.casefold(), receiver) for receiver in receivers}
    if receivers == [""]:
        if len(known) > 1:
            raise SurveyError(
                f"{table.name} needs a receiver column, to say which of {', '.join(known)} made each log."
            )
        return {"": next(iter(known), ONLY_RECEIVER)}
    if extras or target.options.links_named or not target.captures or set(by_name.values()) <= set(known):
        return by_name
    if len(receivers) != len(known):
        raise SurveyError(
            f"{table.name} has {counted(len(receivers), 'receiver')} and the project has {len(known)} with no names, "
            "so they cannot be matched. Import it into a new project."
        )
    return dict(zip(receivers, known, strict=True))


class _Reader:
    def __init__(
        self,
        table: Table,
        logs: dict[Row, Path],
        extras: Extras | None,
        nodes: dict[str, str],
        fixed: FixedSenders | None,
    ) -> None:
        self.table, self.logs, self.extras, self.nodes = table, logs, extras, nodes
        self.fixed = fixed
        self.notes = list(table.notes)
        self.skipped: Counter[str] = Counter()  # bytes, by log
        self._series_sizes: list[int] = []  # captures, for each visit that was read in pieces

    def visits(self, visits: list[list[Row]], progress: Progress) -> Iterator[Visit]:
        number = 0
        for done, rows in enumerate(visits):
            progress(Step(done / len(visits), "Importing logs"))
            origin = self._origin(rows)
            first = rows[0]
            floor = first.floor
            if not floor and self.extras and origin:
                floor = self.extras.floor_labels[origin.floor]
            simulated = any(row.simulated for row in rows)
            source = f"row {first.number}"
            visit = Visit(
                origin.id if origin else number + 1, floor, first.xy, first.role, {}, {}, origin, simulated, source
            )
            number = visit.number
            # An exported capture is restored as it was, whatever its size.
            if not origin and any(is_long(self.logs[row]) for row in rows):
                yield from self._series(visit, rows, portion(progress, done / len(visits), (done + 1) / len(visits)))
            else:
                recordings, listening = self._recordings(rows, origin)
                yield replace(visit, recordings=recordings, listening=listening)
        self._note_series()
        self._note_skipped_bytes()

    def unlisted_visits(self, extras: Extras, folder: Path) -> Iterator[Visit]:
        if extras.is_version_1:
            for capture, copy in version1.unlisted_copies(extras):
                yield exported_visit(extras, capture, copy)
        else:
            yield from OtherLogs(extras, folder, lambda path: self._read_log(path, path.name), self.notes).visits()
            self._note_skipped_bytes()

    def _note_skipped_bytes(self) -> None:
        if not self.skipped:
            return
        names = listed((f"{name} ({count:,})" for name, count in self.skipped.most_common()), MOST_NAMED)
        total, logs = counted(self.skipped.total(), "byte"), counted(len(self.skipped), "log")
        self.notes.append(f"Skipped {total} of cut or damaged records in {logs}: {names}.")
        self.skipped.clear()

    def _recordings(self, rows: list[Row], origin: Capture | None) -> tuple[dict[str, Recording], Listening]:
        if self.fixed:
            return self.fixed.split(self._read(rows[0]), self._name(rows[0]))
        listening: dict[str, Spans | None] = dict.fromkeys(self.nodes[row.receiver] for row in rows)
        exported = self._as_exported(self.extras, rows, origin) if self.extras and origin else None
        feeds = origin.feeds if origin else {}
        for node, feed in feeds.items():
            if exported is not None and node in listening:
                listening[node] = feed.listening
            elif feed.state == "offline" and (feed.blob or node not in listening):
                listening[node] = NEVER
        if exported is None:
            return align({self.nodes[row.receiver]: self._read(row) for row in rows}), listening
        return exported, listening

    def _series(self, visit: Visit, rows: list[Row], progress: Progress) -> Iterator[Visit]:
        """Yield a visit whose logs are too long to hold as consecutive captures."""
        shares = dict.fromkeys(rows, 0.0)  # of each log, that have been read
        heard: set[str] = set()

        def batches(row: Row, node: str) -> Iterator[Packets]:
            with self._naming(row):
                for share, piece in read_pieces(self.logs[row]):
                    shares[row] = share
                    self.skipped += Counter({row.file: piece.skipped_bytes})
                    if len(piece.packets):
                        heard.add(node)
                    yield piece.packets

        nodes = {ONLY_RECEIVER: rows[0]} if self.fixed else {self.nodes[row.receiver]: row for row in rows}
        series, count = "", 0
        for stretch in stretches({node: batches(row, node) for node, row in nodes.items()}):
            progress(Step(sum(shares.values()) / len(nodes), "Importing logs"))
            first = next(iter(stretch.values()))
            series = series or digest_of(first)[:8].hex()
            # A log that has packets only at other times does not show that its receiver was listening.
            listening: Listening = {node: NEVER if node in heard and node not in stretch else None for node in nodes}
            recordings = stretch
            if self.fixed:
                recordings, listening = self.fixed.split(first.packets, self._name(rows[0]))
            count += 1
            yield replace(visit, recordings=recordings, listening=listening, series=series)
        if not count:
            recordings, listening = self._recordings(rows, None)
            yield replace(visit, recordings=recordings, listening=listening)
        self._series_sizes.append(count)

    def _note_series(self) -> None:
        if sizes := [size for size in self._series_sizes if size > 1]:
            self.notes.append(
                f"Divided {counted(len(sizes), 'long visit')} into {sum(sizes):,} consecutive captures. "
                "Training and evaluation count the captures of one visit as one."
            )

    def _origin(self, rows: list[Row]) -> Capture | None:
        """Return the exported capture that some rows' logs were written for."""
        if self.extras:
            for path in (self.logs[row] for row in rows):
                log = self.extras.manifest.logs.get(path.name)
                if log and (path.parent / EXTRAS_FILE).is_file():
                    return self.extras.contents.captures[log.capture]
        return None

    def _as_exported(self, extras: Extras, rows: list[Row], origin: Capture) -> dict[str, Recording] | None:
        """Return the recordings with their exact times and matching, if the rows name all of its logs, unchanged."""
        manifest = extras.manifest
        row_of = {}  # by exported node
        for row in rows:
            path = self.logs[row]
            log = manifest.logs.get(path.name)
            if not log or log.capture != origin.id:
                return None
            for file in (path, path.with_name(path.name + STAMPS_ENDING)):
                if file_checksum(file) != manifest.checksums.get(file.name):
                    return None
            row_of[log.node] = row
        heard = [node for node, feed in origin.feeds.items() if feed.blob]
        if not set(heard) <= row_of.keys():
            return None
        copy = version1.copy_of(extras, origin) if extras.is_version_1 else {}
        recordings = {}
        for node in heard:
            recording = copy.get(node) or with_facts(self._read(row_of[node]), extras, origin, node)
            if recording is None:
                return None
            recordings[self.nodes[row_of[node].receiver]] = recording
        return recordings

    def _read(self, row: Row) -> Packets:
        with self._naming(row):
            return self._read_log(self.logs[row], row.file)

    def _name(self, row: Row) -> str:
        return f"{self.table.name}: row {row.number}"

    @contextmanager
    def _naming(self, row: Row) -> Iterator[None]:
        try:
            yield
        except SurveyError as error:
            raise SurveyError(f"{self._name(row)}: {error}") from None

    def _read_log(self, path: Path, name: str) -> Packets:
        decoded = read_log(path)
        if decoded.skipped_bytes:
            self.skipped[name] = decoded.skipped_bytes
        return decoded.packets
