import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sowcast
from sowcast.interfaces import InputError
from tests.models.factor_analytic.trials import simulate

TRIALS = simulate(lines=120, environments=8, factors=2, grown=0.6)
DATA = sowcast.load(TRIALS.genotypes, TRIALS.records)


def by_environment(model, column="gebv", places=TRIALS.places):
    table = model.predict(TRIALS.genotypes, places)
    return table.pivot(index="id", columns="environment", values=column)


@pytest.fixture(scope="module")
def model():
    return sowcast.fit(DATA, "y", "factor-analytic")


def test_it_finds_the_factors_and_ranks_lines_better_than_one_ranking_does(model):
    assert model.summary["factors"] == 2
    overall = sowcast.fit(DATA, "y").predict(TRIALS.genotypes).set_index("id")["gebv"]
    rival = TRIALS.truth.corrwith(overall).mean()
    assert by_environment(model).corrwith(TRIALS.truth).mean() > rival + 0.05
    errors = (by_environment(model) - TRIALS.truth) / by_environment(model, "sd")
    assert 0.85 < (errors.abs() < 1.645).to_numpy().mean() < 0.96
    pairs, sds = np.triu_indices(8, 1), TRIALS.covariance.diagonal() ** 0.5
    true = TRIALS.covariance / np.outer(sds, sds)
    plain = TRIALS.records.pivot(index="id", columns="environment", values="y").corr().to_numpy()
    ours, rival = (np.abs(its - true)[pairs].mean() for its in (model.fit.correlations(), plain))
    assert ours < rival


def test_a_new_environment_gets_the_overall_value_with_a_wider_sd(model):
    overall = model.predict(TRIALS.genotypes).set_index("id")
    new = model.predict(TRIALS.genotypes, pd.DataFrame({"environment": ["new"]})).set_index("id")
    assert_allclose(overall["gebv"], by_environment(model).mean(axis=1), atol=1e-6)
    assert_allclose(new["gebv"], overall["gebv"], atol=1e-6)
    assert (new["sd"] > overall["sd"]).all()
    assert new["sd"].mean() > by_environment(model, "sd").mean(axis=None)


def test_select_weighs_and_culls_by_instability(model):
    table = model.predict(TRIALS.genotypes)
    lines = table.set_index("id")
    assert lines["instability"].corr(TRIALS.truth.std(axis=1)) > 0.5
    chosen = sowcast.select(table, 10, weights={"y": 1, "y.instability": -1})
    index = lines["gebv"] / lines["gebv"].std() - lines["instability"] / lines["instability"].std()
    assert chosen.chosen["id"].tolist() == index.nlargest(10).index.tolist()
    assert chosen.outcome.answer
    limit = lines["instability"].median()
    culled = sowcast.select(table, 10, maximum={"y.instability": limit}).chosen["id"]
    assert (
        culled.tolist() == lines["gebv"][lines["instability"] <= limit].nlargest(10).index.tolist()
    )
    with pytest.raises(InputError, match="have no instability"):
        sowcast.select(table.drop(columns="instability"), 10, weights={"y.instability": -1})


def test_a_study_file_weighs_instability(tmp_path):
    TRIALS.genotypes.to_csv(tmp_path / "genotypes.csv")
    TRIALS.records[:150].to_csv(tmp_path / "records.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'genotypes = "genotypes.csv"\nphenotypes = "records.csv"\ntrait = "y"\n'
        'model = "factor-analytic"\n[select]\nn = 5\nweight = {y = 1, "y.instability" = -1}\n'
    )
    chosen = sowcast.run(tmp_path / "study.toml", workers=1).selection
    assert chosen.weights == {"y": 1, "y.instability": -1}


def test_a_held_out_record_moves_neither_the_factors_nor_its_own_prediction():
    few = TRIALS.records[TRIALS.records["id"] < "L0040"]

    def validated(records):
        data = sowcast.load(TRIALS.genotypes, records)
        found = sowcast.cross_validate(
            data, "y", model="factor-analytic", scheme="cv2", options={"scheme.folds": 2}
        )
        return found.predictions.set_index(["id", "environment"])["predicted"]

    moved = validated(few.assign(y=few["y"] + 3 * (few.index == few.index[0]))) - validated(few)
    assert moved[tuple(few.iloc[0][["id", "environment"]])] == 0
    assert moved.abs().max() > 0.01


def test_a_number_of_factors_is_obeyed_or_refused():
    assert sowcast.fit(DATA, "y", "factor-analytic", options={"factors": 1}).summary["factors"] == 1
    for factors, message in (0, "at least 1"), (9, "more than the 8 environments"):
        with pytest.raises(InputError, match=message):
            sowcast.fit(DATA, "y", "factor-analytic", options={"factors": factors})
