"""The solver for lines × environments, against algebra on records × records."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize

import sowcast
from sowcast.interfaces import Job, Terms
from sowcast_plugins.mixed.grid import layout
from sowcast_plugins.mixed.grid.between import Kernels, WithSpecific
from sowcast_plugins.mixed.grid.effects import posterior
from sowcast_plugins.mixed.grid.model import GridModel
from sowcast_plugins.mixed.reml import _Joint
from sowcast_plugins.models.factor_analytic.loadings import Loadings

LINES, PLACES, JOB = 30, 4, Job(workers=1)


def model_of(form, names=range(LINES)):
    """Uneven records with repeated plots, standard errors and a covariate."""
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, 0.4, (LINES, 40))
    ids = pd.Index([f"L{number:02}" for number in names], name="id")
    line, place = rng.integers(LINES, size=140), rng.integers(PLACES, size=140)
    values = dosages @ rng.normal(0, 0.2, (40, 2)) @ rng.normal(0.7, 0.5, (2, PLACES))
    records = pd.DataFrame({"id": ids[line], "environment": [f"E{j}" for j in place]})
    records["se"], records["x"] = rng.uniform(0.5, 1, (2, 140))
    records["y"] = values[line, place] + place + rng.normal(0, records["se"])
    data = sowcast.load(pd.DataFrame(dosages, ids).add_prefix("m"), records)
    terms = Terms.of("y", se="se", covariates="x")
    grid = layout.Grid.of(data, terms, JOB, dominance=True, fixed_environments=form == "factors")
    assert grid.replicated and list(grid.kernels) == ["additive", "dominance", "line"]
    if form == "factors":
        none = Kernels(np.empty((0, PLACES, PLACES)), 1)
        spreads = np.linspace(0.8, 1.2, PLACES)
        return GridModel(grid, WithSpecific(Loadings(spreads, 2), spreads), none)
    kernels = np.array([np.eye(PLACES), np.cov(rng.normal(size=(PLACES, 9)))])
    return GridModel(grid, Kernels(kernels, 0.2, 1), Kernels(kernels, 0.3))


def dense(model, variances, grouped=True):
    """The genetic covariance of the records, V and P."""
    grid, parts = model.grid, model.split(variances)
    line, place = np.ix_(grid.line, grid.line), np.ix_(grid.environment, grid.environment)
    genomic = np.tensordot(parts.lines, list(grid.kernels.values()), 1)
    group = np.searchsorted(grid.ends, np.arange(len(genomic)), "right") * grouped
    genetic = (genomic * (group == group[:, None]))[line]
    genetic *= model.interaction.matrix(parts.interaction)[place]
    whole = genetic + model.environments.matrix(parts.environments)[place]
    whole += parts.cells * np.eye(LINES)[line] * np.eye(PLACES)[place]
    whole += np.diag(parts.residuals[grid.environment] * grid.noise)
    contrasts = np.linalg.svd(grid.design.matrix.toarray())[0][:, grid.design.rank :]
    inner = contrasts.T @ whole @ contrasts
    projection = contrasts @ np.linalg.solve(inner, contrasts.T)
    deviance = np.linalg.slogdet(inner)[1] + grid.observed @ projection @ grid.observed
    return -deviance / 2, genetic, whole, projection


def joint(model):
    return _Joint([its for own in model.structures for its in own])


def somewhere(model, seed):
    start = joint(model).start()
    return joint(model).variances(start + np.random.default_rng(seed).normal(0, 0.1, len(start)))


@pytest.fixture
def in_groups(monkeypatch):
    monkeypatch.setattr(layout, "EXACT_RECORDS", 0)
    monkeypatch.setattr(layout, "GROUP_RECORDS", 50)


@pytest.mark.parametrize("form", ["kernels", "factors"])
def test_the_likelihood_its_gradient_and_the_information(form, in_groups):
    model = model_of(form)
    assert len(model.grid.groups) == 3
    here, there = somewhere(model, 1), somewhere(model, 2)
    solution, (expected, _, _, projection) = model.solve(here, JOB), dense(model, here)
    rise = model.solve(there, JOB).log_likelihood - solution.log_likelihood
    assert rise == pytest.approx(dense(model, there)[0] - expected, abs=1e-3)
    gradient, information = solution.score()
    slopes = approx_fprime(here, lambda its: dense(model, its)[0], 1e-7)
    assert_allclose(gradient, slopes, rtol=1e-3, atol=2e-3)
    weights = projection @ model.grid.observed
    working = approx_fprime(here, lambda its: dense(model, its)[2] @ weights, 1e-7)
    assert_allclose(information, working.T @ projection @ working / 2, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("form", ["kernels", "factors"])
def test_the_estimates_are_the_mode(form):
    model = model_of(form)
    structure = joint(model)
    found = model.estimate(JOB, structure.start() + np.linspace(0, 0.3, len(structure.start())))

    def loss(parameters):
        prior = structure.prior_precision() @ parameters**2 / 2
        return prior - dense(model, structure.variances(parameters))[0]

    assert found.converged
    best = minimize(loss, found.parameters, method="L-BFGS-B", options={"maxiter": 5})
    assert loss(found.parameters) < best.fun + 0.25


@pytest.mark.parametrize("error", [0, 0.3])
def test_the_effects_allow_for_other_groups_and_their_errors_for_those_of_the_variances(
    error, in_groups
):
    model = model_of("kernels")
    grid, variances = model.grid, somewhere(model, 1)
    parts = model.split(error * variances)
    sds = np.concatenate(
        parts._replace(cells=[0], environments=[0, 0], residuals=3 * parts.residuals)
    )
    covariance = np.diag(sds**2)
    effects, lines = posterior(solution := model.solve(variances, JOB), covariance, JOB)
    basis = np.tensordot(model.split(variances).lines, list(grid.kernels.values()), 1)
    basis, responses = (
        basis @ lines.projection,
        solution.interaction @ effects.interaction_projection,
    )
    values = np.einsum(
        "ic,ir,rcd->id", basis[grid.line], responses[grid.environment], lines.genetic
    )
    _, genetic, _, projection = dense(model, variances, grouped=False)
    assert_allclose(values[:, 0], genetic @ projection @ grid.observed, atol=1e-4)
    pev = (genetic - genetic @ projection @ genetic).diagonal()

    def estimates(variances):
        _, genetic, _, projection = dense(model, variances, grouped=False)
        return genetic @ projection @ grid.observed

    pev = pev + 2 * approx_fprime(variances, estimates, 1e-6) ** 2 @ sds**2
    assert np.mean(values[:, 1:].std(axis=1) / np.sqrt(pev)) == pytest.approx(1, abs=0.05)


def test_the_groups_do_not_depend_on_the_lines_names(in_groups):
    one, other = (model_of("kernels", names).grid for names in (range(LINES), range(LINES)[::-1]))
    assert_allclose(one.values, other.values)
    assert one.ends.tolist() == other.ends.tolist()
