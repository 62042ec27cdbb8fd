"""Write a dataset for MATLAB, or as CSV."""

import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.cells import as_text
from csisurvey.exchange.columns import Columns
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.progress import Progress, Step, portion

MAX_MAT_BYTES = 2_000_000_000  # what MATLAB reads of one variable in its version 5 format


def write_mat(out: Outgoing, path: Path, progress: Progress) -> list[str]:
    from scipy.io import savemat

    columns, arrays, filled = Columns(out), {}, 0
    for part in columns.parts(portion(progress, 0, 0.6)):
        for name, rows in part.arrays.items():
            if name not in arrays:
                if columns.most_rows * rows[0].nbytes > MAX_MAT_BYTES:
                    raise SurveyError("This dataset is over the 2 GB that a .mat file can hold. Export it as .npz.")
                arrays[name] = np.empty((columns.most_rows, *rows.shape[1:]), rows.dtype)
            arrays[name][filled : filled + len(rows)] = rows
        filled += len(part.arrays.get("csi", ()))
    progress(Step(0.6, "Writing"))
    variables = {name: _for_matlab(array[:filled]) for name, array in arrays.items()}
    variables |= {"link_names": np.array(columns.link_names, object), "simulated": out.project.simulated}
    savemat(path, variables | {"about": columns.about(list(arrays))}, appendmat=False, oned_as="column")
    return columns.notes


def _for_matlab(array: np.ndarray) -> object:
    """Turn an array of structures into a structure of arrays, which is far smaller and quicker there."""
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else array


def write_csv(out: Outgoing, path: Path, progress: Progress) -> list[str]:
    """Write a row for each packet and link. The first row's last cell describes the file."""
    columns = Columns(out)
    about = _cell(columns.about(["csi", "capture", "xy", "time_s", "online", "rss_dbm"], setups=False))
    links = [_cell(name) for name in columns.link_names]
    written = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for part in columns.parts(progress):
            if not (arrays := part.arrays):
                continue
            csi = arrays["csi"]
            if not written:
                file.write(",".join(_heading(csi)) + "\n")
            values = np.dstack([arrays["rss_dbm"], csi.reshape(*csi.shape[:2], -1).view(np.float32)])
            measured = _number_rows(values.reshape(-1, values.shape[2]))
            same = f"{_cell(out.floor_labels[part.capture.floor])},{part.capture.role},{int(part.capture.simulated)}"
            for (x, y), time_s, online in zip(*(arrays[n].tolist() for n in ("xy", "time_s", "online")), strict=True):
                start = f"{part.capture.id},{written},{x},{y},{'' if math.isnan(time_s) else time_s},{same}"
                for link, listening in zip(links, online, strict=True):
                    file.write(f"{start},{link},{listening:d},{next(measured)},{about}\n")
                    about = ""
                written += 1
    return columns.notes


def _number_rows(values: np.ndarray) -> Iterator[str]:
    """Spell [row, column] to seven digits, NaN as an empty cell. The JSON encoder is far quicker than formatting."""
    for block in np.array_split(values, min(values.size // 100_000 + 1, len(values))):
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = 10 ** np.clip(6 - np.floor(np.log10(abs(block), dtype=float)), 0, 60)
        text = msgspec.json.encode((np.rint(block * scale) / scale).tolist()).decode()
        yield from text[2:-2].replace("null", "").split("],[")


def _heading(csi: np.ndarray) -> list[str]:
    parts = ("re", "im") if csi.dtype.kind == "c" else ("abs",)
    values = [f"a{a + 1}_s{s + 1}_{part}" for a, s in np.ndindex(csi.shape[2:]) for part in parts]
    labels = ["capture", "packet", "x_m", "y_m", "time_s", "floor", "role", "simulated", "link", "online", "rss_dbm"]
    return [*labels, *values, "about"]


def _cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="", quoting=csv.QUOTE_ALL).writerow([as_text(text)])
    return line.getvalue()
