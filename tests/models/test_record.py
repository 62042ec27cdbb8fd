from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

from csisurvey.models.record import Arrays, Axes, Record, SavedAs


@dataclass(frozen=True)
class Inner(Record):
    prefix = "inner."

    xy: Annotated[np.ndarray, Axes("point", 2)]


@dataclass(frozen=True)
class Outer(Record):
    inner: Inner
    levels: Annotated[np.ndarray, Axes("point"), SavedAs("old name")]
    weights: Annotated[Arrays, SavedAs("net.*")]
    count: int
    projection: np.ndarray | None


ARRAYS = Outer(Inner(np.zeros((3, 2))), np.arange(3), {"a": np.ones(1)}, 7, None).to_arrays()


def test_a_record_comes_back_from_its_stored_names():
    assert set(ARRAYS) == {"inner.xy", "old name", "net.a", "count"}
    again = Outer.from_arrays(ARRAYS)
    assert (again.levels.tolist(), list(again.weights), again.count, again.projection) == ([0, 1, 2], ["a"], 7, None)


@pytest.mark.parametrize("damage", [{"old name": np.arange(4)}, {"inner.xy": np.zeros(3)}, {"inner.xy": np.eye(3)}])
def test_shapes_that_disagree_are_refused(damage):
    with pytest.raises(ValueError, match="wrong shape"):
        Outer.from_arrays(ARRAYS | damage)
