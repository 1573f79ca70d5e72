"""The models of lines × environments state their errors truly where their assumptions fail."""

import numpy as np
import pandas as pd
import pytest

import sowcast
from tests.models.factor_analytic.trials import simulate

LINES, TRAINED, TRAITS = 160, 120, 24
MODELS = "reaction-norm", "factor-analytic"


def trials_and_data(seed, shuffled=False, unseen=()):
    """A third of the loci is not genotyped, noise has heavy tails, and the weather says nothing."""
    trials, rng = simulate(LINES, 8, factors=2, grown=0.6, seed=seed), np.random.default_rng(seed)
    records = trials.records[trials.records["id"].isin(trials.truth.index[:TRAINED])]
    records = records.assign(y=records["y"] + 0.4 * rng.standard_t(3, len(records)))
    records = records[~records["environment"].isin(unseen)]
    if shuffled:
        records["y"] = records.groupby("environment")["y"].transform(rng.permutation)
    places = trials.places.assign(sowing_date="2020-05-01", max_season_days=120)
    weather = trials.places.assign(tmin=rng.normal(15, 2, 8), tmax=rng.normal(28, 2, 8))
    weather = weather.merge(
        pd.Series(pd.date_range("2020-05-01", periods=120), name="date"), "cross"
    )
    genotypes = trials.genotypes.iloc[:, np.arange(60) % 3 > 0]
    return trials, genotypes, sowcast.load(genotypes, records, None, places, weather)


def tables(model, seed, **how):
    trials, genotypes, data = trials_and_data(seed, **how)
    table = sowcast.fit(data, "y", model, workers=1).predict(genotypes, data.environments)
    truth = trials.truth - trials.truth[:TRAINED].mean()
    return truth, table.pivot(index="id", columns="environment")


@pytest.mark.parametrize("model", MODELS)
def test_sd_reliability_and_slope(model):
    found = []
    for seed in range(TRAITS):
        truth, table = tables(model, seed)
        gebv, covered = table["gebv"], (table["gebv"] - truth).abs() < 1.645 * table["sd"]
        claimed = table["reliability"].mean(axis=None) - (gebv.corrwith(truth) ** 2).mean()
        slope = (gebv * truth).sum().sum() / (gebv**2).sum().sum()
        coverage = [its.mean(axis=None) for its in (covered[:TRAINED], covered[TRAINED:])]
        found.append([*coverage, claimed, slope])
    tested, new, claimed, slope = np.mean(found, axis=0)
    assert [tested, new] == pytest.approx([0.9, 0.9], abs=0.03)
    assert abs(claimed) < 0.05
    assert slope == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("model", MODELS)
def test_sd_in_new_environments(model):
    unseen, covered = ["E000", "E001"], []
    for seed in range(TRAITS):
        truth, table = tables(model, seed, unseen=unseen)
        covered.append(((table["gebv"] - truth).abs() < 1.645 * table["sd"])[unseen])
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("model", MODELS)
def test_shuffled_records_are_not_called_reliable(model):
    claimed = [
        tables(model, seed, shuffled=True)[1]["reliability"].mean(axis=None)
        for seed in range(TRAITS)
    ]
    assert np.mean(claimed) < 0.15
