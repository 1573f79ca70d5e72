"""cgm-wgp through the emulator of an external crop model."""

import attrs
import numpy as np
import pandas as pd
import pytest

import sowcast
from sowcast import InputError
from sowcast.components.component import defined
from sowcast.interfaces import CropModel, ExternalCropModel, Output, Trait, option
from sowcast.runtime.job import Job
from sowcast.testing import Trial
from sowcast_plugins.emulation.design import Region
from sowcast_plugins.emulation.network import Network

TRIAL = Trial(lines=40, markers=10, environments=2)
RUNS = []
"""The traits of each run."""


@attrs.frozen(kw_only=True)
class Steps(ExternalCropModel):
    """Grain grows on each whole day until maturity."""

    name = "steps"
    traits = (Trait("RATE", "g/m2", 7, 1, 0.4, plausible=(0, 20)), Trait("DAYS", "d", 110, 10, 5))
    outputs = (Output("grain", "g/m2"),)

    jitter: float = option(0.0, "The size of a term that no emulator can follow.")
    fails_above: float = option(99.0, "The greatest RATE that it can run.")

    def prepare(self, environment):
        return float(environment.weather["srad"][:100].mean() / 18)

    def run(self, season, traits):
        RUNS.append((season, *traits))
        rate, days = traits
        grain = season * rate * np.ceil(days) + self.jitter * np.sin(1e6 * rate)
        return [np.nan if rate > self.fails_above else grain]


@attrs.frozen(kw_only=True)
class BatchedSteps(CropModel):
    """The same, as an ordinary crop model."""

    name = "batched-steps"
    traits, outputs, prepare = Steps.traits, Steps.outputs, Steps.prepare

    def grow(self, season, traits):
        return season * traits[:1] * np.ceil(traits[1:])


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch, tmp_path):
    """The processes have tests of their own. Here runs are quick, and can be counted."""
    monkeypatch.setattr(Job, "in_process", lambda _, call, *given, **__: _here(call, *given))
    monkeypatch.setenv("SOWCAST_CACHE", str(tmp_path / "cache"))
    RUNS.clear()


def _here(call, season, traits):
    try:
        return {"outputs": call.function(season, traits)}
    except ValueError as error:
        return {"failure": str(error)}


def fit(crop, data=None, sampler="laplace", workers=1, **how):
    data = data or TRIAL.load()
    return sowcast.fit(data, "yield", "cgm-wgp", crop=crop, sampler=sampler, workers=workers, **how)


def accuracy(fitted):
    gebv = fitted.predict(TRIAL.genotypes()).groupby("id")["gebv"].mean()
    return np.corrcoef(gebv, TRIAL.genetic_values())[0, 1]


def test_a_network_finds_a_ridge_and_knows_its_error():
    rng = np.random.default_rng(0)
    inputs, fresh = rng.normal(size=(2, 6, 200))

    def truth(x):
        return 50 + x[0] + 3 * np.tanh(2 * (x[1] + x[2] - x[3]))

    network, held_out = Network.fit(inputs, values := rng.normal(truth(inputs), 0.1), np.ones(200))
    error = np.std(network(fresh) - truth(fresh))
    assert error < 0.1
    # The folds are fitted to fewer runs, so they overstate the error somewhat.
    assert 0.9 < np.std(held_out - values) / np.hypot(error, 0.1) < 1.5


@pytest.mark.parametrize("centre", [0.5, 30], ids=["from the pool", "beyond it"])
def test_a_design_fills_its_region(centre):
    region = Region(np.full(3, centre), np.array([[0.5, 0.3, 0], [0.3, 0.5, 0], [0, 0, 0.1]]))
    design = region.design(300)
    assert design.mean(axis=1) == pytest.approx(region.centre, abs=0.15)
    assert np.cov(design) == pytest.approx(region.covariance, abs=0.12)


def test_an_error_is_stated_for_the_lines_and_not_for_the_margin_around_them():
    lines = np.random.default_rng(0).normal(0, [[3], [4], [5]], (3, 4000))
    design = (region := Region.around(lines)).sobol(1024)
    assert region.root_mean_square(design, design) == pytest.approx([3, 4, 5], rel=0.04)
    assert not region.root_mean_square(design[:, :0], design[:, :0]).any()


def test_regions_that_are_alike_share_most_of_their_runs():
    one, other = (Region(np.full(4, at), np.eye(4) / 2).design(128)[0] for at in (0.5, 0.6))
    assert len(np.intersect1d(one, other)) > 0.75 * 128


def test_a_saved_model_runs_the_program_only_in_new_environments(tmp_path, monkeypatch):
    lines, site = TRIAL.genotypes(), TRIAL.sites()["E0"]
    new = lines.take_lines(np.flatnonzero(~np.isin(lines.lines, TRIAL.phenotypes()["id"])))

    def predict(model, **environments):
        return model.predict(new, environments or None, coding="same")

    fitted = fit(Steps())
    assert accuracy(fitted) > 0.8 and not fitted.doubts
    assert fitted.sections[-1].plots[0].figure()
    fitted.save(tmp_path / "model")
    (tmp_path / "model.private").unlink()
    RUNS.clear()
    loaded = sowcast.load_model(tmp_path / "model")
    everywhere, here = predict(loaded), predict(loaded, E0=site)
    assert everywhere["gebv"].to_numpy() == pytest.approx(predict(fitted)["gebv"], abs=1e-3)
    assert not RUNS

    dull = attrs.evolve(site, weather=site.weather.assign(srad=site.weather["srad"] / 2))
    level = predict(loaded, E0=dull)["predicted"].mean()
    assert RUNS and level == pytest.approx(here["predicted"].mean() / 2, rel=0.2)

    monkeypatch.delitem(defined, ("crop", "steps"))
    without = sowcast.load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(predict(without), everywhere)
    assert without.summary["emulator"] == fitted.summary["emulator"]
    with pytest.raises(InputError, match=r"'E0' is new to the model, or has changed.*Install"):
        predict(without, E0=dull)


def test_new_environments_are_run_by_the_job_of_the_prediction(monkeypatch):
    """So they go to its cluster, if it has one."""
    fitted, site, keys = fit(Steps()), TRIAL.sites()["E0"], []
    run_all = Steps.run_all
    monkeypatch.setattr(
        Steps, "run_all", lambda *given: keys.append(given[2].key[0]) or run_all(*given)
    )
    dull = attrs.evolve(site, weather=site.weather.assign(srad=site.weather["srad"] / 2))
    fitted.predict(TRIAL.genotypes(), {"E0": dull}, job=Job(workers=1).child("mine"))
    assert set(keys) == {"mine"}


def test_what_others_have_cached_changes_nothing_and_saves_runs():
    alone = fit(Steps()).predict(TRIAL.genotypes())
    RUNS.clear()
    fold = fit(Steps(), TRIAL.load().take(np.arange(8, len(TRIAL.phenotypes()))))
    over_the_prior = 64
    assert len(RUNS) < sum(row["runs"] - over_the_prior for row in fold.summary["emulator"])
    pd.testing.assert_frame_equal(fit(Steps(), workers=2).predict(TRIAL.genotypes()), alone)


@pytest.mark.parametrize(
    ("sampler", "options"),
    [("smc", {"sampler.particles": 32}), ("rejection", {"sampler.candidates": 20_000})],
)
def test_other_samplers_use_the_emulator(sampler, options):
    assert accuracy(fit(Steps(), sampler=sampler, options=options)) > 0.5


def test_the_emulators_error_is_reported_and_widens_every_sd():
    exact, rough = fit(Steps()), fit(Steps(jitter=60, runs=200))
    errors = [row["error"] for row in rough.summary["emulator"]]
    assert errors == pytest.approx([60 / 2**0.5] * 2, rel=0.35)
    assert "emulator of steps is poor" in rough.doubts[0]
    assert max(row["runs"] for row in rough.summary["emulator"]) <= 200
    sds = [its.predict(TRIAL.genotypes())["sd"] for its in (exact, rough)]
    assert sds[0].max() < min(errors) < sds[1].min()


def test_a_few_failures_are_left_out_and_explained():
    fitted = fit(Steps(fails_above=8.5))
    assert "runs of steps failed" in fitted.doubts[0] and "nan for grain" in fitted.doubts[0]
    assert accuracy(fitted) > 0.8


@pytest.mark.parametrize(
    ("crop", "message"),
    [
        (Steps(jitter=300), "emulator of steps is poor in 2 of 2"),
        (Steps(fails_above=7), r"failed, mostly with RATE above 7\.\d"),
        (Steps(fails_above=0), "The first 6 runs of steps all failed"),
    ],
)
def test_a_hopeless_fit_is_refused(crop, message):
    with pytest.raises(InputError, match=message):
        fit(crop)


def test_a_wrong_unit_is_refused():
    records = TRIAL.phenotypes().assign(**{"yield": lambda its: its["yield"] / 100})
    with pytest.raises(InputError, match="for which steps gives about"):
        fit(Steps(), sowcast.load(TRIAL.genotypes(), records, environments=TRIAL.sites()))


def test_an_ordinary_model_with_steps_is_pointed_here():
    (doubt, *others) = fit(BatchedSteps()).doubts
    assert "moves in steps as DAYS changes" in doubt and "ExternalCropModel" in doubt
    assert "iterations" not in " ".join(others)


def test_grow_runs_the_program_and_leaves_a_failure_empty(caplog):
    traits = pd.DataFrame({"id": ["A", "B"], "RATE": [6, 9], "DAYS": 99.2})
    table = sowcast.grow(traits, TRIAL.sites(), None, crop=Steps(fails_above=8), workers=1)
    seasons = [Steps().prepare(site) for site in TRIAL.sites().values()]
    assert table.query("id == 'A'")["grain"].tolist() == pytest.approx(600 * np.array(seasons))
    assert table.query("id == 'B'")["grain"].isna().all()
    assert "3 of the runs of steps failed" in caplog.text and "RATE = 9" in caplog.text
