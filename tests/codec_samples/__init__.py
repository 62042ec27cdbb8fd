"""A module for each codec, under the codec's name, for the conformance test.

Its `sample()` returns a small, undamaged log of at least 30 packets that all differ, mostly of one form and from one
sender. It should be written without the codec, and hold some packets of each other form that the format has.
"""

from importlib import import_module


def sample_of(name):
    return import_module(f"codec_samples.{name}").sample()
