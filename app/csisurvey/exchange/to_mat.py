"""Write a dataset for MATLAB, in memory. Its extras are one variable, which holds the bytes of a .npz."""

import io
import zipfile
from pathlib import Path

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.dataset_export import DatasetExport
from csisurvey.exchange.mat_archive import EXTRAS_VARIABLE
from csisurvey.progress import Progress, Step, portion

MAX_MAT_BYTES = 2_000_000_000  # what MATLAB reads of one variable in its version 5 format
READING = 0.6  # of the whole job


def write_mat(export: DatasetExport, path: Path, progress: Progress) -> None:
    from scipy.io import savemat

    columns = export.columns
    arrays = {}
    filled = 0
    packed_extras = io.BytesIO()
    with zipfile.ZipFile(packed_extras, "w") as extras:
        for capture in export.captures(extras, portion(progress, 0, READING)):
            for name, rows in capture.items():
                if name not in arrays:
                    if columns.most_rows * rows[0].nbytes > MAX_MAT_BYTES:
                        raise SurveyError("This dataset is over the 2 GB that a .mat file can hold. Export it as .npz.")
                    arrays[name] = np.empty((columns.most_rows, *rows.shape[1:]), rows.dtype)
                arrays[name][filled : filled + len(rows)] = rows
            filled += len(capture["csi"])
        export.write_manifest(extras)
    progress(Step(READING, "Writing"))
    variables = {name: _for_matlab(array[:filled]) for name, array in arrays.items()}
    variables |= export.descriptions(list(arrays))
    variables["link_names"] = np.array(columns.link_names, object)  # a cell array, whose names need no padding
    variables[EXTRAS_VARIABLE] = np.frombuffer(packed_extras.getbuffer(), np.uint8)
    savemat(path, variables, appendmat=False, oned_as="column")


def _for_matlab(array: np.ndarray) -> object:
    """Turn an array of structures into a structure of arrays, which is far smaller and quicker there."""
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else array
