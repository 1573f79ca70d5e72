"""What `crosses` and `training-set` promise, when a few loci that are no markers decide a trait."""

import numpy as np
import pandas as pd
import pytest

import sowcast
from sowcast.interfaces import Genotypes
from tests.breeding.meiosis import Genome

GENOME = Genome(7, 60)


def causal(genome):
    """Thirty loci, evenly spaced."""
    return np.arange(7 * genome.each) % (7 * genome.each // 30) == 0


def markers_of(plants, genome=GENOME):
    ids, kept = [f"L{number:04}" for number in range(len(plants))], ~causal(genome)
    names, dosages = genome.map["marker"][kept], plants.sum(axis=1)[:, kept]
    return Genotypes.from_dosages(ids, names, dosages, ploidy=plants.shape[1])


def trait_of(plants, rng, genome=GENOME):
    """The true effects and values, and records at a heritability of 0.5."""
    effects = rng.laplace(size=plants.shape[2]) * causal(genome)
    values = plants.sum(axis=1) @ effects
    ids = markers_of(plants, genome).lines
    return effects, values, pd.DataFrame({"id": ids, "y": rng.normal(values, values.std())})


def trained(lines, records):
    return sowcast.fit(sowcast.load(lines, records), "y", options={"terms": "additive"}, workers=1)


@pytest.mark.parametrize(
    ("each", "founders", "grown"),
    [(60, 10, 0), (30, 10, 0), (210, 10, 0), (210, 40, 0), (60, 10, 150)],
)
def test_a_training_set_gives_its_reliability_and_more_than_a_random_one(each, founders, grown):
    """With lines already grown, the heritability is estimated from them."""
    genome, found = Genome(7, each), []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        plants = genome.population(400 + grown, rng, founders)
        lines = markers_of(plants, genome)
        how = {"targets": pd.DataFrame({"id": lines.lines[:100]}), "workers": 1}
        for trait in range(4 if grown else 12):
            _, values, records = trait_of(plants, rng, genome)
            known = {"phenotypes": records[400:], "trait": "y"} if grown else {}
            if grown or not trait:
                tables = sowcast.training_set(lines, 60, **how, **known).tables
            found.append(tables["reliability"].loc[60, ["reliability", "at_random"]].tolist())
            chosen = lines.rows(tables["chosen"]["id"].to_numpy(object))
            for rows in chosen, rng.choice(np.arange(100, 400), 60, replace=False):
                model = trained(lines, records.iloc[np.r_[rows, 400 : 400 + grown]])
                gebv = model.effects_in(lines)["y"].breeding_values(lines)
                found[-1].append(np.nan_to_num(np.corrcoef(gebv[:100], values[:100])[0, 1]) ** 2)
    promised, given = np.mean(found, axis=0).reshape(2, 2)
    print("Chosen and at random: promised", promised.round(3), "gave", given.round(3))
    assert promised == pytest.approx(given, abs=0.04)
    assert given[0] > given[1]


def offspring(mothers, fathers, rng):
    """Of any even ploidy, by random bivalents."""
    gametes = []
    for plants in mothers, fathers:
        order = rng.permuted(np.indices(plants.shape[:2])[1], axis=1)
        shuffled = np.take_along_axis(plants, order[..., None], axis=1)
        gametes += [GENOME.gametes(its, rng) for its in np.split(shuffled, order.shape[1] // 2, 1)]
    return np.stack(gametes, axis=1)


def population(kind, rng):
    if kind in ("inbred", "outbred"):
        return GENOME.population(200, rng, 10, "dh" if kind == "inbred" else "f1")
    if kind == "two populations":
        return np.concatenate([GENOME.population(100, rng, 6, "f1") for _ in range(2)])
    if kind == "hybrids of two pools":
        return GENOME.cross(GENOME.population(200, rng, 6), GENOME.population(200, rng, 6), rng)
    founders = GENOME.population(20, rng, 10, "f1").reshape(10, 4, -1)
    return offspring(*founders[rng.integers(10, size=(2, 200))], rng)


@pytest.mark.parametrize(
    ("parents", "progeny"),
    [
        ("inbred", "dh"),
        ("outbred", "f1"),
        ("outbred", "dh"),
        ("two populations", "f1"),
        ("hybrids of two pools", "dh"),
        ("tetraploid", "f1"),
    ],
)
def test_the_sd_is_that_of_predicted_values_and_below_that_of_true_ones(parents, progeny):
    sds = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        plants = population(parents, rng)
        lines, (true, _, records) = markers_of(plants), trait_of(plants, rng)
        model, how = trained(lines, records), {"map": GENOME.map, "progeny": progeny}
        crosses = sowcast.crosses(model, lines, 1, **how).tables["all_crosses"]
        estimated = model.effects_in(lines)["y"].additive
        for cross in crosses.sample(20, random_state=seed).itertuples():
            pair = plants[lines.rows(np.array([cross.parent1, cross.parent2], object))]
            children = offspring(*pair[:, None].repeat(500, axis=1), rng)
            dosages = children.sum(axis=1) if progeny == "f1" else 2 * GENOME.gametes(children, rng)
            values = dosages[:, ~causal(GENOME)] @ estimated, dosages @ true
            sds.append([cross.sd, *np.std(values, axis=1)])
    promised, predicted, true = np.mean(sds, axis=0)
    error = np.sqrt(np.mean(np.diff(sds)[:, 0] ** 2)) / predicted
    print(f"Of predicted {promised / predicted:.3f} ± {error:.2f}, of true {promised / true:.2f}")
    assert predicted < true
    assert promised == pytest.approx(predicted, rel=0.02 if parents == "inbred" else 0.08)
