"""The `paper` presets of the SAE and VSDL as one would first write them in torch: the baseline of training.py.

Each function trains on a dataset and returns a function from one window's CSI to a position.
"""

import itertools

import numpy as np
import torch
from torch import nn

from csisurvey.models.papers.views import derive_zones, view_labels, view_links


def network(sizes, activation):
    return nn.Sequential(*(part for a, b in itertools.pairwise(sizes) for part in (nn.Linear(a, b), activation())))


def sae(data, epochs):
    points, label = np.unique(data.xy, axis=0, return_inverse=True)
    low, high = np.abs(data.csi).min(), np.abs(data.csi).max()

    def read(csi):
        return torch.tensor((np.abs(csi) - low) / (high - low)).flatten(1)

    x, labels = read(data.csi), torch.eye(len(points))
    encoder = network([x.shape[1], 50, 30, 20, 5], nn.Sigmoid)
    decoder = network([5 + len(points), 20, 30, 50, x.shape[1]], nn.Sigmoid)
    parameters = [nn.init.normal_(p) for p in [*encoder.parameters(), *decoder.parameters()]]
    optimiser, own = torch.optim.RMSprop(parameters, lr=1e-3), labels[label]

    def errors(x, labels):
        return (decoder(torch.cat([encoder(x), labels], dim=1)) - x).square().sum(dim=1)

    for _ in range(epochs):
        optimiser.zero_grad()
        errors(x, own).mean().backward()
        optimiser.step()

    @torch.no_grad()
    def locate(csi):
        means = np.array([errors(read(csi), one.expand(len(csi), -1)).mean() for one in labels])
        best = np.argsort(means)[:2]
        return np.average(points[best], axis=0, weights=1 / means[best])

    return locate


def vsdl(data, epochs, latent=120, alpha=0.5):
    zones = derive_zones(data)

    def read(csi):
        ratio = np.nan_to_num(np.exp(1j * np.angle(csi[:, :, :-1] * csi[:, :, -1:].conj())))
        values = torch.tensor(np.concatenate([ratio.real, ratio.imag], axis=2))
        return [values[:, links].flatten(1) for links in view_links(zones, data.links)]

    def dense(inputs, outputs):
        return network([inputs, 1000, 750, 500, outputs], nn.ReLU)[:-1]

    views, centre = read(data.csi), data.xy.mean(axis=0)
    xy, inside = (torch.tensor(a).float() for a in (data.xy - centre, view_labels(zones, data.xy, data.floor)))
    encoders, regressors = [dense(x.shape[1], 2 * latent) for x in views], [dense(latent, 2) for _ in views]
    classifier, final = dense(len(views) * latent, len(views)), dense(len(views) * latent, 2)
    optimiser = torch.optim.Adam(nn.ModuleList([*encoders, *regressors, classifier, final]).parameters(), lr=1e-5)

    def second_stage(z):
        chosen = classifier(z.flatten(1)).softmax(dim=1)
        return final((z * chosen[..., None]).flatten(1)), chosen

    for _ in range(epochs):
        for batch in torch.randperm(len(xy)).split(128):
            loss, z, u = 0, [], inside[batch]
            for k, x in enumerate(views):
                mean, log_variance = encoders[k](x[batch]).chunk(2, dim=1)
                z.append(mean + (log_variance / 2).exp() * torch.randn_like(mean))
                kl = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
                loss = loss + u[:, k] * ((regressors[k](z[k]) - xy[batch]).square().sum(dim=1) + kl)
            estimate, chosen = second_stage(torch.stack(z, dim=1).detach())
            loss = loss + alpha * (estimate - xy[batch]).square().sum(dim=1)
            loss = loss + (1 - alpha) * (chosen - u / u.sum(dim=1, keepdim=True)).square().sum(dim=1)
            optimiser.zero_grad()
            loss.mean().backward()
            optimiser.step()

    @torch.no_grad()
    def locate(csi):
        z = torch.stack([encoder(x)[:, :latent] for encoder, x in zip(encoders, read(csi), strict=True)], dim=1)
        return second_stage(z)[0].mean(dim=0).numpy() + centre

    return locate
