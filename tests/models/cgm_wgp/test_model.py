import attrs
import numpy as np
import pandas as pd
import pytest

import sowcast
from sowcast.interfaces import InputError
from tests.models.cgm_wgp.linear import Lucky, Trial
from tests.models.cgm_wgp.maize import BOTH, Trials


@pytest.fixture(scope="module")
def trials():
    return Trials.simulate(150, 4, hybrids=True)


@pytest.fixture(scope="module")
def training(trials):
    """Seventy lines in three environments, with holes in both columns."""
    table = trials.table.query("id < 'L0070' and environment != 'E3'").copy()
    table.loc[table.index[::5], "grain"] = np.nan
    table.loc[table.index[1::5], "silking"] = np.nan
    return table


@pytest.fixture(scope="module")
def fit(trials, training):
    return trials.fit(training, observe=BOTH)


@pytest.fixture(scope="module")
def predictions(trials, fit):
    return fit.predict(trials.genotypes, environments=trials.environments)


def test_it_predicts_new_lines_in_a_new_environment(trials, fit):
    assert trials.accuracy(fit, trials.table.query("id >= 'L0070' and environment == 'E3'")) > 0.7
    assert not fit.doubts


def test_it_finds_each_measures_noise_and_the_leaf_numbers(trials, fit):
    noise = {row["column"]: row["residual_sd"] for row in fit.summary["measures"]}
    assert noise == pytest.approx({"grain": 40, "silking": 1}, rel=0.2)
    found = fit.predict(trials.genotypes, traits=True).set_index("id")
    assert found["TLN"].corr(trials.traits["TLN"]) > 0.85


def test_intervals_cover_records_and_widen_in_a_new_environment(trials, predictions):
    both = predictions.query("trait == 'grain'").merge(trials.table, on=["id", "environment"])
    assert both["grain"].between(both["low"], both["high"]).mean() > 0.85
    widths = (both["high"] - both["low"]).groupby(both["environment"]).mean()
    assert widths["E3"] > widths.drop("E3").max()


def test_gebvs_centre_on_the_training_lines_which_are_the_more_reliable(predictions):
    trained = predictions["id"] < "L0070"
    gebvs = predictions[trained].groupby(["trait", "environment"])["gebv"]
    # The centre is that of stand-ins for the training lines, which a model file may not hold.
    assert (gebvs.mean() / gebvs.std()).abs().max() < 0.02
    reliability = predictions["reliability"].groupby(trained).mean()
    assert 0.2 < reliability[False] < reliability[True] < 1


def test_a_cross_has_its_parents_mean_additive_value(trials, fit):
    lines = 2 * (trials.genotypes.tail(40) > 0)
    crosses = (lines.iloc[:20] + lines.iloc[20:].to_numpy()) / 2
    family = pd.concat([lines, crosses.rename("F1 {}".format)])
    table = fit.predict(family, environments=trials.environments, coding="same")
    for _, its in table.groupby(["trait", "environment"]):
        mothers, fathers, offspring = its["additive"].to_numpy().reshape(3, 20)
        assert offspring == pytest.approx((mothers + fathers) / 2, abs=0.02 * mothers.std())


def test_additive_values_are_most_of_the_gebvs_where_traits_are_additive(predictions):
    for _, its in predictions.groupby(["trait", "environment"]):
        assert (its["gebv"] - its["additive"]).abs().mean() < 0.15 * its["gebv"].std()


def test_saving_and_batching_change_nothing(trials, fit, predictions, tmp_path):
    fit.save(tmp_path / "model.sowcast")
    loaded = sowcast.load_model(tmp_path / "model.sowcast")
    again = loaded.predict(trials.genotypes, environments=trials.environments)
    pd.testing.assert_frame_equal(again, predictions)
    alone = loaded.predict(trials.genotypes.tail(1), environments=trials.environments)
    expected = predictions.query("id == 'L0149'").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize(
    ("unit", "grams"), [("Grain:t/ha@15.5%", 84.5), ("grain:kg/ha", 0.1), ("grain:g/m²@0.2", 0.8)]
)
def test_units_are_converted(unit, grams):
    trial = Trial.simulate(20, 30, ("dry", "wet"))
    scaled = trial.records.assign(grain=trial.records["grain"] / grams)
    converted = Trial(trial.genotypes, scaled, trial.residual_variance / grams**2)
    found = converted.predict(converted.fit("laplace", observe=[f"grain={unit}"]))
    mean, sd = trial.posterior(found)
    assert ((found["predicted"] * grams - mean) / sd).abs().max() < 0.01


def test_a_trait_can_be_measured_directly(trials, training):
    rng = np.random.default_rng(0)
    area = training["id"].map(trials.traits["AM"]) + rng.normal(0, 20, len(training))
    fit = trials.fit(training.assign(area=area), observe=["area=AM"])
    assert (
        fit.predict(trials.genotypes, traits=True).set_index("id")["AM"].corr(trials.traits["AM"])
        > 0.85
    )


def test_fixed_effects_and_standard_errors(trials, training):
    rng = np.random.default_rng(1)
    table = training.assign(
        block=rng.choice(["a", "b"], len(training)),
        lodging=rng.normal(3, 1, len(training)),
        se=rng.choice([1.0, 10.0], len(training)),
    )
    table["grain"] += 150 * (table["block"] == "b") - 60 * table["lodging"]
    table["grain"] += (table["se"] > 1) * rng.normal(0, 398, len(table))
    fit = trials.fit(table, fixed=["block"], covariates=["lodging"], se="se")
    a, b, slope = fit.fit.fixed[0].coefficients
    assert (b - a, slope) == pytest.approx((150, -60), rel=0.2)
    assert fit.summary["residual_variance"] ** 0.5 == pytest.approx(40, rel=0.25)


def test_with_many_environments_their_means_settle_the_mean_traits(tmp_path):
    trials = Trials.simulate(25, 16)
    fit = trials.fit(trials.table.query("environment != 'E0'"), observe=BOTH)
    leaves = fit.summary["traits"][0]
    assert leaves["posterior_mean"] == pytest.approx(trials.traits["TLN"].mean(), abs=0.5)
    assert 0 < leaves["posterior_mean_sd"] < leaves["prior_mean_sd"] / 3
    fit.save(tmp_path / "model")
    assert trials.accuracy(sowcast.load_model(tmp_path / "model"), trials.table) > 0.9


def test_laplace_keeps_the_mean_traits_near_the_truth_on_yield_in_few_environments():
    """Fitted with the lines, the mean leaf area drifted four prior sds, and was then doubted."""
    trials = Trials.simulate(300, 5, 14)
    fit = trials.fit(trials.table.query("id < 'L0210' and environment != 'E4'"))
    for its in fit.summary["traits"]:
        assert (
            abs(its["posterior_mean"] - trials.traits[its["trait"]].mean()) < its["prior_mean_sd"]
        )
    assert not fit.doubts


def test_a_measure_from_one_environment_is_enough(trials, training):
    table = training.assign(silking=training["silking"].where(training["environment"] == "E0"))
    assert trials.accuracy(trials.fit(table, observe=BOTH), trials.table) > 0.7


def test_heterosis_is_learned(trials, training):
    heterosis = (trials.genotypes == 1).mean(axis=1) * 1000
    table = trials.table.assign(true=lambda t: t["id"].map(heterosis))
    fit = trials.fit(training.assign(grain=training["grain"] + training["id"].map(heterosis)))
    assert trials.accuracy(fit, table.query("id >= 'L0070'")) > 0.5


@pytest.mark.parametrize(("lines", "expected"), [(10, "smc"), (201, "laplace")])
def test_the_sampler_is_chosen_by_size(lines, expected):
    assert Trial.simulate(lines, 10).fit(None).summary["sampler"] == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trait": "tonnes"}, r"tonnes averages .* grain in g/m2.*--observe"),
        ({"trait": "silking"}, "silking averages"),
        ({"observe": ["grain=grain:t/ha"]}, "taken as grain in t/ha"),
        ({"observe": ["grain"]}, "not of the form"),
        ({"observe": ["grain=gran"]}, "Did you mean 'grain'"),
        ({"observe": ["grain=grain:stone"]}, "cannot be converted"),
        ({"observe": ["silking=silking:days@10%"]}, "moisture is for masses"),
        ({"observe": ["grain=grain", "grain=biomass"]}, "twice"),
        ({"trait_priors": ("AM", 0.075, 0.01, 0.005)}, "AM is 0.075.*cm2"),
        ({"trait_priors": ("TNL", 17, 1, 1)}, "Did you mean 'TLN'"),
        ({"sampler": "rejection", "options": {"learn_genetic_sd": True}}, "variances fixed"),
        ({"sampler": "smc", "options": {"residual_variance": 1e-40}}, "next to nothing"),
        ({"prior": "bayes-b"}, "laplace needs normal marker effects"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_mistakes_are_named(trials, arguments, message):
    if row := arguments.get("trait_priors"):
        columns = ["trait", "mean", "mean_sd", "genetic_sd"]
        arguments = {"trait_priors": pd.DataFrame([row], columns=columns)}
    with pytest.raises(InputError, match=message):
        trials.fit(trials.table.assign(tonnes=trials.table["grain"] / 100), **arguments)


def test_environments_must_be_known(trials):
    with pytest.raises(InputError, match="'E9' is not in the environments"):
        trials.fit(trials.table.replace("E1", "E9"))
    with pytest.raises(InputError, match="--environments and --weather"):
        attrs.evolve(trials, environments=None).fit()


def test_records_need_not_name_the_only_environment(trials):
    one = attrs.evolve(trials, environments={"E0": trials.environments["E0"]})
    fit = one.fit(trials.table.query("environment == 'E0'").drop(columns="environment"))
    assert set(fit.predict(trials.genotypes[:2])["environment"]) == {"E0"}


def test_too_many_effects_for_the_exact_sampler_are_refused():
    with pytest.raises(InputError, match="smc takes 5,000 genetic effects at most"):
        Trial.simulate(20, 2600).fit(None, prior="bayes-b")


def test_a_stochastic_crop_has_no_likelihood():
    with pytest.raises(InputError, match="lucky is stochastic"):
        Trial.simulate(10, 10).fit("smc", crop=Lucky())


def test_a_residual_variance_in_the_wrong_unit_is_doubted():
    trial = Trial.simulate(30, 5, residual_variance=4)
    assert "intervals are too narrow" in trial.fit("laplace", residual_variance=0.04).doubts[-1]


def test_a_random_factor_is_learned_and_a_record_may_lack_it(trials, training):
    rng = np.random.default_rng(2)
    table = training.assign(block=rng.integers(6, size=len(training)).astype(str))
    cell, cells = pd.factorize(table["environment"] + table["block"])
    effects, lacking = rng.normal(0, 100, len(cells)), np.arange(len(table)) % 10 == 3
    table["grain"] += effects[cell] * ~lacking
    fit = trials.fit(table.assign(block=table["block"].mask(lacking)), random="environment:block")
    (found,) = fit.summary["measures"]
    assert found["environment:block_sd"] == pytest.approx(effects.std(), rel=0.3)
    assert found["residual_sd"] == pytest.approx(40, rel=0.25)


def test_a_level_that_follows_the_seasons_warmth_is_foretold():
    trials = Trials.simulate(8, 20)
    nights = pd.Series({n: e.weather["tmin"][:100].mean() for n, e in trials.environments.items()})
    loss = 200 * (nights - nights.mean()) / nights.std()
    table = trials.table.assign(grain=lambda t: t["grain"] - t["environment"].map(loss))
    new = list(nights.sort_values().index[[2, 6, -7, -3]])
    fit = trials.fit(table[~table["environment"].isin(new)])
    found = fit.predict(trials.genotypes, trials.environments).merge(table)
    miss = (found["predicted"] - found["grain"]).groupby(found["environment"]).mean()
    assert miss[new].std() < loss[new].std() / 2


def test_records_without_signal_give_no_reliability_and_a_doubt(trials):
    table = trials.table.query("id < 'L0060'")
    noise = np.random.default_rng(0).normal(0, 80, len(table))
    fit = trials.fit(pd.concat([table.assign(grain=1000 + sign * noise) for sign in (1, -1)]))
    assert fit.predict(trials.genotypes)["reliability"].max() == 0
    assert "explain none of the variance" in fit.doubts[0]
