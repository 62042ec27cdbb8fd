"""Names a receiver that was moved, swapped or damaged, and leaves it out. Start with `watch.py`."""
