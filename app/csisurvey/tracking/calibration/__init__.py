"""Learns, with no labels, how a device and the receivers differ from the survey. Start with `calibrator.py`."""
