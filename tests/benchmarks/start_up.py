"""How soon the command answers, and a whole wheat fit from the shell beside Rscript with rrBLUP."""

import tempfile
from pathlib import Path

from tests.benchmarks import harness

TURNS = 31
RRBLUP = """
suppressMessages(library(rrBLUP))
files <- commandArgs(TRUE)
markers <- as.matrix(read.csv(files[1], row.names = 1, check.names = FALSE))
trials <- read.csv(files[2], row.names = 1)
fit <- mixed.solve(trials[rownames(markers), "env1"], K = A.mat(markers - 1), SE = TRUE)
saveRDS(fit, files[3])
"""


def main():
    genotypes, phenotypes = (
        harness.SHARED_DATA / "wheat" / f"{name}.csv" for name in ("genotypes", "phenotypes")
    )
    harness.report("sowcast --help", harness.sowcast("--help", repeats=3))
    with tempfile.TemporaryDirectory() as folder:
        model, data = Path(folder, "wheat.sowcast"), ["--genotypes", genotypes]
        fit = "fit", *data, "--phenotypes", phenotypes, "--trait", "env1", "--out", model
        ours, peer = [], []
        for _ in range(TURNS):
            ours.append(harness.sowcast(*fit))
            peer.append(harness.rscript(RRBLUP, genotypes, phenotypes, Path(folder, "fit.rds")))
        ours, peer = (sorted(costs)[TURNS // 2] for costs in (ours, peer))
        harness.report("Wheat fit from the shell, the median", ours, peer, "rrBLUP")
        scored = harness.sowcast("predict", model, *data, "--out", Path(folder, "a.csv"), repeats=3)
        harness.report("Wheat predictions from the shell", scored)


if __name__ == "__main__":
    main()
