"""Small surveys with a bit of everything, and a way to compare two of them in full."""

import io

import msgspec
import numpy as np
from PIL import Image

from csisurvey.radio.codecs import esp32, intel5300
from csisurvey.radio.logs import write_log
from csisurvey.radio.packets import Packets
from csisurvey.site.layout import Floor, Node, Plan, Shape, Zone
from csisurvey.survey import blobs
from csisurvey.survey.assemble import load_path, load_recordings
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point, Setup, StoredTrack
from csisurvey.survey.listening import ALWAYS, NEVER
from csisurvey.survey.project import Project
from csisurvey.survey.recording import Recording
from csisurvey.tracking.recorded import Track

PHONE, LAPTOP = 0xA4C3F0857E21, 0xD83BBF19C6E7
ADDRESS_NAME = "a4:c3:f0:85:7e:21"
FORMULA, MARKUP = '=HYPERLINK("x")', "<script>alert(1)</script> $\\frac$"
NOW = 1.8e9


def intel(seed, count=12, streams=1, sender=PHONE, **fields):
    rng = np.random.default_rng(seed)
    raw = rng.integers(-40, 40, (count, streams, 3, 30, 2))
    time_s = NOW + 10 * seed + np.arange(count) / 97
    return intel5300.build(raw, time_s, sender, (1 << 16) + 16 * np.arange(count), **fields)


def esp(seed, count=12):
    rng = np.random.default_rng(seed)
    lines = (
        f"CSI_DATA,{n},{ADDRESS_NAME},-50,11,1,7,1,0,1,0,0,0,0,-96,0,11,1,{1000 * n + 5},0,47,0,128,0,"
        f'"[{",".join(map(str, rng.integers(-30, 30, 128)))}]"\n'
        for n in range(count)
    )
    return esp32.decode("".join(lines).encode()).packets


def heard(packets, first=0):
    return Recording(packets, np.arange(first, first + len(packets)))


def picture():
    data = io.BytesIO()
    Image.new("RGB", (80, 60), "wheat").save(data, "png")
    return data.getvalue()


def rich_project(path, simulated=False):
    """Two floors, three nodes, mixed kinds of packet, two set-ups, a walk, a planned point and a track."""
    with Project.open(path, create=True) as project, project.edit("Survey") as edit:
        setup = Setup(channel=36, width_mhz=20, device="Pixel", height_m=1.2)
        edit.change(edit.options, setup=setup, capture_packets=12, sender=PHONE, accepted=("tcp/10.0.0.7",))
        edit.change(edit.options, simulated=simulated)
        plan = Plan("plan.png", edit.blob(picture()), "png", (80, 60), (0.1, 0, 0, -0.1, 0, 6), True)
        ground, upper = edit.change(edit.floors[1], name="Rez-de-chaussée", plan=plan), edit.put(Floor(FORMULA))
        edit.put(Shape(ground.id, "room", ((0, 0), (8, 0), (8, 6), (0, 6)), MARKUP))
        edit.put(Shape(upper.id, "wall", ((0, 0), (4, 0))))
        edit.put(Zone(ground.id, "West", ((0, 0), (0, 6), (4, 6), (4, 0)), ("../../a", ADDRESS_NAME)))
        for name, xy, address in (("../../a", (0.5, 0.5), "tcp/10.0.0.7"), (ADDRESS_NAME, (7, 5), f"sender/{PHONE:x}")):
            edit.put(Node(name, ground.id, xy, address))
        edit.put(Node("Deaf"))
        edit.delete(edit.put(Point(ground.id, (9, 9))))  # leaves a gap in the numbers
        first, second = (
            edit.put(Point(ground.id, (1.234, 2 / 3), MARKUP)),
            edit.put(Point(upper.id, (-3, 1e-5), FORMULA)),
        )
        edit.put(Point(ground.id, (5, 5), "still to do", route=4))
        mixed = Packets.join([intel(1), intel(2, 2, streams=3), intel(3, 2, rate=0x0900), intel(4, 3, sender=LAPTOP)])

        def add(where, floor, one, other, **details):
            recordings = {"../../a": heard(one)} | ({ADDRESS_NAME: heard(other, 2)} if other else {})
            states = {"Deaf": ALWAYS if other else NEVER}
            if where is second:
                states[ADDRESS_NAME] = NEVER  # it joined part-way, and keeps what it heard
            add_capture(
                edit,
                floor.id,
                where,
                recordings,
                states,
                started=NOW + len(edit.captures),
                simulated=simulated,
                **details,
            )

        add(first, ground, intel(5), None, setup=msgspec.structs.replace(edit.setup, channel=1))
        add(first, ground, mixed, intel(6, 9))
        add(np.linspace((1, 1), (6, 4), 15), ground, Packets.join([intel(7, 1, streams=2), intel(8, 14)]), intel(9, 6))
        add(second, upper, intel(10), intel(11, 10), role="test")
        add(first, ground, intel(12), None)
        add_capture(edit, upper.id, second, {}, {"Deaf": ALWAYS}, started=NOW, simulated=simulated)
        fixes = {"time_s": NOW + np.arange(4), "xy": np.arange(8.0).reshape(4, 2), "floor": np.array([1, 1, 2, 2])}
        fixes |= {"radius90": np.ones(4), "sender": np.ones(4, int)}
        edit.put(StoredTrack("Lunch", NOW, edit.blob(Track.from_bytes(blobs.pack(fixes)).to_bytes()), simulated))
    return path


def everything(path):
    """Return a project as plain values: every item, and the bytes behind each of its blobs."""
    with Project.open(path, write=False) as project:
        found = {"options": project.options, "site": project.site, "points": dict(project.points)}
        found["plans"] = [project.blob(floor.plan.blob) for floor in project.floors.values() if floor.plan]
        found["tracks"] = [(track, project.blob(track.blob)) for track in project.tracks.values()]
        for capture in project.captures.values():
            recordings = {node: r.to_bytes() for node, r in load_recordings(project, capture).items()}
            found[f"capture {capture.id}"] = (capture, recordings, load_path(project, capture).tolist())
    return found


def dataset(captures=4, packets=10, links=2, seed=0, **arrays):
    """Return the arrays of a small labelled dataset."""
    rng = np.random.default_rng(seed)
    capture = np.repeat(np.arange(captures), packets)
    csi = rng.normal(size=(len(capture), links, 3, 8, 2)).astype(np.float32).view(np.complex64)[..., 0]
    return {"csi": csi, "capture": capture, "xy": np.column_stack([capture % 3, capture // 3]) * 1.5} | arrays


def saved(path, arrays):
    np.savez(path, **arrays)
    return path


def logs_folder(folder, rows):
    """Write a points.csv from rows of (packets or bytes, x, receiver), and return its path."""
    folder.mkdir(exist_ok=True)
    lines = ["file,x,y,receiver"]
    for number, (log, x, receiver) in enumerate(rows):
        path = folder / f"{number}.log"
        path.write_bytes(log) if isinstance(log, bytes) else write_log(path, log)
        lines.append(f"{path.name},{x},0,{receiver}")
    (folder / "points.csv").write_text("\n".join(lines))
    return folder / "points.csv"


def trimmed(arrays, keep):
    """Keep some packets in every array that has a row for each, as a user would."""
    return {name: array[keep] if array.shape[:1] == keep.shape else array for name, array in arrays.items()}


def named_logs(folder, names):
    """Write a different log under each name, and no table."""
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_log(folder / name, intel(seed))
    return folder


def visits_in(path):
    """Return each capture's position, role and receivers."""
    with Project.open(path, write=False) as project:
        captures = project.captures.values()
        return sorted(
            (project.points[c.point].xy, c.role, sorted(n for n, f in c.feeds.items() if f.packets)) for c in captures
        )
