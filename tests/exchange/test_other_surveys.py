"""A simulated survey, written as each tool would, from its logs to a position and back to logs."""

import numpy as np
import pytest

from csisurvey import Survey
from csisurvey.exchange.importer import import_file
from exchange_surveys import everything
from other_logs import HE, QCA9300, atheros_record, data_frame, feitcsi_record, picoscenes_frame

RECEIVERS = {"a": (-1, -1), "b": (7, -0.5), "c": (3, 6)}
SPOTS = [(x, y) for x in (0, 2, 4, 6) for y in (0, 2, 4)]
WRITERS = {
    "feitcsi": lambda csi, us, frame, dbm: feitcsi_record(csi(484, 40), us, 40, HE, loss_db=(-dbm, -dbm)),
    "atheros": lambda csi, us, frame, dbm: atheros_record(
        csi(56, 20), us, frame, ">", (dbm + 98, *[dbm + 95] * 2, 128)
    ),
    "picoscenes": lambda csi, us, frame, dbm: picoscenes_frame(
        csi(114, 40), us, frame, QCA9300, 40, levels_dbm=(dbm + 3, dbm, dbm, -128)
    ),
}


def log_at(spot, receiver, hardware, rng):
    """Trace the direct path and one echo to two antennas half a wavelength apart."""
    ends = np.array([spot, (spot[0], -4 - spot[1])]) - (np.array([(0, 0), (0.029, 0)]) + RECEIVERS[receiver])[:, None]
    metres = np.linalg.norm(ends, axis=2)[..., None]  # [antenna, path, 1]

    def csi(tones, width_mhz):
        hz = 5.18e9 + np.linspace(-0.45e6, 0.45e6, tones) * width_mhz
        channel = (np.exp(-2j * np.pi * hz * metres / 3e8) * [[1], [0.4]]).sum(axis=1) * 200 * 1j ** rng.uniform(0, 4)
        return np.rint(np.stack([channel.real, channel.imag], -1) + rng.normal(0, 4, (2, tones, 2))).astype(int)[None]

    levels = np.rint(-35 - 30 * np.log10(metres[0, 0, 0]) + rng.normal(0, 0.7, 20)).astype(int)
    return b"".join(WRITERS[hardware](csi, 10_000 * n, data_frame(n), dbm) for n, dbm in enumerate(levels))


def table(folder, spots, hardware, rng):
    folder.mkdir()
    lines = ["file,x,y,receiver"]
    for x, y in spots:
        for receiver, kind in zip(RECEIVERS, hardware, strict=True):
            (folder / f"{x}_{y}_{receiver}.log").write_bytes(log_at((x, y), receiver, kind, rng))
            lines.append(f"{x}_{y}_{receiver}.log,{x},{y},{receiver}")
    (folder / "points.csv").write_text("\n".join(lines))
    return folder / "points.csv"


@pytest.mark.parametrize("hardware", [*([name] * 3 for name in WRITERS), list(WRITERS)], ids=[*WRITERS, "mixed"])
def test_it_imports_trains_locates_and_exports_back(tmp_path, hardware):
    rng = np.random.default_rng(0)
    import_file(table(tmp_path / "logs", SPOTS, hardware, rng), tmp_path / "a.survey")
    survey = Survey(tmp_path / "a.survey")
    assert [link.hardware for link in survey.dataset().links] == hardware
    survey.train()
    for spot in ((1, 1), (5, 3)):  # between the surveyed spots, and 2.2 m from their middle
        folder = table(tmp_path / str(spot), [spot], hardware, rng).parent
        found = survey.locate({log.stem[-1]: log for log in folder.glob("*.log")})
        assert np.hypot(*(np.median(found.fixes.xy, axis=0) - spot)) < 1
    survey.export(tmp_path / "out", addresses=True)
    import_file(tmp_path / "out/points.csv", tmp_path / "b.survey")
    assert everything(tmp_path / "b.survey") == everything(tmp_path / "a.survey")
