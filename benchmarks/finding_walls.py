"""How much of a plan's wall Find walls finds on scans of it, how much of what it finds is false, and how long it takes.

python benchmarks/finding_walls.py [REPEATS]

The scans are made by tests/scanned_plans.py, of the sample plans and of made-up offices in eight drawing styles.
A wall counts within 15 cm, and a doorway is not wall. A room counts if it overlaps the true one by 85%.
The finder was developed on these styles, with other seeds.
"""

import sys
from pathlib import Path

import numpy as np

from csisurvey.site.samples import sample, sample_names
from meters import cpu_of

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scanned_plans import QUALITIES, STYLES, found_on, made_up_plan, scanned, score

FIRST_SEED = 100


def measure(name, quality, rng):
    drawn = made_up_plan(name, rng) if name in STYLES else sample(name)
    data, plan = scanned(drawn, quality, rng)
    seconds, found = cpu_of(found_on, data, plan)
    return *score(found, drawn.site), seconds


def main(repeats):
    print(f"{'':26}{'found':>7}{'worst':>7}{'false':>7}{'worst':>7}{'rooms':>7}{'CPU s':>7}")
    for title, names in (("Samples", sample_names()), ("Eight styles", STYLES)):
        for number, (label, quality) in enumerate(QUALITIES.items()):
            rngs = [np.random.default_rng([FIRST_SEED + repeat, number]) for repeat in range(repeats)]
            found, false, rooms, seconds = np.array([measure(name, quality, rng) for rng in rngs for name in names]).T
            shares = found.mean(), found.min(), false.mean(), false.max(), rooms.mean()
            row = "".join(f"{share:7.1%}" for share in shares)
            print(f"{f'{title}, {label}':26}{row}{seconds.mean():7.1f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2)
