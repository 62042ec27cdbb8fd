"""Quadratic forms kept as factors, against the matrices that they stand for."""

import numpy as np
import pytest

from csisurvey.tracking.calibration.forms import Forms, Term

RANDOM = np.random.default_rng(0)
CAPTURES = 6


def term(form, capture):
    root = RANDOM.normal(size=(len(capture), len(capture)))
    return Term(form, np.array(capture), root @ root.T, RANDOM.normal(size=(2, len(capture), 2)) @ [1, 1j])


TERMS = [term(0, [0, 1, 1, 1, 4, 5]), term(0, [2, 3]), term(1, [0, 1, 2, 3, 4, 5])]
FORMS = Forms(TERMS, 2, CAPTURES, complex)
MATRICES = np.zeros((2, CAPTURES, CAPTURES), complex)
for each in TERMS:
    members = np.eye(CAPTURES)[each.capture]
    MATRICES[each.form] += members.T @ (each.vectors.conj().T @ each.vectors * each.precision) @ members
X = RANDOM.normal(size=(2, CAPTURES, 2)) @ [1, 1j]


@pytest.mark.parametrize("x", [X, X * (np.arange(CAPTURES) == 1)], ids=["all", "one capture"])
def test_times(x):
    assert FORMS.times(x) == pytest.approx(np.einsum("fij,fj->fi", MATRICES, x))


def test_within():
    label = np.array([0, 1, 0, 2, 1, 1])
    parts = X[:, None] * np.eye(3)[label].T
    assert FORMS.within(label, X) == pytest.approx(np.einsum("fli,fij,flj->fl", parts.conj(), MATRICES, parts).real)


def test_block_sums():
    starts = np.array([0, 2, 3])
    expected = np.add.reduceat(np.add.reduceat(MATRICES.real, starts, axis=1), starts, axis=2)
    assert FORMS.block_sums(starts) == pytest.approx(expected)
