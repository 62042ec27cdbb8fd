"""A survey's packets stay out of memory while models learn from it, and its folds share them."""

import gc
import tracemalloc

import numpy as np
import psutil
import pytest

from csisurvey.errors import SurveyError
from csisurvey.evaluate.fold_data import FoldData
from csisurvey.evaluate.splits import make_folds
from csisurvey.models import registry
from csisurvey.models.cited import antenna_rows
from csisurvey.models.papers import inputs
from csisurvey.progress import silent
from csisurvey.survey import assemble, lazy_csi, packet_file
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.dataset import PER_PACKET, Dataset
from csisurvey.survey.edits import add_capture
from csisurvey.survey.lazy_csi import LazyCsi
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align
from csisurvey.survey.windows import WINDOW, sample_windows
from csisurvey.tracking.locator import Locator
from long_logs import heard
from model_surveys import quick, site_for, standing

NODES, WALKED = 8, 3000


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """One walk, of which each receiver missed some packets. Decoded, it takes 17 MB."""
    random = np.random.default_rng(0)
    logs = {f"rx{n}": heard(np.flatnonzero(random.random(WALKED) > 0.05), seed=n) for n in range(NODES)}
    with Project.open(tmp_path_factory.mktemp("lazy") / "p.survey", create=True) as project:
        with project.edit("Survey") as edit:
            add_capture(edit, 1, np.linspace((0, 0), (30, 0), WALKED), align(logs))
        yield project


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(assemble, "HELD_BYTES", 100_000)
    monkeypatch.setattr(lazy_csi, "BATCH_BYTES", 200_000)
    monkeypatch.setattr(packet_file, "IN_MEMORY_BYTES", 10_000)


def with_peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_packets_that_waited_on_disk_are_those_of_the_plain_array(project, request):
    plain = load_dataset(project)
    assert type(plain.csi) is np.ndarray
    request.getfixturevalue("small_limits")
    lazy = load_dataset(project, for_models=True)
    for name in PER_PACKET:
        np.testing.assert_array_equal(getattr(lazy, name), getattr(plain, name))
    random = np.random.default_rng(0)
    mask = random.random(WALKED) < 0.7
    for index in (5, -1, slice(None, None, -7), slice(0), random.integers(0, 200, (30, 4)), np.array([3, 3, 4, 4])):
        np.testing.assert_array_equal(lazy[mask][100:].csi[index], plain[mask][100:].csi[index], strict=True)


@pytest.mark.usefixtures("small_limits")
def test_loading_holds_one_recording_at_a_time_and_folds_copy_no_packets(project):
    data, peak = with_peak_bytes(lambda: load_dataset(project, for_models=True))
    assert peak < data.csi.nbytes / 5  # even the compact recordings are a third of it
    survey = FoldData(project)
    folds = make_folds(survey.parts, "kfold")
    loaded, peak = with_peak_bytes(lambda: [survey.load(fold) for fold in folds])
    assert sum(len(train) for train, _, _ in loaded) > 3 * WALKED
    assert peak < data.csi.nbytes / 5


@pytest.mark.parametrize("name", registry.MODELS)
def test_no_model_reads_a_survey_at_once(name, monkeypatch):
    """Only the sample from which SpotFi learns its antennas is read whole, and its size is fixed."""
    monkeypatch.setattr(lazy_csi, "BATCH_BYTES", 200_000)
    data = standing()
    data, sizes = data[np.sort(np.resize(np.arange(len(data)), 3000))], []

    def read(rows):
        sizes.append(len(rows))
        return data.csi[rows]

    labels = {"xy": data.xy, "floor": data.floor}
    lazy = Dataset.of(LazyCsi(read, np.arange(len(data))), data.capture, data.links, **labels)
    changes = {key: min(value, 2) for key, value in quick(name).items()}
    if name == "knn":  # one model is enough to cover the checks and the map that accompany them all
        Locator.train(name, lazy, site_for(name))
    else:
        registry.create(name, changes=changes).fit(lazy, site_for(name), 0, silent)
    assert 0 < max(sizes) <= (antenna_rows.PACKETS if name == "spotfi" else len(data) / 4) < len(data)


@pytest.mark.usefixtures("small_limits")
def test_the_papers_models_hold_their_input_once(project, monkeypatch):
    monkeypatch.setattr(inputs, "BATCH_BYTES", 200_000)
    data, model = load_dataset(project, for_models=True), registry.create("knn", changes={"average": False})
    (_, x), peak = with_peak_bytes(lambda: model.prepare(data))
    assert x.nbytes < peak < 1.3 * x.nbytes


def test_a_fast_walk_gives_hardly_more_windows_and_still_covers_its_path():
    def windows_at(packets_a_metre):
        xy = np.linspace((0, 0), (100, 0), 100 * packets_a_metre)
        return sample_windows(Dataset.of(np.ones((len(xy), 1, 1, 1)), np.zeros(len(xy), int), xy=xy), 5)

    usual, fast = windows_at(110), windows_at(1100)
    assert len(usual) == 100 * 110 // WINDOW
    assert len(fast) < 1.2 * len(usual)
    assert np.diff(fast.xy[:, 0]).max() < 0.1


@pytest.mark.usefixtures("small_limits")
def test_the_temporary_file_lasts_as_long_as_any_subset(project, tmp_path, monkeypatch):
    def open_files():
        gc.collect()
        process = psutil.Process()
        return process.num_handles() if psutil.WINDOWS else process.num_fds()

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = open_files()
    part = load_dataset(project, for_models=True)[:10]
    assert (open_files(), part.csi[:].shape) == (before + 1, (10, NODES, 3, 30))
    del part
    assert (open_files(), list(tmp_path.iterdir())) == (before, [])


def test_a_temporary_folder_that_cannot_be_written_is_explained(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with pytest.raises(SurveyError, match=r"cannot be kept in .*missing.* set TMPDIR"):
        load_dataset(project, for_models=True)
