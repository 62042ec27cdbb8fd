"""`csi-survey serve` under a crowd: 100 named devices, 8 receivers, 20 packets a second each.

    python benchmarks/service.py [--seconds 60] [--devices 100] [--keep FOLDER]

The packets are simulated; see crowd.py. Their sender, Mosquitto and both readers share the service's cores. Use
--seconds 1800 to judge memory.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
from array import array
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

import crowd
from csisurvey.capture.settings import TcpSettings
from csisurvey.survey.devices import name_device
from csisurvey.survey.project import Project
from meters import free_port, percentiles, start

TOKEN = "benchmark"


def prepare(folder, devices):
    """Return a copy of the crowd's project in which every device has a name, and the port that it listens on."""
    path, port = Path(shutil.copy(folder / "crowd.survey", folder / "served.survey")), free_port()
    with Project.open(path) as project, project.edit("Deploy") as edit:
        edit.change(edit.options, sources=(TcpSettings("127.0.0.1", port),), simulated=False)
        for number in range(devices):
            name_device(edit, crowd.FIRST_SENDER + number, f"Cart {number}")
    return path, port


def note_fix(fixes, text):
    message = json.loads(text)
    if message.get("type") == "fix":
        fixes.extend((int(message["name"].split()[1]), message["time_s"], time.time()))


async def ask(client, path):
    async with client.get(path) as reply:
        return await reply.json()


async def until_ready(client):
    """Ready means that the model has loaded and HTTP answers."""
    while True:
        try:
            return await ask(client, "/health")
        except aiohttp.ClientConnectionError:
            await asyncio.sleep(0.02)


async def read_stream(client, fixes):
    async with client.ws_connect("/api/stream") as stream:
        async for message in stream:
            note_fix(fixes, message.data)


def read_broker(running, port, fixes):
    reader = Client(CallbackAPIVersion.VERSION2)
    reader.on_message = lambda _client, _data, message: note_fix(fixes, message.payload)
    reader.connect("127.0.0.1", port)
    reader.subscribe("csi-survey/+/devices/+/fix")
    reader.loop_start()
    running.callback(reader.loop_stop)


def report(title, fixes, senders, began, seconds):
    rows = np.reshape(fixes, (-1, 3))
    rows = rows[(rows[:, 1] >= began) & (rows[:, 1] < began + seconds)]
    device = rows[:, 0].astype(int)
    rates = np.bincount(device, minlength=len(senders.senders)) / seconds
    late_ms = 1000 * (rows[:, 2] - senders.sent_at(device + crowd.FIRST_SENDER, rows[:, 1]))
    print(f"{title}: {rates.min():.2f} fixes a second for the worst served device, {rates.mean():.2f} on average")
    print(f"  last packet to reader: {percentiles(late_ms)}")


async def measure(folder, devices, seconds):
    path, source_port = prepare(folder, devices)
    web_port, broker_port = free_port(), free_port()
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or sys.exit("Install mosquitto.")
    by_websocket, by_mqtt, memory_mb = array("d"), array("d"), []
    with ExitStack() as running:
        start(running, [mosquitto, "-p", str(broker_port)], stderr=subprocess.DEVNULL)
        await asyncio.sleep(0.5)
        read_broker(running, broker_port, by_mqtt)
        serve = ["serve", path, "--port", str(web_port), "--mqtt", f"mqtt://127.0.0.1:{broker_port}"]
        environment = os.environ | {"CSI_SURVEY_TOKEN": TOKEN, "XDG_STATE_HOME": str(folder / "state")}
        shutil.rmtree(folder / "state", ignore_errors=True)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with aiohttp.ClientSession(f"http://127.0.0.1:{web_port}", headers=headers) as client:
            launched = time.perf_counter()
            service = start(running, [sys.executable, "-m", "csisurvey", *serve], env=environment)
            await until_ready(client)
            print(f"Start to ready: {time.perf_counter() - launched:.2f} s")
            reading = asyncio.create_task(read_stream(client, by_websocket))
            senders = running.enter_context(crowd.Crowd(folder, source_port, devices))
            while not all(receiver["online"] for receiver in await ask(client, "/api/receivers")):
                await asyncio.sleep(0.1)
            senders.start(crowd.SETTLING_S + seconds)
            await asyncio.sleep(crowd.LEAD_S + crowd.SETTLING_S)
            began, cpu_s = time.time(), sum(service.cpu_times()[:2])
            while time.time() < began + seconds:
                memory_mb.append(service.memory_info().rss / 1e6)
                await ask(client, "/api/devices")  # as a program that polls would
                await asyncio.sleep(1)
            load = (sum(service.cpu_times()[:2]) - cpu_s) / (time.time() - began)
            sent = await asyncio.to_thread(senders.wait)
            await asyncio.sleep(2)
            arrived = sum(receiver["packets"] for receiver in await ask(client, "/api/receivers"))
            reading.cancel()
    print(f"{devices} devices x {len(crowd.RECEIVERS)} receivers x {crowd.RATE_HZ} packets a second for {seconds:g} s")
    print(f"Lost: {sent - arrived:,} of {sent:,} records. The service took {load:.0%} of a core")
    report("WebSocket", by_websocket, senders, began, seconds)
    report("MQTT", by_mqtt, senders, began, seconds)
    print(f"Memory by tenths: {', '.join(f'{part.max():.0f}' for part in np.array_split(memory_mb, 10))} MB")


if __name__ == "__main__":
    with crowd.prepared(__doc__) as (folder, options):
        asyncio.run(measure(folder, options.devices, options.seconds))
