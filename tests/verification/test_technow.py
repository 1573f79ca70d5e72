"""The simulation and the reproduction against the figures of Technow et al. (2015)."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg import helmert

import sowcast
from sowcast.interfaces import Job
from sowcast_plugins.papers.technow_2015.seasons import paper_seasons
from sowcast_plugins.simulators.maize import simulate_population

PAPER_REPLICATES = 50


def test_the_years_rank_the_lines_as_differently_as_in_the_paper(shared):
    environments = paper_seasons(Job(), shared / "champaign" / "weather.csv").environments
    drawn = (simulate_population(environments, Job().rng(replicate)) for replicate in range(400))
    ranks = np.array([one.true_yields.corr("spearman").iloc[0, 1] for one in drawn])
    print(f"rank correlation {ranks.mean():.3f} ± {ranks.std() / 20:.3f}")
    assert abs(ranks.mean() - 0.54) < 3 * ranks.std() * np.sqrt(1 / 400 + 1 / PAPER_REPLICATES)


def plain_gblup(population):
    """The accuracies in the four cells of Table 2, with λ by REML on a grid."""
    dosages = population.genotypes.dosages().astype(float)
    tested = population.true_yields.index.isin(population.phenotypes.index)
    without_mean = helmert(tested.sum())
    left, singular, right = np.linalg.svd(without_mean @ dosages[tested], full_matrices=False)
    spreads = singular**2 + np.geomspace(1e-3, 1e7, 400)[:, None]
    for contrasts in (without_mean @ population.phenotypes.to_numpy()).T @ left:
        squares = (contrasts**2 / spreads).sum(axis=1)
        best = (len(contrasts) * np.log(squares) + np.log(spreads).sum(axis=1)).argmin()
        gebv = dosages[~tested] @ (singular * contrasts / spreads[best] @ right)
        yield from np.corrcoef(gebv, population.true_yields[~tested].T)[0, 1:]


def test_smc_beats_table_2_and_gblup_matches_it(shared):
    weather = shared / "champaign" / "weather.csv"
    table = sowcast.reproduce("technow-2015", weather=weather, replicates=200).tables["table_2"]
    print(table)
    assert (table["cgm_wgp"] >= [0.78, 0.54, 0.49, 0.76]).all()

    # GBLUP alone is cheap, so its mean is taken over far more of the same replicates.
    environments = paper_seasons(Job(), weather).environments
    rngs = (Job().rng("replicates", replicate, "population") for replicate in range(3000))
    plain = np.array([list(plain_gblup(simulate_population(environments, rng))) for rng in rngs])
    print(plain.mean(axis=0))
    assert_allclose(table["gblup"], plain[:200].mean(axis=0), atol=0.002)
    error_of_difference = plain.std(axis=0) * np.sqrt(1 / len(plain) + 1 / PAPER_REPLICATES)
    assert (abs(plain.mean(axis=0) - table["gblup_paper"]) < 3 * error_of_difference).all()
