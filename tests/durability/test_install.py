import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHIPPED = {"app/csisurvey": "csisurvey", "floorplans": "csisurvey/floorplans", "resources": "csisurvey/resources"}

# Libraries choose what to use by platform as they load, so what Windows lacks is taken only from our own modules.
WITHOUT_LINUX = """
import builtins, importlib, os, pathlib, pkgutil, socket, sys, time, types
import csisurvey

UNIX_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
UNIX_NAMES = {
    "os": "fork nice geteuid getuid sched_getaffinity uname statvfs pread killpg O_NONBLOCK O_DIRECTORY",
    "socket": "AF_NETLINK AF_UNIX MSG_DONTWAIT SO_REUSEPORT TCP_KEEPIDLE",
    "signal": "SIGKILL SIGALRM SIGPIPE SIGHUP alarm",
    "select": "poll epoll",
    "time": "clock_gettime",
}
real_import = builtins.__import__

def as_on_windows(name, scope=None, *more, **options):
    ours = (scope or {}).get("__name__", "").startswith("csisurvey")
    if ours and name in UNIX_MODULES:
        raise ImportError(name)
    module = real_import(name, scope, *more, **options)
    if ours and name in UNIX_NAMES:
        return types.SimpleNamespace(**{k: v for k, v in vars(module).items() if k not in UNIX_NAMES[name].split()})
    return module

builtins.__import__ = as_on_windows
for found in pkgutil.walk_packages(csisurvey.__path__, "csisurvey."):
    importlib.import_module(found.name)

from PySide6.QtWidgets import QApplication
from csisurvey.gui import launcher
from csisurvey.site.layout import Node

application = QApplication([])
window = launcher.new_project(pathlib.Path(sys.argv[1]))
with window.workspace.project.edit("Place a receiver") as edit:
    edit.put(Node("rx", 1, (0, 0)))
sources = window.features.receivers.sources
sources.add_simulator()
sources.listen("127.0.0.1", 0)
recorder = window.workspace.hub.record(5, 0.1)
while not recorder.done:
    application.processEvents()
    time.sleep(0.01)
print(*recorder.result().packets)
window.close()
"""


def test_the_wheel_holds_every_source_file_and_resource(tmp_path):
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    wanted = {
        f"{package}/{file.relative_to(tmp_path / folder).as_posix()}"
        for folder, package in SHIPPED.items()
        for file in (tmp_path / folder).rglob("*")
        if file.is_file()
    }
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
    assert {"csisurvey/resources/guide/first-survey.md", "csisurvey/floorplans/hall.svg"} < wanted


def test_every_module_loads_and_the_window_captures_without_what_only_unix_has(tmp_path):
    ran = subprocess.run([sys.executable, "-c", WITHOUT_LINUX, tmp_path / "a.survey"], capture_output=True, text=True)
    assert (ran.stdout.strip(), ran.returncode) == ("rx", 0), ran.stderr
