"""Carrying what was made in a floor's earlier coordinates, such as a model's fixes, into today's."""

import copy
import math

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.site.layout import UNMOVED, XY, Affine
from csisurvey.site.plans import transforms
from csisurvey.survey.contents import Contents
from csisurvey.survey.items import Frames


def scale_of(change: Affine) -> float:
    """Return the factor by which a change of coordinates multiplies lengths."""
    return math.hypot(change[0], change[2])


class FrameChange:
    """Every new origin and scale since the floors had the frames `then`. Undoing one takes it out again."""

    def __init__(self, project: Contents, then: Frames) -> None:
        if not then.keys() <= project.floors.keys():
            raise SurveyError("A floor that it was made for has been deleted. Undo that, or train again.")
        self.by_floor = {
            floor: transforms.then(transforms.inverse(frame), project.floors[floor].frame)
            for floor, frame in then.items()
            if frame != project.floors[floor].frame
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FrameChange) and self.by_floor == other.by_floor

    def undone(self) -> "FrameChange":
        """Return the opposite change, from today's coordinates to the earlier ones."""
        opposite = copy.copy(self)
        opposite.by_floor = {floor: transforms.inverse(change) for floor, change in self.by_floor.items()}
        return opposite

    def of_floor(self, floor: int) -> Affine:
        return self.by_floor.get(floor, UNMOVED)

    def positions(self, xy: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return positions [n, 2], on floors [n], in today's coordinates."""
        moved = np.array(xy, float)
        for number, change in self.by_floor.items():
            moved[floor == number] = transforms.apply(change, xy[floor == number])
        return moved

    def position(self, xy: XY | np.ndarray, floor: int) -> XY:
        """As `positions`, for one."""
        ((x, y),) = self.positions(np.array([xy]), np.array([floor])).tolist()
        return x, y

    def bearings(self, degrees: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return directions [n], in degrees anticlockwise from x and on floors [n], along today's axes."""
        steps = np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=1)
        x, y = (self.positions(steps, floor) - self.positions(np.zeros_like(steps), floor)).T
        return np.degrees(np.arctan2(y, x)) % 360

    def lengths(self, metres: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Return lengths [n], on floors [n], at today's scale."""
        scaled = np.array(metres, float)
        for number, change in self.by_floor.items():
            scaled[floor == number] *= scale_of(change)
        return scaled

    def length(self, metres: float, floor: int) -> float:
        """As `lengths`, for one."""
        return self.lengths(np.array([metres]), np.array([floor])).item()
