"""Whose packets are learned from and located, through the command line."""

import csv
import io
import json

import numpy as np
import pytest

import messy_survey as messy
from csisurvey import write_log
from csisurvey.cli.main import main
from csisurvey.radio.senders import spelling

PHONE, NEIGHBOUR = spelling(messy.PHONE), spelling(messy.NEIGHBOUR)
STANDING_AT = (2.0, 4.0)


@pytest.fixture
def run(capsys):
    def run(*words):
        status = main(list(map(str, words)))
        printed = capsys.readouterr()
        return printed.out if status == 0 else f"refused: {printed.err}"

    return run


@pytest.fixture
def project(tmp_path, run):
    table = messy.with_neighbour(messy.clean(messy.PHONE)).save(tmp_path / "logs")
    assert run("import", table, tmp_path / "site.survey").startswith("Imported 30 captures")
    return tmp_path / "site.survey"


def logs(folder, ours, theirs):
    (heard,) = messy.heard_from([STANDING_AT], seed=3)
    for receiver, packets in heard.items():
        mine, other = messy.sent_by(packets, messy.PHONE), messy.neighbour()[receiver]
        write_log(folder / receiver, messy.mixed(mine, other) if ours and theirs else mine if ours else other)
    return [f"{receiver}={folder / receiver}" for receiver in heard]


def distance_from_us(printed):
    xy = np.array([(float(row["x"]), float(row["y"])) for row in csv.DictReader(io.StringIO(printed))])
    return np.linalg.norm(xy - STANDING_AT, axis=1).mean()


def test_the_sender_is_asked_for_named_by_info_and_makes_models_stale(project, run):
    assert f"Heard: {NEIGHBOUR}" in run("train", project)
    assert "No capture holds a packet from 00:11:22:33:44:55" in run("train", project, "--sender", "001122334455")
    assert run("train", project, "--sender", PHONE).startswith("Trained")
    facts = json.loads(run("info", project, "--json"))
    assert (facts["sender"], facts["models"]) == (PHONE, {"radiomap": "fresh"})
    run("evaluate", project, "--model", "knn", "--sender", NEIGHBOUR)
    facts = json.loads(run("info", project, "--json"))
    assert (facts["sender"], facts["models"]) == (NEIGHBOUR, {"radiomap": "stale"})


def test_a_stranger_is_located_only_when_named(project, run, tmp_path):
    run("train", project, "--sender", PHONE)
    assert distance_from_us(run("locate", project, *logs(tmp_path, ours=True, theirs=True))) < 0.5
    only_a_stranger = logs(tmp_path, ours=False, theirs=True)
    assert f"no packet from the surveyed transmitter, {PHONE}" in run("locate", project, *only_a_stranger)
    assert distance_from_us(run("locate", project, *only_a_stranger, "--sender", NEIGHBOUR)) > 3


@pytest.mark.parametrize("export", ["out.npz", "out"])
def test_after_an_export_without_addresses_nobody_is_guessed(project, run, tmp_path, export):
    run("train", project, "--sender", PHONE)
    run("export", project, tmp_path / export)
    again = tmp_path / "again.survey"
    run("import", tmp_path / export, again)
    assert run("train", again).startswith("Trained")
    for ours in (False, True):
        both = logs(tmp_path, ours, theirs=True)
        assert "left out its transmitter's address" in run("locate", again, *both)
    assert distance_from_us(run("locate", again, *both, "--sender", PHONE)) < 0.5


def test_a_receiver_that_hears_only_the_neighbour_was_listening(tmp_path):
    def far_from_the_east(log):
        theirs = messy.neighbour()[log.receiver]
        both = messy.mixed(log.packets, theirs)
        return both[both.meta["sender"] == messy.NEIGHBOUR] if (log.visit, log.receiver) == (0, "east") else both

    data = messy.clean().with_packets(far_from_the_east).imported(tmp_path).dataset()
    east = [link.node for link in data.links].index("east")
    first = data[data.capture == 1]
    assert np.isnan(first.csi[:, east]).all()
    assert first.online[:, east].all()
