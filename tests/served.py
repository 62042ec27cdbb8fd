"""`csi-survey serve` as its own process, a project for it, and receivers that feed it."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager
from functools import cache

import messy_survey as messy
from csisurvey.capture.settings import TcpSettings
from csisurvey.service.web.limits import REQUESTS_A_SECOND
from csisurvey.site.layout import Shape
from csisurvey.survey.live import accept
from csisurvey.survey.project import Project
from csisurvey.survey.saved_sources import remember
from live_support import Forwarder, until
from programs import free_port

TOKEN = "not-a-real-token"
WEST, EAST = (2.0, 4.0), (5.0, 2.0)
WEST_ROOM = "<b>West</b> #1"
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def trained_project(folder):
    """Two rooms, surveyed with the phone. Return the project's path."""
    survey = messy.clean(messy.PHONE).imported(folder)
    with Project.open(survey.path) as project:
        with project.edit("Rooms") as edit:
            for name, x in ((WEST_ROOM, 0), ("East", 3.5)):
                edit.put(Shape(1, "room", ((x, 0), (x + 3.5, 0), (x + 3.5, 6), (x, 6)), name))
        for node in messy.RECEIVERS:
            accept(project, f"{node}@127.0.0.1", node)
    survey.train()
    return survey.path


def save_source(path):
    """Have the project listen on a free port, and return that."""
    with Project.open(path) as project:
        remember(project, settings := TcpSettings("127.0.0.1", free_port()))
    return settings.port


@cache
def heard_at(xy, sender):
    (heard,) = messy.heard_from([xy], seed=3, packets=200)
    return {node: messy.sent_by(packets, sender) for node, packets in heard.items()}


@contextmanager
def on_the_air(port, places, nodes=tuple(messy.RECEIVERS)):
    """Forward 50 packets a second from each sender in `places`, which says where it stands and may be changed."""
    forwarders, stop = {node: Forwarder(port, node) for node in nodes}, threading.Event()

    def send():
        turn = 0
        while not stop.wait(0.02):
            turn = (turn + 1) % 150
            for sender, xy in list(places.items()):
                for node, forwarder in forwarders.items():
                    forwarder.forward(heard_at(xy, sender)[node][turn : turn + 1])

    with ExitStack() as connected:
        for forwarder in forwarders.values():
            connected.enter_context(forwarder.connected())
        (thread := threading.Thread(target=send)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


class Served:
    def __init__(self, project, *arguments, **variables):
        self.log = project.with_suffix(".log")
        self.token = variables.get("CSI_SURVEY_TOKEN", TOKEN)
        command = [sys.executable, "-m", "csisurvey", "serve", project, "--port", "0", *arguments]
        with self.log.open("w") as log:
            environment = os.environ | {"CSI_SURVEY_TOKEN": TOKEN} | variables
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)

    def __enter__(self):
        self.url = self.logged(r"at (http://\S+)\. ")[1]
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def logged(self, pattern):
        def found():
            running, text = self.process.poll() is None, self.log.read_text()
            assert running or re.search(pattern, text), text
            return re.search(pattern, text)

        return until(found, 60)

    def ask(self, path, token=None, method="GET"):
        """Return the status and the body."""
        time.sleep(1 / REQUESTS_A_SECOND)  # or a quick machine would poll past the limit
        headers = {"Authorization": f"Bearer {self.token if token is None else token}"}
        try:
            with NO_PROXY.open(
                urllib.request.Request(self.url + path, headers=headers, method=method), timeout=20
            ) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code, refusal.read().decode()

    def get(self, path):
        status, body = self.ask(path)
        assert status == 200, body
        return json.loads(body)

    def device(self, name):
        return next((device for device in self.get("/api/devices") if device["name"] == name), {})

    def stop(self):
        """Stop it as systemd does, and return its exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)
