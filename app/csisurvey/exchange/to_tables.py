"""Write a dataset as CSV."""

import csv
import io
import math
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from csisurvey.exchange.cells import as_text
from csisurvey.exchange.columns import Columns
from csisurvey.exchange.numerals import spell_rows
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.progress import Progress

BLOCK_VALUES = 1 << 13  # whose text and temporaries fit in the processor's cache


def write_csv(out: Outgoing, path: Path, progress: Progress) -> list[str]:
    """Write a row for each packet and link. The first row's last cell describes the file."""
    columns = Columns(out)
    about = _cell(columns.about(["csi", "capture", "xy", "time_s", "online", "rss_dbm"], setups=False))
    links = [_cell(name) for name in columns.link_names]
    written = 0
    with path.open("wb") as file:
        for part in columns.parts(progress):
            if not part.arrays:
                continue
            csi = part.arrays["csi"]
            if not written:
                file.write(f"{','.join(_heading(csi))}\n".encode())
            same = f"{_cell(out.floor_labels[part.capture.floor])},{part.capture.role},{int(part.capture.simulated)}"
            step = max(1, BLOCK_VALUES // csi[0].size)
            for first in range(0, len(csi), step):
                block = {name: array[first : first + step] for name, array in part.arrays.items()}
                labels = _label_rows(block, written, same, links)
                values = np.dstack([block["rss_dbm"], _parts(block["csi"])])
                endings = chain([f"{'' if written else about}\n".encode()], repeat(b"\n"))
                rows = zip(labels, spell_rows(values.reshape(-1, values.shape[2])), endings, strict=False)
                file.write(b"".join(chain.from_iterable(rows)))
                written += len(values)
    return columns.notes


def _parts(csi: np.ndarray) -> np.ndarray:
    """Return [packet, link, value]. NumPy's missing complex number is NaN + 0j, and neither part was measured."""
    if csi.dtype.kind == "c":
        csi = np.where(np.isnan(csi), np.complex64(complex(np.nan, np.nan)), csi)
    return csi.reshape(*csi.shape[:2], -1).view("f4")


def _label_rows(arrays: dict[str, np.ndarray], first: int, same: str, links: list[str]) -> Iterator[bytes]:
    """Yield each row's cells up to its level. `first` is the first packet's number."""
    cells = [[f"{link},{listening},".encode() for listening in (0, 1)] for link in links]
    packets = zip(*(arrays[name].tolist() for name in ("capture", "xy", "time_s", "online")), strict=True)
    for packet, (capture, (x, y), time_s, online) in enumerate(packets, first):
        start = f"{capture},{packet},{x},{y},{'' if math.isnan(time_s) else time_s},{same},".encode()
        yield from [start + cell[listening] for cell, listening in zip(cells, online, strict=True)]


def _heading(csi: np.ndarray) -> list[str]:
    parts = ("re", "im") if csi.dtype.kind == "c" else ("abs",)
    slots = np.ndindex(csi.shape[2:])
    values = [f"a{antenna + 1}_s{subcarrier + 1}_{part}" for antenna, subcarrier in slots for part in parts]
    labels = ["capture", "packet", "x_m", "y_m", "time_s", "floor", "role", "simulated", "link", "online", "rss_dbm"]
    return [*labels, *values, "about"]


def _cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="", quoting=csv.QUOTE_ALL).writerow([as_text(text)])
    return line.getvalue()
