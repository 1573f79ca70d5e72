"""When a trial counts for less than the others, and when it must not."""

import numpy as np
import pandas as pd
import pytest

import sowcast

LINES = 120


def fitted(values_by_trial, noise_sds, rng, dosages=None):
    dosages = 2 * rng.binomial(1, 0.5, (LINES, 80)) if dosages is None else dosages
    ids = pd.Index(np.arange(LINES).astype(str), name="id")
    records = pd.concat(
        pd.DataFrame({"id": ids, "environment": f"T{trial}", "y": rng.normal(values, sd)})
        for trial, (values, sd) in enumerate(zip(values_by_trial, noise_sds, strict=True))
    )
    data = sowcast.load(pd.DataFrame(dosages, ids).add_prefix("m"), records)
    model = sowcast.fit(data, "y")
    return data, model, model.predict(data.genotypes).set_index("id")["gebv"][ids]


def test_a_noisy_trial_counts_for_less():
    rng, sds = np.random.default_rng(0), np.geomspace(0.4, 3, 6)
    values = rng.normal(size=LINES)
    _, model, gebv = fitted([values] * 6, sds, rng)
    assert model.summary["terms"].endswith("residual by environment")
    best = (1 + 1 / np.sum(sds**-2.0)) ** -0.5
    assert np.corrcoef(gebv, values)[0, 1] == pytest.approx(best, abs=0.02)


def test_a_group_of_like_trials_does_not_stand_for_all():
    rng = np.random.default_rng(1)
    south, north = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 4]], LINES).T
    data, model, gebv = fitted([south] * 3 + [north] * 2, [0.3] * 5, rng)
    assert model.summary["terms"].endswith("with equal weights")
    assert np.corrcoef(gebv, 3 * south + 2 * north)[0, 1] > 0.98
    for scheme in "cv2", "one-all":
        held_out = sowcast.cross_validate(data, "y", scheme=scheme).predictions
        covered = held_out["observed"].between(held_out["low"], held_out["high"])
        assert covered.groupby(held_out["environment"]).mean().between(0.75, 0.99).all()


@pytest.mark.parametrize("like_trials", [1, 2])
def test_a_single_trial_counts_for_less_only_if_noise_sets_it_apart(like_trials):
    """The two cases have the same correlations between trials."""
    rng = np.random.default_rng(2)
    dosages = 2 * rng.binomial(1, 0.5, (LINES, 20))
    south, heritable = (dosages @ rng.normal(0, 20**-0.5, (20, 2))).T
    for apart, alike in (heritable, True), (rng.permutation(heritable), False):
        values = [south] * like_trials + [south + 2 * apart]
        data, model, _ = fitted(values, [0.3] * len(values), rng, dosages)
        assert model.summary["terms"].endswith("with equal weights") == alike
        held_out = sowcast.cross_validate(data, "y", scheme="cv2", workers=1).predictions
        covered = held_out["observed"].between(held_out["low"], held_out["high"])
        assert covered.groupby(held_out["environment"]).mean().between(0.8, 0.97).all()
