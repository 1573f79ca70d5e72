import numpy as np
import pandas as pd
import pytest

import sowcast
from sowcast.cli import main
from sowcast_plugins.breeding.training_set import search
from tests.breeding.meiosis import Genome

GENOME = Genome(3, 20)
GENOTYPES = GENOME.genotypes(GENOME.population(90, np.random.default_rng(0), founders=8))
IDS = GENOTYPES.lines


def listed(ids):
    return pd.DataFrame({"id": ids})


def reliabilities(genotypes, targets, training, records=1, captured=1):
    """From the REML projection, at a λ of 2."""
    p = genotypes.frequencies
    centred = genotypes.dosages() - 2 * p
    related = centred @ centred.T / (2 * p @ (1 - p))
    related = captured * related + (1 - captured) * np.diag(related.diagonal())
    targets, training = (genotypes.rows(np.array(its, object)) for its in (targets, training))
    inverse = np.linalg.inv(
        related[np.ix_(training, training)] + 2 * np.eye(len(training)) / records
    )
    projection = inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()
    between = related[np.ix_(targets, training)]
    return np.diag(between @ projection @ between.T) / related.diagonal()[targets]


def test_a_hundred_wheat_lines_reach_the_best_known_cdmean(shared):
    genotypes = sowcast.read_genotypes(shared / "wheat" / "genotypes.csv")
    lines = pd.read_csv(shared / "wheat" / "phenotypes.csv", dtype={"id": str})
    targets = lines[lines["fold"] == 1]
    outcome = sowcast.training_set(genotypes, 100, targets=targets)
    tables = outcome.tables
    cdmean = reliabilities(genotypes, targets["id"], tables["chosen"]["id"]).mean()
    assert cdmean >= 0.501
    assert f"CDmean, {cdmean:.4f}" in outcome.answer
    assert (
        tables["reliability"]["at_random"][100] < tables["reliability"]["reliability"][100] < cdmean
    )
    assert not tables["chosen"]["id"].isin(targets["id"]).any()


def test_no_exchange_improves_on_the_set_given_the_lines_already_grown():
    grown = pd.DataFrame({"id": [*IDS[:10], *IDS[:4], IDS[20]], "y": [*np.arange(14.0), np.nan]})
    known = {"phenotypes": grown, "trait": "y", "heritability": 0.5}
    lists = {"targets": listed(IDS[60:]), "candidates": listed(IDS[5:30])}
    tables = sowcast.training_set(GENOTYPES, 4, **known, **lists).tables
    chosen, records = tables["chosen"]["id"].tolist(), np.array([2] * 4 + [1] * 10)

    def after(new, captured=1):
        return reliabilities(GENOTYPES, IDS[60:], [*IDS[:10], *new], records, captured)

    centred = GENOTYPES.dosages() - GENOTYPES.means
    products = (centred @ centred.T)[np.triu_indices(90, 1)]
    expected = after(chosen, 1 - (centred.var(axis=0) ** 2).sum() / products.var())
    assert tables["targets"]["after"].to_numpy() == pytest.approx(expected, abs=1e-5)
    for line in chosen:
        for other in set(IDS[10:30]) - {*chosen}:
            assert after({*chosen, other} - {line}).mean() < after(chosen).mean() + 1e-6


def test_heats_lose_little_and_no_order_of_the_file_matters(monkeypatch):
    whole = sowcast.training_set(GENOTYPES, 8).tables
    backwards = sowcast.training_set(GENOTYPES.take_lines(np.arange(90)[::-1]), 8, seed=5).tables
    assert backwards["chosen"].equals(whole["chosen"])
    for name, size in {"_FINALISTS": 30, "_HEAT": 30, "_HEAT_MARKERS": 30}.items():
        monkeypatch.setattr(search, name, size)
    screened = sowcast.training_set(GENOTYPES, 8).tables["reliability"].iloc[-1]
    lead = whole["reliability"]["reliability"][8] - screened["at_random"]
    assert screened["reliability"] - screened["at_random"] > 0.8 * lead > 0


def test_the_command_writes_a_list_and_takes_targets_without_a_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(GENOTYPES.dosages(), IDS, GENOME.map["marker"]).to_csv("g.csv", index_label="id")
    (tmp_path / "targets.txt").write_text("\n".join(IDS[3:]) + "\n")
    command = [
        "training-set",
        "--genotypes",
        "g.csv",
        "--targets",
        "targets.txt",
        "--out",
        "chosen.csv",
        "--n",
    ]
    assert main([*command, "4"]) == 2
    assert main([*command, "3"]) == 0
    written = pd.read_csv("chosen.csv")
    assert (list(written), sorted(written["id"])) == (["rank", "id"], list(IDS[:3]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": listed(["L0001", "nobody"])}, "row .*'nobody' is not in"),
        ({"targets": listed(IDS)}, "list them in --candidates"),
        ({"trait": "y"}, "go together"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(sowcast.InputError, match=message):
        sowcast.training_set(GENOTYPES, 5, **options)
