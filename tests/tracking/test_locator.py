from dataclasses import replace

import numpy as np
import pytest

import toy_survey
from csisurvey.errors import SurveyError
from csisurvey.survey import blobs
from csisurvey.survey.assemble import assemble, load_dataset
from csisurvey.tracking import locator as module
from csisurvey.tracking.locator import Locator

PATH = np.linspace((0.2, 0.2), (2.8, 2.0), 150)


@pytest.fixture(scope="module", params=["knn", "radiomap"])
def locator(request, tmp_path_factory):
    with toy_survey.create(tmp_path_factory.mktemp("toy")) as project:
        return Locator.train(request.param, load_dataset(project), project.site)


@pytest.fixture
def walk(locator):
    return assemble(toy_survey.recordings(PATH), locator.links)


@pytest.mark.parametrize("track", [False, True])
def test_neither_saving_nor_chunks_change_a_fix(locator, walk, track, monkeypatch):
    whole = locator.locate(walk, track=track)
    monkeypatch.setattr(module, "CHUNK_VALUES", 4 * len(locator.grid))
    again = Locator.from_bytes(locator.to_bytes()).locate(walk, track=track)
    assert again.fixes.xy == pytest.approx(whole.fixes.xy, abs=0.01)
    assert np.linalg.norm(whole.fixes.xy - PATH[whole.packet], axis=1).mean() < 0.5
    assert whole.fits.all()


def test_interleaved_captures_are_tracked_apart(locator, walk):
    both = replace(walk[np.c_[np.arange(150), np.arange(150)[::-1]].ravel()], capture=np.tile([8, 3], 150))
    located = locator.locate(both, track=True)
    assert located.packet[:4].tolist() == [18, 19, 38, 39]
    assert located.fixes.xy[located.capture == 8] == pytest.approx(locator.locate(walk, track=True).fixes.xy, abs=0.01)


def test_tracking_goes_on_when_a_receiver_drops_out(locator, walk):
    walk.csi[70:, 0], walk.online[70:, 0] = np.nan, False
    located = locator.locate(walk, track=True)
    assert np.linalg.norm(located.fixes.xy - PATH[located.packet], axis=1)[7:].mean() < 0.6
    assert located.fits.all()


@pytest.mark.parametrize("track", [False, True])
def test_windows_that_nobody_heard_still_get_a_position(locator, walk, track):
    walk.csi[:], walk.online[:70] = np.nan, False
    assert np.isfinite(locator.locate(walk, track=track).fixes.xy).all()


def test_data_of_another_form_is_refused_with_the_difference(locator, walk):
    with pytest.raises(SurveyError, match="3 antennas and 4 subcarriers, but the survey has 3 and 8"):
        locator.locate(replace(walk, csi=walk.csi[..., :4]))
    with pytest.raises(SurveyError, match="amplitudes only"):
        locator.locate(replace(walk, csi=abs(walk.csi)))
    with pytest.raises(SurveyError, match="smaller window"):
        locator.locate(walk, window=10**12)


def test_damage_to_a_saved_model_is_found_on_loading_or_harmless(locator, walk):
    arrays, refused = blobs.unpack(locator.to_bytes()), 0
    for name, array in arrays.items():
        cut = [] if name.startswith("model.") else [arrays | {name: array[:1]}]
        for damaged in ({k: v for k, v in arrays.items() if k != name}, *cut):
            try:
                loaded = Locator.from_bytes(blobs.pack(damaged))
            except SurveyError:
                refused += 1
            else:
                assert np.isfinite(loaded.locate(walk[:30], track=True).fixes.xy).all(), name
    assert refused > len(arrays) / 2
    with pytest.raises(SurveyError, match="damaged"):
        Locator.from_bytes(locator.to_bytes()[:-9])
