"""Floors, plans and their geometry, in metres."""
