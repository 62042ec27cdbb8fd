"""Matching surveyed spots, on a simulated survey too small to show how well a new position matches by chance."""

import numpy as np

from csisurvey.capture.simulator import Simulator
from csisurvey.site.geometry import walkable
from csisurvey.site.samples import sample
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.route import grid_over
from model_surveys import fitted, located

SITE = sample("Two corridors").site


def test_matching_finds_the_points_and_does_not_draw_new_positions_to_them():
    simulator, area = Simulator(SITE, seed=1, loss=0), walkable(SITE, 1, np.empty((0, 2)))

    def heard_at(points, packets):
        csi = np.full((len(points), packets, len(SITE.nodes), 3, 30), np.nan, np.complex64)
        for point, xy in enumerate(points):
            for link, heard in enumerate(simulator.capture(1, xy, packets).values()):
                csi[point, : len(heard), link] = heard.csi()[:, 0]
        capture = np.repeat(np.arange(len(points)), packets)
        return Dataset.of(np.concatenate(csi), capture, xy=points[capture])

    points = 1.4 + 5 * np.mgrid[:3, :2].reshape(2, -1).T
    survey, again, between = heard_at(points, 30), heard_at(points, 10), heard_at(grid_over(area, 1.3), 10)
    with_matching, without = (fitted("radiomap", survey, site=SITE, matching=on, folds=3) for on in (True, False))
    assert located(with_matching, between)[1].mean() < 1.05 * located(without, between)[1].mean()
    assert located(with_matching, again)[1].mean() < 0.5 * located(without, again)[1].mean()
