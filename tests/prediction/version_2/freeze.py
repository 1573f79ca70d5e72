"""Wrote ``models.tar.xz``, once, with sowcast 0.2.0: run it as a module of ``tests``.

Its files stand for users' saved models: every built-in model and kind of fit, each with its private
file, its summary, and its predictions with that file and without. Never write them again with a
later version.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs
import numpy as np
import pandas as pd

import sowcast
from sowcast.interfaces import ExternalCropModel, Output, Trait
from tests.prediction.version_1 import freeze as first
from tests.prediction.version_1.freeze import BOTH, LINES, TERMS, TRIALS, bayes, crop, places

ARCHIVE = Path(__file__).with_name("models.tar.xz")
PEDIGREE = pd.DataFrame(
    [("L20", "L00", "L01"), ("L21", "L02", "L20"), ("L22", "L20", "L03"), ("N09", "L00", "L21")],
    columns=["id", "parent1", "parent2"],
)


@attrs.frozen(kw_only=True)
class WholeDays(ExternalCropModel):
    """A plugin's program, which is saved as its emulator."""

    name = "frozen-whole-days"
    traits = (Trait("TT", "°C·d", mean=1000, mean_sd=100, genetic_sd=20, plausible=(500, 1500)),)
    outputs = (Output("silking", "days"),)

    def prepare(self, environment):
        return ((environment.weather["tmin"] + environment.weather["tmax"]) / 2 - 8).cumsum().array

    def run(self, season, traits):
        return [season.searchsorted(traits[0]) + 1]


FEW = {"sampler.draws": 8}
SILKING = {"trait": "silking"}
TWO_TRAITS = {"model": "multi-trait", "options": {"terms": "additive", "residual": "common"}}
FITS = {
    "gblup": ("many-markers", {"options": {"terms": "additive", "residual": "common"}}),
    "gblup-terms": ("hybrids", {**TERMS, "random": "environment:block", "spatial": "row:column"}),
    "gblup-tetraploid": ("tetraploids", {}),
    "gblup-single-step": ("some-genotyped", {}),
    "gblup-pedigree": ("none-genotyped", {}),
    "bayes": ("inbreds", bayes("bayes", prior="bayes-a")),
    "bayes-b": ("hybrids", bayes("bayes-b", **TERMS)),
    "lasso": ("fractional", bayes("lasso")),
    "multi-trait-complete": ("inbreds", {**TWO_TRAITS, "trait": ["grain", "silking"]}),
    "multi-trait": ("hybrids", {"model": "multi-trait", "trait": ["grain", "height"]}),
    "factor-analytic": ("hybrids", {"model": "factor-analytic", "options": {"factors": 1}}),
    "reaction-norm": ("inbreds", {"model": "reaction-norm", **TERMS}),
    "cgm-wgp-smc": ("inbreds", crop("smc", {"sampler.particles": 16}, prior="bayes-b")),
    "cgm-wgp-laplace": ("hybrids", crop("laplace", FEW, crop="muchow-field", observe=BOTH)),
    "cgm-wgp-phenology": (
        "inbreds",
        crop("laplace", FEW | {"crop.species": "maize"}, crop="phenology", **SILKING)
        | {"observe": "silking=flowering"},
    ),
    "cgm-wgp-emulated": (
        "inbreds",
        crop("laplace", FEW | {"crop.runs": 100}, crop=WholeDays(), **SILKING)
        | {"observe": "silking=silking"},
    ),
}


def panel(kind, lines, prefix, seed):
    """Of six markers as a rule, since a model file has hundreds of draws of each."""
    table = first.panel("inbreds" if kind == "many-markers" else kind, lines, prefix, seed)
    if kind == "tetraploids":
        table += first.panel(kind, lines, prefix, seed + 1)
    return table.iloc[:, :: 1 if kind == "many-markers" else 5]


def training(kind):
    genotypes, rng = panel(kind, LINES, "L", 1), np.random.default_rng(2)
    value = (genotypes - genotypes.mean()).fillna(0) @ rng.normal(size=genotypes.shape[1])
    value = np.tile(value / value.std() + rng.normal(0, 0.5, LINES), TRIALS)
    trial, line = np.divmod(np.arange(LINES * TRIALS), LINES)
    plot = rng.permuted(line.reshape(TRIALS, -1), axis=1).ravel()
    records = pd.DataFrame({"id": genotypes.index[line], "environment": [f"E{t}" for t in trial]})
    records["block"], records["row"], records["column"] = plot // 8, plot // 4, plot % 4
    noise = 12 * records["row"] + rng.normal(0, 40, len(line))
    records["grain"] = 900 + 40 * trial + (30 + 20 * trial) * value + noise
    records["silking"] = 75 + value + rng.normal(0, 1, len(line))
    records["height"] = np.where(line % 3, 200 + 5 * value + rng.normal(0, 5, len(line)), np.nan)
    records["stand"], records["error"] = rng.uniform(30, 50, (2, len(line)))
    lines = pd.DataFrame({"id": genotypes.index, "family": np.arange(LINES) % 2})
    lines["set"] = np.where(np.arange(LINES) % 3, "early", "late")
    more = {
        "tetraploids": {"ploidy": 4},
        "some-genotyped": {"genotypes": genotypes.drop(PEDIGREE["id"][:3]), "pedigree": PEDIGREE},
        "none-genotyped": {"genotypes": None, "pedigree": PEDIGREE},
    }
    inputs = {"genotypes": genotypes, "phenotypes": records.round(2), "lines": lines}
    return sowcast.load(**inputs | places(range(TRIALS)) | more.get(kind, {}))


def predictions(fitted, kind, folder):
    """Of some training lines and some new ones, in a training environment and a new one."""
    where = places([1] if "emulator" in fitted.summary else [1, 5])
    if not fitted.model.needs_weather:
        del where["weather"]
    if kind.endswith("genotyped"):
        where["pedigree"] = PEDIGREE
    if kind == "none-genotyped":
        return fitted.predict(**where).query("id in ['L00', 'L21', 'N09']").reset_index(drop=True)
    genotypes = pd.read_csv(folder / "candidates" / f"{kind}.csv", index_col="id")
    return fitted.predict(genotypes, **where, coding="same")


def alone(path):
    """A model as it opens without its private file."""
    with TemporaryDirectory() as folder:
        return sowcast.load_model(shutil.copy(path, folder))


def write(folder):
    (folder / "candidates").mkdir()
    for name, (kind, arguments) in FITS.items():
        if kind != "none-genotyped":
            both = pd.concat([panel(kind, LINES, "L", 1)[:2], panel(kind, 2, "N", 3)])
            both.to_csv(folder / "candidates" / f"{kind}.csv")
        fitted = sowcast.fit(training(kind), **{"trait": "grain"} | arguments, workers=1)
        fitted.save(path := folder / f"{name}.sowcast")
        (folder / f"{name}.json").write_text(json.dumps(fitted.summary) + "\n")
        models = {name: fitted} | (
            {f"{name}.alone": alone(path)} if len(fitted.training.markers) else {}
        )
        for stem, model in models.items():
            table = predictions(model, kind, folder)
            table.to_csv(folder / f"{stem}.csv", index=False, float_format="%.8g")


if __name__ == "__main__":
    with TemporaryDirectory() as drafts:
        write(Path(drafts))
        shutil.make_archive(str(ARCHIVE).removesuffix(".tar.xz"), "xztar", drafts)
