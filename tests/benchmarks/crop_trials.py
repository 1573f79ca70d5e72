"""`cgm-wgp` on real trials: the time of one fit, or its accuracy at a site that was left out."""

import argparse
from functools import partial

import pandas as pd
from scipy import stats

import sowcast
from tests.benchmarks.harness import SHARED_DATA, call, report

LARGE = 100
"""Environments with fewer records do not count towards r."""


def flowering(species):
    return "flowering_days", {"crop": "phenology", "options": {"crop.species": species}}


def grain(moisture):
    observe = [f"yield_t_ha=grain:t/ha@{moisture}%", "silking_days=silking"]
    return "yield_t_ha", {"crop": "muchow-field", "observe": observe}


SETS = {
    "rice": flowering("rice"),
    "maize_inbreds": flowering("maize"),
    "barley": flowering("barley"),
    "maize": grain(15.5),
    "drops": grain(15),
}


def accuracy(data, trait, how, scheme, models, workers):
    """With the first model's lead over each, and its 95% interval, paired by site."""
    rows, site = [], pd.Series(data.records.labels("site"), data.records.environments)
    for model in models:
        own = how if model == "cgm-wgp" else {}
        found = sowcast.cross_validate(
            data, trait, model=model, scheme=scheme, by="site", workers=workers, **own
        ).predictions.query("trait == @trait")
        large = found.groupby("environment").filter(lambda rows: len(rows) > LARGE)
        r = large.groupby("environment")["predicted"].corr(large["observed"])
        lead = (rows[0]["each"] if rows else r) - r
        lead = lead.groupby(site.groupby(level=0).first()).mean()
        rows.append(
            {
                "model": model,
                "each": r,
                "r": r.mean(),
                "rmse": ((found["predicted"] - found["observed"]) ** 2).mean() ** 0.5,
                "coverage": found["observed"].between(found["low"], found["high"]).mean(),
                "lead": lead.mean(),
                "±": stats.t.ppf(0.975, len(lead) - 1) * lead.sem(),
            }
        )
    return pd.DataFrame(rows).drop(columns="each").round(3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--scheme", action="append", default=[], help="cv0 or cv00; else one fit")
    parser.add_argument("--models", nargs="+", default=["cgm-wgp", "reaction-norm", "gblup"])
    parser.add_argument("--workers", type=int)
    asked = parser.parse_args()
    for name in asked.sets:
        folder, (trait, how) = SHARED_DATA / name, SETS[name]
        files = {kind: folder / f"{kind}.csv" for kind in ("phenotypes", "environments", "weather")}
        data = sowcast.load(folder / "genotypes.csv.gz", **files)
        for scheme in asked.scheme:
            table = accuracy(data, trait, how, scheme, asked.models, asked.workers)
            print(f"{name}, {scheme}\n{table.to_string(index=False)}", flush=True)
        if not asked.scheme:
            fit = partial(sowcast.fit, data, trait, workers=asked.workers)
            ours, rival = partial(fit, "cgm-wgp", **how), partial(fit, "reaction-norm")
            report(f"One fit of {name}", call(ours), call(rival, 1), "reaction-norm")


if __name__ == "__main__":
    main()
