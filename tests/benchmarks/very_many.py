"""GBLUP on very many lines, through the command line, and its agreement with the exact route.

python -m tests.benchmarks.very_many [--lines 100000] [--markers 50000] [--records 1] [--exact]

The lines are inbred mosaics of 200 founders from five subpopulations, with 1% of calls missing.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sowcast
from sowcast.genetics import Dosages
from sowcast_plugins.mixed.very_many import system
from tests.benchmarks import harness

FOUNDERS, SEGMENT = 200, 50


def write_inputs(folder, lines, markers, records):
    rng, ids = np.random.default_rng(0), [f"L{line}" for line in range(lines)]
    founder = np.zeros(lines, int)
    with (folder / "genotypes.bed").open("wb") as bed:
        bed.write(bytes([0x6C, 0x1B, 1]))
        for _ in range(markers // SEGMENT):
            common = rng.uniform(0.1, 0.9, (SEGMENT, 1))
            frequencies = rng.beta(8 * common, 8 * (1 - common), (SEGMENT, 5))
            codes = 3 * (rng.random((SEGMENT, FOUNDERS)) < np.tile(frequencies, FOUNDERS // 5))
            drawn = 5 * rng.integers(FOUNDERS // 5, size=lines) + np.arange(lines) % 5
            founder = np.where((rng.random(lines) < 0.2) | (founder == 0), drawn, founder)
            calls = codes.astype(np.uint8).take(founder, axis=1)
            calls.ravel()[rng.integers(calls.size, size=calls.size // 100)] = 1
            bed.write(sum(calls[:, place::4] << 2 * place for place in range(4)).tobytes())
    (folder / "genotypes.fam").write_text("".join(f"{its} {its} 0 0 0 -9\n" for its in ids))
    bim = "".join(f"1 m{marker} 0 {marker + 1} A G\n" for marker in range(markers))
    (folder / "genotypes.bim").write_text(bim)
    genotypes = sowcast.read_genotypes(folder / "genotypes.bed")
    values = Dosages(genotypes, genotypes.means).times(rng.laplace(size=markers))
    values = values / values.std() + (records > 1) * rng.normal(0, 0.5, lines)
    line, trial = np.tile(np.arange(lines), records), rng.integers(30, size=lines * records)
    y = values[line] + trial + rng.normal(0, 1.2, len(line))
    table = pd.DataFrame({"id": genotypes.lines[line], "environment": trial, "y": y})
    table.to_csv(folder / "phenotypes.csv", index=False)


def agreement(folder):
    data, fits = sowcast.load(folder / "genotypes.bed", folder / "phenotypes.csv"), []
    for system.MOST_EXACT in 0, np.inf:
        fitted = sowcast.fit(data, "y")
        fits.append(fitted.predict(data.genotypes).set_index("id"))
        print(f"Heritability {fitted.summary['heritability']:.4f}")
    ratios = fits[0]["sd"] / fits[1]["sd"]
    print(f"GEBVs correlate {fits[0]['gebv'].corr(fits[1]['gebv']):.6f}")
    print(f"sd is {ratios.mean():.3f} ± {ratios.std():.3f} of the exact one")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("lines", 100_000), ("markers", 50_000), ("records", 1):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--exact", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, given.lines, given.markers, given.records)
        if given.exact:
            return agreement(folder)
        genotypes, model = ("--genotypes", folder / "genotypes.bed"), folder / "model.sowcast"
        records = "--phenotypes", folder / "phenotypes.csv", "--trait", "y"
        fit = harness.sowcast("fit", *genotypes, *records, "--out", model)
        print(fit.output)
        harness.report("Fit", fit)
        scores = "--out", folder / "scores.csv"
        harness.report("Score", harness.sowcast("predict", model, *genotypes, *scores))
        folds = "--scheme", "kfold", "--out", folder / "cv"
        validation = harness.sowcast("cv", *genotypes, *records, *folds)
        print(validation.output)
        return harness.report("Five folds", validation)


if __name__ == "__main__":
    main()
