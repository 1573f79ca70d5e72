"""One GBLUP fit, against the textbook equations, and what it says when it cannot be trusted."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import sowcast
from sowcast.interfaces import (
    Dataset,
    Genotypes,
    InputError,
    Job,
    Records,
    Terms,
    from_state,
    marker_table,
    to_state,
)
from sowcast.runtime import memory
from sowcast_plugins.mixed.one_kernel import likelihood
from sowcast_plugins.mixed.one_kernel.uncertainty import ExactUncertainty
from sowcast_plugins.models.gblup.model import Gblup
from tests.models.gblup.trials import (
    ONE_KERNEL,
    datasets,
    designs,
    simulate,
    textbook,
    with_columns,
)

JOB, MODEL = Job(workers=1), Gblup(**ONE_KERNEL)


def assert_is_textbook(data, terms, expected, tolerance=1e-6):
    fit = MODEL.fit(data, terms, JOB)
    for name in "genetic_variance", "residual_variance":
        assert_allclose(fit.summary()[name], expected[name], tolerance)
    found = fit.predict(data)["yield"]
    for name in "gebv", "sd", "reliability":
        assert_allclose(getattr(found, name), expected[name][data.line_of_record], 0, tolerance)
    assert_allclose(found.predicted, expected["fitted"], 0, tolerance)
    everyone = fit.predict(Dataset(data.genotypes, Records.of(data.genotypes.lines)))["yield"]
    for name in "gebv", "sd", "reliability":
        assert_allclose(getattr(everyone, name), expected[name], 0, tolerance)


@given(datasets, designs)
def test_a_fit_is_the_textbook_mixed_model(data, terms):
    expected = textbook(data, terms)
    assume(expected)
    assert_is_textbook(data, terms, expected)


@pytest.mark.parametrize("markers", [75, 400])
def test_single_precision_finds_the_variances_too(markers, monkeypatch):
    monkeypatch.setattr(likelihood, "MOST_IN_DOUBLE", 0)
    data, terms = simulate(1, lines=110, markers=markers, repeats=0.3), Terms("yield", se="se")
    assert_is_textbook(data, terms, textbook(data, terms), 1e-5)


def test_a_residual_too_small_for_single_precision_is_found_in_double(monkeypatch):
    data = simulate(2, lines=110, markers=60, missing=0)
    rng = np.random.default_rng(0)
    values = (data.genotypes.dosages() @ rng.normal(size=60))[data.line_of_record]
    data = with_columns(data, {"yield": values + rng.normal(0, 1e-3, len(values))})
    monkeypatch.setattr(likelihood, "MOST_IN_DOUBLE", 0)
    assert_allclose(MODEL.fit(data, Terms("yield"), JOB).residual_variance, 1e-6, 0.3)


@pytest.mark.parametrize("markers", [75, 400])
def test_a_system_of_several_bands(markers):
    data, terms = simulate(1, lines=110, markers=markers, repeats=0.3), Terms("yield", se="se")
    assert_is_textbook(data, terms, textbook(data, terms))


@pytest.mark.parametrize("ratio", [1e-9, 1, 1e9])
def test_training_lines_have_the_errors_of_new_lines_with_their_genotypes(ratio, monkeypatch):
    data = simulate(4, lines=1100, markers=1200, repeats=0.2)
    fit = MODEL.fit(data, Terms("yield", ("family:block",), se="se"), JOB)
    saved = to_state(fit.uncertainty) | {"lambda_": ratio, "genetic_variance": 1.0}
    uncertainty, job = from_state(saved, ExactUncertainty), Job(workers=2)
    as_trained = uncertainty.pev(uncertainty.training, job)
    monkeypatch.setattr(ExactUncertainty, "_find", lambda _, lines: np.full(len(lines), -1))
    assert_allclose(as_trained, uncertainty.pev(uncertainty.training, job), 1e-5, 1e-12)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_units_of_the_trait_and_its_errors_do_not_matter(unit):
    data, terms = simulate(2), Terms("yield", covariates=("lodging",), se="se")
    scaled = {name: unit * data.records.numbers(name) for name in ("yield", "se", "lodging")}
    plain, other = (
        MODEL.fit(version, terms, JOB).predict(version)["yield"]
        for version in (data, with_columns(data, scaled))
    )
    assert_allclose(other.high / unit, plain.high, 1e-7)
    assert_allclose(other.reliability, plain.reliability, 1e-6)


@pytest.mark.parametrize("markers", [12, 90])
@pytest.mark.parametrize("fractional", [False, True])
def test_saving_changes_nothing(tmp_path, markers, fractional):
    data = simulate(3, markers=markers, fractional=fractional)
    model = sowcast.fit(data, "yield", fixed="family:block", covariates="lodging", se="se")
    model.save(tmp_path / "model.sowcast")
    loaded = sowcast.load_model(tmp_path / "model.sowcast")
    assert_frame_equal(loaded.predict(data.genotypes), model.predict(data.genotypes))
    assert_frame_equal(loaded.fit.marker_effects(), model.fit.marker_effects())
    assert loaded.summary == model.summary


@pytest.mark.parametrize(
    ("columns", "how", "message"),
    [
        (lambda r: {"yield": np.full(len(r), 0.1)}, {}, "yield is constant"),
        (lambda r: {"yield": (r.labels("state") == "S0") * 0.3}, {}, "constant once the fixed"),
        (
            lambda r: {"x": (r.labels("state") == "S0") * 41.7},
            {"covariates": "x"},
            "'x' duplicates",
        ),
        (lambda r: {"x": np.full(len(r), 0.1)}, {"covariates": "x"}, "same in every record"),
        (lambda r: {"x": 9 - r.numbers("se")}, {"covariates": ["se", "x"]}, r"\(environment, se\)"),
        (lambda r: {"x": r.ids}, {"fixed": "x"}, "absorb all of their differences"),
        (lambda r: {"x": np.arange(len(r))}, {"fixed": "x"}, "60 records of yield are too few"),
    ],
)
def test_plain_messages(columns, how, message):
    data = simulate(4)
    with pytest.raises(InputError, match=message):
        sowcast.fit(with_columns(data, columns(data.records)), "yield", **how)


def test_too_large_a_job_is_refused_with_the_estimate(monkeypatch):
    data = simulate(5, lines=400, markers=500, repeats=0)
    monkeypatch.setattr(memory, "available_memory", lambda: 1e6)
    monkeypatch.setattr(memory, "_MIN_CHECKED_BYTES", 0)
    with pytest.raises(InputError, match="GBLUP on 400 lines and 500 markers needs about 7 MB"):
        sowcast.fit(data, "yield")
    monkeypatch.setattr(memory, "available_memory", lambda: 8e6)
    with pytest.raises(InputError, match=r"Validating GBLUP on 400 lines .* needs about 10 MB"):
        sowcast.cross_validate(data, "yield", scheme="one-all")


def test_a_factor_that_holds_families_apart_is_doubted():
    rng = np.random.default_rng(6)
    family = np.repeat(np.arange(6), 20)
    dosages = rng.binomial(2, rng.beta(1, 1, (6, 200))[family])
    ids = [f"L{line}" for line in range(len(family))]
    values = dosages @ rng.normal(0, 0.1, 200) + rng.normal(size=len(ids))
    data = sowcast.load(
        Genotypes.from_dosages(ids, marker_table(map(str, range(200))), dosages),
        pd.DataFrame({"id": ids, "y": values, "set": family, "block": np.arange(len(ids)) % 4}),
    )
    between = pd.DataFrame(dosages).groupby(family).mean().var(ddof=0).sum()
    (doubt,) = sowcast.fit(data, "y", fixed=["set", "block"]).doubts
    assert f"set absorbs {between / dosages.var(axis=0).sum():.0%} of the genetic" in doubt
    assert not sowcast.fit(data, "y", fixed="block").doubts


def test_variances_at_zero_are_doubted():
    data = simulate(7, lines=60, markers=20, repeats=0, missing=0)
    dosages = data.genotypes.dosages()[data.line_of_record].astype(float)
    design = np.column_stack([dosages, pd.get_dummies(data.records.environments)])
    noise = np.random.default_rng(7).normal(size=len(dosages))
    noise -= design @ np.linalg.lstsq(design, noise)[0]
    for values, words in (noise, "explain none"), (dosages.sum(axis=1), "estimated as 0"):
        model = sowcast.fit(with_columns(data, {"yield": values}), "yield")
        assert words in model.doubts[0]
        assert np.isfinite(model.predict(data.genotypes)[["low", "reliability"]]).all(axis=None)


def test_the_heritability_is_that_of_the_training_lines():
    data = simulate(8, missing=0)
    summary = MODEL.fit(data, Terms("yield"), JOB).summary()
    dosages, means = data.genotypes.dosages()[:30].astype(float), data.genotypes.means
    genetic = summary["genetic_variance"] * dosages.var(axis=0).sum() / (means @ (1 - means / 2))
    assert_allclose(summary["heritability"], genetic / (genetic + summary["residual_variance"]))


def test_a_line_scores_the_same_alone():
    data = simulate(9, missing=0.1)
    fit = MODEL.fit(data, Terms("yield"), JOB)
    together, alone = (fit.predict(cases)["yield"] for cases in (data, data.take(np.array([7]))))
    for name in "predicted", "low", "sd", "reliability":
        assert_allclose(attrs.asdict(alone)[name], attrs.asdict(together)[name][7], 1e-10)
