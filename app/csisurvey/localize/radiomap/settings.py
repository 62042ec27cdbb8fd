"""The few things about the radio map that are not learned from the survey."""

from typing import Annotated

from msgspec import Meta, Struct


class Settings(Struct, frozen=True):
    revisit: Annotated[
        float,
        Meta(
            ge=0, le=0.99, description="Prior chance of being exactly where the survey has been; 0 turns matching off"
        ),
    ] = 0.5
    folds: Annotated[
        int, Meta(ge=2, le=100, description="Refits without some points, to calibrate the radius and map the error")
    ] = 8


PRESETS = {"default": Settings()}
