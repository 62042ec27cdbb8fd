"""Reading CSI by its subcarriers' true frequencies, on simulated multipath."""

from dataclasses import replace

import numpy as np
import pytest

from csisurvey.models import registry
from csisurvey.models.radiomap.band import Band, known_tones
from csisurvey.models.radiomap.reading import Reading, feature_kinds
from csisurvey.survey.dataset import Dataset, Link
from model_surveys import fitted, located

LIGHT_M_S, CARRIER_HZ = 3e8, 5.5e9
NODE = np.array([4.0, -1.0])
SURVEYED = np.mgrid[:9:1.0, :6:1.0].reshape(2, -1).T
ASKED = np.random.default_rng(0).uniform((0, 0), (8, 5), (60, 2))


def tones(width_mhz):
    """Return about 100 frequencies across a channel, with a hole in the middle and a few left out."""
    steps = np.setdiff1d(np.arange(-60, 61), [-45, -20, *range(-4, 5), 20, 45])
    return steps * width_mhz * 1e6 / 128


def multipath(xy, tones_hz, seed=0):
    """Return [packet, antenna, subcarrier]: the direct path, and twelve echoes that together are stronger."""
    scatterers = np.random.default_rng(1).uniform((-8, -8), (16, 14), (12, 2))
    antennas = NODE + np.outer(np.arange(3), (LIGHT_M_S / CARRIER_HZ / 2, 0))
    direct = np.linalg.norm(xy[:, None] - antennas, axis=-1)[..., None]
    onward = np.linalg.norm(antennas[:, None] - scatterers, axis=-1)
    length = np.concatenate([direct, np.linalg.norm(xy[:, None, None] - scatterers, axis=-1) + onward], axis=-1)
    size = np.r_[1, np.full(12, 0.5)]
    csi = size @ np.exp(-2j * np.pi * length[..., None] / LIGHT_M_S * (CARRIER_HZ + tones_hz))
    timing_s = np.random.default_rng(seed).uniform(-100e-9, 100e-9, (len(xy), 1, 1))
    return (csi * np.exp(2j * np.pi * timing_s * tones_hz)).astype(np.complex64)


def survey(points, *link_tones, known=True):
    """Return one link for each list of frequencies, padded to the longest."""
    csi = np.full((len(points), len(link_tones), 3, max(map(len, link_tones))), np.nan, np.complex64)
    for link, own in enumerate(link_tones):
        csi[:, link, :, : len(own)] = multipath(points, own)
    links = tuple(Link(f"r{n}", f"r{n}", tones_hz=tuple(own) if known else ()) for n, own in enumerate(link_tones))
    capture = np.repeat(np.arange(len(points)), 10)
    return Dataset.of(csi[capture], capture, links, xy=points[capture])


def error(*link_tones, known=True):
    model = fitted("radiomap", survey(SURVEYED, *link_tones, known=known), folds=2)
    return located(model, survey(ASKED, *link_tones, known=known))[1].mean()


def test_a_wider_band_gives_the_bearing_of_the_first_path_more_exactly():
    def bearing_error(width_mhz):
        early = Band(108, tones(width_mhz)).paths(multipath(ASKED, tones(width_mhz))).early
        cosine = (ASKED - NODE)[:, 0] / np.linalg.norm(ASKED - NODE, axis=1)
        return np.abs(np.angle(np.vecdot(early[:, 0], early[:, 1]) * np.exp(-1j * np.pi * cosine))).mean()

    assert bearing_error(160) < 0.8 * bearing_error(80) < 0.5 * bearing_error(20)


def test_a_wide_band_places_better_than_a_narrow_one_and_better_for_knowing_its_frequencies():
    wide = error(tones(160))
    assert wide < 0.7 * error(tones(20))
    assert wide < 0.8 * error(tones(160), known=False)


@pytest.mark.parametrize("width_mhz", [20, 160])
def test_a_packets_timing_offset_changes_nothing_despite_holes_in_the_band(width_mhz):
    band = Band(108, tones(width_mhz))
    first, second = (band.paths(multipath(ASKED[:5], tones(width_mhz), seed)).powers for seed in (0, 1))
    assert first == pytest.approx(second, rel=0.01, abs=1e-4)


def test_a_flat_spectrum_has_no_ripples_despite_holes_in_the_band():
    assert np.ones(108) @ Band(108, tones(80)).cosines[:, 1:] == pytest.approx(0, abs=1e-4)


def test_each_link_of_mixed_hardware_is_read_as_it_would_be_alone():
    link_tones = tones(20)[::4], tones(160), tones(20)[::4], tones(40)[:3]

    def read(data):
        reading = Reading(data.csi.reshape(-1, 10, *data.csi.shape[1:]), known_tones(data.links, data.csi.shape[-1]))
        return reading.signature(np.ones(len(data.links), int)), reading.fingerprint()

    mixed = survey(ASKED[:3], *link_tones)
    assert read(mixed)[0].shape[-1] == len(feature_kinds(mixed.csi))
    for link, own in enumerate(link_tones[:3]):
        for together, alone in zip(read(mixed), read(survey(ASKED[:3], own)), strict=True):
            assert together[:, link] == pytest.approx(alone[:, 0], abs=1e-3)


def test_a_stored_model_reads_by_the_surveys_frequencies():
    model, asked = fitted("radiomap", survey(SURVEYED[::3], tones(160)), folds=2), survey(ASKED[:5], tones(160))
    restored = registry.create("radiomap")
    restored.restore(model.state)
    assert located(restored, replace(asked, links=(Link("r0", "r0"),)))[0].xy == pytest.approx(
        located(model, asked)[0].xy
    )


@pytest.mark.parametrize("tones_hz", [(), (1e6,), (1e6, 1e6, 1e6), (3e6, 1e6, 2e6), (1e6, 2e6, 3e6, 4e6)])
def test_frequencies_that_cannot_be_those_of_the_subcarriers_count_as_unknown(tones_hz):
    assert known_tones([Link("r", "r", tones_hz=tones_hz)], 3) is None
