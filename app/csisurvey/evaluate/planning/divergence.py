"""How well one receiver tells two positions apart, once the floor has been surveyed.

A receiver's measurements at x are taken as normal round a known map. With the device at x, the expected log-likelihood
of another position x' is then lower by their Kullback-Leibler divergence, which adds up over receivers:

    divergence = ½ (Δlevel / σ_level)² + ¼ direct × |Δbearing|² / σ_bearing² + heard × pattern × (1 - ρ(|x - x'|))

The level follows `models/propagation.py`. The bearing is a unit vector, of which a row of antennas measures one
component. What is learned of it grows with the power of the straight path, so `direct` is the share that the walls let
through. The last term stands for the shadows and echoes that no plan shows, but a survey learns: a random field with
the correlation ρ(d) = exp(-d² / 2ℓ²).

The constants and the form were chosen with the results of benchmarks/planning.py in view, so that is no blind test.
They suit a survey at about 1.5 m spacing, and overstate the error of a denser one.
"""

import numpy as np

from csisurvey.models.propagation import EXPONENT, HEIGHT_M, distance_gain, wall_loss

# Round indoor figures, checked by benchmarks/planning.py. Larger spreads, or less pattern, predict more error.
LEVEL_SPREAD_DB = 4.0  # what fading, and the map's own error, leave of a level
BEARING_SPREAD = 0.2  # radians, in sight of the receiver
PATTERN_NATS, PATTERN_M = 0.5, 3.0  # the pattern's variance over its noise, and ℓ
AUDIBLE_DB, FADE_OUT_DB = 55.0, 3.0  # from -33 dBm at 1 m to silence at -88 dBm, and how gradually packets stop
MOST_NATS = 30  # rules a position out. More would only make exp() slow
STEPS_A_NAT = 256  # divergences are whole numbers, so that a receiver can be taken out of a sum exactly


def divergence(
    offset: np.ndarray,
    own: np.ndarray,
    rival: np.ndarray,
    unlike: np.ndarray,
    walls: np.ndarray,
    loss_db: np.ndarray,
    bearings: bool,
) -> np.ndarray:
    """Return the divergence between each position `own` [probe] and each of its `rival` [probe, rival], in steps.

    Both number the positions `offset`. Those and the `walls` [wall, end] are x + iy, measured from the receiver.
    `unlike` [probe, rival] is from `pattern_nats`.
    """
    own = own[:, None]
    squared_distance = np.square(np.abs(offset)).astype(np.float32)
    through_walls = wall_loss(offset, walls, loss_db)
    level = EXPONENT * distance_gain(squared_distance) - through_walls
    heard = (1 + np.tanh((level + AUDIBLE_DB) / (2 * FADE_OUT_DB))) / 2  # a logistic curve that cannot overflow
    level = np.maximum(level, -AUDIBLE_DB)
    nats = np.square(level[rival] - level[own]) * (0.5 / LEVEL_SPREAD_DB**2)
    nats += np.minimum(heard[rival], heard[own]) * unlike
    if bearings:
        bearing = offset.astype(np.complex64) / np.sqrt(squared_distance + HEIGHT_M**2)
        weight = heard * 10 ** (-np.minimum(through_walls, AUDIBLE_DB) / 10) * (0.25 / BEARING_SPREAD**2)
        turn = bearing[rival] - bearing[own]
        nats += np.minimum(weight[rival], weight[own]) * (np.square(turn.real) + np.square(turn.imag))
    return (np.minimum(nats, MOST_NATS) * STEPS_A_NAT + 0.5).astype(np.uint16)


def pattern_nats(distance_m: np.ndarray) -> np.ndarray:
    """Return pattern × (1 - ρ(d)), which is the same for every receiver."""
    return -PATTERN_NATS * np.expm1(-0.5 * np.square(distance_m / PATTERN_M))


def likelihood_ratio(steps: np.ndarray) -> np.ndarray:
    """Return exp(-divergence)."""
    return np.exp(np.minimum(steps, MOST_NATS * STEPS_A_NAT).astype(np.float32) * (-1 / STEPS_A_NAT))
