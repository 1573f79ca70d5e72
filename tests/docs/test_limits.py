"""Jobs past the limits of docs/limits.md are refused at once, under caps on memory and time."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.benchmarks.predict import write_plink
from tests.docs.inputs import write_inputs

LINES = 8000
CAPS = "ulimit -d 700000 -t 15"
"""Kilobytes of data, and seconds of processor time. Past the second, the process is killed."""

FIT = "fit --genotypes large.bed --phenotypes large.csv --trait y"
SEASONS = "--environments environments.csv --weather weather.csv"
MEMORY = "of memory, and"
OVERSIZE = {
    FIT: MEMORY,
    FIT.replace("fit", "cv") + " --scheme kfold": MEMORY,
    FIT.replace("fit", "cv") + " --scheme group-group --by plot --model lasso": MEMORY,
    FIT.replace("fit", "cv") + " --scheme group-group --by block --model lasso": "predictions",
    f"{FIT} --model bayes-b --set draws=100000": MEMORY,
    f"{FIT} --model bayes-b --fixed plot": MEMORY,
    f"{FIT} --model reaction-norm {SEASONS}": MEMORY,
    f"{FIT} --model cgm-wgp {SEASONS}": MEMORY,
    f"{FIT} --model cgm-wgp {SEASONS} --sampler smc": "5,000",
    f"grow --traits large.csv {SEASONS} --daily": MEMORY,
    f"select large.csv --n {LINES} --genotypes large.bed": MEMORY,
    "simulate genebank --accessions 500000 --markers 1000000": MEMORY,
    "ancestry --genotypes large.bed --k 51": "50",
    "ancestry --genotypes many.bed --k 5": MEMORY,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oversize")
    write_inputs(folder, lines=100, markers=100, hybrids=10, trials=4)
    values = np.random.default_rng(0).normal(1000, 100, LINES)
    pd.DataFrame(
        {"id": write_plink(folder / "large", LINES, LINES), "environment": "trial_2008"}
        | {"y": values, "AM": values, "plot": np.arange(LINES) % 6000}
        | {"block": np.arange(LINES) % 200}
        | {"trait": "y", "predicted": values, "gebv": values - 1000}
    ).to_csv(folder / "large.csv", index=False)
    write_plink(folder / "many", 100_000, 100)
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("command", OVERSIZE)
def test_an_oversize_job_is_refused(command, folder):
    run = subprocess.run(
        ["bash", "-c", f'{CAPS}; exec "$0" -m sowcast {command} --out result', sys.executable],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 2, run.stderr
    assert OVERSIZE[command] in run.stderr.splitlines()[-1]
    assert not (folder / "result").exists()
