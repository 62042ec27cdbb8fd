import numpy as np
import pytest
import torch

from csisurvey.errors import SurveyError
from csisurvey.models import registry
from csisurvey.models.papers import layers
from csisurvey.models.papers.sae import Sae
from csisurvey.models.papers.training import train
from csisurvey.progress import silent
from csisurvey.site.layout import Site
from model_surveys import BETWEEN, GRID, fitted, located, quick, standing

POINTS = np.array([(0.0, 0.0), (4.0, 0.0), (0.0, 2.0)])


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def rebuilt_as_published(state, packet, point):
    """Follow the paper's equations 3 to 5 for one packet, with a real one-hot label."""

    def layer(name, values):
        return sigmoid(values @ state[f"net.{name}.weight"][0] + state[f"net.{name}.bias"][0, 0])

    for number in range(4):
        packet = layer(f"encoder.{number}", packet)
    joined = np.concatenate([packet, np.eye(len(POINTS))[point]])
    matrix = np.vstack([state["net.join.0.weight"][0], state["net.labels"][0]])
    values = sigmoid(joined @ matrix + state["net.join.0.bias"][0, 0])
    for number in range(3):
        values = layer(f"decoder.{number}", values)
    return values


def test_a_fix_follows_the_papers_algorithm():
    model = fitted("sae", standing(POINTS), "paper", least_steps=1)
    shapes = [model.state[f"net.encoder.{number}.weight"].shape[1:] for number in range(4)]
    assert shapes == [(72, 50), (50, 30), (30, 20), (20, 5)]
    data = standing(BETWEEN[:1], 4)
    windows = data.windows(data.window_rows(4))
    x = model.inputs.read(windows)
    packets = x.reshape(4, -1).astype(float)
    errors = np.array(
        [np.mean([np.sum((rebuilt_as_published(model.state, p, j) - p) ** 2) for p in packets]) for j in range(3)]
    )
    np.testing.assert_allclose(model.errors(x)[0], errors, rtol=1e-4)
    a, b, _ = np.argsort(errors)
    xy = model.point_xy
    expected = (xy[a] / errors[a] + xy[b] / errors[b]) / (1 / errors[a] + 1 / errors[b])
    np.testing.assert_allclose(model.locate(windows).xy[0], expected, atol=1e-4)


def test_the_paper_preset_reads_linear_amplitudes_inside_zero_and_one():
    data = standing(POINTS)
    samples, x = registry.create("sae", "paper").prepare(data, unit=True)
    assert 0 < x.min() < 0.05
    assert 0.95 < x.max() < 1
    assert np.corrcoef(x.ravel(), np.abs(data.csi[samples.rows]).ravel())[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("optimiser", ["adam", "rmsprop"])
def test_stacked_networks_train_as_torch_trains_each_alone(optimiser):
    random = layers.seeded(0)
    x, y = layers.normal((12, 3), random), layers.normal((12, 2), random)
    weights, rows = layers.dense("net", 2, [3, 4, 2], random), [np.arange(6), np.arange(6, 12)]
    alone = [[w[n].clone().requires_grad_() for w in weights.values()] for n in range(2)]
    settings = registry.settings_for("sae", "paper", {"epochs": 20, "optimiser": optimiser})

    def loss_of(batch):
        return layers.squared_distance(layers.forward(weights, "net", x[batch]), y[batch])

    train(weights, loss_of, rows, settings, random, silent)
    for n, (a, b, c, d) in enumerate(alone):
        stepper = {"adam": torch.optim.Adam, "rmsprop": torch.optim.RMSprop}[optimiser](alone[n], lr=1e-3)
        for _ in range(20):
            stepper.zero_grad()
            ((x[rows[n]] @ a + b).relu() @ c + d - y[rows[n]]).square().sum(dim=1).mean().backward()
            stepper.step()
        for ours, theirs in zip(weights.values(), alone[n], strict=True):
            torch.testing.assert_close(ours[n], theirs.detach(), atol=1e-5, rtol=0)


def test_a_stacked_fold_learns_nothing_from_its_neighbours():
    def first_of(other):
        models = [registry.create("sae", changes=quick("sae")) for _ in range(2)]
        Sae.fit_many(models, [standing(GRID[1:]), other], Site(), 0, silent)
        return located(models[0], standing(BETWEEN))

    louder = standing(seed=5)
    louder.csi[:, 0] *= 30
    (fixes, errors), (others, _) = first_of(standing()), first_of(louder)
    np.testing.assert_allclose(fixes.xy, others.xy, atol=1e-3)
    assert errors.mean() < 0.5


def test_what_changes_between_visits_is_damped():
    def drifting(visits, seed):
        data = standing(np.tile(GRID, (visits, 1)), 10, seed=seed)
        gain = 10 ** np.random.default_rng(seed).normal(0, 0.5, visits * len(GRID))
        data.csi[:, 0] *= gain[data.capture, None, None]
        return data

    errors = [located(fitted("sae", drifting(4, 0), components=kept), drifting(2, 1))[1].mean() for kept in (32, 0)]
    assert errors[0] < 0.7 * errors[1]


def test_settings_that_clash_or_diverge_get_a_reason():
    with pytest.raises(SurveyError, match="Set components to 0"):
        fitted("sae", standing(), activation="sigmoid")
    with pytest.raises(SurveyError, match="diverged"):
        fitted("vdl", standing(), rate=1, anneal=False, optimiser="rmsprop")


def test_a_point_at_which_nothing_was_listening_gets_no_label():
    data = standing()
    data.csi[data.capture == 0], data.online[data.capture == 0] = np.nan, False
    np.testing.assert_allclose(fitted("sae", data, least_steps=1).point_xy, GRID[1:])
