"""Technow et al. (2015), "Estimation, prediction and testing procedure"."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

import sowcast
from sowcast.interfaces import Dataset, Floats, Job, Prior, Records, Sampler, State
from sowcast_plugins.papers.technow_2015.seasons import YEARS, Seasons
from sowcast_plugins.simulators.maize import Population, simulate_population

METHODS = {"cgm_wgp": "CGM-WGP", "gblup": "GBLUP"}
"""Each method's column, and its name in the paper."""


@attrs.frozen(kw_only=True, eq=False)
class Protocol:
    """All that the replicates share. A replicate's data depend on the seed and its number alone."""

    seasons: Seasons
    prior_bias: float
    prior: Prior | None = None
    sampler: Sampler | None = None
    estimation_years: Sequence[int] = YEARS
    other_biases: Sequence[float] = ()
    """Priors with these errors are tried too, on the same lines and phenotypes."""

    def population(self, replicate: int, job: Job) -> Population:
        """The data set of a replicate, counted from 1, given the job of the whole study."""
        return self.draw(job.child("replicates", replicate - 1))

    def run(self, replicates: int, job: Job) -> Results:
        """Fit and test both methods in each replicate."""
        states = job.child("replicates").map(
            _replicate, self, range(1, replicates + 1), label="Replicates", keep=True
        )
        accuracies = pd.DataFrame([row for state in states for row in state["accuracies"]])
        # The example is the replicate whose accuracies lie nearest to the means.
        cells = accuracies.pivot(index="replicate", columns=["estimation", "prediction"])
        example = 1 + int(((cells - cells.mean())[list(METHODS)] ** 2).sum(axis=1).argmin())
        return Results(
            seasons=self.seasons,
            accuracies=accuracies,
            by_bias=pd.DataFrame([row for state in states for row in state["by_bias"]]),
            doubts=[doubts for state in states for doubts in state["doubts"]],
            example=example,
            population=self.population(example, job),
            predictions=states[example - 1]["predictions"],
        )

    def draw(self, job: Job) -> Population:
        environments = self.seasons.environments
        return simulate_population(environments, job.rng("population"), self.prior_bias)


@attrs.frozen(kw_only=True, eq=False)
class Results:
    """The accuracies in all replicates, and one typical replicate in full."""

    seasons: Seasons
    accuracies: pd.DataFrame
    """``replicate, estimation, prediction, cgm_wgp, gblup, rank_correlation``."""
    by_bias: pd.DataFrame
    """The same for the other biases, with a column ``prior_bias``."""
    doubts: Sequence[Sequence[str]]
    """Those of each CGM-WGP fit."""
    example: int
    population: Population
    predictions: Floats
    """The example's test lines: estimation years × methods × prediction years × lines."""

    def means(self) -> pd.DataFrame:
        """Each cell's mean accuracies and their paired difference, with standard errors."""
        gain = self.accuracies["cgm_wgp"] - self.accuracies["gblup"]
        cells = self.accuracies.assign(gain=gain).groupby(["estimation", "prediction"])
        return _means_and_errors(cells[[*METHODS, "gain"]].agg(["mean", "sem"]))

    def means_by_bias(self, own_bias: float) -> pd.DataFrame:
        """Each cell's mean accuracies by bias, and the paired ``change`` from ``own_bias``."""
        cell, own = ["estimation", "prediction"], self.accuracies.assign(prior_bias=own_bias)
        every = pd.concat([own, self.by_bias]).set_index(["replicate", *cell])
        before = own.set_index(["replicate", *cell])["cgm_wgp"].reindex(every.index)
        every["change"] = every["cgm_wgp"].to_numpy() - before.to_numpy()
        cells = every.groupby([*cell, "prior_bias"])
        return _means_and_errors(cells[[*METHODS, "change"]].agg(["mean", "sem"]))

    def doubts_in_words(self) -> list[str]:
        """How many fits had doubts, with an example."""
        doubtful = [doubts for doubts in self.doubts if doubts]
        if not doubtful:
            return []
        return [
            f"{len(doubtful)} of the {len(self.doubts)} CGM-WGP fits came with a warning. All are "
            f"counted in the accuracies. For example: {doubtful[0][0]}"
        ]


def _means_and_errors(table: pd.DataFrame) -> pd.DataFrame:
    names = [name + end for name in table.columns.unique(0) for end in ("", "_se")]
    return table.set_axis(names, axis=1).reset_index()


def _replicate(protocol: Protocol, replicate: int, job: Job) -> State:
    state: State = _test(protocol, protocol.draw(job), replicate, job) | {"by_bias": []}
    for bias in protocol.other_biases:
        population = attrs.evolve(protocol, prior_bias=bias).draw(job)
        other = _test(protocol, population, replicate, job.child(f"bias {bias:g}"))
        state["by_bias"] += [row | {"prior_bias": bias} for row in other["accuracies"]]
        state["doubts"] += other["doubts"]
    return state


def _test(protocol: Protocol, population: Population, replicate: int, job: Job) -> State:
    truth = population.true_yields.loc[population.test_lines].to_numpy().T
    ranks = population.true_yields.corr("spearman").iloc[0, 1]
    state: State = {"accuracies": [], "doubts": [], "predictions": []}
    for year in protocol.estimation_years:
        predictions, doubts = _fit_and_predict(protocol, population, year, job.child(year))
        state["predictions"].append(predictions)
        state["doubts"].append(doubts)
        for column, predicted_year in enumerate(YEARS):
            accuracies = (accuracy(method[column], truth[column]) for method in predictions)
            state["accuracies"].append(
                {"replicate": replicate, "estimation": year, "prediction": predicted_year}
                | dict(zip(METHODS, accuracies, strict=True))
                | {"rank_correlation": ranks}
            )
    return state | {"predictions": np.array(state["predictions"])}


def _fit_and_predict(
    protocol: Protocol, population: Population, year: int, job: Job
) -> tuple[Floats, list[str]]:
    """Methods × prediction years × test lines, from one year's phenotypes."""
    name, environments = protocol.seasons.name(year), population.environments
    # A simulated line that fails in a season lies far out, and is no typing error.
    records = Records(population.records(name), name, outliers="keep")
    data = Dataset(population.genotypes, records, environments)
    cgm_wgp = sowcast.fit(
        data,
        "yield",
        model="cgm-wgp",
        crop="muchow",
        prior=protocol.prior,
        sampler=protocol.sampler,
        trait_priors=population.trait_priors,
        options={
            "residual_variance": population.assumed_residual_variance[name],
            "environment_effects": False,
            "shareable": False,
        },
        job=job.child("cgm-wgp"),
    )
    gblup = sowcast.fit(data, "yield", model="gblup", job=job.child("gblup"))
    by_weather = cgm_wgp.predict(population.genotypes, environments, coding="same", job=job)
    by_weather = by_weather.pivot(index="id", columns="environment", values="predicted")
    by_markers = gblup.predict(population.genotypes, coding="same", job=job).set_index("id")
    lines = population.test_lines
    predictions = [
        by_weather.loc[lines, list(environments)].T,
        [by_markers.loc[lines, "predicted"]] * len(YEARS),
    ]
    return np.array(predictions), cgm_wgp.doubts


def accuracy(predicted: Floats, true: Floats) -> float:
    """Pearson's correlation. Predictions that tell no lines apart score 0."""
    return float(np.corrcoef(predicted, true)[0, 1]) if np.ptp(predicted) and np.ptp(true) else 0.0
