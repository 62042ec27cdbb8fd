"""MATLAB files that are one receiver's log."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from csisurvey import Survey
from csisurvey.capture.doctor import antenna_levels, check_packets, diagnose
from csisurvey.capture.hub import Hub
from csisurvey.capture.replay import Replay
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.logs import read_log
from live_support import count_of, until
from radio_samples import csi_body, random_chains, record

CSI = np.random.default_rng(0).normal(size=(40, 2, 3, 30, 2)) @ (1, 1j)


@pytest.fixture
def read(tmp_path):
    def read(**variables):
        savemat(tmp_path / "log.mat", variables)
        return read_log(tmp_path / "log.mat").packets

    return read


def cells(items):
    array = np.empty((len(items), 1), object)
    for number, item in enumerate(items):
        array[number, 0] = item
    return array


def trace_entry(chains, selection, number):
    """Do what read_bf_file does, which sorts the chains only if the sum of their antennas looks right."""
    _, nrx, ntx, _ = chains.shape
    perm = np.array([selection >> 2 * chain & 3 for chain in range(3)]) + 1
    csi = (chains @ (1, 1j)).T
    if nrx > 1 and perm[:nrx].sum() == nrx * (nrx + 1) // 2:
        csi[:, perm[:nrx] - 1] = csi.copy()
    numbers = {"timestamp_low": 1000 * number, "bfee_count": number, "Nrx": nrx, "Ntx": ntx, "rate": 0x100}
    levels = {"rssi_a": 30, "rssi_b": 31, "rssi_c": 32, "noise": -127, "agc": 40}
    return numbers | levels | {"perm": perm, "csi": csi}


def test_a_trace_equals_its_log(read):
    forms = [(3, 1, 0x24), (3, 2, 0x09), (2, 1, 0x21), (2, 2, 0x12), (1, 1, 0x06), (3, 3, 0x12)]
    chains = [random_chains(n, nrx, ntx) for n, (nrx, ntx, _) in enumerate(forms)]
    log = b"".join(record(0xBB, csi_body(chains[n], n, 1000 * n, form[2])) for n, form in enumerate(forms))
    entries = [trace_entry(chains[n], form[2], n) for n, form in enumerate(forms)]
    packets = read(anything=cells([*entries, np.zeros((0, 0))]), note="p1")
    assert intel5300.encode(packets) == log
    assert packets.meta.tolist() == intel5300.decode(log).packets.meta.tolist()
    entries[0]["csi"] = entries[0]["csi"] * 0.577
    with pytest.raises(SurveyError, match="has been scaled"):
        read(trace=cells(entries))


@pytest.mark.parametrize(
    ("saved", "wanted"),
    [
        (CSI, CSI),
        (CSI.transpose(1, 2, 3, 0), CSI),
        (CSI.transpose(0, 3, 2, 1), CSI),
        (CSI[:, 0].T, CSI[:, :1]),
        (abs(CSI[:, 0, 0]), abs(CSI[:, :1, :1])),
        (cells(list(CSI[:, :1])), CSI[:, :1]),
        (CSI[..., :27], CSI[..., :27]),
        ({"values": CSI, "rate": 100}, CSI),
    ],
)
def test_an_arrays_axes_are_told_by_their_sizes(read, saved, wanted):
    packets = read(data=saved, times=np.arange(40.0), position=[1.0, 2.0])
    np.testing.assert_allclose(packets.csi(), wanted, rtol=1e-6)
    assert (check_packets(packets, 100), len(antenna_levels(packets))) == ([], 0)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"a": CSI[:30, 0].T}, "30 × 3 × 30, and its axes could be read in more than one way"),
        ({"a": np.ones((3, 3, 30, 40))}, "more than one way"),
        ({"a": np.ones((40, 90))}, "not those of any known CSI"),
        ({"a": np.angle(CSI)}, "negative values"),
        ({"a": CSI * np.nan}, "NaN"),
        ({"a": CSI, "b": CSI}, "several arrays"),
        ({"a": np.arange(30.0)}, "It holds: a"),
        ({"csi": CSI, "capture": np.ones(40)}, "a dataset. Import it"),
        ({"all": {"csi": CSI, "xy": np.ones((40, 2))}}, "a dataset. Import it"),
    ],
)
def test_what_is_unclear_is_refused(read, variables, cause):
    with pytest.raises(SurveyError, match=rf"log\.mat .*{cause}"):
        read(**variables)


@pytest.mark.filterwarnings("error")
def test_a_damaged_file_gets_a_message(read, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for variables in ({"trace": cells([trace_entry(random_chains(0)[:, :1], 0x24, 1)] * 2)}, {"a": CSI[:5, 0]}):
        read(**variables)
        whole = (tmp_path / "log.mat").read_bytes()
        for _ in range(60):
            data = np.frombuffer(whole, np.uint8).copy()
            data[rng.integers(128, min(len(data), 1200), size=2)] = rng.integers(256, size=2)
            (tmp_path / "log.mat").write_bytes(data)
            refused += 1
            with contextlib.suppress(SurveyError):
                refused -= len(read_log(tmp_path / "log.mat").packets) > 0
    assert 0 < refused < 120


def test_an_array_replays():
    hub = Hub()
    try:
        hub.add(Replay({"hall": Path(__file__).parents[1] / "fixtures/logs/matlab_array.mat"}))
        until(lambda: count_of(hub, "hall") >= 20)
        assert diagnose(hub)[-1].subject == "hall"
    finally:
        hub.close()


def test_logs_and_datasets_import_export_and_locate(tmp_path, capsys):
    rng = np.random.default_rng(0)
    places = rng.uniform(1, 9, (4, 2, 3, 30))
    for number, place in enumerate(places):
        savemat(tmp_path / f"{number}.mat", {"amplitude": place[..., None] + rng.uniform(0, 0.1, (2, 3, 30, 40))})
    (tmp_path / "points.csv").write_text("file,x,y\n" + "".join(f"{n}.mat,{n % 2},{n // 2}\n" for n in range(4)))
    project = str(tmp_path / "a.survey")
    assert main(["import", str(tmp_path / "points.csv"), project]) == 0
    assert Survey(project).dataset().csi.shape == (160, 2, 3, 30)
    assert main(["train", project, "--model", "knn"]) == 0
    assert main(["export", project, str(tmp_path / "all.mat")]) == 0
    assert main(["import", str(tmp_path / "all.mat"), str(tmp_path / "b.survey")]) == 0
    np.testing.assert_array_equal(Survey(tmp_path / "b.survey").dataset().csi, Survey(project).dataset().csi)
    shutil.copy(tmp_path / "all.mat", tmp_path / "renamed")
    for name, windows in (("3.mat", 4), ("all.mat", 16), ("renamed", 16)):
        capsys.readouterr()
        assert main(["locate", project, str(tmp_path / name)]) == 0
        rows = capsys.readouterr().out.splitlines()[1:]
        assert len(rows) == len(Survey(project).locate(tmp_path / name).packet) == windows
        assert [float(value) for value in rows[-1].split(",")[2:4]] == pytest.approx([1, 1], abs=0.3)
