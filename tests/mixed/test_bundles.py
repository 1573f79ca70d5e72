"""Many small folds of a model with several terms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sowcast
from sowcast.components.registry import components
from sowcast.interfaces import CVScheme, Job, Terms
from sowcast_plugins.mixed import bundles
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.search import estimate
from sowcast_plugins.models.gblup.model import Gblup
from tests.mixed.test_engine import trials
from tests.mixed.test_exact_cv import split
from tests.models.gblup.trials import with_columns

JOB = Job(workers=1)


def test_a_bundles_fold_is_a_fresh_fit_at_the_bundles_variances(monkeypatch):
    data, terms = trials(0), Terms("yield", random=("environment:block",))
    model, folds = Gblup(residual="common"), split(data, "one-all")
    used = []

    def noting(mixed, rows):
        used.append((found := estimate(mixed, rows), mixed.scale))
        return found

    monkeypatch.setattr(bundles, "estimate", noting)
    found = model.predict_folds(data, {terms: folds}, JOB)[terms]
    assert len(used) == 5 and not found.declined.any()

    def at_the_first_bundles(mixed):
        variances = used[0][0].variances * (used[0][1] / mixed.scale) ** 2
        return Estimates(mixed, variances, np.eye(len(variances)), None, True)

    monkeypatch.setattr(Estimates, "of", at_the_first_bundles)
    fresh = model.fit(data.take(folds[0].training), terms, JOB)
    expected = fresh.predict(data.take(folds[0].predict))["yield"]
    assert_allclose(found.prediction.gebv[: len(expected.gebv)], expected.gebv, atol=0.01)


@pytest.mark.parametrize("scheme", sorted(set(components(CVScheme)) - {"forward", "new-parents"}))
def test_no_held_out_record_moves_its_own_prediction(scheme):
    data = trials(1, lines=46 if "group" in scheme else 30)
    data = with_columns(data, {"half": data.line_of_record % 2})
    by = {"by": "half"} if "group" in scheme else {}
    moved = data.records.numbers("yield") + 4 * (np.arange(len(data.records)) == 50)
    before, after = (
        sowcast.cross_validate(version, "yield", scheme=scheme, workers=1, **by).predictions
        for version in (data, with_columns(data, {"yield": moved}))
    )
    own = before["observed"] != after["observed"]
    columns = ["predicted", "gebv", "low", "high"]
    assert_allclose(after[own][columns], before[own][columns], atol=1e-7)
    assert (after["predicted"] - before["predicted"]).abs().max() > 1e-3
