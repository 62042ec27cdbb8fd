"""The faults as they were first measured, on the ray-traced corridors survey."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import messy_survey as messy
from csisurvey import Survey, read_log, write_log

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def corridors(shared):
    folder = shared / "data" / "corridors"
    with (folder / "points.csv").open() as file:
        rows = list(csv.DictReader(file))
    logs = (
        messy.Log(n // 7, (float(row["x"]), float(row["y"])), row["receiver"], read_log(folder / row["file"]).packets)
        for n, row in enumerate(rows)
    )
    return messy.Table(tuple(logs))


def one_after_another(table, rng):
    def own_turn(log):
        turn, count = int(log.receiver[2:]), len(log.packets)
        return log.packets[count * (turn - 1) // 7 : count * turn // 7]

    return table.with_packets(own_turn)


def swapped(table, rng):
    return replace(table, logs=tuple(replace(log, xy=log.xy[::-1]) if log.visit == 22 else log for log in table.logs))


@pytest.mark.parametrize("mess", [messy.staggered, one_after_another, messy.mistyped, swapped])
def test_the_error_stays_that_of_the_tidy_survey(corridors, mess, tmp_path):
    survey = mess(corridors, np.random.default_rng(0)).imported(tmp_path)
    assert 0.25 < survey.evaluate().statistics.mean < 0.37


def test_logs_that_end_early_do_not_flag_a_walk(shared, tmp_path):
    folder = shared / "data" / "corridors"
    survey = Survey(tmp_path / "site.survey", create=True)
    survey.add(folder / "points.csv")
    survey.train()
    logs = {f"ap{n}": folder / "logs" / f"walk_ap{n}.dat" for n in range(1, 8)}
    for receiver in ("ap4", "ap6"):
        packets = read_log(logs[receiver]).packets
        logs[receiver] = tmp_path / receiver
        write_log(logs[receiver], packets[: int(0.6 * len(packets))])
    located = survey.locate(logs, track=True)
    truth = np.loadtxt(folder / "walk-truth.csv", delimiter=",", skiprows=1)[located.packet, 1:]
    assert located.fits.mean() > 0.95
    assert np.linalg.norm(located.fixes.xy - truth, axis=1).mean() < 0.25
