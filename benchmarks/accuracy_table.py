"""The errors that accuracy.py collects for one input, and the table that it prints."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Tally:
    """One method's results over all folds. Each list has an entry for each scored window."""

    errors: list = field(default_factory=list)  # metres across the plan, whatever floor the fix names
    in_radius: list = field(default_factory=list)
    wrong_floor: list = field(default_factory=list)
    cpu_s: float = 0.0


class Comparison:
    def __init__(self, source, simulated):
        self.source, self.simulated = source, simulated
        self.held_out, self.folds = "", 0
        self.refusals = {}  # why a peer or a model failed, by name. One that fails in any fold is left out of all
        self._peers = defaultdict(Tally)  # by the peer's name and that of its smoothing
        self._models = defaultdict(Tally)

    def begin(self, fold):
        self.held_out = fold.held_out
        self.folds += 1
        self.simulated |= fold.known.simulated

    def add_peer(self, name, smoothing, fold, xy, cpu_s):
        tally = self._peers[name, smoothing]
        tally.errors.extend(np.linalg.norm(xy - fold.true_xy, axis=1)[fold.scored])
        tally.cpu_s += cpu_s

    def add_model(self, name, fold, fixes, cpu_s):
        tally = self._models[name]
        errors, wrong_floor = np.linalg.norm(fixes.xy - fold.true_xy, axis=1), fixes.floor != fold.true_floor
        tally.errors.extend(errors[fold.scored])
        tally.in_radius.extend(((errors <= fixes.radius90) & ~wrong_floor)[fold.scored])
        tally.wrong_floor.extend(wrong_floor[fold.scored])
        tally.cpu_s += cpu_s

    def rows(self):
        """Return a dictionary for each of our models. Lengths are in metres."""
        peers = {
            name + smoothing: {"mean": float(np.mean(tally.errors)), "cpu_s": tally.cpu_s}
            for (name, smoothing), tally in self._peers.items()
            if name not in self.refusals
        }
        best = min(peers, key=lambda name: peers[name]["mean"])
        return [
            {
                "input": str(self.source),
                "name": self.source.stem,
                "simulated": bool(self.simulated),
                "held_out": self.held_out,
                "folds": self.folds,
                "windows": len(tally.errors),
                "model": name,
                "mean": float(np.mean(tally.errors)),
                "median": float(np.median(tally.errors)),
                "p90": float(np.percentile(tally.errors, 90)),
                "ratio": float(np.mean(tally.errors)) / peers[best]["mean"] if peers[best]["mean"] else None,
                "in_radius90": float(np.mean(tally.in_radius)),
                "wrong_floor": float(np.mean(tally.wrong_floor)),
                "cpu_s": tally.cpu_s,
                "best_peer": best,
                "peers": peers,
            }
            for name, tally in self._models.items()
            if name not in self.refusals
        ]


def as_json(rows):
    return json.dumps(rows, indent=2)


def as_markdown(rows):
    """Return a table. It has a column for fixes on the wrong floor only where there were some."""
    if not rows:
        return "Nothing was scored."
    names_differ = len({row["name"] for row in rows}) == len({row["input"] for row in rows})
    with_floors = any(row["wrong_floor"] for row in rows)
    cells = [_cells(row, row["name" if names_differ else "input"], with_floors) for row in rows]
    lines = [cells[0].keys(), ["---"] * len(cells[0]), *(row.values() for row in cells)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cells(row, name, with_floors):
    best = row["peers"][row["best_peer"]]
    return {
        "Input": name.replace("|", r"\|"),
        "Simulated": "yes" if row["simulated"] else "not marked",
        "Held out": row["held_out"],
        "Centre, m": f"{row['peers']['centre']['mean']:.2f}",
        "Best peer": row["best_peer"],
        "Peer, m": f"{best['mean']:.2f}",
        "Model": row["model"],
        "Ours, m": f"{row['mean']:.2f}",
        "Ratio": "" if row["ratio"] is None else f"{row['ratio']:.2f}",
        "In radius90": f"{row['in_radius90']:.0%}",
        **({"Wrong floor": f"{row['wrong_floor']:.1%}"} if with_floors else {}),
        "Peer, CPU s": f"{best['cpu_s']:.2f}",
        "Ours, CPU s": f"{row['cpu_s']:.2f}",
    }
