"""The few things about the radio map that are not learned from the survey."""

from typing import Annotated

from msgspec import Meta, Struct


class Settings(Struct, frozen=True):
    matching: Annotated[
        bool, Meta(title="Match surveyed spots", description="Recognise the exact spots and paths that were surveyed")
    ] = True
    folds: Annotated[
        int,
        Meta(
            ge=2,
            le=100,
            title="Calibration folds",
            description="Refits without some points, to calibrate the radius. A large survey needs fewer",
        ),
    ] = 8


PRESETS = {"default": Settings()}
ACCOMPANYING = Settings(matching=False, folds=4)  # beside another model: more folds refine its limits, and take longer
