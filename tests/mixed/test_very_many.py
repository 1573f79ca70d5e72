"""The route for very many lines, forced on a few hundred, against the exact one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sowcast
from sowcast_plugins.mixed import search
from sowcast_plugins.mixed.very_many import system

LINES, MARKERS = 900, 500


def trials(repeats, inbred):
    rng = np.random.default_rng(repeats)
    frequencies = rng.beta(2, 2, (6, MARKERS))[np.arange(LINES) % 6]
    dosages = 2 * rng.binomial(1, frequencies) if inbred else rng.binomial(2, frequencies)
    values = dosages @ rng.normal(0, 0.06, MARKERS) + rng.normal(0, 0.5, LINES)
    values += (dosages == 1) @ rng.normal(0, 0.04, MARKERS)
    ids, line = (
        pd.Index(np.arange(LINES).astype(str), name="id"),
        np.tile(range(50, LINES), repeats),
    )
    trial = rng.integers(4, size=len(line))
    y = values[line] + 3 * trial + rng.normal(size=len(line))
    records = pd.DataFrame({"id": ids[line], "environment": trial, "y": y})
    return sowcast.load(pd.DataFrame(dosages, ids).add_prefix("m"), records)


def lower_the_limits(monkeypatch, sample=400):
    for name, limit in ("MOST_EXACT", 300), ("LANDMARKS", 60), ("_TILE", 256):
        monkeypatch.setattr(system, name, limit)
    monkeypatch.setattr(search, "MOST_LINES", sample)


@pytest.mark.parametrize(("repeats", "inbred"), [(1, False), (3, True), (3, False)])
def test_both_routes_agree(monkeypatch, tmp_path, repeats, inbred):
    data = trials(repeats, inbred)
    exact = sowcast.fit(data, "y")
    # The ratio of dominance to additive variance is the sample's, and 400 lines cannot show it.
    lower_the_limits(monkeypatch, LINES if "dominance" in exact.summary["terms"] else 400)
    sowcast.fit(data, "y").save(tmp_path / "model.sowcast")
    found = sowcast.load_model(tmp_path / "model.sowcast")
    ours, expected = (its.predict(data.genotypes).set_index("id") for its in (found, exact))
    assert found.summary["log_likelihood"] is None
    assert ours["gebv"].corr(expected["gebv"]) > 0.9995
    assert found.summary["heritability"] == pytest.approx(exact.summary["heritability"], abs=0.02)
    ratios = ours["sd"] / expected["sd"]
    assert ratios.mean() == pytest.approx(1, abs=0.05) and ratios.std() < 0.08


def test_folds_are_refitted_and_workers_change_nothing(monkeypatch):
    data, how = trials(1, True), {"scheme": "kfold", "options": {"scheme.folds": 2}}
    exact = sowcast.cross_validate(data, "y", **how).predictions
    lower_the_limits(monkeypatch)
    one, two = (sowcast.cross_validate(data, "y", workers=n, **how).predictions for n in (1, 2))
    assert_allclose(one["gebv"], two["gebv"], atol=1e-3)
    assert 0.9995 < one["gebv"].corr(exact["gebv"]) < 1 - 1e-9
