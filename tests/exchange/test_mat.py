"""A dataset .mat, in the forms that MATLAB, Octave and SciPy give it."""

import contextlib
import io
import random
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from csisurvey.errors import SurveyError
from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.importer import import_file
from csisurvey.exchange.npz import read_dataset
from exchange_surveys import dataset, everything, rich_project, saved


@pytest.fixture
def mat(tmp_path):
    def mat(variables, **options):
        scipy.io.savemat(tmp_path / "data.mat", variables, **options)
        return tmp_path / "data.mat"

    return mat


def cells(values):
    return np.array(list(values), object)


ARRAYS = dataset(
    floor=np.repeat(["G", "Étage 1"], 20),
    role=np.repeat(["train", "test"], [30, 10]),
    link_names=np.array(["a", "Büro"]),
    online=np.arange(80).reshape(40, 2) != 7,
    time_s=np.arange(40.0),
)
AS_DOUBLES = {
    "csi": ARRAYS["csi"].astype(complex),
    "capture": ARRAYS["capture"] * 1.0,
    "online": ARRAYS["online"] * 1.0,
}
IN_CELLS = {name: cells(ARRAYS[name].tolist()) for name in ("floor", "role", "link_names")}


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        (ARRAYS | {"plot": {"colour": "red"}}, {}),
        (ARRAYS | AS_DOUBLES | IN_CELLS, {"oned_as": "column", "do_compression": True}),
        (ARRAYS | IN_CELLS | {"xy": ARRAYS["xy"].T, "online": ARRAYS["online"].T}, {}),
        ({"survey": ARRAYS | IN_CELLS, "other": 1}, {}),
    ],
)
def test_a_mat_imports_as_its_npz_does(mat, tmp_path, variables, options):
    import_file(saved(tmp_path / "data.npz", ARRAYS), tmp_path / "npz.survey")
    import_file(mat(variables, **options), tmp_path / "mat.survey")
    assert everything(tmp_path / "mat.survey") == everything(tmp_path / "npz.survey")


@pytest.mark.parametrize(
    ("shape", "others"),
    [
        ((1, 1, 8), {}),
        ((1, 3, 8), {"link_names": "only"}),
        ((1, 3, 8), {"online": np.ones(40)}),
        ((2, 1, 8), {"link_names": cells("ab")}),
        ((2, 1, 1), {"online": np.ones((40, 2))}),
    ],
)
def test_squeezed_axes_are_put_back(mat, shape, others):
    csi = ARRAYS["csi"][(slice(None), *map(slice, shape))]
    np.testing.assert_array_equal(read_dataset(mat(dataset(csi=csi.squeeze(), **others))).csi, csi)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (dataset(csi=ARRAYS["csi"][:, 0]), r"40 × 3 × 8, so its second axis could be links or antennas"),
        (dataset(csi=ARRAYS["csi"].T), "Move that axis first"),
        (dataset(capture=np.arange(40) / 2), "whole numbers"),
        (dataset(xy=scipy.sparse.csc_array(ARRAYS["xy"])), "`xy` must be a full array"),
        (dataset(floor=cells([np.ones(2), *"a" * 39])), "`floor` is a cell array"),
        ({"train": ARRAYS, "test": ARRAYS}, "Save each in a file of its own"),
        ({"H": np.ones(3)}, "there is no `csi`. It holds: H"),
        (dataset(csi=np.zeros((40, 1, 128, 2400))), "which is the limit"),
    ],
)
def test_doubt_names_the_variable_and_the_remedy(mat, variables, message):
    with pytest.raises(SurveyError, match=f"^data.mat: .*{message}"):
        read_dataset(mat(variables, do_compression=True))


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def string_array(name):
    """Return a variable as MATLAB saves its objects: a name, a class, and a reference that only it can follow."""
    scipy.io.savemat(reference := io.BytesIO(), {"r": np.ones((6, 1), np.uint32)})
    texts = b"".join(element(1, text) for text in (name.encode(), b"MCOS", b"string"))
    return element(14, element(6, struct.pack("<II", 17, 0)) + texts + reference.getvalue()[128:])


def test_a_string_array_is_never_passed_over_where_it_matters(mat):
    path = mat(dataset())
    path.write_bytes(path.read_bytes() + string_array("title"))
    assert len(read_dataset(path)) == 40
    path.write_bytes(path.read_bytes() + string_array("floor"))
    with pytest.raises(SurveyError, match=r"`floor` is an object.* cellstr"):
        read_dataset(path)


def test_other_formats_are_called_by_their_names(tmp_path):
    hdf5 = Path(scipy.io.matlab.__file__).parent / "tests/data/testhdf5_7.4_GLNX86.mat"  # saved by MATLAB
    starts = {
        hdf5.read_bytes() if hdf5.exists() else b"MATLAB 7.3 MAT-file": "MATLAB 7.3",
        b"# Created by Octave 9.2.0\n# name: csi\n": "Octave's own format",
        b"": "not a MATLAB file",
    }
    for start, name in starts.items():
        (tmp_path / "data.mat").write_bytes(start)
        with pytest.raises(SurveyError, match=f"{name}.*'-v7'"):
            read_dataset(tmp_path / "data.mat")


def test_an_export_follows_what_is_trimmed_in_matlab_and_leaves_a_npz_whole(mat, tmp_path):
    rich = rich_project(tmp_path / "rich.survey")
    for name in ("out.npz", "out.mat"):
        export_file(rich, tmp_path / name, addresses=True)
    import_file(tmp_path / "out.npz", tmp_path / "npz.survey")
    assert everything(tmp_path / "npz.survey") == everything(rich)

    variables = {name: value for name, value in scipy.io.loadmat(tmp_path / "out.mat").items() if name[0] != "_"}
    keep = variables["capture"].ravel() == 2
    variables = {name: value[keep] if len(value) == len(keep) else value for name, value in variables.items()}
    variables["xy"] = variables["xy"] + 1
    notes = import_file(mat(variables), tmp_path / "mat.survey").notes
    assert "1 capture had been edited" in " ".join(notes)
    found, original = everything(tmp_path / "mat.survey"), everything(rich)
    assert "capture 3" not in found
    assert found["plans"] == original["plans"]
    assert found["capture 2"][2][0] == pytest.approx(np.add(original["capture 2"][2][0], 1))


@pytest.mark.parametrize("compressed", [False, True])
def test_a_damaged_file_gets_a_message(mat, compressed):
    path = mat(dataset(2, 1, floor=cells("G1"), link_names=["a", "b"], record={"step": 1}), do_compression=compressed)
    original, rng, read = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        damaged = bytearray(original[: rng.choice([None, None, rng.randrange(129, len(original))])])
        damaged[rng.randrange(120, len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        with contextlib.suppress(SurveyError):
            read += read_dataset(path).csi.ndim == 4
    assert 0 < read < 300
