"""Export a survey to a database, in one transaction."""

import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import psycopg

from csisurvey.errors import SurveyError
from csisurvey.exchange.database import binary
from csisurvey.exchange.database.address import Database
from csisurvey.exchange.database.connection import connected, lock, make_tables
from csisurvey.exchange.known_captures import digest_of
from csisurvey.exchange.manifest import RawForm, distinct
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.progress import Progress, Step
from csisurvey.survey.assemble import load_path, load_recordings
from csisurvey.survey.blobs import describe_type
from csisurvey.survey.items import Capture
from csisurvey.survey.recording import Recording

NUMBERED = {name: np.dtype(">i4") for name in ("node", "record")}


def write_database(out: Outgoing, database: Database, progress: Progress) -> list[str]:
    """Replace the survey of the same name. Readers see the old one until the new one is whole."""
    name = database.survey or distinct([out.aliases.text(out.project.path.stem)])[0]
    with connected(database) as connection:
        make_tables(connection)
        with connection.transaction():
            lock(connection, f"site {name}")
            writer = _Writer(out, connection)
            if not database.survey:
                writer.refuse_a_namesake(name)
            progress(Step(0, "Removing the earlier export"))
            replaced = connection.execute("DELETE FROM csi_survey.sites WHERE name = %s", [name]).rowcount
            writer.write(name, progress)
            progress(Step(1, "Saving"))  # the last chance to cancel
    return [f"The survey is called “{name}” there{', and replaces its earlier export' if replaced else ''}."]


def without_nul(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL. The extras keep the original."""
    return text.replace("\0", "\ufffd")


class _Writer:
    def __init__(self, out: Outgoing, connection: psycopg.Connection) -> None:
        self._out, self._connection = out, connection
        self._captures = list(out.project.captures.values())
        self._nodes = {name: number for number, name in enumerate(out.manifest.node_labels(), 1)}
        self._site = 0

    def refuse_a_namesake(self, name: str) -> None:
        """Two people's projects may well have the same file name, and neither's survey must be lost by that."""
        query = "SELECT digest FROM csi_survey.captures JOIN csi_survey.sites USING (site) WHERE name = %s"
        theirs = {digest for (digest,) in self._connection.execute(query, [name])} - {""}
        ours = (_digest(load_recordings(self._out.project, capture).values()) for capture in self._captures)
        if theirs and theirs.isdisjoint(ours):
            raise SurveyError(
                f"The database has a survey called “{name}” that shares no capture with this one. Give this one "
                "another name, or give that name to replace it (--name on the command line)."
            )

    def write(self, name: str, progress: Progress) -> None:
        out = self._out
        extras = io.BytesIO()
        with zipfile.ZipFile(extras, "w") as file:
            out.write_manifest(file)
        insert = "INSERT INTO csi_survey.sites (name, simulated, about, extras) VALUES (%s, %s, %s, %b) RETURNING site"
        values = name, out.project.simulated, json.dumps(out.about()), extras.getvalue()
        ((self._site,),) = self._connection.execute(insert, values).fetchall()
        placed = {node.name: (node.floor, *node.xy) for node in out.manifest.nodes if node.xy}
        labels = out.manifest.node_labels()
        self._copy("floors", out.floor_labels.items())
        self._copy("nodes", ((n, labels[node], *placed.get(node, [None] * 3)) for node, n in self._nodes.items()))
        self._copy("points", ((p.id, p.floor, *p.xy, without_nul(p.note)) for p in out.manifest.points))
        captures, recordings = self._copy_packets(progress)
        self._copy("captures", captures)
        self._copy("recordings", recordings)
        self._copy_paths()

    def _copy(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        with self._connection.cursor() as cursor, cursor.copy(f"COPY csi_survey.{table} FROM STDIN".encode()) as copy:
            for row in rows:
                copy.write_row((self._site, *row))

    def _copy_packets(self, progress: Progress) -> tuple[list[tuple], list[tuple]]:
        """Return the rows of the captures and the recordings, which are known once their packets have been read."""
        out = self._out
        captures: list[tuple] = []
        described: list[tuple] = []
        names = list(chain(binary.PLACE, NUMBERED, binary.packet_columns(1, 1)))
        with binary.copying(self._connection, "packets", names) as copy:
            for done, capture in enumerate(self._captures):
                progress(Step(done / len(self._captures), "Writing packets"))
                recordings = load_recordings(out.project, capture)
                about = capture.point, capture.floor, capture.role, capture.started, capture.simulated
                captures.append((capture.id, *about, _digest(recordings.values())))
                for node, exported_name in zip(capture.feeds, out.contents.captures[capture.id].feeds, strict=True):
                    if node in recordings:
                        recording = out.aliases.recording(recordings[node])
                        described.append(self._write_recording(copy, capture, self._nodes[exported_name], recording))
        return captures, described

    def _write_recording(self, copy: psycopg.Copy, capture: Capture, node: int, recording: Recording) -> tuple:
        packets, count = recording.packets, len(recording.row)
        header, csi = binary.as_bytea(packets.header), binary.as_bytea(packets.raw)
        columns = binary.PLACE | NUMBERED | binary.packet_columns(header.itemsize, csi.itemsize)
        values = {"site": self._site, "capture": capture.id, "node": node, "record": np.arange(count)}
        values |= {name: packets.meta[name] for name in binary.META_TYPES}
        binary.write_rows(copy, columns, values | {"packet": recording.row, "header": header, "csi": csi}, count)
        form = RawForm.of(packets)
        return capture.id, node, form.hardware, form.dtype, list(form.shape), describe_type(packets.header.dtype)

    def _copy_paths(self) -> None:
        columns = binary.PLACE | binary.PATH
        with binary.copying(self._connection, "paths", list(columns)) as copy:
            for walk in (capture for capture in self._captures if capture.path):
                x, y = load_path(self._out.project, walk).T
                values = {"site": self._site, "capture": walk.id, "packet": np.arange(len(x)), "x": x, "y": y}
                binary.write_rows(copy, columns, values, len(x))


def _digest(recordings: Iterable[Recording]) -> str:
    """Name a capture by the CSI of its first recording, which no label or correction changes."""
    return next((digest_of(recording).hex() for recording in recordings), "")
