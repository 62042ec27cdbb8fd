"""Keep the directions that tell points apart, and damp those that change between visits to one point."""

import numpy as np

from csisurvey.parallel import one_blas_thread
from csisurvey.survey.windows import Samples, spread

SHRINKAGE = 0.1  # change within a point that is below this share of a feature's variance is left alone
MOST_ROWS = 500  # bounds each decomposition


def _principal(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances and directions, [direction, feature], of some rows, largest first."""
    rows = rows[spread(len(rows), MOST_ROWS)]
    _, singular, directions = np.linalg.svd(rows, full_matrices=False)
    return np.square(singular) / len(rows), directions


@one_blas_thread()
def learn_projection(vectors: np.ndarray, samples: Samples, components: int) -> np.ndarray:
    """Return a matrix, [feature, components], that takes centred `vectors` [window, feature] to unit size on average.

    This is Fisher's discriminant with shrinkage. Columns that the survey cannot fill are zero.
    """
    means = np.array([vectors[point].mean(axis=0) for point in samples.by_spot()])
    variances, unsteady = _principal(vectors - means[samples.spot])
    ridge = SHRINKAGE * vectors.var(axis=0).mean() or 1
    # Each unsteady direction is scaled by √(ridge / (ridge + its variance)).
    damping = 1 - np.sqrt(ridge / (ridge + variances))

    def whiten(rows: np.ndarray) -> np.ndarray:
        return rows - (rows @ unsteady.T * damping) @ unsteady

    kept = whiten(_principal(whiten(means))[1][: min(components, len(means) - 1)]).T
    kept /= (vectors @ kept).std() or 1
    # In row order, as it is after loading: a product with the other order rounds differently.
    return np.ascontiguousarray(np.pad(kept, ((0, 0), (0, components - kept.shape[1]))))
