"""Models with many terms, against the same models as matrices of records × records."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import sowcast
from sowcast.interfaces import Dataset, InputError, Job, Records, Terms
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.model import MixedModel
from sowcast_plugins.mixed.solution import Solution
from sowcast_plugins.mixed.structures import TrialScales, TrialVariances, Variances
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.models.gblup.model import Gblup
from tests.mixed import dense
from tests.models.gblup.trials import ONE_KERNEL, simulate, with_columns

JOB = Job(workers=1)
ALL = ("additive", "dominance", "line", "line:environment")


def trials(seed, markers=60, lines=40):
    """With dominance, the lines' own effects, line × trial, blocks and coordinates."""
    data, rng = simulate(seed, lines, markers, repeats=5), np.random.default_rng(seed)
    line, trial = data.line_of_record, pd.factorize(data.records.environments)[0]
    block = pd.factorize(data.records.labels("block"))[0]
    unlike = (data.genotypes.dosages() == 1) @ rng.normal(size=markers) / markers**0.5
    added = (2 * unlike + rng.normal(size=len(unlike)))[line]
    added += rng.normal(size=(len(unlike), 4))[line, trial] + rng.normal(size=(4, 2))[trial, block]
    plot = pd.Series(rng.random(len(line))).groupby(trial).rank().to_numpy() - 1
    columns = {"row": plot // 6, "column": plot % 6}
    return with_columns(data, columns | {"yield": data.records.numbers("yield") + added})


@pytest.mark.parametrize("markers", [12, 90])
@pytest.mark.parametrize("seed", range(3))
def test_a_fit_is_the_optimum_of_the_written_out_model(seed, markers):
    data = trials(seed, markers)
    terms = Terms("yield", covariates=("lodging",), se="se", random=("environment:block",))
    fit = Gblup(terms=ALL, residual="environment").fit(data, terms, JOB)

    records, line, among = data.records, data.line_of_record, dense.relationships(data.genotypes)
    y, trial, lodging = records.numbers("yield"), records.environments, records.numbers("lodging")
    parts = {(name, ""): matrix[np.ix_(line, line)] for name, matrix in among.items()}
    parts["line:environment", ""] = dense.same(line, trial)
    parts["environment:block", ""] = dense.same(trial, records.labels("block"))
    for name in np.unique(trial):
        parts["residual", name] = np.diag((trial == name) * records.numbers("se") ** 2)
    table = fit.components.table.set_index(["term", "environment"]).loc[list(parts)]
    variances, matrices = table["variance"].to_numpy(), np.array(list(parts.values()))
    covariance = np.tensordot(variances, matrices, 1)
    fixed = np.column_stack([pd.get_dummies(trial), lodging - lodging.mean()])
    p = dense.projection(covariance, fixed)

    assert fit.components.log_likelihood == pytest.approx(
        dense.log_likelihood(y, covariance, fixed), abs=2e-3
    )
    variates = matrices @ p @ y
    gradient = (variates @ p @ y - np.sum(matrices * p, axis=(1, 2))) / 2
    free = variances > 0
    errors = np.sqrt(np.linalg.inv(variates[free] @ p @ variates[free].T / 2).diagonal())
    assert np.abs(gradient[free] * errors).max() < 1e-3 and (gradient[~free] < 0).all()
    assert_allclose(table["se"][free], errors, 0.02)

    genetic = sum(table["variance"][name, ""] * matrix for name, matrix in among.items())
    pev = np.diag(genetic - genetic[:, line] @ p @ genetic[line])
    additive = table["variance"]["additive", ""] * among["additive"][:, line] @ p @ y
    found = fit.predict(Dataset(data.genotypes, Records.of(data.genotypes.lines)))["yield"]
    assert_allclose(found.gebv, genetic[:, line] @ p @ y, atol=1e-3)
    assert_allclose(found.additive, additive, atol=1e-3)
    new = ~np.isin(np.arange(len(pev)), line)
    assert_allclose(found.sd[new], np.sqrt(pev[new]), atol=1e-3)
    assert_allclose(found.reliability[new], (1 - pev / genetic.diagonal())[new], atol=1e-3)
    # A tested line's own effect is taken to covary with no other line's.
    assert_allclose(found.sd, np.sqrt(pev), 0.05)


def test_the_gradient_of_every_kind_of_term_is_the_likelihoods():
    data, terms = trials(3), Terms("yield", random=("family",), spatial="row:column")
    choice = Choice((*ALL, "heterosis", "additive:environment"), "shrunk")
    model, rows = MixedModel.of(Trait(data, terms, choice), JOB), np.arange(len(data.records))
    solve = partial(Solution, model.equations(rows, model.matrices(rows)))
    variances = np.random.default_rng(3).uniform(0.2, 1, len(model.labels))
    slopes = [
        (solve(variances + step).log_likelihood - solve(variances - step).log_likelihood) / 2e-3
        for step in 1e-3 * np.eye(len(variances))
    ]
    assert_allclose(solve(variances).score()[0], slopes, 1e-3, 1e-3)


@pytest.mark.parametrize("kind", [Variances, TrialVariances, TrialScales])
def test_a_structures_jacobian_is_its_slope(kind):
    structure = kind(np.array([0.3, 1.0, 2.5]))
    at = structure.start() + 0.2
    steps = 1e-6 * np.eye(len(at))
    slopes = [(structure.variances(at + s) - structure.variances(at - s)) / 2e-6 for s in steps]
    assert_allclose(structure.jacobian(at), np.transpose(slopes), atol=1e-7)


def test_a_variance_at_zero_is_an_answer():
    data, options = trials(4), {"terms": "line", "residual": "common"}
    y, level = data.records.numbers("yield"), np.arange(len(data.records)) % 3
    data = with_columns(data, {"x": level})
    effects = sowcast.fit(data, "yield", fixed="x", options=options).fit.fixed.table()["effect"]
    data = with_columns(data, {"yield": y - effects.to_numpy()[-3:][level]})
    model = sowcast.fit(data, "yield", random="x", options=options)
    assert model.summary["variances"]["x"] == 0 and not model.doubts


@pytest.mark.parametrize(
    ("repeats", "inbred", "expected"),
    [
        (0, False, "additive + residual"),
        (0.05, False, "additive + residual"),
        (3, True, "additive + line + line:environment + residual by environment"),
        (3, False, "additive + dominance + heterosis + line + line:environment + residual by"),
    ],
)
def test_the_terms_follow_from_the_design(repeats, inbred, expected):
    data = simulate(5, lines=60, repeats=repeats, missing=0)
    genotypes = pd.DataFrame(data.genotypes.dosages(), data.genotypes.lines).add_prefix("m")
    columns = {"id": data.records.ids, "environment": data.records.environments}
    records = pd.DataFrame(columns | {"yield": data.records.numbers("yield")})
    data = sowcast.load(2 * (genotypes > 0.5) if inbred else genotypes, records)
    assert sowcast.fit(data, "yield").summary["terms"].startswith(expected)


def test_both_solvers_agree_on_one_kernel(monkeypatch):
    data, how = trials(6), {"fixed": "environment:block", "se": "se", "options": ONE_KERNEL}
    fast = sowcast.fit(data, "yield", **how)
    monkeypatch.setattr("sowcast_plugins.mixed.trait.MOST_FIXED_EFFECTS", 0)
    general = sowcast.fit(data, "yield", **how)
    assert_frame_equal(*(its.predict(data.genotypes) for its in (general, fast)), atol=1e-3)
    assert general.summary["log_likelihood"] == pytest.approx(fast.summary["log_likelihood"], 1e-5)


@pytest.mark.parametrize("model", ["gblup", "bayes-b"])
def test_a_model_with_every_term_is_saved_whole(tmp_path, model):
    data = trials(7)
    fitted = sowcast.fit(data, "yield", model, random="environment:block", spatial="row:column")
    fitted.save(tmp_path / "model.sowcast")
    loaded = sowcast.load_model(tmp_path / "model.sowcast")
    assert_frame_equal(loaded.predict(data.genotypes), fitted.predict(data.genotypes))
    before, after = (its.fit.predict(data)["yield"] for its in (fitted, loaded))
    assert_allclose(after.high, before.high)
    assert "Trends in the field" in [section.title for section in loaded.sections]


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"spatial": "row"}, "ROW:COLUMN"),
        ({"spatial": "row:one"}, None),
        ({"random": "one"}, "needs two levels"),
        ({"options": {"terms": "auto,line"}}, "is auto, or some of"),
    ],
)
def test_terms_that_cannot_be_fitted_are_refused(how, message):
    data = trials(8)
    with pytest.raises(InputError, match=message or "no trial has 12 plots"):
        sowcast.fit(with_columns(data, {"one": np.ones(len(data.records))}), "yield", **how)


@pytest.mark.parametrize("residual", ["common", "environment"])
def test_more_terms_never_lower_a_likelihood_that_has_two_maxima(residual, shared):
    folder = shared.parent / "faults/tables/site-column-pooled"
    data = sowcast.load(folder / "genotypes.csv", folder / "clean.csv")
    nested, *larger = (
        sowcast.fit(data, "yield", options={"terms": terms, "residual": residual}).summary
        for terms in ("additive", "additive,line", "additive,dominance,line")
    )
    assert min(its["log_likelihood"] for its in larger) > nested["log_likelihood"] - 1e-3
