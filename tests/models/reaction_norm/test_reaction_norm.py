import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sowcast
from sowcast.interfaces import InputError, day_length
from sowcast_plugins.mixed.grid import fit as grid_fit
from sowcast_plugins.mixed.grid.effects import posterior
from sowcast_plugins.models.reaction_norm.climate import Climate, Stages
from tests.crops.seasons import trial

STAGES = Stages((400.0, 800.0, 1100.0, 1500.0), 8)
LINES, TRAINED, SEEN = 70, 50, 9
RNG = np.random.default_rng(0)
IDS = [f"L{number:02}" for number in range(LINES)]
DOSAGES = RNG.binomial(2, 0.5, (LINES, 30)).astype(float)
GENOTYPES = pd.DataFrame(DOSAGES, pd.Index(IDS, name="id")).add_prefix("m")
WARMTH = [18, 26, 19, 25, 20, 24, 21, 23, 22, 18.5, 25.5]
ENVIRONMENTS = {
    f"E{j:02}": attrs.evolve(trial(warmth=warmth, seed=j, longitude=j % 4), name=f"E{j:02}")
    for j, warmth in enumerate(WARMTH)
}


def simulated_records():
    """Every line in every environment. Lines differ in level, by heterosis, and in heat."""
    level, slope = ((DOSAGES - 1) @ RNG.normal(0, 0.25, (30, 2))).T
    level += 0.4 * (DOSAGES == 1).sum(axis=1)
    values = level[:, None] + np.outer(slope, np.array(WARMTH) - 22) / 3 + RNG.normal(0, 1, 11)
    table = pd.DataFrame(values, GENOTYPES.index, pd.Index(ENVIRONMENTS, name="environment"))
    records = table.stack().rename("true").reset_index()
    records["se"] = RNG.uniform(0.3, 0.9, len(records))
    records["stand"] = RNG.normal(50, 2, len(records))
    records["y"] = records["true"] + RNG.normal(0, records["se"])
    return records


RECORDS = simulated_records()
TRAINING = RECORDS[RECORDS["id"].isin(IDS[:TRAINED]) & (RECORDS["environment"] < f"E{SEEN:02}")]
TRAINING = TRAINING.sample(frac=0.8, random_state=0).sort_index()


def fitted(records=TRAINING, genotypes=GENOTYPES, **arguments):
    data = sowcast.load(genotypes, records, environments=ENVIRONMENTS)
    return sowcast.fit(data, "y", model="reaction-norm", **arguments)


def predictions(model, genotypes=GENOTYPES):
    table = model.predict(genotypes, environments=ENVIRONMENTS, coding="same")
    return table.sort_values(["id", "environment"], ignore_index=True)


@pytest.fixture(scope="module")
def model():
    return fitted(se="se")


def kernels(fit):
    """K among all lines, and the likeness of all environments on the training set's scale."""
    dosages, heterozygous = DOSAGES - DOSAGES.mean(0), (DOSAGES == 1) - (DOSAGES == 1).mean(0)
    totals, dominance = heterozygous.sum(axis=1), heterozygous.var(axis=0).sum()
    additive = dosages @ dosages.T / dosages.var(axis=0).sum()
    dominance = heterozygous @ heterozygous.T / dominance + np.outer(totals, totals) / max(
        totals.var(), dominance
    )
    everywhere = Climate.of(list(ENVIRONMENTS.values()), fit.climate.stages)
    return additive, dominance, fit.climate.compare(everywhere), fit.climate.diagonal(everywhere)


def test_predictions_and_their_errors_are_those_of_universal_kriging(monkeypatch):
    """Kriging takes the variances as known."""
    monkeypatch.setattr(
        grid_fit, "posterior", lambda at, errors, job: posterior(at, 0 * errors, job)
    )
    model = fitted(se="se")
    fit, table = model.fit, predictions(model)
    v, (additive, dominance, likeness, diagonal) = fit.lines.variances, kernels(fit)
    genomic = v["additive"] * additive + v["dominance"] * dominance + v["line"] * np.eye(LINES)
    genomic *= fit.scale**2
    line, place = np.divmod(np.arange(len(RECORDS)), len(WARMTH))
    known = TRAINING.index.to_numpy()
    departures = likeness.trial * fit.departures
    response = (1 + np.tensordot(fit.interactions, likeness, 1) + departures)[place][
        :, place[known]
    ]
    genetic = genomic[line][:, line[known]] * response
    cross = genetic + fit.scale**2 * np.tensordot(fit.levels, likeness, 1)[place][:, place[known]]
    squares = TRAINING["se"].to_numpy() ** 2
    noise = fit.scale**2 * fit.residuals[place[known]] * squares / squares.mean()
    inverse = np.linalg.inv(cross[known] + np.diag(noise))
    ones = inverse.sum(axis=0)
    restricted, y = inverse - np.outer(ones, ones) / ones.sum(), TRAINING["y"].to_numpy()
    assert_allclose(table["predicted"], ones @ y / ones.sum() + cross @ restricted @ y, atol=1e-3)

    centring = np.eye(LINES) - (np.arange(LINES) < TRAINED) / TRAINED
    deviation = (centring @ genomic)[line][:, line[known]] * response
    assert_allclose(table["gebv"], deviation @ restricted @ y, atol=1e-3)
    own = (centring @ genomic @ centring.T).diagonal()[line]
    own *= (1 + fit.interactions @ diagonal + departures.sum(axis=1))[place]
    ratios = table["sd"] / np.sqrt(own - (deviation @ restricted * deviation).sum(axis=1))
    # 128 draws give a standard deviation within 6%.
    assert ratios.mean() == pytest.approx(1, abs=0.03)
    assert ratios.between(0.75, 1.25).all()


def test_it_predicts_new_lines_in_new_weather_with_honest_intervals(model):
    table = predictions(model).assign(true=RECORDS["true"], y=RECORDS["y"])
    new = table[table["id"].isin(IDS[TRAINED:])]
    gebv, true = (new.pivot(index="id", columns="environment")[name] for name in ("gebv", "true"))
    assert (gebv["E10"] - gebv["E09"]).corr(true["E10"] - true["E09"]) > 0.6
    held_out = table.drop(TRAINING.index)
    assert 0.85 < held_out["y"].between(held_out["low"], held_out["high"]).mean() < 0.97

    additive = fitted(se="se", options={"dominance": False})
    assert "dominance" not in additive.summary["variances"]
    without = predictions(additive).loc[new.index]
    assert without["gebv"].corr(new["true"]) < new["gebv"].corr(new["true"])


def test_a_saved_model_and_a_line_alone_give_the_same(model, tmp_path):
    model.save(tmp_path / "model.sowcast")
    table, loaded = predictions(model), sowcast.load_model(tmp_path / "model.sowcast")
    pd.testing.assert_frame_equal(predictions(loaded), table)
    alone = predictions(loaded, GENOTYPES.iloc[[60]])
    pd.testing.assert_frame_equal(alone, table[table["id"] == "L60"].reset_index(drop=True))


def test_a_covariate_is_estimated_and_units_change_nothing(model):
    shifted = fitted(TRAINING.assign(y=TRAINING["y"] + 2 * TRAINING["stand"]), covariates="stand")
    assert shifted.fit.fixed.coefficients[-1] == pytest.approx(2, abs=0.06)
    scaled = fitted(TRAINING.assign(y=1e6 + 1000 * TRAINING["y"]), se="se")
    assert_allclose(predictions(scaled)["gebv"] / 1000, predictions(model)["gebv"], atol=1e-4)


def test_the_model_file_alone_scores_new_lines_alike(model, tmp_path):
    model.save(tmp_path / "model.sowcast")
    (tmp_path / "model.sowcast.private").unlink()
    new = GENOTYPES.iloc[TRAINED:]
    whole, alone = (
        predictions(model, new),
        predictions(sowcast.load_model(tmp_path / "model.sowcast"), new),
    )
    columns = ["predicted", "gebv", "additive"]
    assert_allclose(alone[columns], whole[columns], atol=1e-4)
    assert abs(alone["sd"] / whole["sd"] - 1).median() < 0.1


def test_additive_is_what_a_line_passes_on_to_its_progeny_by_random_mates(model):
    rng, parents = np.random.default_rng(1), DOSAGES[TRAINED:]
    shape = len(parents), 200, DOSAGES.shape[1]
    mates = rng.binomial(1, DOSAGES.mean(axis=0) / 2, shape[1:])
    progeny = (rng.binomial(1, parents[:, None] / 2, shape) + mates).reshape(-1, shape[2])
    ids = pd.Index([f"P{number:04}" for number in range(len(progeny))], name="id")
    place = {"E00": ENVIRONMENTS["E00"]}
    table = model.predict(pd.DataFrame(progeny, ids, GENOTYPES.columns), place, coding="same")
    means = table["gebv"].to_numpy().reshape(shape[:2]).mean(axis=1)
    own = model.predict(GENOTYPES.iloc[TRAINED:], place)
    assert np.std(2 * means - own["additive"]) < np.std(2 * means - own["gebv"]) / 3


def test_flowering_from_temperatures_alone_follows_day_length_on_a_log_scale():
    rng, places, records = np.random.default_rng(2), {}, []
    earliness, sensitivity = ((DOSAGES - 1) @ rng.normal(0, 0.025, (30, 2))).T
    for latitude in (8, 15, 21, 26, 30, 34, 37, 40, 47):
        place = trial(warmth=24, seed=latitude, latitude=latitude)
        weather = place.weather.assign(rain=np.nan).drop(columns="srad")
        place = attrs.evolve(place, name=f"N{latitude:02}", weather=weather)
        hours = day_length(latitude, weather.index[:60]).mean() - 13.5
        days = 80 * np.exp(earliness + (0.25 + sensitivity) * hours + rng.normal(0, 0.02, LINES))
        records.append(pd.DataFrame({"id": IDS, "environment": place.name, "days": days}))
        places[place.name] = place
    *training, north = records
    model = sowcast.fit(
        sowcast.load(GENOTYPES, pd.concat(training), environments=places), "days", "reaction-norm"
    )
    table = model.predict(GENOTYPES, {"N47": places["N47"]})
    assert model.summary["log_scale"]
    assert table["gebv"].corr(north["days"]) > 0.97
    assert np.polyfit(table["gebv"], north["days"], 1)[0] == pytest.approx(1, abs=0.2)
    assert north["days"].between(table["low"], table["high"]).mean() > 0.8


def test_noise_is_not_called_reliable():
    shuffled = TRAINING.groupby("environment")["y"].transform(np.random.default_rng(3).permutation)
    assert predictions(fitted(TRAINING.assign(y=shuffled)))["reliability"].mean() < 0.15


def test_one_environment_of_inbreds_fits_with_a_doubt():
    one = fitted(TRAINING[TRAINING["environment"] == "E00"], 2.0 * (GENOTYPES > 0))
    assert "dominance" not in one.summary["variances"]
    assert "has only 1" in one.fit.doubts()[0]
    table = predictions(one, 2.0 * (GENOTYPES > 0))
    width = (table["high"] - table["low"]).groupby(table["environment"]).mean()
    assert width.idxmin() == "E00"


def test_covariates_by_stage():
    environment = trial(days=90, warmth=18.001, swing=0, irrigated=True, latitude=None)
    environment.weather.iloc[3, 3] = np.nan
    found = Stages((405, 805, 1105, 1505), 8).covariates(environment)
    assert_allclose(found[:7], [1, 8, np.nan, 40, 40, 10, 0])
    means = found[7:-2].reshape(5, 4)
    assert_allclose(means[[0, 1, 2, 4], 0], environment.weather.iloc[:40].mean())
    assert np.isnan(means[:, 3]).all()


def test_the_same_name_with_other_weather_is_another_trial_at_the_same_site():
    here = trial(longitude=0)
    others = [here, trial(seed=1, longitude=0), trial(longitude=1)]
    environment_kernels = Climate.of([here], STAGES).compare(Climate.of(others, STAGES))
    assert environment_kernels.trial[:2, 0].tolist() == [1, 0]
    assert environment_kernels.site[:, 0] == pytest.approx([1, 1, 0], abs=1e-3)


def test_what_it_cannot_fit_is_refused():
    data = sowcast.load(GENOTYPES, TRAINING.drop(columns="environment"))
    with pytest.raises(InputError, match="needs the environment of every record"):
        sowcast.fit(data, "y", model="reaction-norm")
    with pytest.raises(InputError, match="'stages' of reaction-norm must rise"):
        fitted(options={"stages": "800,400"})
    with pytest.raises(InputError, match="has no logarithm"):
        fitted(options={"scale": "log"})


def test_a_covariate_that_says_nothing_is_refused_before_any_fold():
    data = sowcast.load(GENOTYPES, TRAINING.assign(stand=50), environments=ENVIRONMENTS)
    with pytest.raises(InputError, match=r"^The covariate 'stand' is the same"):
        sowcast.cross_validate(data, "y", model="reaction-norm", scheme="kfold", covariates="stand")
