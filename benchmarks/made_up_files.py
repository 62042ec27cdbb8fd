"""The files that users bring, for an office of made_up_office.py: its plan in each format, logs, and their tables."""

import json

import ezdxf
import numpy as np
import openpyxl
from PIL import Image, ImageDraw

from csisurvey.capture.simulator import Simulator
from csisurvey.radio.codecs import intel5300
from csisurvey.radio.logs import write_log
from csisurvey.radio.senders import injector
from csisurvey.site.geometry import wall_segments
from csisurvey.site.layout import Site
from csisurvey.site.plans.snapping import AREAS, outline
from csisurvey.survey.project import Project
from made_up_office import PACKETS, drawing

PIXELS_PER_M, MARGIN_M, WALL_M = 50, 1.0, 0.15
DESKS = 20  # in each room of a DXF, on a layer of their own
LIVE_HZ = 20
HARDWARE = {  # each one's name in decode_logs.py, and its logs' ending
    "Intel 5300": ("Intel 5300, with frames", ".dat"),
    "FeitCSI": ("FeitCSI, 20 MHz HT", ".dat"),
    "Atheros": ("Atheros, 40 MHz, 3 × 2", ".dat"),
    "PicoScenes": ("PicoScenes, AX200", ".csi"),
    "Nexmon": ("Nexmon bcm43455c0, 80 MHz", ".pcap"),
    "ESP32": ("ESP32-CSI-Tool", ".csv"),
}


def write_plans(folder, size):
    """Write a floor as plan.png, .pdf, .yaml (a ROS map), .svg and .dxf, and the building as plan.geojson."""
    shapes = drawing(size)
    walls = wall_segments(Site(shapes=tuple(shapes)), 1)
    width, height = ((size.extent + 2 * MARGIN_M) * PIXELS_PER_M).astype(int).tolist()
    lines = ((walls + MARGIN_M) * (PIXELS_PER_M, -PIXELS_PER_M) + (0, height)).reshape(-1, 4).tolist()
    picture = Image.new("L", (width, height), "white")
    for line in lines:
        ImageDraw.Draw(picture).line(line, "black", round(WALL_M * PIXELS_PER_M))
    for name in ("plan.png", "map.pgm"):
        picture.save(folder / name)
    picture.save(folder / "plan.pdf", resolution=200)
    origin = [-MARGIN_M, -MARGIN_M, 0]
    (folder / "plan.yaml").write_text(f"image: map.pgm\nresolution: {1 / PIXELS_PER_M}\norigin: {origin}\n")
    paths = "".join('<path d="M{} {}L{} {}" stroke="black" stroke-width="7"/>'.format(*line) for line in lines)
    (folder / "plan.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">{paths}</svg>'
    )
    _write_dxf(folder / "plan.dxf", walls, [shape for shape in shapes if shape.kind == "room"])
    features = [_feature(shape) for floor in range(size.floors) for shape in drawing(size, floor + 1)]
    (folder / "plan.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _write_dxf(path, walls, rooms):
    document = ezdxf.new(units=ezdxf.units.M)
    space, desk = document.modelspace(), document.blocks.new("Desk")
    desk.add_lwpolyline([(0, 0), (0.6, 0), (0.6, 0.4), (0, 0.4)], close=True)
    desk.add_circle((0.3, 0.6), 0.15)
    for start, end in walls.tolist():
        space.add_line(start, end, {"layer": "A-WALL"})
    for room in rooms:
        x, y = room.vertices[0]
        space.add_text(room.name, height=0.3).set_placement((x + 0.3, y + 5))
        for number in range(DESKS):
            space.add_blockref("Desk", (x + 0.2 + 0.7 * (number % 5), y + 0.5 + number // 5), {"layer": "A-FURN"})
    document.saveas(path)


def _feature(shape):
    kind, coordinates = ("Polygon", [outline(shape)]) if shape.kind in AREAS else ("LineString", shape.vertices)
    properties = {"kind": shape.kind, "name": shape.name, "floor": f"Floor {shape.floor}"}
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def write_logs(folder, points, receivers, packets):
    """Write a log of random CSI for each point and receiver, named for both. Return the rows of their table."""
    rng, rows = np.random.default_rng(0), [("file", "x", "y", "receiver")]
    folder.mkdir()
    for point in range(points):
        x, y = point % 25, point // 25
        time_s, key = 10 * point + np.arange(packets) / 100, rng.integers(1, 2**63, packets)
        for receiver in range(receivers):
            raw = rng.integers(-60, 60, (packets, 1, 3, 30, 2), np.int8)
            name = f"x{x}_y{y}_rx{receiver}.dat"
            (folder / name).write_bytes(intel5300.encode(intel5300.build(raw, time_s, injector(128), key)))
            rows.append((name, x, y, f"rx{receiver}"))
    return rows


def write_csv(path, rows):
    path.write_text("".join(",".join(map(str, cells)) + "\n" for cells in rows))


def write_tables(folder, logs, rows):
    """Write the table as a program would, as a German Excel saves it, and as a workbook."""
    rows = [rows[0], *((f"{logs}/{name}", *rest) for name, *rest in rows[1:])]
    write_csv(folder / "points.csv", rows)
    typed = [f"{name};{x},5 m;{y},0 m;{receiver}" for name, x, y, receiver in rows[1:]]
    (folder / "typed.csv").write_text("\r\n".join(["File;X;Y;Receiver", *typed]), "utf-16")
    book = openpyxl.Workbook()
    for cells in rows:
        book.active.append(cells)
    book.save(folder / "points.xlsx")


def write_hardware(folder, packets):
    """Write a folder for each hardware, with one long log and its table."""
    from decode_logs import LOGS  # which imports the peers

    for title, (kind, ending) in HARDWARE.items():
        (own := folder / title).mkdir(parents=True)
        (own / f"log{ending}").write_bytes(LOGS[kind].write(packets))
        write_csv(own / "points.csv", [("file", "x", "y"), (f"log{ending}", 1, 2)])


def write_live(folder, project, seconds):
    """Write what each receiver hears of a device that stands near a surveyed point."""
    folder.mkdir()
    with Project.open(project, write=False) as opened:
        xy = np.add(opened.points[1].xy, 0.1)
        heard = Simulator(opened.site, rate_hz=LIVE_HZ, seed=1).capture(1, xy, LIVE_HZ * seconds)
    for receiver, packets in heard.items():
        if len(packets):
            write_log(folder / f"{receiver}.dat", packets)


def write_all(folder, size, project):
    write_plans(folder, size)
    write_tables(folder, "logs", write_logs(folder / "logs", size.points, size.receivers, PACKETS))
    write_hardware(folder / "hardware", PACKETS * size.points)
    write_live(folder / "live", project, size.track_s // 10)
