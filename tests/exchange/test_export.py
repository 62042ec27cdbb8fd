"""Each export, opened with the reader that its users would use."""

import csv
import json

import csiread
import numpy as np
import pytest
import scipy.io
import shapely

from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.exchange import to_mat
from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.importer import import_file
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.project import Project
from exchange_surveys import (
    ADDRESS_NAME,
    FORMULA,
    LAPTOP,
    MARKUP,
    PHONE,
    dataset,
    intel,
    logs_folder,
    rich_project,
    saved,
)

NAMES = ["out.npz", "out.mat", "out.csv", "out.geojson", "out"]


@pytest.fixture
def rich(tmp_path):
    return rich_project(tmp_path / "rich.survey", simulated=True)


@pytest.fixture
def export(rich):
    def export(name, *options):
        assert main(["export", str(rich), str(rich.with_name(name)), *options]) == 0
        return rich.with_name(name)

    return export


@pytest.fixture
def data(rich):
    with Project.open(rich, write=False) as project:
        return load_dataset(project)


def describes_itself(about):
    return about["simulated"] and about["hardware"] == ["Intel 5300"] and "Metres" in about["coordinates"]


def files(path):
    return {file: file.read_bytes() for file in [path, *path.rglob("*")] if file.is_file()}


def test_numpy_reads_the_dataset(export, data):
    with np.load(export("out.npz")) as arrays:
        for name in ("csi", "capture", "xy", "time_s", "online"):
            np.testing.assert_array_equal(arrays[name], getattr(data, name))
        assert arrays["link_names"].tolist() == ["../../a", "sender 1"]
        assert set(arrays["floor"][data.test]) == {FORMULA}
        assert np.array_equal(arrays["role"] == "test", data.test)
        assert np.array_equal(arrays["header_intel5300"][data.test, 0], intel(10).header)
        assert np.array_equal(arrays["rss_dbm"][data.test, 1][2:], intel(11, 10).meta["rss_dbm"])
        about = json.loads(str(arrays["about"]))
    assert describes_itself(about)
    assert [(setup["channel"], setup["captures"]) for setup in about["setups"]] == [(1, [1]), (36, [2, 3, 4, 5, 6])]


def test_scipy_reads_the_matlab_file(export, data):
    variables = scipy.io.loadmat(export("out.mat"), simplify_cells=True)
    for name in ("csi", "capture", "xy", "online"):
        np.testing.assert_array_equal(variables[name], getattr(data, name))
    assert list(variables["link_names"]) == ["../../a", "sender 1"]
    assert variables["header_intel5300"]["rssi"].shape == (len(data), 2, 3)
    assert describes_itself(json.loads(variables["about"]))


def test_too_much_for_a_matlab_file_is_refused(rich, monkeypatch):
    monkeypatch.setattr(to_mat, "MAX_MAT_BYTES", 1000)
    with pytest.raises(SurveyError, match=r"Export it as \.npz"):
        export_file(rich, rich.with_name("out.mat"))


def test_the_csv_has_a_row_for_each_packet_and_link(export, data):
    with export("out.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    values = [complex(float(row["a2_s7_re"] or "nan"), float(row["a2_s7_im"] or "nan")) for row in rows]
    np.testing.assert_allclose(np.reshape(values, (-1, 2)), data.csi[:, :, 1, 6], rtol=1e-6)
    assert {row["a2_s7_im"] for row in rows if not row["a2_s7_re"]} == {""}  # where the link missed the packet
    assert [[float(row["x_m"]), float(row["y_m"])] for row in rows[::2]] == data.xy.tolist()
    assert {row["floor"] for row in rows} == {"Rez-de-chaussée", f"'{FORMULA}"}
    assert describes_itself(json.loads(rows[0]["about"]))


def test_shapely_reads_the_geojson(export):
    text = export("out.geojson").read_text(encoding="utf-8")
    collection = json.loads(text)
    found = {}
    for feature, geometry in zip(collection["features"], shapely.from_geojson(text).geoms, strict=True):
        found.setdefault(feature["properties"]["kind"], []).append((geometry, feature["properties"]))
    assert [(g.x, p["role"], p["visits"], p["note"]) for g, p in found["point"]] == [
        (1.234, "train", 3, MARKUP),
        (-3, "train and test", 2, FORMULA),
        (5, "planned", 0, "still to do"),
    ]
    assert [(g.area, g.exterior.is_ccw, p["nodes"]) for g, p in found["zone"]] == [(24, True, ["../../a", "sender 1"])]
    assert [(g.wkt, p["floor"], p["sender"]) for g, p in found["track"]][1] == (
        "LINESTRING (4 5, 6 7)",
        FORMULA,
        "Transmitter 1",
    )
    assert found["walk"][0][0].wkt == "LINESTRING (1 1, 6 4)"
    assert describes_itself(collection["about"])


def test_csiread_reads_the_logs(export):
    folder = export("out")
    with (folder / "points.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["role"] == "test"]
    assert [(row["receiver"], row["floor"]) for row in rows] == [
        (n, f"'{FORMULA}") for n in ("../../a", "sender 1", "Deaf")
    ]
    assert (folder / rows[2]["file"]).read_bytes() == b""
    log = csiread.Intel(str(folder / rows[0]["file"]), 3, 1, if_report=False)
    log.read()
    assert np.array_equal(log.csi, (intel(10).raw @ [1, 1j]).transpose(0, 3, 2, 1))
    assert describes_itself(json.loads((folder / "logs/about.json").read_text()))
    assert np.loadtxt(folder / "logs/walk0003_path.csv", delimiter=",", skiprows=1)[-1, 1:].tolist() == [6, 4]


@pytest.mark.parametrize("name", NAMES)
def test_no_address_leaves_unless_asked_for(export, name):
    forms = [ADDRESS_NAME.encode(), ADDRESS_NAME.replace(":", "_").encode(), b"10.0.0.7"]
    for sender in (PHONE, LAPTOP):
        forms += [sender.to_bytes(6), sender.to_bytes(6, "little"), b"%x" % sender, b"%d" % sender]

    def leaks(path):
        return [form for file, data in files(path).items() for form in forms if form in data + file.name.encode()]

    assert not leaks(export(name))
    assert leaks(export(name, "--addresses"))


def test_labels_keep_senders_apart(export, data, tmp_path):
    import_file(export("out.npz"), tmp_path / "again.survey")
    with Project.open(tmp_path / "again.survey") as again:
        np.testing.assert_array_equal(load_dataset(again).csi, data.csi)


@pytest.mark.parametrize("name", NAMES)
def test_a_cancelled_export_leaves_things_as_they_were(rich, export, tmp_path, name):
    def cancel(step):
        if step.message == "Saving":
            raise KeyboardInterrupt

    for _ in ("with nothing there", "over an earlier export"):
        before = files(tmp_path), sorted(tmp_path.iterdir())
        with pytest.raises(KeyboardInterrupt):
            export_file(rich, tmp_path / name, addresses=True, progress=cancel)
        assert (files(tmp_path), sorted(tmp_path.iterdir())) == before
        export(name)


def test_exporting_to_a_folder_again_replaces_only_what_is_ours(rich, export, tmp_path):
    folder = export("out")
    theirs = {folder / "notes.txt": b"1", folder / "logs/mine.dat": b"2", next(folder.glob("logs/*_a.dat")): b"edited"}
    for path, content in theirs.items():
        path.write_bytes(content)
    export("out")
    left = {path: content for path, content in files(folder).items() if "logs-2" not in path.parts}
    assert left.pop(folder / "points.csv")
    assert left == theirs
    assert import_file(folder, tmp_path / "again.survey").captures == 6

    with (folder / "points.csv").open("a") as table:
        table.write("logs/mine.dat,1,1,a,train,G\n")
    before = files(folder)
    with pytest.raises(SurveyError, match="has been edited"):
        export_file(rich, folder)
    assert files(folder) == before


def test_names_and_links_in_a_strangers_folder_lead_nowhere(rich, export, tmp_path):
    outside = export("elsewhere")
    folder = tmp_path / "deep/out"
    folder.mkdir(parents=True)
    (folder / "logs").symlink_to(outside / "logs")
    before = files(tmp_path)
    export_file(rich, folder)
    assert {path: data for path, data in files(tmp_path).items() if not path.is_relative_to(folder)} == before

    (folder / "points.csv").write_bytes((outside / "points.csv").read_bytes())
    with pytest.raises(SurveyError, match="Export to another folder"):
        export_file(rich, folder)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.xlsx", "must end in"),
        ("rich.survey", "must end in"),
        ("points.csv", "to a folder"),
        ("no/out.npz", "no folder"),
    ],
)
def test_a_wrong_destination_is_explained(rich, tmp_path, name, message):
    with pytest.raises(SurveyError, match=message):
        export_file(rich, tmp_path / name)


@pytest.mark.parametrize("name", [*NAMES, "out.html"])
def test_addresses_leave_in_no_spelling_and_no_receivers_name(tmp_path, name):
    project, out = tmp_path / "site.survey", tmp_path / name
    rows = [(intel(n), n // 3, node) for n, node in enumerate(["10.0.0.7", "10.0.0.71", "esp_A4C3F0857E21"] * 2)]
    import_file(logs_folder(tmp_path / "in", rows), project)
    with Project.open(project) as opened, opened.edit("Note") as edit:
        edit.change(edit.points[1], note="Room 1.2.3.4, near 10.0.0.7; MACa4:c3:f0:85:7e:21, a4c3.f085.7e21")
    assert main(["report" if name == "out.html" else "export", str(project), str(out)]) == 0
    text = b"".join(data + file.name.encode() for file, data in files(out).items()).lower()
    assert not [form for form in (b"10.0.0", b"10_0_0", b"a4c3f0", b"a4:c3", b"a4c3.f") if form in text]
    if name in ("out.geojson", "out.html"):
        assert b"room 1.2.3.4, near host 1; macsender 1, sender 1" in text


def test_a_dataset_with_missing_tones_and_outages_exports_whole(tmp_path):
    arrays = dataset(online=np.ones((40, 2), bool))
    arrays["csi"][..., :2], arrays["online"][:5, 1] = np.nan, False
    import_file(saved(tmp_path / "in.npz", arrays), project := tmp_path / "site.survey")
    assert export_file(project, tmp_path / "out.npz") == []
    assert np.array_equal(np.isfinite(np.load(tmp_path / "out.npz")["rss_dbm"]), arrays["online"])
