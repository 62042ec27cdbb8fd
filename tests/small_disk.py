"""A real disk that can be filled or made read-only: a tmpfs that only one test's process can see."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

PRIVATE_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
INSIDE = "CSI_SURVEY_PRIVATE_MOUNTS"


def has_private_mounts():
    return INSIDE in os.environ


def rerun_with_private_mounts(test_file, folder):
    """Run a file's tests again in a mount namespace of their own, which needs no privileges."""
    try:
        subprocess.run([*PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", folder], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs Linux user and mount namespaces")
    arguments = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={folder}/in", test_file]
    return subprocess.run([*PRIVATE_MOUNTS, *arguments], env=os.environ | {INSIDE: "1"}, capture_output=True, text=True)


class Disk:
    def __init__(self, folder: Path):
        self.folder, self._ballast = folder, folder / "ballast"
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder], check=True)

    def fill(self, leaving=0):
        with suppress(OSError), self._ballast.open("wb") as ballast:
            ballast.write(bytes(8 << 20))
        os.truncate(self._ballast, self._ballast.stat().st_size - leaving)

    def free(self):
        self._ballast.unlink()

    def make_read_only(self):
        subprocess.run(["mount", "-o", "remount,bind,ro", self.folder], check=True)

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file() and path != self._ballast}
