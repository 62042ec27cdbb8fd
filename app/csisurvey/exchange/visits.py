"""Which rows of a points.csv were recorded together, and which file each of them means."""

import unicodedata
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path, PureWindowsPath

from csisurvey.errors import SurveyError
from csisurvey.exchange.table_row import Row


def group_visits(rows: list[Row]) -> list[list[Row]]:
    """Return the rows of each capture, in the order that the table first mentions them."""
    places: dict[tuple, list[Row]] = defaultdict(list)
    for row in rows:
        places[row.floor, row.xy, row.capture, row.session].append(row)
    order = {row.number: place for place, row in enumerate(rows)}
    visits = []
    for together in places.values():
        if together[0].capture or not _repeated(together):
            visits.append(_one_visit(together))
        else:
            for role in ("train", "test"):
                visits += _by_order([row for row in together if row.role == role], order)
    return sorted(visits, key=lambda visit: visit[0].number)


def _repeated(rows: list[Row]) -> bool:
    return len({row.receiver for row in rows}) < len(rows)


def _one_visit(rows: list[Row]) -> list[Row]:
    seen: dict[str, Row] = {}
    for row in rows:
        twin = seen.setdefault(row.receiver, row)
        if twin is not row:
            raise SurveyError(
                f"rows {twin.number} and {row.number} give one receiver two logs in capture {row.capture}. "
                "Give each visit its own capture, or each receiver its own name."
            )
        if row.role != rows[0].role:
            raise SurveyError(
                f"rows {rows[0].number} and {row.number} were recorded together, but one is train and the other test. "
                "Give them one role, or a different value in a capture column."
            )
    return rows


def _by_order(rows: list[Row], order: dict[int, int]) -> list[list[Row]]:
    """Split the rows of one place into visits: a receiver's nth row belongs to the nth visit."""
    counts: Counter[str] = Counter()
    nth: dict[int, list[Row]] = defaultdict(list)
    for row in rows:
        nth[counts[row.receiver]].append(row)
        counts[row.receiver] += 1
    visits = list(nth.values())
    if len(set(counts.values())) <= 1:
        return visits
    # A receiver missed a visit, so counting cannot say which. The layout of the table may.
    blocks: list[list[Row]] = []
    for row in rows:
        if not blocks or order[row.number] != order[blocks[-1][-1].number] + 1:
            blocks.append([])
        blocks[-1].append(row)
    if len(blocks) == len(visits) and not any(map(_repeated, blocks)):
        return blocks
    if [row for visit in visits for row in visit] == rows:
        return visits
    stray = min(rows, key=lambda row: counts[row.receiver])
    raise SurveyError(
        f"row {stray.number}: this place was visited {len(visits)} times, and the order does not say which visit "
        f"{stray.receiver}'s log belongs to. Add a capture column, with one value for the rows of each visit."
    )


def find_logs(rows: list[Row], folder: Path) -> dict[Row, Path]:
    """Return each row's file. Windows paths, and names whose case or accents were stored another way, are found too."""

    @cache
    def listing(parent: Path) -> dict[str, list[Path]]:
        names = defaultdict(list)
        for child in parent.iterdir() if parent.is_dir() else ():
            names[_loosely(child.name)].append(child)
        return names

    def follow(parts: tuple[str, ...]) -> Path | None:
        path = folder
        for part in parts:
            matches = [path / part] if (path / part).exists() else listing(path).get(_loosely(part), [])
            if len(matches) != 1:
                return None
            path = matches[0]
        return path if path.is_file() else None

    def find(name: str) -> Path | None:
        written = PureWindowsPath(name)
        # Merely asking after a network path would contact that machine.
        if not written.drive.startswith("\\\\") and (path := folder / written.as_posix()).is_file():
            return path
        if not written.anchor:
            return follow(written.parts)
        # A full path from another machine: its tail is under the table's folder.
        tails = (written.parts[start:] for start in range(1, len(written.parts)))
        return next((path for path in map(follow, tails) if path), None)

    logs: dict[Row, Path] = {}
    users: dict[Path, Row] = {}
    for row in rows:
        try:
            path = find(row.file)
        except OSError as error:
            raise SurveyError(f"row {row.number}: cannot look for {row.file[:200]} ({error.strerror}).") from error
        if path is None:
            raise SurveyError(f"row {row.number}: there is no file {row.file} in {folder}.")
        twin = users.setdefault(path.resolve(), row)
        if twin is not row and path.stat().st_size:
            raise SurveyError(f"rows {twin.number} and {row.number} both name {row.file}. A log can have only one row.")
        logs[row] = path
    return logs


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").casefold()
