import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sowcast
from sowcast.cli import main
from sowcast.data.genotypes import Genotypes
from sowcast.errors import InputError
from sowcast.selection.select import select

IDS = list("abcdef")
LINES = pd.DataFrame({"id": IDS, "family": list("xxxyyz")})


def predictions(trait, gebv, mean=0.0, ids=IDS, **columns):
    gebv = np.array(gebv, float)
    table = {"id": ids, "trait": trait, "predicted": mean + gebv, "gebv": gebv}
    return pd.DataFrame(table | columns)


YIELD = predictions("yield", [500, 300, 100, -100, -300, -500], 3000, records=[1, 0, 2, 0, 0, 0])
PROTEIN = predictions("protein", [-5, 1, 5, -2, 4, -3], 35)


def chosen(*arguments, **criteria):
    return "".join(select(*arguments, **criteria).chosen["id"])


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({}, "cbe"),
        ({"weights": {"yield": 1}}, "abc"),
        ({"weights": {"yield": 1, "protein": -3}}, "adf"),
        ({"weights": {"yield": 1, "protein": 1}, "per_unit": True}, "abc"),
        ({"minimum": {"protein": 36}}, "bce"),
        ({"maximum": {"protein": 34}}, "adf"),
        ({"weights": {"Yield": 1, "PROTEIN": -3}}, "adf"),
        ({"weights": {"YIELD": 1}, "maximum": {"Yield.Records": 1}}, "abd"),
        ({"minimum": {"Protein": 36}}, "bce"),
        ({"weights": {"yield": 1}, "maximum": {"yield.records": 1}}, "abd"),
        ({"weights": {"yield": 1}, "untested": True}, "bde"),
        ({"weights": {"yield": 1}, "checks": "b"}, "acd"),
        ({"weights": {"yield": 1}, "lines": LINES, "quotas": {"family": 2}}, "abd"),
        ({"weights": {"yield": 1}, "lines": LINES, "quotas": {"family": "1:"}}, "adf"),
        ({"weights": {"yield": 1}, "lines": LINES, "quotas": {"family:x": 0, "family": 2}}, "def"),
    ],
)
def test_lists_worked_out_by_hand(criteria, expected):
    assert chosen([YIELD, PROTEIN], 3, **criteria) == expected
    assert chosen([PROTEIN[::-1], YIELD.sample(frac=1, random_state=0)], 3, **criteria) == expected


def test_the_index_the_gains_and_the_differences_from_checks():
    found = select([YIELD, PROTEIN], 2, weights={"yield": 2}, checks=["f"], lines=LINES)
    assert found.chosen["index"].tolist() == pytest.approx(np.array([1000, 600]) / 140_000**0.5)
    assert found.chosen["yield_vs_f"].tolist() == [1000, 800]
    assert found.chosen["family"].tolist() == ["x", "x"]
    gains = found.gains.set_index("trait")["gain"].to_dict()
    assert gains == pytest.approx({"yield": 400 - 100, "protein": -2 - 0.6})


def test_the_headline_shows_what_it_ranks_by_and_in_which_direction():
    one = sowcast.select(YIELD, 2, weights={"yield": -1}).outcome
    assert "ranked by gebv, taking less yield as better" in one.answer
    assert one.headline["yield_gebv"].is_monotonic_increasing
    two = sowcast.select([YIELD, PROTEIN], 3, weights={"yield": 1, "protein": -2}).outcome
    assert "taking more yield and less protein as better" in two.answer
    assert two.headline["index"].is_monotonic_decreasing


def test_the_answer_names_the_environments():
    both = [predictions("yield", [3, 0], 9, ["a", "b"], environment=name) for name in "XY"]
    assert sowcast.select(both, 1).outcome.answer.endswith("mean of 2 environments: X, Y.")
    for tables in (both, both[1:]):
        answer = sowcast.select(tables, 1, environment="Y").outcome.answer
        assert "Nothing shows that to be specific to Y for yield" in answer
    both[0]["gebv"] *= -1
    assert sowcast.select(both, 1, environment="Y").outcome.answer.endswith("That is in Y.")
    assert "That is" not in sowcast.select(YIELD, 1).outcome.answer


def test_environments_are_averaged_unless_named_and_a_rich_one_favours_nobody():
    rich = predictions("yield", [3, 0], 100, ["a", "b"], environment="rich")
    poor = predictions("yield", [-1, 4, 1.5], 10, ["a", "b", "c"], environment="poor")
    assert select([rich, poor], 3).chosen["yield_predicted"].tolist() == [57, 56.5, 56]
    assert chosen([rich, poor], 3, minimum={"yield": 56.2}) == "bc"
    assert chosen([rich, poor, PROTEIN], 1, weights={"yield": 1}, environment="rich") == "a"


@given(st.permutations(range(6)), st.integers(0, 1), st.integers(1, 3), st.integers(3, 4))
def test_quotas_by_one_column_give_the_best_list_there_is(gebv, least, most, n):
    families, value = dict(LINES.to_numpy()), dict(zip(IDS, gebv, strict=True))
    totals = [
        sum(map(value.get, ids))
        for size in range(n + 1)
        for ids in itertools.combinations(IDS, size)
        if all(least <= [families[id] for id in ids].count(name) <= most for name in "xyz")
    ]
    ids = chosen(predictions("t", gebv), n, lines=LINES, quotas={"family": f"{least}:{most}"})
    assert sum(map(value.get, ids)) == max(totals)


def test_the_limit_on_relatedness_holds_and_swaps_beat_a_plain_walk():
    rng = np.random.default_rng(0)
    parents = rng.integers(0, 3, (40, 120))
    dosages = np.where(rng.random((600, 120)) < 0.7, parents[rng.integers(40, size=600)], 1.0)
    dosages[rng.random(dosages.shape) < 0.05] = np.nan
    ids = [f"L{number:03}" for number in range(600)]
    centred = np.nan_to_num(dosages - np.nanmean(dosages, axis=0))
    products = centred @ centred.T
    related = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    expected = []
    for line in range(600):
        if all(related[line, other] <= 0.18 for other in expected):
            expected.append(line)
    genotypes = Genotypes.from_dosages(ids[::-1], map(str, range(120)), dosages[::-1])
    table = predictions("t", -np.arange(600), ids=ids)
    found = select(table, 100, genotypes=genotypes, max_relatedness=0.18)
    rows = [ids.index(line) for line in found.chosen["id"]]
    assert expected[-1] > 256
    assert (len(rows), -sum(rows)) > (len(expected), -sum(expected))
    pairs = related[np.ix_(rows, rows)][np.triu_indices(len(rows), 1)]
    assert pairs.max() < 0.1801
    assert found.diversity["mean_relatedness"][0] == pytest.approx(pairs.mean(), abs=1e-6)
    assert f"Only {len(rows)} of the 100" in found.doubts[0]


def test_a_diverse_list_keeps_its_quotas_and_counts_culled_lines_as_candidates():
    dosages = np.array([[0, 0, 0], [0, 0, 0], [2, 0, 0], [0, 0, 0], [2, 2, 0], [2, 2, 2]])
    diverse = {"genotypes": Genotypes.from_dosages(IDS, "mno", dosages), "keep_diversity": 0.4}
    assert chosen(YIELD, 2, **diverse) == "ac"
    assert chosen(YIELD, 2, **diverse, lines=LINES, quotas={"family:y": "1:"}) == "ae"
    with pytest.raises(InputError, match=r"The most was 0\.409"):
        select(YIELD, 2, **diverse | {"keep_diversity": 0.5}, minimum={"yield": 3000})


def test_twelve_barley_parents_gain_eight_at_the_diversity_that_cost_a_walk_a_fifth(shared):
    folder = shared / "barley_parents"
    data = sowcast.load(folder / "genotypes.csv.gz", folder / "phenotypes.csv")
    table, p = sowcast.fit(data, "Yield").predict(data.genotypes), data.genotypes.frequencies
    share = 0.157 / np.mean(2 * p * (1 - p))
    found = select(table, 12, genotypes=data.genotypes, keep_diversity=share)
    assert found.diversity["gene_diversity"][0] >= 0.157
    assert found.gains["gain"][0] >= 8.0
    again = select(table[::-1], 12, genotypes=data.genotypes, keep_diversity=share)
    assert again.chosen["id"].tolist() == found.chosen["id"].tolist()


def test_a_quota_that_culling_leaves_unfilled_is_a_doubt():
    found = select(YIELD, 3, minimum={"yield": 2600}, lines=LINES, quotas={"family": "1:"})
    assert found.chosen["id"].tolist() == ["a", "b", "d"]
    assert found.doubts == ["Some quotas could not be filled: family z has 0 of 1."]


def test_an_index_that_was_guessed_or_that_holds_noise_is_a_doubt():
    (doubt,) = select([YIELD, PROTEIN], 3).doubts
    assert "yield and protein count alike" in doubt
    noise = PROTEIN.assign(reliability=1e-9)
    (doubt,) = select([YIELD, noise], 3, weights={"yield": 1, "protein": 1}).doubts
    assert "protein have a reliability of about 0" in doubt


def test_one_table_of_two_traits_needs_weights_only_if_both_would_count():
    both = pd.concat([YIELD, PROTEIN])
    assert chosen(both, 3, minimum={"protein": 36}) == "bce"
    with pytest.raises(InputError, match=r"predicts yield and protein.*--weight yield=1"):
        select(both, 3)


def test_the_list_keeps_the_risk_over_years():
    assert select(YIELD.assign(p10=range(6)), 2).chosen["yield_p10"].tolist() == [0, 1]


def test_lines_that_are_left_out_are_named(caplog):
    assert chosen([YIELD, PROTEIN[1:]], 9) == "cbedf"
    assert "1 lines that lack a trait of the index: a." in caplog.text


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"n": 0}, "1 or more"),
        ({"weights": {"yeild": 1}}, "Did you mean 'yield'"),
        ({"weights": {"yield": "nan"}}, "not a number"),
        ({"minimum": {"protein": 350}}, "runs from 30 to 40"),
        ({"minimum": {"yield.p10": 0}}, "no 'p10'"),
        ({"checks": "A"}, "Did you mean 'a'"),
        ({"environment": "Ames"}, "same in every environment"),
        ({"quotas": {"family": 1}}, "needs a table of lines"),
        ({"quotas": {"family": "3:1"}, "lines": LINES}, "such as 2:5"),
        ({"quotas": {"family": "2:"}, "lines": LINES}, "at least 6 lines"),
        ({"quotas": {"family:w": 1}, "lines": LINES}, "has family 'w'"),
        ({"max_relatedness": 0.5}, "needs the lines' genotypes"),
        ({"keep_diversity": 0.5}, "needs the lines' genotypes"),
        ({"keep_diversity": 90}, "from 0 to 1"),
        ({"max_relatedness": 50}, "between 0"),
        ({"predictions": [YIELD, YIELD]}, "more than once"),
        ({"predictions": [YIELD, YIELD.assign(environment="Ames")]}, "more than once"),
        ({"predictions": PROTEIN, "untested": True}, "no column 'records'"),
        ({"predictions": YIELD.drop(columns="gebv")}, "no column 'gebv'"),
    ],
)
def test_what_cannot_be_meant_is_refused(criteria, message):
    with pytest.raises(InputError, match=message):
        select(**{"predictions": [YIELD, PROTEIN], "n": 3} | criteria)


@pytest.mark.parametrize("out", ["chosen.csv", "chosen.xlsx", "folder"])
def test_the_command(tmp_path, monkeypatch, out, capsys):
    monkeypatch.chdir(tmp_path)
    for name, table in {"yield": YIELD, "protein": PROTEIN}.items():
        sowcast.write_table(table.replace({"id": {"b": "=1+1"}}), f"{name}.csv")
    command = ["select", "yield.csv", "protein.csv", "--n", 2, "--min", "protein=33", "--out"]
    assert main([*command, out]) == 0
    assert "+200 in yield" in capsys.readouterr().out
    written = sowcast.read_table("folder/chosen.csv" if out == "folder" else out)
    assert written.labels("id").tolist() == ["=1+1", "c"]
    assert main([*command, "yield.csv"]) == 2


def test_a_limit_makes_a_soynam_list_more_diverse_and_the_report_gives_the_cost(shared):
    genotypes = sowcast.read_genotypes(shared / "soynam" / "genotypes.csv.gz")
    trials = pd.read_csv(shared / "soynam" / "phenotypes_sparse.csv").iloc[::4]
    table = sowcast.fit(sowcast.load(genotypes, trials), "yield_t_ha").predict(genotypes)
    found = select(table, 50, genotypes=genotypes, max_relatedness=0.25)
    limited, plain = found.diversity.to_dict("records")
    assert limited["lines"] == 50
    assert limited["max_relatedness"] < 0.2501 < plain["max_relatedness"]
    assert limited["mean_relatedness"] < 0.6 * plain["mean_relatedness"]
    assert limited["gene_diversity"] > plain["gene_diversity"]
    assert plain["yield_t_ha_gain"] == pytest.approx(
        table["gebv"].nlargest(50).mean() - table["gebv"].mean()
    )
    assert 0 < limited["yield_t_ha_gain"] < plain["yield_t_ha_gain"]
    assert "changes the gain by -" in found.outcome.answer


def test_parents_are_chosen_by_the_additive_part():
    table = YIELD.assign(additive=[0, 50, 300, -100, 200, -450])
    assert chosen(table, 3, weights={"yield.additive": 1}) == "ceb"
    with pytest.raises(InputError, match="yield have no additive"):
        select(YIELD, 3, weights={"yield.additive": 1})


def test_a_trait_is_named_as_loosely_as_a_column_unless_that_is_ambiguous():
    term = YIELD.assign(trait="Grain yield - kg/ha|XX_001:1")
    assert chosen(term, 2, weights={"grain_yield": -1}) == "fe"
    assert chosen([YIELD, PROTEIN.assign(trait="Yield")], 2, weights={"Yield": 1}) == "ce"
    with pytest.raises(InputError, match="are the same trait"):
        select(YIELD, 2, weights={"yield": 1, "Yield": 2})


def test_predictions_tell_their_ploidy_and_which_way_the_genotypes_run(tmp_path):
    rng, ids = np.random.default_rng(0), [f"clone{line}" for line in range(30)]
    calls = pd.DataFrame(rng.binomial(4, 0.5, (30, 40)), ids).add_prefix("m")
    records = pd.DataFrame({"id": ids, "y": calls.sum(axis=1) + rng.normal(size=30)})
    fitted = sowcast.fit(sowcast.load(calls, records, ploidy=4), "y")
    fitted.predict(calls).to_csv(path := tmp_path / "predictions.csv", index=False)
    told = select(fitted.predict(calls).drop(columns="model_ploidy"), 5, genotypes=calls, ploidy=4)
    pd.testing.assert_frame_equal(select(path, 5, genotypes=calls.T).chosen, told.chosen)
    with pytest.raises(InputError, match="ploidy 4, not 6"):
        select(path, 5, genotypes=calls, ploidy=6)
