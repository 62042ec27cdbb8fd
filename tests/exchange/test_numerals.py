import numpy as np

from csisurvey.exchange.numerals import spell_rows


def test_every_size_of_number_reads_back_to_seven_digits():
    bits = np.random.default_rng(0).integers(0, 2**32, 30_000, np.uint32).view(np.float32)
    tens = (10.0 ** np.arange(-44, 39)).astype(np.float32)
    ends = np.float32([0, 1e-45, np.finfo(np.float32).max])
    values = np.concatenate([bits[np.isfinite(bits)], tens, np.nextafter(tens, 0), -np.nextafter(tens, np.inf), ends])
    (row,) = spell_rows(values[None])
    np.testing.assert_allclose([float(cell) for cell in row.split(b",")[:-1]], values.astype(float), rtol=5.1e-7)


def test_what_is_not_finite_is_an_empty_cell():
    values = np.float32([[1.5, np.nan], [np.nan, -np.inf], [-0.002, 0]])
    assert spell_rows(values) == [b"+1.500000e+00,,", b",,", b"-2.000000e-03,+0.000000e+00,"]
    assert spell_rows(values[1:2]) == [b",,"]
