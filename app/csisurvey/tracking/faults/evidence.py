"""How much a difference in misfit counts, and what it takes to say anything at all.

The limits here and in the modules that use these lie between what sound and faulty receivers gave in
benchmarks/faults.py, on simulated, traced and real sites. Lower ones name more faults sooner, and more sound receivers.
"""

import numpy as np

from csisurvey.tracking.faults.agreement import Agreed, Agreement

LEAST_VOTES = 6.0  # independent places at which a receiver was heard
FULL_VOTES = 16.0  # with fewer, evidence counts for less in proportion
MOST_UNEXPLAINED = 0.75  # by the map, of the changes from place to place; above it, the device's position is unknown


def evidence_scale(agreement: Agreement, agreed: Agreed) -> np.ndarray:
    """Return what to multiply the log of a ratio of misfits by, [link].

    The log of a mean of n squares has a spread of √(2 / n), so with √n one limit serves every kind of hardware.
    """
    return np.sqrt(agreement.mapped_count) * np.minimum(agreed.weights.sum(axis=1) / FULL_VOTES, 1)
