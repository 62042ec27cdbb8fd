"""What goes wrong with nobody there: the service mends it, or says what it is."""

import math
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

import messy_survey as messy
from csisurvey import Survey, write_log
from csisurvey.capture.fed import FedSource
from csisurvey.capture.routing import playback_of
from csisurvey.capture.settings import FollowSettings
from csisurvey.service.serving import Service
from csisurvey.survey.plan_edits import delete_floor, move_floor, name_floor
from csisurvey.survey.project import Project
from csisurvey.survey.saved_sources import remember
from csisurvey.tracking import headless, kept_sources, presence
from csisurvey.tracking.device import Device
from csisurvey.tracking.follower import Follower
from live_support import until
from served import EAST, TOKEN, heard_at


class Told:
    """An output that keeps what it is told."""

    problem = ""

    def __init__(self):
        self.messages, self.described = [], []
        self.publish, self.describe = self.messages.append, self.described.append

    def start(self):
        pass

    def close(self):
        pass


@contextmanager
def serving(path):
    tracking, told = headless.HeadlessTracking(path), Told()
    with closing(Service(tracking, TOKEN, "127.0.0.1", 0, [told])) as service:
        tracking.start()
        yield service, tracking, told


def next_fix(tracking, told):
    fed, before = FedSource(tracking.hub), len(told.messages)

    def arrived():
        fed.feed({node: packets[:10] for node, packets in heard_at(EAST, messy.PHONE).items()})
        return next((message for message in told.messages[before:] if hasattr(message, "x")), None)

    return until(arrived)


def says(service, words):
    return until(lambda: any(words in problem for problem in service.status.problems))


def test_fixes_that_go_on_fitting_nowhere_are_a_problem_until_one_fits(site, monkeypatch):
    monkeypatch.setattr(presence, "LASTING_MISFIT_S", 0.2)
    inside, outside = heard_at(EAST, messy.PHONE), heard_at((3.5, 16.0), messy.PHONE)
    with serving(site) as (service, tracking, _):
        fed = FedSource(tracking.hub)

        def misfit_is_reported(heard):
            fed.feed({node: packets[:10] for node, packets in heard.items()})
            return any("The CSI of Transmitter 1 fits nowhere" in problem for problem in service.status.problems)

        until(lambda: misfit_is_reported(outside))
        assert service.status.status == "degraded"
        until(lambda: not misfit_is_reported(inside))


def with_a_damaged_model(path):
    Survey(path).train()
    with Project.open(path, write=False) as project:
        newest = max(project.models.values(), key=lambda model: model.trained)
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("UPDATE blobs SET data = 'junk' WHERE key = ?", [newest.blob])


def without_its_floor(path):
    with Project.open(path) as project, project.edit("Start again") as edit:
        name_floor(edit, "Attic")
        delete_floor(edit, 1)


@pytest.mark.parametrize("spoil", [with_a_damaged_model, without_its_floor])
def test_a_project_that_cannot_be_used_leaves_tracking_and_its_plan_as_they_were(site, tmp_path, spoil):
    spoiled, moved = (shutil.copy(site, tmp_path / name) for name in ("spoiled.survey", "moved.survey"))
    spoil(spoiled)
    with Project.open(moved) as project, project.edit("New origin") as edit:
        move_floor(edit, 1, (1, 0, 0, 1, 100, 0))
    with serving(site) as (service, tracking, told):
        spoiled.replace(site)
        says(service, "cannot be used")
        fix = next_fix(tracking, told)
        assert (service.status.status, fix.room, list(tracking.project.floors)) == ("degraded", "East", [1])
        moved.replace(site)
        until(lambda: service.status.revision)
        fix = next_fix(tracking, told)
        assert math.dist((fix.x - 100, fix.y), EAST) < 1


def test_a_silent_device_stays_where_it_was_on_the_plan_after_a_new_origin(site):
    with serving(site) as (service, tracking, told):
        next_fix(tracking, told)
        with tracking.lock:
            tracking.hub.close()
        with Project.open(site) as project, project.edit("New origin") as edit:
            move_floor(edit, 1, (1, 0, 0, 1, 100, 0))
        until(lambda: service.status.revision)
        fix = told.described[-1]["Transmitter 1"]
        assert math.dist((fix.x - 100, fix.y), EAST) < 1


def test_tracking_starts_again_after_an_unexpected_error(site, monkeypatch):
    with serving(site) as (service, tracking, told):
        with monkeypatch.context() as broken:
            broken.setattr(Device, "place", lambda *_: 1 / 0)
            FedSource(tracking.hub).feed(heard_at(EAST, messy.PHONE))
            until(lambda: service.status.status == "failed")
        monkeypatch.setattr(headless, "RESTART_S", 0)
        assert next_fix(tracking, told).room == "East"


def test_the_surveyed_device_is_announced_before_it_is_heard(site):
    Survey(site).name_device("Cart", "3c:22:fb:00:00:01")
    with serving(site) as (_, _, told):
        assert told.described[0] == {"Transmitter 1": None, "Cart": None}


def test_the_log_says_why_a_source_stopped(site, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(kept_sources, "RETRY_S", 0)
    caplog.set_level("INFO", "csisurvey")
    (log := tmp_path / "north.dat").touch()
    with Project.open(site) as project:
        remember(project, FollowSettings(str(log)))

    def failing_disk(_):
        raise OSError("Input/output error")

    monkeypatch.setattr("csisurvey.capture.follow.FollowedFile._read", failing_disk)
    with serving(site) as (service, tracking, _):
        tracking.connect()
        says(service, "A saved source is not working")
        until(lambda: "north.dat has stopped. Input/output error" in caplog.text)


def test_a_survey_that_names_no_sender_follows_the_one_in_a_replay_to_its_end(site, tmp_path):
    data = Survey(site).dataset()
    np.savez(tmp_path / "plain.npz", csi=data.csi, xy=data.xy, capture=data.capture)
    survey = Survey(tmp_path / "plain.survey", create=True)
    survey.add(tmp_path / "plain.npz")
    survey.train()
    logs = {link.node: tmp_path / f"{link.node}.dat" for link in survey.dataset().links}
    for log, link in zip(logs.values(), data.links, strict=True):
        write_log(log, heard_at(EAST, messy.PHONE)[link.node])
    with serving(survey.path) as (service, tracking, told):
        tracking.add(tracking.replay_of(logs))
        says(service, "The replay has ended")
        assert math.dist((told.messages[0].x, told.messages[0].y), EAST) < 1


def test_a_carried_receiver_that_hears_none_of_its_nodes_is_not_called_well(tmp_path):
    fixed = {"north": messy.PHONE, "south": messy.PHONE + 1}
    rows = ["file,x,y"]
    for number, (xy, heard) in enumerate(zip(messy.GRID[::6], messy.heard_from(messy.GRID[::6]), strict=True)):
        both = messy.mixed(*(messy.sent_by(heard[node], sender) for node, sender in fixed.items()))
        write_log(tmp_path / f"{number}.dat", both)
        rows.append(f"{number}.dat,{xy[0]},{xy[1]}")
    (tmp_path / "points.csv").write_text("\n".join(rows))
    survey = Survey(tmp_path / "carried.survey", create=True)
    survey.add(tmp_path / "points.csv", carried="receiver", sender=[f"{each:x}" for each in fixed.values()])
    survey.train()
    write_log(tmp_path / "stranger.dat", heard_at(EAST, messy.NEIGHBOUR)["north"])
    with serving(survey.path) as (service, tracking, _):
        tracking.add(tracking.replay_of({"": tmp_path / "stranger.dat"}))
        says(service, "none of the survey's fixed ones")
        assert [receiver.name for receiver in service.status.receivers] == ["sender 1", "sender 2"]


def test_a_replay_that_ends_before_its_sender_is_noticed_still_gives_its_fix(site, tmp_path):
    write_log(tmp_path / "north.dat", heard_at(EAST, messy.PHONE)["north"][:10])
    with closing(headless.HeadlessTracking(site)) as tracking:
        tracking.add(tracking.replay_of({"north": tmp_path / "north.dat"}))
        until(lambda: not tracking.hub.sources()[0].running)
        tracking.start()
        until(tracking.session.announcer.latest)


def test_a_replays_last_window_is_placed_though_the_replay_ends_meanwhile(site, tmp_path, monkeypatch):
    write_log(tmp_path / "north.dat", heard_at(EAST, messy.PHONE)["north"][:10])
    look = Follower.look

    def slow_look(follower, hub):
        until(lambda: not hub.sources()[0].running and playback_of(hub.routes()).state == "ended")
        return look(follower, hub)

    monkeypatch.setattr(Follower, "look", slow_look)
    with serving(site) as (_, tracking, told):
        tracking.add(tracking.replay_of({"north": tmp_path / "north.dat"}))
        until(lambda: told.messages)


def test_a_model_of_the_first_version_has_its_receivers_listed(tmp_path):
    old = shutil.copy(Path(__file__).parents[1] / "fixtures/version-1-neighbour.survey", tmp_path / "old.survey")
    with serving(old) as (service, _, _):
        assert "Offline: board." in service.status.problems


def test_receivers_are_logged_as_offline_only_once_they_have_had_time_to_connect(site, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr("csisurvey.service.serving.CONNECTING_S", math.inf)
    with serving(site) as (service, _, _):
        until(lambda: "Tracking with" in caplog.text)
        says(service, "Offline: ")
        assert "Offline" not in caplog.text
        assert "All is well" not in caplog.text
        monkeypatch.setattr("csisurvey.service.serving.CONNECTING_S", 0)
        until(lambda: "Offline: " in caplog.text)
