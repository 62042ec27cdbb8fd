"""speed.py's process for `serve`, which replays logs: `speed_service.py PROJECT FILES`."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path

from meters import free_port, start, timed

TOKEN = "benchmark"
REQUESTS = 20
POLL_S = 0.02


def main(project, files):
    port = free_port()

    def get(path):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
        return json.load(connection.getresponse())

    def has_fix():
        with suppress(ConnectionError):
            return any("x" in device for device in get("/api/devices"))

    logs = [f"{log.stem}={log}" for log in Path(files, "live").glob("*.dat")]
    serve = [sys.executable, "-m", "csisurvey", "serve", project, "--port", str(port), "--replay", *logs]
    with ExitStack() as running:
        with timed("Start, to the first fix") as remarks:
            service = start(running, serve, env=os.environ | {"CSI_SURVEY_TOKEN": TOKEN}, stdout=subprocess.DEVNULL)
            while not has_fix():
                assert service.status() != "zombie", "The service has ended."
                time.sleep(POLL_S)
            remarks.append(f"the service holds {service.memory_info().rss / 1e6:.0f} MB")
        for path in ("/api/devices", "/api/receivers", "/api/plan"):
            with timed(f"`GET {path}`", REQUESTS):
                for _ in range(REQUESTS):
                    get(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
