from dataclasses import replace

import numpy as np
import pytest

import toy_survey
from csisurvey.errors import SurveyError
from csisurvey.site.layout import Site
from csisurvey.survey import blobs
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.dataset import Link
from csisurvey.tracking import locator as module
from csisurvey.tracking.locator import Locator
from model_surveys import BETWEEN, standing

PATH = np.linspace((0.2, 0.2), (2.8, 2.0), 150)


@pytest.fixture(scope="module", params=["knn", "radiomap"])
def locator(request, tmp_path_factory):
    with toy_survey.create(tmp_path_factory.mktemp("toy")) as project:
        return Locator.train(request.param, load_dataset(project), project.site)


@pytest.fixture
def walk(locator):
    return toy_survey.assemble(toy_survey.recordings(PATH), locator.links)


def allowed_m(locator, track, usual_m):
    """Here knn's radius is half the site, so a tracker that believes it stays nearer to the middle."""
    return 1.5 * usual_m if track and locator.name == "knn" else usual_m


@pytest.mark.parametrize("track", [False, True])
def test_neither_saving_nor_chunks_change_a_fix(locator, walk, track, monkeypatch):
    whole = locator.locate(walk, track=track)
    monkeypatch.setattr(module, "CHUNK_VALUES", 4 * len(locator.grid))
    again = Locator.from_bytes(locator.to_bytes()).locate(walk, track=track)
    # A difference in the last digit makes a tracker draw other particles.
    apart = np.abs(again.fixes.xy - whole.fixes.xy)
    assert apart.mean() < 0.08 if track else apart.max() < 0.01
    assert np.linalg.norm(whole.fixes.xy - PATH[whole.packet], axis=1).mean() < allowed_m(locator, track, 0.5)
    assert whole.fits.all()


def test_interleaved_captures_are_tracked_apart(locator, walk):
    both = replace(walk[np.c_[np.arange(150), np.arange(150)[::-1]].ravel()], capture=np.tile([8, 3], 150))
    located = locator.locate(both, track=True)
    assert located.packet[:4].tolist() == [18, 19, 38, 39]
    assert located.fixes.xy[located.capture == 8] == pytest.approx(locator.locate(walk, track=True).fixes.xy, abs=0.01)


def test_tracking_goes_on_when_a_receiver_drops_out(locator, walk):
    walk.csi[70:, 0], walk.online[70:, 0] = np.nan, False
    located = locator.locate(walk, track=True)
    assert np.linalg.norm(located.fixes.xy - PATH[located.packet], axis=1)[7:].mean() < allowed_m(locator, True, 0.6)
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


def test_amplitudes_are_refused_however_they_are_dressed_up(locator, walk):
    amplitudes = np.abs(walk.csi).astype(np.complex64)
    one_link = walk.csi.copy()
    one_link[:, 1] = amplitudes[:, 1]
    one_capture = replace(walk, csi=np.r_[walk.csi[:100], amplitudes[100:]], capture=np.arange(150) // 100)
    for data in (replace(walk, csi=amplitudes), one_capture):
        with pytest.raises(SurveyError, match="amplitudes only"):
            locator.locate(data)
    with pytest.raises(SurveyError, match=f"amplitudes only for {locator.links[1].name}, but"):
        locator.locate(replace(walk, csi=one_link))


@pytest.mark.parametrize("padding", [np.nan, 0])
@pytest.mark.parametrize(
    ("part", "lack"), [(np.s_[2], "1 of the 3 antennas"), (np.s_[:, 6:], "2 of the 8 subcarriers")]
)
def test_padding_does_not_pass_for_antennas_or_subcarriers(locator, walk, padding, part, lack):
    np.moveaxis(walk.csi[:, 1], 0, -1)[part] = padding
    with pytest.raises(SurveyError, match=f"{locator.links[1].name} lacks {lack}"):
        locator.locate(walk)


def test_an_antenna_that_drops_out_of_some_packets_is_accepted(locator, walk):
    walk.csi[::3, :, 2] = np.nan
    located = locator.locate(walk)
    assert np.linalg.norm(located.fixes.xy - PATH[located.packet], axis=1).mean() < 0.5


def test_another_channel_width_is_refused():
    def on(width_mhz):
        data = standing()
        return replace(data, links=tuple(Link(link.name, link.node, width_mhz=width_mhz) for link in data.links))

    with pytest.raises(SurveyError, match="width of link1 is 40 in the data, but 20 in the survey"):
        Locator.train("knn", on(20), Site()).locate(on(40))


@pytest.mark.parametrize("lack", ["phase", "one link's phase", "an antenna"])
def test_what_the_survey_lacked_is_ignored_in_the_data(lack):
    def without(data):
        if lack == "an antenna":
            data.csi[:, 0, 2] = np.nan
        else:
            links = slice(None) if lack == "phase" else 0
            data.csi[:, links] = np.abs(data.csi[:, links])
        return data

    locator = Locator.train("radiomap", without(standing()), Site())
    alike, fuller = (locator.locate(data).fixes.xy for data in (without(standing(BETWEEN)), standing(BETWEEN)))
    assert fuller == pytest.approx(alike, abs=0.01)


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
