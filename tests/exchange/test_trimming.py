"""An export holds each packet once, so what a user trims from it is gone."""

import json

import numpy as np
import pytest

from csisurvey.errors import SurveyError
from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.importer import import_file
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.logs import read_log, write_log
from csisurvey.radio.packets import Packets
from csisurvey.survey.assemble import load_dataset, load_path, load_recordings
from csisurvey.survey.project import Project
from exchange_surveys import dataset, everything, intel, logs_folder, rich_project, saved, trimmed

NEIGHBOURS = intel(4, 3)  # the CSI that `rich_project` has from a second sender, in capture 2


@pytest.fixture
def rich(tmp_path):
    return rich_project(tmp_path / "rich.survey")


def copies(packets, *paths):
    """Count how often the files hold the packets' CSI, as integers, as a log packs them, or scaled."""
    data = b"".join(file.read_bytes() for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    count = 0
    for number, csi in enumerate(packets.csi()):
        packed = intel5300.encode(packets[number : number + 1])[-40:]
        count += sum(data.count(form) for form in (packets.raw[number, 0, 0].tobytes(), packed, csi[0, 0].tobytes()))
    return count


def imported(source):
    notes = import_file(source, source.with_name("again.survey")).notes
    return Project.open(source.with_name("again.survey"), write=False), " ".join(notes)


@pytest.mark.parametrize("name", ["out.npz", "out"])
def test_each_packet_is_held_once(rich, tmp_path, name):
    export_file(rich, tmp_path / name)
    for packets in (intel(1), intel(5), intel(8, 14), NEIGHBOURS):  # surveyed, an old set-up, a walk, a second sender
        assert copies(packets, *tmp_path.glob("out*")) == len(packets)


def test_a_dataset_holds_nothing_but_its_arrays_packets(rich, tmp_path):
    notes = export_file(rich, tmp_path / "out.npz")
    assert notes[-1].startswith("out.set-aside.npz holds the 20 records")
    assert copies(NEIGHBOURS, tmp_path / "out.npz") == copies(intel(5), tmp_path / "out.npz") == 0
    with pytest.raises(SurveyError, match="Import that dataset"):
        import_file(tmp_path / "out.set-aside.npz", tmp_path / "other.survey")

    (tmp_path / "out.set-aside.npz").unlink()
    again, notes = imported(tmp_path / "out.npz")
    with again, Project.open(rich) as original:
        assert "is not beside it" in notes
        assert list(again.captures) == [2, 3, 4, 5, 6]
        assert np.array_equal(load_recordings(again, again.captures[2])["../../a"].packets.raw[:, :1], intel(1).raw)
        for name in ("csi", "xy", "time_s", "online"):
            np.testing.assert_array_equal(getattr(load_dataset(again), name), getattr(load_dataset(original), name))


def test_rows_trimmed_from_a_dataset_are_gone(rich, tmp_path):
    export_file(rich, tmp_path / "out.npz", addresses=True)
    arrays = dict(np.load(tmp_path / "out.npz"))
    keep = arrays["capture"] != 2
    keep[np.flatnonzero(arrays["capture"] == 5)[4:]] = False
    edited = saved(tmp_path / "edited.npz", trimmed(arrays, keep))
    assert copies(intel(12)[:4], edited) == 4
    assert [copies(gone, edited) for gone in (intel(1), intel(6, 9), NEIGHBOURS, intel(12)[4:])] == [0] * 4
    again, _ = imported(edited)
    with again, Project.open(rich) as original:
        assert {number: capture.rows for number, capture in again.captures.items()} == {1: 12, 3: 15, 4: 12, 5: 4, 6: 0}
        assert again.captures[5].feeds["../../a"].kinds[0].sender == original.options.sender
    assert import_file(edited, rich).captures == 0


def test_trimming_only_the_documented_arrays_still_imports(rich, tmp_path):
    export_file(rich, tmp_path / "out.npz")
    arrays = dict(np.load(tmp_path / "out.npz"))
    arrays = trimmed(arrays, arrays["capture"] != 2) | {"record": arrays["record"]}
    again, _ = imported(saved(tmp_path / "edited.npz", arrays))
    with again:
        np.testing.assert_array_equal(load_dataset(again).csi, arrays["csi"])


def test_set_aside_records_go_with_their_dataset(rich, tmp_path):
    export_file(rich, tmp_path / "out.npz")
    import_file(saved(tmp_path / "in.npz", dataset()), tmp_path / "plain.survey")
    export_file(tmp_path / "plain.survey", tmp_path / "out.npz")
    assert not (tmp_path / "out.set-aside.npz").exists()
    (tmp_path / "out.set-aside.npz").write_text("mine")
    with pytest.raises(SurveyError, match="is yours"):
        export_file(rich, tmp_path / "out.npz")


def test_records_that_csi_cannot_give_back_are_not_lost(tmp_path):
    no_level, extreme = intel(2, 2, rssi=0), intel(3, 3)
    extreme.raw[0], extreme.raw[1], extreme.raw[2, 0, :2] = -128, 0, 0
    table = logs_folder(tmp_path / "in", [(Packets.join([intel(1), no_level, extreme]), 0, "a")])
    import_file(table, project := tmp_path / "site.survey")
    export_file(project, tmp_path / "out.npz", addresses=True)
    import_file(tmp_path / "out.npz", tmp_path / "again.survey")
    assert everything(tmp_path / "again.survey") == everything(project)


def test_files_deleted_from_a_folder_are_gone(rich, tmp_path):
    export_file(rich, folder := tmp_path / "out")
    for log in (*folder.glob("logs/capture0002*.dat"), *folder.glob("logs/walk*.dat")):
        log.unlink()
    assert [copies(gone, folder) for gone in (intel(1), NEIGHBOURS, intel(8, 14), intel(9, 6))] == [0] * 4
    with pytest.raises(SurveyError, match="there is no file logs/capture0002"):
        imported(folder)
    lines = (folder / "points.csv").read_bytes().splitlines()
    (folder / "points.csv").write_bytes(b"\n".join(line for line in lines if b"capture0002" not in line))
    again, notes = imported(folder)
    with again:
        assert list(again.captures) == [1, 4, 5, 6]
    assert "Left out 1 capture whose files have been deleted" in notes


def test_a_trimmed_walk_keeps_its_positions(rich, tmp_path):
    export_file(rich, folder := tmp_path / "out")
    first, second, _ = sorted(folder.glob("logs/walk*.dat"))
    write_log(first, read_log(first).packets[5:])
    second.unlink()
    again, _ = imported(folder)
    with again:
        walk = again.captures[3]
        np.testing.assert_allclose(load_path(again, walk), np.linspace((1, 1), (6, 4), 15)[5:])
        assert (walk.rows, walk.outline[-1], set(walk.feeds)) == (10, (6, 4), {"../../a", "Deaf"})

    write_log(first, intel(30))
    with pytest.raises(SurveyError, match="their positions are unknown"):
        import_file(folder, tmp_path / "third.survey")


def test_a_walks_edited_path_wins(rich, tmp_path):
    export_file(rich, folder := tmp_path / "out")
    path = folder / "logs/walk0003_path.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=1) + np.array([0, 1, 0])
    np.savetxt(path, rows, delimiter=",", header="time_s,x,y")
    again, _ = imported(folder)
    with again:
        np.testing.assert_allclose(load_path(again, again.captures[3]), rows[:, 1:])


@pytest.mark.parametrize("name", ["out.npz", "out"])
def test_simulated_packets_keep_their_label_beside_real_ones(rich, tmp_path, name):
    with Project.open(rich) as project, project.edit("Simulate") as edit:
        for number in (3, 5):
            edit.change(edit.captures[number], simulated=True)
    export_file(rich, tmp_path / name)
    if name == "out.npz":
        arrays = np.load(tmp_path / name)
        assert (set(arrays["capture"]), arrays["simulated"]) == ({2, 4}, False)
        about = json.loads(str(np.load(tmp_path / "out.set-aside.npz")["about"]))
    else:
        about = json.loads((tmp_path / "out/logs/about.json").read_text())
    assert about["simulated_captures"] == [3, 5]
    again, _ = imported(tmp_path / name)
    with again:
        assert [capture.id for capture in again.captures.values() if capture.simulated] == [3, 5]
