"""Whoever was surveyed is surveyed after a round trip or a merge, and nobody else is."""

import itertools
from contextlib import suppress

import numpy as np
import pytest

from csisurvey import Survey
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.importer import import_file
from csisurvey.exchange.incoming import Stated
from csisurvey.radio.codecs import esp32, intel5300
from csisurvey.radio.logs import write_log
from csisurvey.radio.packets import Packets
from csisurvey.radio.senders import injector, label
from csisurvey.site.layout import Node
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.project import Project
from csisurvey.survey.surveyed_sender import SenderNeeded
from exchange_surveys import LAPTOP, NOW, PHONE, intel, logs_folder

INJECTOR, ACCESS_POINT = injector(128), 0x3C846A112233
FIXED = {"5300": (injector(100), injector(200)), "ESP32": (PHONE, ACCESS_POINT)}
EVERY_EXPORT = pytest.mark.parametrize(
    ("name", "addresses"), list(itertools.product(["out.npz", "out"], [False, True]))
)


def crowded(folder, sender, seed=0, neighbour=LAPTOP, chosen=True):
    """Make a project of two points, at each of which a neighbour sends more than the carried device."""
    logs = [Packets.join([intel(n + 1, 20, sender=neighbour), intel(n + 2, sender=sender)]) for n in (seed, seed + 2)]
    table = logs_folder(folder, [(log, seed + x, "rx") for x, log in enumerate(logs)])
    stated = Stated((label(sender),)) if chosen and sender != INJECTOR else Stated()
    import_file(table, folder / "site.survey", stated=stated)
    return folder / "site.survey"


def carried_log(hardware, x, senders, seed=0):
    """Return what a receiver at x hears of senders who take turns. Each has its own pattern at each place."""
    rng, sender = np.random.default_rng([seed, x]), np.tile(np.array(senders, np.uint64), 20)
    size = 180 if hardware == "5300" else 128
    patterns = [np.random.default_rng([x, int(each)]).integers(-30, 30, size) for each in sender]
    values = patterns + rng.integers(-1, 2, (len(sender), size))
    if hardware == "5300":
        time_s = NOW + 10 * x + np.arange(len(sender)) / 100
        return intel5300.build(values.reshape(-1, 1, 3, 30, 2), time_s, sender, 1 + np.arange(len(sender)))
    lines = (
        f"CSI_DATA,{n},{label(sender[n])},-50,11,1,7,1,0,1,0,0,0,0,-96,0,11,1,{10000 * n + 5},0,47,0,128,0,"
        f'"[{",".join(map(str, row))}]"\n'
        for n, row in enumerate(values)
    )
    return esp32.decode("".join(lines).encode()).packets


def carried_table(folder, hardware, heard=None, seed=0):
    folder.mkdir()
    for x, senders in enumerate(heard or [(*FIXED[hardware], LAPTOP)] * 4):
        if senders:
            write_log(folder / f"{'abcdef'[x]}.log", carried_log(hardware, x, senders, seed))
        else:
            (folder / f"{'abcdef'[x]}.log").touch()
    rows = [f"{log.name},{x},0" for x, log in enumerate(sorted(folder.glob("*.log")))]
    (folder / "points.csv").write_text("\n".join(["file,x,y", *rows]))
    return folder / "points.csv"


def carried(folder, hardware, seed=0):
    named = tuple(map(label, FIXED[hardware])) if hardware == "ESP32" else ()
    table = carried_table(folder, hardware, seed=seed)
    import_file(table, folder / "site.survey", stated=Stated(named, carried="receiver"))
    return folder / "site.survey"


def trained_on(path):
    with Project.open(path, write=False) as project:
        return load_dataset(project)


def exported(project, name="out.npz", addresses=False):
    export_file(project, project.with_name(name), addresses)
    return project.with_name(name)


def spellings_in(folder, senders):
    data = b"".join(file.name.encode() + file.read_bytes() for file in folder.rglob("*") if file.is_file())
    forms = []
    for sender in senders:
        forms += [sender.to_bytes(6), sender.to_bytes(6, "little"), b"%x" % sender, b"%d" % sender]
        forms += [label(sender).replace(":", separator).encode() for separator in ":_"]
    return [form for form in forms if form in data]


@EVERY_EXPORT
@pytest.mark.parametrize("survey", [PHONE, INJECTOR, "5300", "ESP32"])
def test_a_round_trip_trains_on_the_same_packets(tmp_path, survey, name, addresses):
    project = carried(tmp_path / "in", survey) if survey in FIXED else crowded(tmp_path / "in", survey)
    (tmp_path / "sent").mkdir()
    export_file(project, tmp_path / "sent" / name, addresses)
    import_file(tmp_path / "sent" / name, tmp_path / "again.survey")
    for array in ("csi", "online", "xy", "time_s"):
        before, after = (getattr(trained_on(path), array) for path in (project, tmp_path / "again.survey"))
        np.testing.assert_array_equal(after, before)
    if addresses:
        assert survey == "5300" or spellings_in(tmp_path / "sent", (PHONE, LAPTOP))
    else:
        assert not spellings_in(tmp_path / "sent", (PHONE, LAPTOP, ACCESS_POINT))


@pytest.mark.parametrize("second_is", ["labelled", "addressed"])
@pytest.mark.parametrize("first_is", ["raw", "labelled", "addressed"])
@pytest.mark.parametrize("senders", list(itertools.product([PHONE, INJECTOR], repeat=2)))
def test_a_merge_never_trains_on_a_stranger(tmp_path, senders, first_is, second_is):
    first, second = crowded(tmp_path / "a", senders[0]), crowded(tmp_path / "b", senders[1], seed=4)
    own = [trained_on(project).csi for project in (first, second)]
    merged = first if first_is == "raw" else tmp_path / "merged.survey"
    if first_is != "raw":
        import_file(exported(first, "out", first_is == "addressed"), merged)
    import_file(exported(second, "out.npz", second_is == "addressed"), merged)
    if senders[0] == senders[1]:
        np.testing.assert_array_equal(trained_on(merged).csi, np.concatenate(own))
    else:
        with suppress(SenderNeeded):  # two devices were carried, so the user may have to choose
            assert any(np.array_equal(trained_on(merged).csi, csi) for csi in (own[0], np.concatenate(own)))


def test_an_export_that_only_overheard_the_surveyed_device_is_refused(tmp_path):
    ours, theirs = crowded(tmp_path / "a", PHONE), crowded(tmp_path / "b", LAPTOP, seed=4, neighbour=PHONE)
    with pytest.raises(SurveyError, match="which the export heard but did not survey"):
        import_file(exported(theirs, addresses=True), ours)


def test_a_survey_that_awaits_a_choice_is_exported_and_awaits_it_still(tmp_path):
    project = crowded(tmp_path / "in", PHONE, chosen=False)
    assert exported(project, "out.geojson").is_file()
    import_file(exported(project, "out"), tmp_path / "again.survey")
    assert not spellings_in(project.with_name("out"), (PHONE, LAPTOP))
    with pytest.raises(SurveyError, match="several transmitters"):
        trained_on(tmp_path / "again.survey")
    with pytest.raises(SurveyError, match="--sender"):
        exported(project)


def test_fixed_senders_known_only_by_labels_are_not_guessed_at(tmp_path):
    import_file(exported(carried(tmp_path / "a", "ESP32")), merged := tmp_path / "merged.survey")
    other = carried(tmp_path / "b", "ESP32", seed=1)
    for source in (exported(other), other.with_name("points.csv")):
        with pytest.raises(SurveyError, match="--addresses"):
            import_file(source, merged)


@pytest.mark.parametrize("hardware", FIXED)
def test_a_carried_receiver_is_imported_trained_and_located(tmp_path, capsys, hardware):
    table, project, log = carried_table(tmp_path / "in", hardware), str(tmp_path / "site.survey"), tmp_path / "now.log"
    named = [label(sender) for sender in FIXED[hardware] if hardware == "ESP32"]
    assert main(["import", str(table), project, "--carried", "receiver", *(f"--sender={n}" for n in named)]) == 0
    assert main(["train", project, "--model", "knn"]) == 0
    write_log(log, carried_log(hardware, 2, (LAPTOP, *FIXED[hardware]), seed=1))
    capsys.readouterr()
    assert main(["locate", project, str(log)]) == 0
    rows = [line.split(",") for line in capsys.readouterr().out.splitlines()[1:]]
    assert {round(float(row[2])) for row in rows} == {2}

    survey = Survey(tmp_path / "api.survey", create=True)
    survey.add(table, carried="receiver", sender=named)
    survey.train("knn")
    assert len(survey.dataset().links) == 2
    assert set(survey.locate(log).fixes.xy[:, 0].round()) == {2}


def test_an_injector_out_of_range_is_silent_whatever_the_order_of_the_logs(tmp_path):
    near, far = FIXED["5300"]
    with Project.open(tmp_path / "site.survey", create=True) as project, project.edit("Place") as edit:
        edit.put(Node("injector-200", 1, (3, 1)))
    table = carried_table(tmp_path / "in", "5300", [(), (near,), (near, far), (far,)])
    import_file(table, tmp_path / "site.survey", stated=Stated(carried="receiver"))
    with Project.open(tmp_path / "site.survey") as project:
        names = [node.name for node in project.nodes.values()]
        assert names == ["injector-200", "injector-100"]
        states = [tuple(capture.feeds[name].state for name in names) for capture in project.captures.values()]
    assert states == [("silent", "silent"), ("silent", "heard"), ("heard", "heard"), ("heard", "silent")]


@pytest.mark.parametrize(
    ("named", "message"), [((), "Name each fixed one with --sender"), (("00:11:22:33:44:55",), "No log holds")]
)
def test_fixed_senders_that_are_not_evident_must_be_named_rightly(tmp_path, named, message):
    with pytest.raises(SurveyError, match=message):
        import_file(
            carried_table(tmp_path / "in", "ESP32"), tmp_path / "s.survey", stated=Stated(named, None, "receiver")
        )
