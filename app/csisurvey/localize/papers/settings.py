"""Settings and presets of the papers' models. Nothing here imports torch."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

InputKind = Literal["mixed", "decibels", "amplitude", "phasors"]
Input = Annotated[InputKind, Meta(description="What the model reads; mixed is levels, shape and antenna correlation")]
Average = Annotated[bool, Meta(description="Read the mean of a window's packets, instead of each packet")]
Neighbours = Annotated[int, Meta(ge=1, le=10_000, description="Best points that are averaged into a fix")]
Power = Annotated[float, Meta(ge=0, le=50, description="A point's weight is its error to the minus this power")]
Size = Annotated[int, Meta(ge=1, le=2000, description="Units in this layer of the encoder")]
Members = Annotated[int, Meta(ge=1, le=20, description="Models that are averaged, each trained without some points")]


class Common(Struct, frozen=True, kw_only=True):
    windows: Annotated[int, Meta(ge=10, le=100_000, description="Most windows of ten packets to train on")] = 2000
    cell_m: Annotated[float, Meta(ge=0.05, le=10, description="Side of the cells that a walk is cut into, metres")] = (
        0.5
    )


class Network(Common, frozen=True, kw_only=True):
    optimiser: Annotated[Literal["adam", "rmsprop"], Meta(description="How the weights are updated")] = "adam"
    rate: Annotated[float, Meta(ge=1e-7, le=1, description="Learning rate")] = 0.01
    anneal: Annotated[bool, Meta(description="Warm the learning rate up, then lower it to zero")] = True
    epochs: Annotated[int, Meta(ge=1, le=100_000, description="Passes through the training data")] = 30
    least_steps: Annotated[int, Meta(ge=0, le=100_000, description="Updates to make even if the passes end sooner")] = (
        300
    )
    batch: Annotated[int, Meta(ge=0, le=100_000, description="Samples in one update; 0 means all")] = 64


class Autoencoder(Network, frozen=True, kw_only=True):
    first: Size = 50
    second: Size = 30
    third: Size = 20
    code: Annotated[int, Meta(ge=1, le=2000, description="Units in the encoder's last layer")] = 5


class SaeSettings(Autoencoder, frozen=True, kw_only=True):
    input: Input = "decibels"
    average: Average = True
    activation: Annotated[Literal["sigmoid", "tanh"], Meta(description="Sigmoid also scales the input into (0, 1)")] = (
        "tanh"
    )
    standard_start: Annotated[bool, Meta(description="Start every weight from a standard normal")] = False
    components: Annotated[int, Meta(ge=0, le=500, description="Steadiest directions of the input to keep; 0 keeps it whole")] = 32
    code_noise: Annotated[
        float, Meta(ge=0, le=10, description="Noise on the code, so that it leaves position to the label")
    ] = 0.3
    neighbours: Neighbours = 8
    power: Power = 2


class Regression(Network, frozen=True, kw_only=True):
    input: Input = "mixed"
    average: Average = True
    members: Members = 5
    width: Annotated[int, Meta(ge=2, le=4000, description="Units in each network's first layer; the last has half")] = (
        64
    )
    depth: Annotated[int, Meta(ge=1, le=8, description="Hidden layers in each network")] = 2
    scale_positions: Annotated[bool, Meta(description="Measure errors in the survey's spread, not in metres")] = True
    noise: Annotated[float, Meta(ge=0, le=5, description="Noise added to the scaled input in training")] = 0.2
    blend: Annotated[float, Meta(ge=0, le=1, description="Most of another sample that is mixed into each")] = 0


class VdlSettings(Regression, frozen=True, kw_only=True):
    latent: Annotated[int, Meta(ge=1, le=2000, description="Latent variables in a view, the paper's J")] = 16
    kl_weight: Annotated[float, Meta(ge=0, le=100, description="Weight of the divergence from a standard normal")] = (
        0.001
    )


class VsdlSettings(VdlSettings, frozen=True, kw_only=True):
    alpha: Annotated[float, Meta(ge=0, le=1, description="Weight of position against view choice, the paper's α")] = 0.5


class SvrSettings(Common, frozen=True, kw_only=True):
    input: Input = "mixed"
    average: Average = True
    members: Members = 1
    penalty: Annotated[float, Meta(ge=1e-3, le=1e3, description="Cost of an error, C")] = 3
    tube: Annotated[
        float, Meta(ge=0, le=1, description="Error that costs nothing, as a share of the survey's spread")
    ] = 0.05
    sharpness: Annotated[float, Meta(ge=1e-3, le=1e3, description="Kernel's γ times the input's total variance")] = 0.3


class KnnSettings(Common, frozen=True, kw_only=True):
    input: Input = "decibels"
    average: Average = True
    neighbours: Neighbours = 3
    power: Power = 1


class PerPoint(Autoencoder, frozen=True, kw_only=True):
    average: Average = True
    pretraining: Annotated[int, Meta(ge=0, le=10_000, description="Updates of each Boltzmann machine")] = 10
    neighbours: Neighbours = 10_000
    bandwidth: Annotated[float, Meta(ge=1e-3, le=100, description="Likelihood's width, in the input's spread")] = 0.1


class DeepFiSettings(PerPoint, frozen=True, kw_only=True):
    input: Input = "decibels"


class BiLocSettings(PerPoint, frozen=True, kw_only=True):
    input: Annotated[Literal["bimodal"], Meta(description="Amplitudes of antenna pairs, and angles")] = "bimodal"
    amplitude_share: Annotated[float, Meta(ge=0, le=1, description="Weight of amplitude against angle")] = 0.5


class CiFiSettings(Network, frozen=True, kw_only=True):
    input: Annotated[Literal["angles"], Meta(description="Angles of arrival")] = "angles"
    average: Average = False
    filters: Annotated[int, Meta(ge=1, le=256, description="Filters in each convolution")] = 16
    neighbours: Neighbours = 8
    temperature: Annotated[float, Meta(ge=0.01, le=100, description="Above 1, evens out the points' weights")] = 3


_PLAIN = dict(average=False, anneal=False, least_steps=0, windows=100_000)
_VSDL_PAPER = _PLAIN | dict(
    input="phasors",
    members=1,
    width=1000,
    depth=3,
    scale_positions=False,
    noise=0,
    blend=0,
    rate=1e-5,
    epochs=100,
    batch=128,
)
_PER_POINT = _PLAIN | dict(optimiser="rmsprop", rate=1e-3, epochs=300, batch=0, pretraining=50)
SAE = {
    "default": SaeSettings(first=64,second=64,third=64,code_noise=1,least_steps=600,rate=.02,neighbours=10,power=3),
    "paper": SaeSettings(
        **_PLAIN,
        input="amplitude",
        activation="sigmoid",
        standard_start=True,
        code_noise=0, components=0,
        optimiser="rmsprop",
        rate=1e-3,
        epochs=3000,
        batch=0,
        neighbours=2,
        power=1,
    ),
}
VSDL = {"default": VsdlSettings(), "paper": VsdlSettings(**_VSDL_PAPER, latent=120, kl_weight=1)}
VDL = {"default": VdlSettings(), "paper": VdlSettings(**_VSDL_PAPER, latent=120, kl_weight=1)}
DNN = {"default": Regression(), "paper": Regression(**_VSDL_PAPER)}
SVR = {"default": SvrSettings(), "paper": SvrSettings(input="phasors", average=False, penalty=1, tube=0.1, sharpness=1)}
KNN = {"default": KnnSettings(), "paper": KnnSettings()}
DEEPFI = {"default": DeepFiSettings(least_steps=50), "paper": DeepFiSettings(**_PER_POINT, input="amplitude")}
BILOC = {"default": BiLocSettings(least_steps=50), "paper": BiLocSettings(**_PER_POINT)}
CIFI = {"default": CiFiSettings(), "paper": CiFiSettings(anneal=False, rate=1e-3, temperature=1, neighbours=3)}
