"""The band reduction, the search for λ and the calls into LAPACK."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sowcast import start_job
from sowcast.interfaces import Job
from sowcast_plugins.mixed.one_kernel.band import Band
from sowcast_plugins.mixed.one_kernel.reml import reml_lambdas


def positive(size):
    columns = np.random.default_rng(size).normal(size=(size, size))
    return columns @ columns.T


@pytest.mark.parametrize("size", [1, 5, 32, 33, 64, 65, 150, 1100])
def test_a_band_gives_the_determinant_and_forms_of_the_shifted_matrix(size):
    matrix, sides = positive(size), positive(size)[:, :2]
    band = Band.reduce(np.asfortranarray(np.tril(matrix)), Job())
    determinant, quadratic_forms = band.at(0.3, band.rotate(sides))
    solved = np.linalg.solve(matrix + 0.3 * np.eye(size), sides)
    assert_allclose(quadratic_forms, (sides * solved).sum(axis=0), 1e-9)
    assert_allclose(determinant, np.linalg.slogdet(np.eye(size) + matrix / 0.3)[1])


def test_a_band_is_the_same_to_the_bit_on_any_number_of_workers():
    matrix, bands = positive(1100).astype(np.float32), []
    for workers in 1, 2:
        with start_job(workers=workers) as job:
            bands.append(Band.reduce(matrix.copy(order="F"), job).diagonals)
    assert np.array_equal(*bands)


def test_the_search_finds_each_problems_own_optimum():
    optima, values = np.array([0.011, 0.3, 1.0, 3.2, 95.0]), np.geomspace(1e-3, 1e3, 200)[:, None]

    def deviance(ratios):
        # With z² at its expectation under some λ, that λ is the estimate.
        spread = values + ratios[:, None, None]
        squares = ((values + optima) / spread).sum(axis=1)
        return len(values) * np.log(squares) + np.log(spread).sum(axis=1)

    assert_allclose(reml_lambdas(deviance), optima, 1e-6)


def test_the_search_takes_the_lower_of_two_optima_and_stops_at_the_bounds():
    def deviance(ratios):
        x = np.log10(ratios)
        return np.column_stack([np.minimum((x + 2) ** 2 + 1, (x - 2.3) ** 2), x, -x])

    assert_allclose(reml_lambdas(deviance), [10**2.3, 1e-9, 1e9])
