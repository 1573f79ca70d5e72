"""The multi-trait model against dense matrices of all observations, and against references."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import sowcast
from sowcast.interfaces import Job, Terms
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.model import MixedModel
from sowcast_plugins.mixed.several_traits import joint
from sowcast_plugins.mixed.solution import Solution
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.models.multi_trait import model as multi_trait
from tests.mixed import dense
from tests.models.multi_trait.simulated import TRAITS, fit, trial, wheat, wide


def test_the_engine_differentiates_the_likelihood_of_several_traits():
    genotypes, records = trial(lines=16, sites=2, plots=2, missing=0.25)
    records.loc[records.duplicated("id"), "c"] = np.nan  # So c lacks the terms of repeats.
    data, job = sowcast.load(genotypes, records.dropna(subset=TRAITS, how="all")), Job()
    measured = ~np.isnan([data.records.numbers(name) for name in TRAITS])
    alone = []
    for name, rows in zip(TRAITS, measured, strict=True):
        own, terms = data.take(np.flatnonzero(rows)), Terms.of(name, random="block", se="error")
        alone.append(Estimates.of(MixedModel.of(Trait(own, terms, Choice.of(own)), job)))
    model = joint.JointModel(data, alone, measured, job)
    matrices = {name: its.matrix(job) for name, its in model._relationships.items()}
    equations, search = model.equations(np.ones(16, bool), matrices), model.search
    assert equations.scale is not None
    assert {"line", "line:environment"} <= search.places.keys()
    variances = np.pad(search.held, (1, search.size - len(search.held) - 1))
    for places in search.places.values():
        variances[places] = (0.1 + 0.2 * np.eye(3)) * (places > 0)
    trait = np.repeat(range(3), list(map(len, equations.lines)))[equations.level]
    line = np.concatenate(equations.lines)[equations.level]
    effects = (equations.effects @ equations.rotation).toarray()

    def covariance(at):
        genetic = sum(
            at[its.places][np.ix_(trait, trait)]
            * (np.eye(16) if its.matrix is None else its.matrix)[np.ix_(line, line)]
            for its in equations.kernels
        )
        residual = equations.residual_blocks.sparse(equations.residual_terms @ at).toarray()
        return genetic * np.outer(*[at[equations.scale]] * 2) + residual

    whole = covariance(variances) + effects / equations.known @ effects.T
    projection, solution = np.linalg.inv(whole), Solution(equations, variances)
    residuals = projection @ equations.observed
    deviance = np.linalg.slogdet(whole)[1] + equations.observed @ residuals
    assert solution.log_likelihood == pytest.approx(-deviance / 2, abs=1e-5)
    steps = np.eye(len(variances))
    slopes = np.array([covariance(variances + h) - covariance(variances - h) for h in steps]) / 2
    variates = slopes @ residuals
    gradient, information = solution.score()
    expected = (variates @ residuals - np.tensordot(slopes, projection)) / 2
    assert gradient == pytest.approx(expected, rel=1e-5, abs=1e-5)
    assert information == pytest.approx(variates @ projection @ variates.T / 2, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    ("layout", "terms"),
    [
        ({}, "additive"),
        ({"markers": 12, "sites": 2}, "additive"),
        ({"missing": 0.3}, "additive"),
        ({"missing": 0.3, "sites": 2, "plots": 2}, "additive,dominance,line,line:environment"),
    ],
)
def test_it_is_generalised_least_squares_at_its_own_covariances(layout, terms):
    genotypes, records = trial(**layout)
    random = ["block"] * ("plots" in layout)
    options = {"terms": terms, "residual": "common", "shrink": False}
    fitted = fit(genotypes, records, options=options, se="error", random=random)
    long = records.reset_index().melt(["index", "id", "environment", "block", "error"], TRAITS)
    long = long.dropna()
    trait, line = long["variable"].map(TRAITS.index), genotypes.rows(long["id"].to_numpy(object))

    kernels = dense.relationships(genotypes)
    genetic = sum(np.kron(fitted.fit.matrix(n), kernels[n]) for n in kernels if n in terms)
    level, pairs = trait.to_numpy() * len(genotypes.lines) + line, np.ix_(trait, trait)
    errors = long["error"] / (long["error"] ** 2).groupby(trait).transform("mean") ** 0.5
    covariance = genetic[np.ix_(level, level)]
    covariance += (
        fitted.fit.matrix("residual")[pairs] * dense.same(long["index"]) * np.outer(errors, errors)
    )
    if random:
        covariance += fitted.fit.matrix("line:environment")[pairs] * dense.same(
            line, long["environment"]
        )
        blocks = np.diag(list(fitted.summary["variances"]["block"].values()))
        covariance += blocks[pairs] * dense.same(long["block"])
    design = 1.0 * block_diag(
        *(pd.get_dummies(own) for _, own in long["environment"].groupby(trait))
    )
    observed = long["value"].to_numpy()
    projection = dense.projection(covariance, design)
    log_likelihood = dense.log_likelihood(observed, covariance, design)

    assert fitted.summary["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-3)
    related = genetic[:, level]
    pev = genetic.diagonal() - np.vecdot(related @ projection, related)
    expected = {
        "gebv": related @ projection @ observed,
        "sd": pev**0.5,
        "reliability": 1 - pev / genetic.diagonal(),
    }
    for column, values in expected.items():
        found = wide(fitted, genotypes, column).to_numpy().T.ravel()
        assert found == pytest.approx(values, rel=1e-3, abs=1e-3), column
    means = np.linalg.lstsq(design, observed - covariance @ projection @ observed)[0]
    baseline = (wide(fitted, genotypes, "predicted") - wide(fitted, genotypes, "gebv")).mean()
    assert baseline.to_numpy() == pytest.approx(means.reshape(3, -1).mean(axis=1), abs=1e-3)


def test_both_routes_agree_on_complete_records(monkeypatch):
    fast = fit(*trial())
    monkeypatch.setattr(multi_trait, "_complete", lambda *_: False)
    general = fit(*trial())
    assert type(fast.fit.posterior) is not type(general.fit.posterior)
    for name in ("covariances", "variances", "marker_effects", "fixed_effects"):
        pd.testing.assert_frame_equal(fast.tables[name], general.tables[name], rtol=3e-3, atol=1e-3)


def test_one_trait_with_every_term_is_gblup():
    genotypes, records = trial(sites=2, plots=2)
    terms = {"random": ["block"], "spatial": "row:column"}
    alone = sowcast.fit(sowcast.load(genotypes, records), "a", workers=1, **terms)
    joined = fit(genotypes, records, "a", **terms)
    assert joined.summary["log_likelihood"] == pytest.approx(
        alone.summary["log_likelihood"], abs=0.01
    )
    for column in ("predicted", "high", "gebv", "additive"):
        expected = alone.predict(genotypes)[column].to_numpy()
        assert joined.predict(genotypes)[column].to_numpy() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", ["three_us", "three_half_us", "complete_us", "half_us"])
def test_the_references_on_wheat(shared, name):
    (records, traits), folder = wheat(shared, name), shared / "expected/multitrait"
    fitted = fit(
        genotypes := shared / "wheat/genotypes.csv", records, traits, options={"shrink": False}
    )
    reference, found = json.loads((folder / "fits.json").read_text())[name], fitted.summary
    assert found["log_likelihood"] == pytest.approx(reference["loglik"], abs=1e-3)
    close = 1e-5 if "three" in name else 1e-3
    for part in ("genetic", "residual"):
        expected = np.array(reference[part])
        assert np.array(found[f"{part}_covariance"]) == pytest.approx(expected, abs=close)
    lines = pd.read_csv(folder / f"{name}.csv", dtype={"id": str}, index_col="id")
    table = fitted.predict(genotypes).assign(pev=lambda rows: rows["sd"] ** 2)
    values = table.pivot(index="id", columns="trait", values=["gebv", "pev"]).loc[lines.index]
    assert values.to_numpy(float) == pytest.approx(lines.to_numpy(), abs=1e-3)
