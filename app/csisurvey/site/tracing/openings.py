"""What is drawn in a gap between two walls."""

import numpy as np

from csisurvey.site.tracing.sheet import Sheet

INKED_SHARE = 0.85  # of a line or an arc: labels and scan faults may hide the rest
LEAF_M = (0.55, 1.3)  # how wide one leaf of a door is
ARC_RADII_M = np.arange(-0.22, 0.16, 0.02)  # that are tried, beside the width of the leaf
ARC_DEGREES = np.arange(20, 75, 5)  # nearer 0 or 90, the arc runs into the wall or the leaf


def faces_bridged(sheet: Sheet, start: complex, end: complex, width: float) -> int:
    """Count the halves of a wall's thickness in which a line runs across the gap, as in a window or a threshold."""
    # Ten stretches along the gap, clear of its jambs, are each averaged over ten spots to quieten noise.
    along = np.linspace(start, end, 120)[10:-10].reshape(10, 10, 1)
    # Eight spots on each side of the middle reach a little beyond the wall's faces.
    across = 1j * (end - start) / abs(end - start) * np.linspace(-0.6, 0.6, 16) * width
    ink = sheet.ink_at(along + across).mean(axis=1).reshape(10, 2, 8).max(axis=-1)  # [stretch, half]
    return int(np.sum((ink > 1.3 * sheet.faintest_line).mean(axis=0) > INKED_SHARE))


def has_swing(sheet: Sheet, start: complex, end: complex, width: float) -> bool:
    """Say whether the arc of a door, or of one leaf of a double door, is drawn from either side of the gap."""
    gap = abs(end - start)
    leaves = [leaf for leaf in (gap, gap / 2) if LEAF_M[0] < leaf < LEAF_M[1]]
    for hinge, towards in ((start, (end - start) / gap), (end, (start - end) / gap)):
        for leaf in leaves:
            # The hinge is on the wall's middle or on its face, and the frame takes some of the gap.
            centre = np.array([0, 0.5j * width])[:, None, None]
            radius = leaf + ARC_RADII_M[:, None]
            arcs = centre + radius * np.exp(1j * np.radians(ARC_DEGREES))  # [centre, radius, angle]
            inked = sheet.ink_at(hinge + towards * np.array([arcs, arcs.conj()])) > sheet.faintest
            on_arc = (inked[:, :, 1:] | inked[:, :, :-1]).mean(axis=-1).max(axis=-1) > INKED_SHARE
            if (on_arc & (inked.mean(axis=(-2, -1)) < 0.5)).any():  # where all is ink, there is no arc to see
                return True
    return False
