"""Write a dataset for MATLAB, or as CSV."""

import csv
import io
from pathlib import Path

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
    about = columns.about(["csi", "capture", "xy", "time_s", "online", "rss_dbm"], setups=False)
    links = [_cell(name) for name in columns.link_names]
    written = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for part in columns.parts(progress):
            if not (arrays := part.arrays):
                continue
            csi = arrays["csi"]
            if not written:
                file.write(",".join(_heading(csi)) + "\n")
            values = csi.reshape(*csi.shape[:2], -1).view(np.float32)
            same = f"{_cell(out.floor_labels[part.capture.floor])},{part.capture.role},{int(part.capture.simulated)}"
            numbers = ",".join(["%.7g"] * (1 + values.shape[2]))
            for packet, ((x, y), time_s) in enumerate(
                zip(arrays["xy"].tolist(), arrays["time_s"].tolist(), strict=True)
            ):
                lines = np.column_stack([arrays["rss_dbm"][packet], values[packet]]).tolist()
                start = f"{part.capture.id},{written},{x},{y},{'' if np.isnan(time_s) else time_s},{same}"
                for index, (link, line) in enumerate(zip(links, lines, strict=True)):
                    measured = (numbers % tuple(line)).replace("nan", "")
                    last = "" if written or index else _cell(about)
                    file.write(f"{start},{link},{int(arrays['online'][packet, index])},{measured},{last}\n")
                written += 1
    return columns.notes


def _heading(csi: np.ndarray) -> list[str]:
    parts = ("re", "im") if csi.dtype.kind == "c" else ("abs",)
    values = [f"a{a + 1}_s{s + 1}_{part}" for a, s in np.ndindex(csi.shape[2:]) for part in parts]
    labels = ["capture", "packet", "x_m", "y_m", "time_s", "floor", "role", "simulated", "link", "online", "rss_dbm"]
    return [*labels, *values, "about"]


def _cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="", quoting=csv.QUOTE_ALL).writerow([as_text(text)])
    return line.getvalue()
