"""Packets as arrays, the hardware codecs, and matching across receivers."""
