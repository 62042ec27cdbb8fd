"""The radio map: a likelihood over every walkable cell, from a coarse layer and a fine one."""
