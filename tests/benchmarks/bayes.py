"""BayesB and the LASSO against BGLR, with one core and one chain each.

    python -m tests.benchmarks.bayes [wheat 1814x10346 4000x20000] [--mixing SWEEPS]

It gives the time of one whole sweep, without the set-up, and the peak memory of a process that
reads the genotypes and fits (ours with its four default chains). With ``--mixing`` it gives
effective samples a sweep instead; multiply the two ratios for effective samples a second.
All but wheat are simulated gene banks, with one record a line and an intercept.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sowcast
from sowcast.interfaces import Job, Prior, Terms, create
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.models.bayes.chain import Chain
from sowcast_plugins.models.bayes.regression import Regression
from sowcast_plugins.simulators.genebank.collection import simulate_collection
from tests.benchmarks import harness

MODELS = {"bayes-b": "BayesB", "lasso": "BL"}
LINES_WATCHED = 100

PEER = """
setwd(commandArgs(TRUE)[1])
model <- commandArgs(TRUE)[2]
sweeps <- as.integer(commandArgs(TRUE)[3])
y <- scan("y.txt", quiet = TRUE)
X <- readBin("centred.bin", "double", file.size("centred.bin") / 4, size = 4)
dim(X) <- c(length(y), length(X) / length(y))
run <- function(..., effects = FALSE) {
  term <- list(X = X, model = model, saveEffects = effects, storageMode = "single")
  invisible(BGLR::BGLR(y, ETA = list(term), nIter = sweeps, burnIn = 0, ...))
}
"""
# BGLR's message after each sweep marks the time, unless sweeps are so short that it would count.
PEER_TIME = """
invisible(loadNamespace("BGLR"))
if (sweeps >= 1000) cat(system.time(run(verbose = FALSE))[["elapsed"]] / sweeps) else {
  marks <- c()
  withCallingHandlers(run(verbose = TRUE), message = function(said) {
    if (grepl("Time/Iter", said$message)) marks <<- c(marks, proc.time()[["elapsed"]])
    invokeRestart("muffleMessage")
  })
  cat(mean(tail(diff(marks), -5)))
}
"""
PEER_DRAWS = "run(verbose = FALSE, thin = 1, effects = TRUE)"

FIT = """
import pickle, sys, sowcast
with open(sys.argv[1], "rb") as file:
    data = pickle.load(file)
options = {"iterations": 140, "heritability": 0.5}
sowcast.fit(data, "y", model=sys.argv[2], options=options, workers=1)
"""


def dataset(size):
    if size == "wheat":
        genotypes = harness.SHARED_DATA / "wheat/genotypes.csv"
        records = pd.read_csv(genotypes.with_name("phenotypes.csv"), dtype={"id": str})
        return sowcast.load(genotypes, records.rename(columns={"env1": "y"}))
    lines, markers = map(int, size.split("x"))
    bank = simulate_collection(np.random.default_rng(1), lines, markers, lines)
    trial_means = bank.phenotypes.groupby("environment")["yield"].transform("mean")
    records = bank.phenotypes.assign(y=bank.phenotypes["yield"] - trial_means)
    return sowcast.load(bank.genotypes, records[["id", "y"]].drop_duplicates("id"))


def write_inputs(data, folder):
    genotypes = data.genotypes.take_lines(data.line_of_record)
    np.savetxt(folder / "y.txt", data.records.numbers("y"))
    genotypes.centred(genotypes.means, dtype=np.float32).T.tofile(folder / "centred.bin")
    pd.to_pickle(data, folder / "data.pickle")


def compare_speed(data, model, folder):
    calls = np.prod(data.genotypes.shape)
    sweeps = 2000 if calls < 2e6 else int(np.clip(2e9 / calls, 20, 100))
    peer = harness.rscript(PEER + PEER_TIME, folder, MODELS[model], sweeps, threads=1)

    def seconds(iterations):
        options = {"iterations": iterations, "chains": 1, "heritability": 0.5}
        return harness.call(
            lambda: sowcast.fit(data, "y", model=model, options=options, workers=1), 1
        ).seconds

    set_up, more = min(seconds(10), seconds(10)), max(sweeps, 300)
    sweep = (seconds(10 + more) - set_up) / more
    ours = harness.python(FIT, folder / "data.pickle", model)._replace(seconds=sweep)
    harness.report(f"  {model}, a sweep", ours, peer._replace(seconds=float(peer.output)), "BGLR")


def our_draws(data, model, sweeps):
    job, trait = Job(workers=1), Trait(data, Terms("y"), Choice.of(data))
    regression = Regression.of(trait, create(Prior, model), 0.5, 5, job, None, False)
    chain, draws = Chain.start(regression, job.rng()), []
    for _ in range(sweeps):
        chain.sweep()
        own = chain.mixture.hyperparameters.get("lambda", chain.mixture.inclusion)
        draws.append([*chain.values[:LINES_WATCHED], chain.residual_variance, own[0]])
    return np.array(draws)


def peer_draws(data, model, sweeps, folder):
    harness.rscript(PEER + PEER_DRAWS, folder, MODELS[model], sweeps, threads=1)
    effects = np.fromfile(folder / "ETA_1_b.bin", np.float32)[2:].reshape(sweeps, -1)
    lines = data.genotypes.take_lines(np.arange(LINES_WATCHED)).centred(data.genotypes.means)
    if model == "lasso":
        own = np.loadtxt(folder / "ETA_1_lambda.dat")
    else:
        own = np.loadtxt(folder / "ETA_1_parBayesB.dat", skiprows=1)[:, 0]
    return np.column_stack([effects @ lines.T, np.loadtxt(folder / "varE.dat"), own])


def compare_mixing(data, model, sweeps, folder):
    from arviz_stats.base import array_stats

    def effective(draws):
        kept = draws[None, sweeps // 5 :]
        *lines, residual, own = array_stats.ess(kept, chain_axis=0, draw_axis=1, method="mean")
        return np.array([np.median(lines), residual, own]) * 1000 / kept.shape[1]

    ours = effective(our_draws(data, model, sweeps))
    theirs = effective(peer_draws(data, model, sweeps, folder))
    names = "median line's gebv", "residual variance", "lambda" if model == "lasso" else "inclusion"
    for name, one, other in zip(names, ours, theirs, strict=True):
        print(f"  {model}, {name}: ESS {one:.3g} in 1,000; BGLR {other:.3g}; {one / other:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["wheat", "1814x10346", "4000x20000"])
    parser.add_argument("--mixing", type=int, metavar="SWEEPS")
    given = parser.parse_args()
    logging.disable()  # These chains are short, and say so.
    for size in given.sizes:
        data = dataset(size).for_training(Terms("y"))
        print("{:,} lines × {:,} markers".format(*data.genotypes.shape), flush=True)
        with tempfile.TemporaryDirectory() as name:
            write_inputs(data, Path(name))
            for model in MODELS:
                if given.mixing:
                    compare_mixing(data, model, given.mixing, Path(name))
                else:
                    compare_speed(data, model, Path(name))


if __name__ == "__main__":
    main()
