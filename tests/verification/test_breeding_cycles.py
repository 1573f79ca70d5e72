"""Ten cycles of crossing, doubling and phenotyping, with causal loci that are no markers."""

from functools import partial

import numpy as np
import pandas as pd

import sowcast
from tests.breeding.meiosis import Genome

GENOME = Genome(7, 40)
CAUSAL = np.arange(280) % 4 == 0
CYCLES, REPLICATES, CROSSES, FAMILY = 10, 24, 10, 12


def top_lines(count, model, lines):
    """The best lines in equally many crosses: all pairs of 5, a ring of 10, or 20 once each."""
    best = np.argsort(-model.effects_in(lines, coding="same")["y"].breeding_values(lines))
    first = np.arange(CROSSES)
    pairs = {5: np.triu_indices(5, 1), 10: (first, np.roll(first, 1)), 20: (first, first + 10)}
    return best[np.array(pairs[count])]


def planned(share, model, lines):
    how = {"map": GENOME.map, "keep_diversity": share, "coding": "same", "workers": 1}
    crosses = sowcast.crosses(model, lines, CROSSES, **how).tables["crosses"]
    return np.array([lines.rows(crosses[its].to_numpy(object)) for its in ("parent1", "parent2")])


def programme(choose, replicate):
    """The last cycle's gain, in genetic SDs of the first, and the gene diversity left."""
    rng = np.random.default_rng(replicate)
    plants = first = GENOME.population(CROSSES * FAMILY, rng)
    effects = rng.normal(size=len(CAUSAL)) * CAUSAL
    start, trials = plants.sum(axis=1) @ effects, []
    for cycle in range(CYCLES):
        trials = [*trials[-1:], (plants, rng.normal(plants.sum(axis=1) @ effects, start.std()))]
        tested, records = map(np.concatenate, zip(*trials, strict=True))
        training, lines = (
            GENOME.genotypes(its, name).take_markers(np.flatnonzero(~CAUSAL))
            for its, name in ((tested, "T"), (plants, f"C{cycle}-"))
        )
        if not (lines.variances.any() and (plants @ effects).std() > 1e-9):
            break
        data = sowcast.load(training, pd.DataFrame({"id": training.lines, "y": records}))
        model = sowcast.fit(data, "y", options={"terms": "additive"}, workers=1)
        parents = plants[choose(model, lines).repeat(FAMILY, axis=1)]
        plants = GENOME.progeny(*parents, "dh", rng)
    p, before = (its.mean(axis=(0, 1)) for its in (plants, first))
    gain = (2 * p @ effects - start.mean()) / start.std()
    return gain, p @ (1 - p) / (before @ (1 - before))


def mean_and_se(values):
    return values.mean(axis=0), values.std(axis=0, ddof=1) / len(values) ** 0.5


def test_plans_end_above_crossing_the_top_lines_with_more_diversity_left():
    """Run with -s to see the figures. Twenty top lines are nearly as good, but leave less."""
    ways = {
        "default": partial(planned, None),
        "no limit": partial(planned, 0),
        **{f"top {count}": partial(top_lines, count) for count in (5, 10, 20)},
    }
    ends = {
        name: np.array([programme(choose, replicate) for replicate in range(REPLICATES)])
        for name, choose in ways.items()
    }
    leads = {name: mean_and_se(ends["default"] - its) for name, its in ends.items()}
    for name, its in ends.items():
        print(name, "gain, diversity; their SEs; the lead over it; its SEs:")
        print(*np.round([*mean_and_se(its), *leads[name]], 3))
    for rival in "top 5", "top 10":
        assert (leads[rival][0] > 2 * leads[rival][1]).all()
    lead, se = leads["top 20"]
    assert lead[0] > -se[0] and lead[1] > 2 * se[1]
