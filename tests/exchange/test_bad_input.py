"""Seeded fuzzing and the stated limits: bad input gets a SurveyError, quickly, and leaves no project."""

import contextlib
import io
import json
import random
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.extras import MANIFEST
from csisurvey.exchange.importer import import_into
from csisurvey.exchange.npz import read_dataset
from csisurvey.exchange.points_csv import read_table
from csisurvey.exchange.visits import find_logs, group_visits
from csisurvey.survey.project import Project
from exchange_surveys import dataset, rich_project, saved

TABLE = (
    'file;x (cm);y (cm);receiver;role;floor;capture\r\n"a b";1,5;-2;ap1;train;É;\r\nc;1.234,5;2e1;ap2;test;1;7\r\n'
).encode()
SPLINTERS = [b'"', b";", b",", b".", b"\n", b"\r", b"\0", b"\xff", b"-", b"e", b"9" * 30, b"\\", b"/", b"(", b"'", b"O"]
ODD_VALUES = [None, 0, -1, 2**31, 2**70, 1e308, "", "..", "capture2_2", "walk3", "manifest", [], {}, True]
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from csisurvey.cli.main import main
for source in sys.argv[1:]:
    main(["import", source, "new.survey"])
"""


def mangled(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 1, 5])] = rng.choice([rng.choice(SPLINTERS), rng.randbytes(1)])
    return bytes(data)


def accepted(read, rounds):
    """Count the rounds that were not refused. Any other error is a failure."""
    count = 0
    for seed in range(rounds):
        with contextlib.suppress(SurveyError):
            read(random.Random(seed))
            count += 1
    return count


def test_fuzzed_tables(tmp_path):
    for name in ("a b", "c"):
        (tmp_path / name).touch()

    def read(rng):
        (tmp_path / "points.csv").write_bytes(mangled(rng, TABLE))
        rows = read_table(tmp_path / "points.csv").rows
        assert np.isfinite([row.xy for row in rows]).all()
        assert sorted(row for visit in group_visits(rows) for row in visit) == rows
        find_logs(rows, tmp_path)

    assert 0 < accepted(read, 600) < 600


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("part", ["archive", "array"])
def test_fuzzed_datasets(tmp_path, part):
    arrays = dataset(
        2, 1, floor=["G", "1"], link_names=["a", "b"], role=["train", "test"], online=np.ones((2, 2), bool)
    )
    np.savez_compressed(original := io.BytesIO(), **arrays)

    def read(rng):
        if part == "archive":
            (tmp_path / "data.npz").write_bytes(mangled(rng, original.getvalue()))
        else:  # with right checksums, so that the damage reaches the arrays' own headers
            with zipfile.ZipFile(original) as source, zipfile.ZipFile(tmp_path / "data.npz", "w") as copy:
                victim = rng.choice(source.namelist())
                for name in source.namelist():
                    copy.writestr(name, mangled(rng, source.read(name)) if name == victim else source.read(name))
        assert read_dataset(tmp_path / "data.npz").csi.ndim == 4

    assert 0 < accepted(read, 500) < 500


@pytest.mark.parametrize("name", ["out.npz", "out"])
def test_fuzzed_extras(tmp_path, name):
    source = tmp_path / name
    export_file(rich_project(tmp_path / "rich.survey"), source)
    holder = source / "logs/extras.npz" if source.is_dir() else source
    arrays = dict(np.load(holder))

    def read(rng):
        value = manifest = json.loads(arrays[MANIFEST].tobytes())
        while isinstance(value, dict | list) and value:
            parent, key = value, rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
            value = parent[key]
        parent[key] = rng.choice(ODD_VALUES)
        saved(holder, arrays | {MANIFEST: np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
        import_into(project, source)
        project.undo()

    with Project.open(tmp_path / "new.survey", create=True) as project:
        assert 0 < accepted(read, 100) < 100


def claiming(path, shape, zeros):
    """Write a dataset whose `csi` claims a shape and holds that many zero bytes."""
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("csi.npy", "w") as member,
    ):
        np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for start in range(0, zeros, 1 << 24):
            member.write(bytes(min(1 << 24, zeros - start)))
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
def test_input_past_the_limits_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(8 << 30)
    (tmp_path / "long.csv").write_text("file,x,y\n" + "a,1,1\n" * 200_001)
    (tmp_path / "blank.csv").write_text("\n" * 60_000_000)
    many = {"csi": np.ones((100_001, 1, 1, 1)), "capture": np.arange(100_001), "xy": np.zeros((100_001, 2))}
    sources = {
        tmp_path / "huge.csv": "over 64 MB",
        tmp_path / "long.csv": "over 200,000 rows",
        tmp_path / "blank.csv": "which is the limit",
        claiming(tmp_path / "liar.npz", (10**7, 256, 128, 8192), 100): "not the size that it claims",
        claiming(tmp_path / "zeros.npz", (30_000, 1, 1, 1024), 30_000 * 4096): "inflates",
        claiming(tmp_path / "wide.npz", (1, 257, 1, 1), 257 * 4): "257 links; the limit is 256",
        saved(tmp_path / "many.npz", many): "100,001 captures; the limit",
        saved(tmp_path / "floors.npz", dataset(501, 1, floor=np.arange(501))): "over 500 floors",
    }
    command = [sys.executable, "-c", CAPPED, *map(str, sources)]
    messages = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr.splitlines()
    assert len(messages) == len(sources), messages
    for message, expected in zip(messages, sources.values(), strict=True):
        assert expected in message
    assert not list(tmp_path.glob("*.survey*"))
