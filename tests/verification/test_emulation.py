"""A fit through emulators, of a crop model in a black box, against the direct fit."""

import pandas as pd
import pytest

from tests.emulation.black_boxes import BoxedField, BoxedMuchow, Trials

KNOWN_GENETICS = {"learn_genetic_sd": False, "line_effects": False}
"""As simulated. Learning these would add the sampler's own noise to the comparison."""


@pytest.mark.parametrize("box", [BoxedMuchow(), BoxedField()], ids=lambda box: box.name)
def test_the_emulated_fit_is_as_good_as_the_direct_one(box):
    scores = {}
    for seed in range(4):
        trials = Trials.simulate(box.inside, tested=100, new=200, fields=3, seed=seed)
        emulated = trials.fit(box, options=KNOWN_GENETICS)
        assert max(row["runs"] for row in emulated.summary["emulator"]) <= 1000
        scores["emulated", seed] = trials.scores(emulated)
        scores["direct", seed] = trials.scores(trials.fit(box.inside, options=KNOWN_GENETICS))
    table = pd.concat(scores, names=["fit", "seed"])
    print(table.round(3).to_string())
    means = table.groupby(["fit", "new_field"]).mean()
    print(means.round(3))
    loss = means.loc["direct"] - means.loc["emulated"]
    assert (loss["accuracy"] < 0.02).all()
    assert (loss[["records", "genetic"]].abs() < 0.06).all(axis=None)
