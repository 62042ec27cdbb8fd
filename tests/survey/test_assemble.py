import numpy as np
import pytest
from msgspec.structs import replace

from csisurvey.radio.codecs import intel5300
from csisurvey.radio.packets import META, Packets
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point, Setup
from csisurvey.survey.listening import ALWAYS, NEVER
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording, row_times


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "site.survey", create=True) as project:
        yield project


def recording(rows, clock=0, **fields):
    meta = np.zeros(len(rows), META)
    defaults = {"time_s": np.add(rows, clock), "rss_dbm": -40, "width_mhz": 20, "subcarriers": 30, "streams": 1}
    for name, value in (defaults | {"antennas": 7} | fields).items():
        meta[name] = value
    raw = np.zeros((len(rows), 2, 3, 30, 2), np.int8)
    raw[np.arange(2) < meta["streams"][:, None]] = 5
    return Recording(Packets("intel5300", raw, meta, np.zeros(len(rows), intel5300.HEADER)), np.array(rows))


def add(project, recordings, listening=None, **options):
    with project.edit("Capture") as edit:
        return add_capture(edit, 1, Point(1, (len(edit.points), 0)), recordings, listening, **options)


def test_amplitudes_follow_received_power(project):
    add(project, {"a": recording([0, 1], rss_dbm=[-40, -60])})
    power = (np.abs(load_dataset(project).csi) ** 2).mean(axis=3).sum(axis=(1, 2))
    assert 10 * np.log10(power) == pytest.approx([-40, -60], abs=1e-3)


def test_only_the_commonest_kind_makes_the_fingerprint_and_the_rest_is_counted(project):
    mixed = recording(range(6), streams=[2, 2, 2, 1, 2, 2], width_mhz=[20] * 4 + [40, 20], sender=[7] * 5 + [8])
    add(project, {"a": mixed})
    add(project, {"a": recording(range(50))}, role="test")  # a test capture has no say in the choice
    data = load_dataset(project)
    assert [link.name for link in data.links] == ["a/1", "a/2"]
    assert data.time_s.tolist() == [0, 1, 2]
    assert data.notes == (
        "1 of 2 captures were set aside: their packets have another stream count.",
        "3 of 6 records were set aside: another sender, width, stream count, channel or hardware.",
    )


def test_only_silence_while_online_is_evidence(project):
    add(project, {node: recording([0, 1]) for node in "abcde"})
    states = {"b": ALWAYS, "c": NEVER, "d": NEVER}
    add(project, {"a": recording([0, 1]), "d": recording([0]), "e": recording([0], width_mhz=40)}, states)
    data = load_dataset(project)
    online = {link.name: data.online[2:, index].tolist() for index, link in enumerate(data.links)}
    assert online == {"a": [1, 1], "b": [1, 1], "c": [0, 0], "d": [1, 0], "e": [0, 0]}


def test_row_times_share_one_clock():
    times = row_times({"a": recording([0, 1, 2, 4]), "b": recording([1, 2, 3], clock=60)})
    assert times.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"channel": 6}, "the channel differs"),
        ({"device": "Phone"}, "the device differs"),
        ({"height_m": 2.0}, "the device's height differs"),
        ({"positions": {"a": (1, 3.0, 0.0)}}, "a has moved"),
        ({"carried": "receiver"}, "the other end was carried"),
    ],
)
def test_set_ups_that_do_not_compare_are_never_mixed(project, change, reason):
    setup = Setup(channel=36, device="Laptop", height_m=1.0, positions={"a": (1, 0.0, 0.0)})
    for each in (replace(setup, **change), replace(setup, device=" laptop", height_m=1.1), setup, Setup()):
        add(project, {"a": recording([0])}, setup=each)
    data = load_dataset(project)
    assert data.capture.tolist() == [2, 3, 4]
    assert data.notes == (f"1 of 4 captures were set aside: {reason}.",)


def test_simulated_captures_never_train_with_real_ones(project):
    add(project, {"a": recording([0])})
    add(project, {"a": recording([0])}, simulated=True)
    data = load_dataset(project)
    assert (data.capture.tolist(), data.simulated) == ([1], False)
