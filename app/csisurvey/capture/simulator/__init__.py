"""A simulated building: radio paths traced over the plan, heard by simulated Intel 5300 cards."""

from csisurvey.capture.simulator.changes import DeviceResponse, ReceiverDrift
from csisurvey.capture.simulator.source import Simulator

__all__ = ["DeviceResponse", "ReceiverDrift", "Simulator"]
