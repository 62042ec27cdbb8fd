import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from csisurvey.errors import SurveyError
from csisurvey.models import registry
from csisurvey.models.papers import layers
from csisurvey.models.papers.views import derive_zones, view_labels
from csisurvey.site.layout import Site, Zone
from model_surveys import fitted, located, standing


def box(left, right):
    return ((left, -1), (right, -1), (right, 4), (left, 4))


WEST = Zone(1, "west", box(-1, 2.2), ("link1", "link4"))
EAST = Zone(1, "east", box(1.8, 3.2), ("link2", "link3"))


def two_views(**changes):
    model = registry.create("vsdl", "paper", changes)
    model.view_inputs = np.eye(2, dtype=np.float32)
    model.view_names = np.frombuffer(b'["a", "b"]', np.uint8)
    return model


def test_loss_and_fix_match_a_case_worked_by_hand(monkeypatch):
    """One latent variable, single linear layers, x = (1, 2), ε = 1, the position (1, 1) and u = (1, 0)."""
    ln3, ln4 = math.log(3), math.log(4)
    matrices = {
        "encoder": [[[1, ln4], [9, 9]], [[9, 9], [1, 0]]],  # μ = 1, σ = 2, so z = 3; μ = 2, σ = 1, so z = 3
        "regressor": [[[1, 0]], [[50, 50]]],  # the first view says (3, 0)
        "classifier": [[[ln3 / 3, 0], [0, 0]]],  # û = (3/4, 1/4)
        "final": [[[1, 0], [0, 4]]],  # (9/4, 3)
    }
    weights = {f"{name}.0.weight": torch.tensor(values).float() for name, values in matrices.items()}
    weights |= {f"{name}.0.bias": torch.zeros(len(values), 1, 2) for name, values in matrices.items()}
    monkeypatch.setattr(layers, "normal", lambda shape, _: torch.ones(shape))
    model, x = two_views(alpha=0.25), torch.tensor([[[1.0, 2.0]]])

    first = (2**2 + 1**2) + (1 + 4 - ln4 - 1) / 2
    second = 0.25 * (1.25**2 + 2**2) + 0.75 * (0.25**2 + 0.25**2)
    assert model.loss(weights, x, torch.tensor([[[1.0, 1, 1, 0]]]), None).item() == pytest.approx(first + second)

    chosen = 3 ** (1 / 3) / (3 ** (1 / 3) + 1)  # locating uses μ = (1, 2)
    estimate, columns = model.run(weights, x)
    assert estimate.ravel().tolist() == pytest.approx([chosen, 8 * (1 - chosen)])
    assert {name: value.item() for name, value in columns.items()} == pytest.approx(
        {"view a": chosen, "view b": 1 - chosen}
    )


@pytest.mark.parametrize("inside", [(1, 0), (0, 1), (1, 1)])
def test_an_encoder_gets_no_gradient_from_outside_its_zone(inside):
    model, random = two_views(width=16, latent=3), layers.seeded(0)
    weights = {name: w.requires_grad_() for name, w in model.start(2, 2, 2, random).items()}
    truth = torch.cat([layers.normal((2, 8, 2), random), torch.tensor(inside).expand(2, 8, 2)], dim=2)
    model.loss(weights, layers.normal((2, 8, 2), random), truth, random).sum().backward()
    for name, weight in weights.items():
        moved = weight.grad.flatten(1).any(dim=1).tolist()
        assert moved == (list(inside) * 2 if name.startswith(("encoder", "regressor")) else [True, True]), name


def test_the_paper_preset_has_the_published_sizes():
    assert registry.create("vsdl", "paper").hidden() == [1000, 750, 500]
    data = standing(subcarriers=30)
    assert registry.create("vsdl", "paper").prepare(data)[1].shape[1:] == (10, 4, 2 * 2 * 30)


def test_a_position_joins_every_zone_that_holds_it_or_else_the_nearest_on_its_floor():
    zones = (WEST, EAST, Zone(2, "above", WEST.vertices))
    labels = view_labels(zones, np.array([(0, 0), (2, 0), (9, 0), (3, 0), (3, 0)]), np.array([1, 1, 1, 2, 5]))
    assert labels.astype(int).tolist() == [[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 1, 0]]


def test_drawn_zones_are_the_views_and_their_weights_follow_the_device():
    model = fitted("vsdl", standing(), site=Site(zones=(WEST, EAST)), least_steps=150)
    extra = located(model, standing(np.array([(0.2, 1.5), (3.8, 1.5)]), 10))[0].extra
    assert list(extra) == ["view west", "view east"]
    np.testing.assert_allclose(extra["view west"] + extra["view east"], 1, atol=1e-5)
    assert extra["view west"][0] > 0.7
    assert extra["view east"][1] > 0.7


def test_a_zone_whose_receivers_are_not_in_the_survey_is_named():
    with pytest.raises(SurveyError, match=r"zone 'east' \(attic\)"):
        fitted("vsdl", standing(), site=Site(zones=(WEST, Zone(1, "east", EAST.vertices, ("attic",)))))


def test_derived_zones_follow_which_receivers_hear_which_points():
    points = np.array([(x, y) for x in range(10) for y in range(2)], float)
    data = standing(points, receivers=np.array([(x, 3.0) for x in (0, 1, 2, 4.5, 7, 8, 9)]))
    data.csi[data.xy[:, 0] > 4, :3] *= 1e-3
    data.csi[data.xy[:, 0] <= 4, 4:] = np.nan
    west, east = sorted(derive_zones(data), key=lambda zone: zone.nodes)
    assert west.nodes == ("link1", "link2", "link3", "link4")
    assert east.nodes == ("link4", "link5", "link6", "link7")
    labels = view_labels((west, east), np.array([(0, 0), (4.5, 0), (9, 0)]), np.ones(3))
    assert labels.astype(int).tolist() == [[1, 0], [1, 1], [0, 1]]


def test_one_receiver_gives_one_view():
    data = standing(receivers=np.array([(-1.0, -1.0)]))
    assert len(derive_zones(replace(data, floor=data.capture % 2))) == 1
