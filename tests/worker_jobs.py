"""Jobs for the worker's tests. A worker finds a job by its module's name, so these cannot live in a test file."""

import os
import signal
import time

from csisurvey.errors import SurveyError
from csisurvey.files import replacing
from csisurvey.progress import Step


def add(a, b, progress):
    progress(Step(0.5, "Adding", 0.25))
    return a + b


def identify(progress):
    return os.getpid()


def refuse(progress):
    raise SurveyError("Capture a point first.")


def fail_like_torch(progress):
    raise RuntimeError("shapes cannot be multiplied")


def die(progress):
    os.kill(os.getpid(), signal.SIGKILL)


def hang(progress):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as deaf as a long call into a library
    progress(Step(0.1, str(os.getpid())))
    time.sleep(600)


def write_forever(path, progress):
    with replacing(path) as temporary:
        temporary.write_text("half")
        progress(Step(0.1, "Writing"))
        time.sleep(600)
