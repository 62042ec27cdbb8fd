"""The Plan stage: pictures, scale, receivers, walls, rooms and floors."""

from csisurvey.gui.plan.stage import install

__all__ = ["install"]
