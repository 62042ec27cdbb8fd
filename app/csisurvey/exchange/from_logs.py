"""The captures of a points.csv. Where the folder is our export, the table and the logs outrank the extras."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from csisurvey.errors import SurveyError
from csisurvey.exchange.archive import Archive
from csisurvey.exchange.extras import EXTRAS_FILE, Extras, file_checksum
from csisurvey.exchange.fixed_senders import FixedSenders
from csisurvey.exchange.incoming import Incoming, Visit, counted
from csisurvey.exchange.points_csv import Row, read_rows
from csisurvey.exchange.visits import find_logs, group_visits
from csisurvey.progress import Progress, Step
from csisurvey.radio.logs import read_log
from csisurvey.radio.packets import Packets
from csisurvey.survey.assemble import Listening
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Capture
from csisurvey.survey.listening import NEVER, Spans
from csisurvey.survey.recording import Recording, align

ONLY_RECEIVER = "receiver"


@contextmanager
def open_logs(path: Path, target: Contents, progress: Progress, fixed: FixedSenders | None) -> Iterator[Incoming]:
    progress(Step(0, f"Reading {path.name}"))
    rows = read_rows(path)
    try:
        logs, visits = find_logs(rows, path.parent), group_visits(rows)
    except SurveyError as error:
        raise SurveyError(f"{path.name}: {error}") from None
    exports = _exports_among(path, logs)
    if not rows and len(exports) != 1:
        raise SurveyError(f"{path.name}: there are no rows under the heading.")
    with ExitStack() as opened:
        extras = Extras(opened.enter_context(Archive(exports[0]))) if len(exports) == 1 else None
        # With a receiver column, each log is already one node's.
        fixed = None if any(row.receiver for row in rows) else fixed
        receivers = {} if fixed else _match_receivers(path, rows, target, extras)
        reader = _Reader(path, logs, extras, receivers, fixed)
        if len(exports) > 1:
            reader.notes.append("The logs come from several exports, so their plans, set-ups and notes were left out.")
        nodes = list(reader.nodes.values())
        yield Incoming(reader.visits(visits, progress), nodes, "" not in reader.nodes, extras, reader.notes)


def _exports_among(table: Path, logs: dict[Row, Path]) -> list[Path]:
    """Return the extras that lie beside a table's logs. A survey of walks or planned points alone has no rows."""
    folders = {log.parent for log in logs.values()} or set(table.parent.glob("logs*"))
    return sorted(folder / EXTRAS_FILE for folder in folders if (folder / EXTRAS_FILE).is_file())


def _match_receivers(path: Path, rows: list[Row], target: Contents, extras: Extras | None) -> dict[str, str]:
    """Return the node that each receiver of the table is."""
    receivers = list(dict.fromkeys(row.receiver for row in rows))
    known = extras.manifest.node_labels() if extras else {node.name: node.name for node in target.nodes.values()}
    by_label = {label.casefold(): name for name, label in known.items()}
    by_name = {receiver: by_label.get(receiver.casefold(), receiver) for receiver in receivers}
    if receivers == [""]:
        if len(known) > 1:
            raise SurveyError(f"{path.name} needs a receiver column, to say which of {', '.join(known)} made each log.")
        return {"": next(iter(known), ONLY_RECEIVER)}
    if extras or target.options.links_named or not target.captures or set(by_name.values()) <= set(known):
        return by_name
    if len(receivers) != len(known):
        raise SurveyError(
            f"{path.name} has {counted(len(receivers), 'receiver')} and the project has {len(known)} with no names, "
            "so they cannot be matched. Import it into a new project."
        )
    return dict(zip(receivers, known, strict=True))


class _Reader:
    def __init__(
        self,
        table: Path,
        logs: dict[Row, Path],
        extras: Extras | None,
        nodes: dict[str, str],
        fixed: FixedSenders | None,
    ) -> None:
        self.table, self.logs, self.extras, self.nodes = table, logs, extras, nodes
        self.fixed = fixed
        self.floor_labels = extras.manifest.floor_labels() if extras else {}
        self.notes: list[str] = []
        self.skipped: dict[str, int] = {}

    def visits(self, visits: list[list[Row]], progress: Progress) -> Iterator[Visit]:
        number = 0
        for done, rows in enumerate(visits):
            progress(Step(done / len(visits), "Importing logs"))
            origin = self._origin(rows)
            recordings, listening = self._recordings(rows, origin)
            floor = rows[0].floor or (self.floor_labels[origin.floor] if origin else "")
            number = origin.id if origin else number + 1
            first = rows[0]
            source = f"row {first.number}"
            yield Visit(number, floor, first.xy, first.role, recordings, listening, origin, first.simulated, source)
        if self.skipped:
            worst = sorted(self.skipped, key=self.skipped.__getitem__, reverse=True)
            names = ", ".join(f"{name} ({self.skipped[name]:,})" for name in worst[:5]) + ", …" * (len(worst) > 5)
            total = counted(sum(self.skipped.values()), "byte")
            self.notes.append(f"Skipped {total} of cut or damaged records in {counted(len(worst), 'log')}: {names}.")

    def _recordings(self, rows: list[Row], origin: Capture | None) -> tuple[dict[str, Recording], Listening]:
        if self.fixed:
            return self.fixed.split(self._read(rows[0]), f"{self.table.name}: row {rows[0].number}")
        listening: dict[str, Spans | None] = dict.fromkeys(self.nodes[row.receiver] for row in rows)
        stored = self._stored(rows, origin) if origin else None
        for node, feed in origin.feeds.items() if origin else ():
            if stored is not None and node in listening:
                listening[node] = feed.listening
            elif feed.state == "offline" and (feed.blob or node not in listening):
                listening[node] = NEVER
        if stored is None:
            return align({self.nodes[row.receiver]: self._read(row) for row in rows}), listening
        return stored, listening

    def _origin(self, rows: list[Row]) -> Capture | None:
        for row in rows:
            if self.extras and self._exported(row) and (log := self.extras.manifest.logs.get(self.logs[row].name)):
                return self.extras.contents.captures[log.capture]
        return None

    def _exported(self, row: Row) -> bool:
        return (self.logs[row].parent / EXTRAS_FILE).is_file()

    def _stored(self, rows: list[Row], origin: Capture) -> dict[str, Recording] | None:
        """Return the exported recordings, with their exact times and matching, if the rows still name just those."""
        assert self.extras
        manifest, sources = self.extras.manifest, {}
        for row in rows:
            path = self.logs[row]
            log = manifest.logs.get(path.name)
            files = (path, path.with_name(path.name + "stp"))
            if (
                not log
                or log.capture != origin.id
                or any(file_checksum(f) != manifest.checksums.get(f.name) for f in files)
            ):
                return None
            sources[self.nodes[row.receiver]] = log.node
        stored = self.extras.recordings(origin)
        if not stored.keys() <= set(sources.values()):
            return None
        return {node: stored[source] for node, source in sources.items() if source in stored}

    def _read(self, row: Row) -> Packets:
        try:
            decoded = read_log(self.logs[row])
        except SurveyError as error:
            raise SurveyError(f"{self.table.name}: row {row.number}: {error}") from None
        if decoded.skipped_bytes:
            self.skipped[row.file] = decoded.skipped_bytes
        return decoded.packets
