"""Finding the walls in a plan's picture. Start with `trace.py`.

The constants were chosen on simulated scans in the drawing styles of benchmarks/finding_walls.py, so a real plan may do
worse.
"""
