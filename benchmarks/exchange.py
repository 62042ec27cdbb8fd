"""Time import and export of a large made-up survey, each as its own `csi-survey` command.

Beside each is the time to copy the same files and flush them to disk, which no import or export can beat.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

from made_up_files import write_csv, write_logs
from meters import command, duration, heading, parser_for, python, row

KEEP_ARRAYS = """
import sys, numpy
source, target, *names = sys.argv[1:]
arrays = numpy.load(source)
numpy.savez(target, **{name: arrays[name] for name in names})
"""


def files_of(path):
    return [file for file in (path, *path.rglob("*")) if file.is_file()]


def plain_copy(files, to):
    start = time.perf_counter()
    with to.open("wb") as copy:
        for file in files:
            with file.open("rb") as original:
                shutil.copyfileobj(original, copy)
        copy.flush()
        os.fsync(copy.fileno())
    seconds = time.perf_counter() - start
    to.unlink()
    return seconds


def measure(label, verb, source, target):
    cost = command(verb, source, target)
    outside, project = (source, target) if verb == "import" else (target, source)
    measured = outside if isinstance(outside, Path) else project  # a database has no files here
    files = files_of(measured)
    size = sum(file.stat().st_size for file in files)
    copy = plain_copy(files, project.with_name("copy"))
    row(label, cost, f"{size / 1e6:,.0f} MB", duration(copy))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--points", type=int, default=2000)
    parser.add_argument("--receivers", type=int, default=7)
    parser.add_argument("--packets", type=int, default=2_000_000, help="over all points and receivers")
    parser.add_argument("--database", metavar="URL", help="time only PostgreSQL, with an empty database of your own")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        logs, out, npz = folder / "in", folder / "out", folder / "out.npz"
        project, again = folder / "first.survey", folder / "again.survey"
        each = round(options.packets / options.points / options.receivers)
        write_csv(logs / "points.csv", write_logs(logs, options.points, options.receivers, each))
        packets = each * options.points * options.receivers
        print(f"{packets:,} packets, {options.points:,} points, {options.receivers} receivers\n")
        heading("Job", "Cost", "Files", "Plain copy")
        measure("Import logs", "import", logs, project)
        shutil.rmtree(logs)
        if options.database:
            measure("Export to PostgreSQL", "export", project, options.database)
            measure("Export again, which replaces it", "export", project, options.database)
            measure("Import from it", "import", options.database, again)
            return
        measure("Export logs", "export", project, out)
        measure("Import those logs", "import", out, again)
        shutil.rmtree(out)
        again.unlink()
        measure("Export `.csv`", "export", project, table := folder / "out.csv")
        table.unlink()
        measure("Export `.npz`", "export", project, npz)
        measure("Import that `.npz`", "import", npz, again)
        again.unlink()
        python("-c", KEEP_ARRAYS, npz, folder / "bare.npz", "csi", "xy", "capture")
        npz.unlink()
        measure("Import a `.npz` with no extras", "import", folder / "bare.npz", again)


if __name__ == "__main__":
    main()
