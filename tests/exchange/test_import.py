import numpy as np
import pytest

from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.exchange.importer import import_file, import_into
from csisurvey.exchange.npz import read_dataset
from csisurvey.radio.codecs import intel5300
from csisurvey.site.layout import Floor
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.project import Project
from exchange_surveys import dataset, esp, everything, intel, logs_folder, rich_project, saved


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "site.survey", create=True) as project:
        yield project


@pytest.fixture
def add(project, tmp_path):
    return lambda arrays, **options: import_into(project, saved(tmp_path / "data.npz", arrays), **options)


def test_reading_keeps_the_order_and_numbers_of_an_unlabelled_file(tmp_path):
    csi = np.asfortranarray(np.arange(24).reshape(4, 2, 1, 3), ">f8")
    data = read_dataset(saved(tmp_path / "q.npz", {"csi": csi, "capture": [[9.0], [2], [9], [2]], "role": [{}] * 4}))
    assert data.csi.dtype == np.float32
    assert np.array_equal(data.csi, csi)
    assert data.capture.tolist() == [9, 2, 9, 2]
    assert np.isnan(data.xy).all()
    assert not data.links[0].named


def test_a_dataset_comes_back_as_it_went_in(project, add):
    arrays = dataset(time_s=np.arange(40.0), link_names=["east", "west"], online=np.ones((40, 2), bool))
    arrays["floor"], arrays["role"] = np.repeat(["G", "G", "1", "1"], 10), np.repeat(["train", "Test"], [30, 10])
    arrays["xy"][20:30, 0] = np.arange(10)
    arrays["csi"][:10, 0] = arrays["csi"][10:20, 1] = arrays["csi"][23:27, 1] = np.nan
    arrays["online"][10:20, 1] = arrays["online"][25:27, 1] = False
    assert str(add(arrays)) == "Imported 4 captures at 3 points: 40 packets."
    data = load_dataset(project)
    for name in ("csi", "xy", "time_s", "online"):
        np.testing.assert_array_equal(getattr(data, name), arrays[name])
    assert [project.floors[floor].name for floor in data.floor] == list(arrays["floor"])
    assert data.test.tolist() == [False] * 30 + [True] * 10
    assert [link.name for link in data.links] == ["east", "west"]


def test_captures_are_ordered_by_number_even_if_their_packets_are_mixed_up(project, add):
    arrays = dataset()
    add({name: array[np.arange(40).reshape(4, 10)[::-1].T.ravel()] for name, array in arrays.items()})
    np.testing.assert_array_equal(load_dataset(project).csi, arrays["csi"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"xy": None}, "no `xy` array"),
        ({"capture": None}, "no `capture` array"),
        ({"csi": np.ones((40, 3, 8))}, "four axes"),
        ({"csi": np.full((40, 2, 3, 8), -60.0)}, "decibels"),
        ({"csi": np.full((40, 2, 3, 8), np.inf)}, "infinite"),
        ({"csi": np.full((40, 2, 3, 8), np.nan)}, "no receiver has a single packet"),
        ({"xy": np.full((40, 2), np.nan)}, "NaN at packet 0"),
        ({"xy": np.ones((2, 40))}, r"calls for \(40, 2\)"),
        ({"capture": np.arange(40) / 2}, "whole numbers"),
        ({"floor": np.array(["G"] * 40, object)}, "pickled"),
        ({"link_names": ["a", "a"]}, "a name of its own"),
        ({"role": ["train", "valid"] * 20}, "not “valid”"),
    ],
)
def test_a_bad_dataset_gets_a_plain_message_and_leaves_no_project(tmp_path, change, message):
    source = saved(tmp_path / "data.npz", {name: a for name, a in (dataset() | change).items() if a is not None})
    with pytest.raises(SurveyError, match=message):
        import_file(source, tmp_path / "new.survey")
    assert list(tmp_path.iterdir()) == [source]


def test_links_are_matched_by_name_or_else_by_order(project, add):
    add(dataset(link_names=["east", "west"]))
    swapped, unnamed = dataset(seed=1, link_names=["west", "east"]), dataset(seed=2)
    add(swapped)
    add(unnamed)
    np.testing.assert_array_equal(load_dataset(project).csi[40:], [*swapped["csi"][:, ::-1], *unnamed["csi"]])
    assert len(project.points) == 4
    with pytest.raises(SurveyError, match="3 links and the project has 2"):
        add(dataset(links=3))
    with pytest.raises(SurveyError, match="amplitude values, but the project's have 3 × 8 complex"):
        add(dataset(csi=np.ones((40, 2, 3, 8))))


def test_a_file_with_no_floors_needs_one_chosen_where_there_are_several(project, add):
    with project.edit("Floor") as edit:
        attic = edit.put(Floor("Attic"))
    with pytest.raises(SurveyError, match="--floor"):
        add(dataset())
    add(dataset(), floor="attic")
    assert {point.floor for point in project.points.values()} == {attic.id}


def test_importing_again_adds_only_what_is_new(project, add):
    arrays = dataset()
    arrays["csi"][:, 1] = 1e-6  # as some datasets write a receiver that is out of range
    add({name: array[:20] for name, array in arrays.items()})
    arrays["xy"][:10] += 1
    imported = add(arrays)
    assert imported.captures == 2
    assert imported.notes == (
        "Skipped 2 captures already in the project (1 of them at another position or in another role).",
    )
    assert len(project.captures) == len(project.points) == 4


def test_logs_become_visits_with_each_receivers_state(project, tmp_path):
    cut = intel5300.encode(intel(4))[:-50]
    table = logs_folder(tmp_path / "site", [(intel(1), 0, "a"), (b"", 0, "b"), (intel(2), 1, "b"), (cut, 1, "b")])
    imported = import_into(project, table.parent)
    states = [{node: (feed.state, feed.packets) for node, feed in c.feeds.items()} for c in project.captures.values()]
    assert states == [{"a": ("heard", 12), "b": ("silent", 0)}, {"b": ("heard", 12)}, {"b": ("heard", 11)}]
    assert [len(visits) for visits in project.visits().values()] == [1, 2]
    assert imported.notes == ("Skipped 165 bytes of cut or damaged records in 1 log: 3.log (165).",)
    assert not import_into(project, table).captures
    project.undo()
    assert not any((project.captures, project.points, project.nodes, project.undo_label))


def test_a_visit_that_has_gained_a_log_is_not_added_twice(project, tmp_path):
    import_into(project, logs_folder(tmp_path / "one", [(esp(1), 0, "a")]))
    with pytest.raises(SurveyError, match="capture 1 has some of the same logs"):
        import_into(project, logs_folder(tmp_path / "two", [(esp(1), 0, "a"), (esp(2), 0, "b")]))


def test_a_failed_or_cancelled_import_changes_nothing(tmp_path):
    path = rich_project(tmp_path / "site.survey")
    before = everything(path)
    table = logs_folder(tmp_path / "site", [(intel(21), 0, "new"), (b"not a log at all", 1, "new")])
    with pytest.raises(SurveyError, match=r"row 3: 1\.log holds no CSI"):
        import_file(table, path, "Attic")

    def cancel(step):
        if step.fraction == 1:
            raise KeyboardInterrupt

    for target in (path, tmp_path / "new.survey"):
        with pytest.raises(KeyboardInterrupt):
            import_file(logs_folder(tmp_path / "site", [(intel(21), 0, "new")]), target, "Attic", cancel)
    assert everything(path) == before
    assert not list(tmp_path.glob("*new*"))


@pytest.mark.parametrize(
    ("site", "summary"),
    [
        ("office", "48 captures at 8 points: 20,877 packets"),
        ("corridors", "52 captures at 52 points: 5,200 packets"),
        ("classroom", "19 captures at 19 points: 549 packets"),
        ("esp32-lab", "42 captures at 39 points"),
    ],
)
def test_other_peoples_surveys_import(shared, tmp_path, capsys, site, summary):
    assert main(["import", str(shared / "data" / site / "points.csv"), str(tmp_path / "site.survey")]) == 0
    assert summary in capsys.readouterr().out


def test_what_fills_the_place_of_a_receiver_that_was_off_is_not_learned(project, add, tmp_path):
    arrays = dataset(online=np.ones((40, 2), bool))
    arrays["online"][:15, 1], arrays["csi"][:15, 1] = False, 0
    add(arrays)
    for data in (load_dataset(project), read_dataset(tmp_path / "data.npz")):
        assert np.array_equal(data.online, arrays["online"])
        assert np.array_equal(np.isnan(data.csi).all(axis=(2, 3)), ~arrays["online"])


def test_values_whose_power_overflows_are_refused(add):
    arrays = dataset()
    with pytest.raises(SurveyError, match=r"over 1e\+12"):
        add(arrays | {"csi": arrays["csi"] * 1e20})


def test_nobody_can_create_a_project_that_an_import_is_still_making(tmp_path):
    np.savez(tmp_path / "in.npz", csi=np.ones((4, 1, 1, 2)), capture=np.zeros(4, int), xy=np.zeros((4, 2)))

    def rival(step):
        with pytest.raises(SurveyError, match="open in another window"):
            Project.open(tmp_path / "site.survey", create=True)

    assert import_file(tmp_path / "in.npz", tmp_path / "site.survey", progress=rival).captures == 1
