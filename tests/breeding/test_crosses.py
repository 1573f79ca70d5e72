import attrs
import numpy as np
import pandas as pd
import pytest

import sowcast
from sowcast.cli import main
from sowcast.genetics import f1_genotypes
from tests.breeding.meiosis import Genome

GENOME = Genome(3, 20)
MAP = GENOME.map
PLANTS = GENOME.population(40, np.random.default_rng(0), founders=8)
PARENTS = GENOME.genotypes(PLANTS)
IDS = PARENTS.lines
PAIR = ["parent1", "parent2"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    values = PARENTS.dosages() @ rng.normal(size=(60, 2)) + rng.normal(0, 2, (40, 2)) + [100, 40]
    return sowcast.load(PARENTS, pd.DataFrame({"id": IDS, "y": values[:, 0], "oil": values[:, 1]}))


@pytest.fixture(scope="module")
def models(data):
    return [sowcast.fit(data, "y"), sowcast.fit(data, "oil", min_maf=0.2)]


def plan(models, n=5, genotypes=PARENTS, **options):
    return sowcast.crosses(models, genotypes, n, **{"map": MAP} | options)


def test_an_index_has_the_mean_and_sd_that_select_gives_simulated_progeny(models):
    best = plan(models, weight={"y": 2, "oil": -1}).tables["crosses"].iloc[0]
    pair = PLANTS[PARENTS.rows(best[PAIR].to_numpy(object))][:, None].repeat(8000, axis=1)
    progeny = GENOME.genotypes(GENOME.progeny(*pair, "dh", np.random.default_rng(2)), "P")
    y, oil = (model.predict(progeny, coding="same") for model in models)
    sd_y, sd_oil = (model.predict(PARENTS)["gebv"].std() for model in models)
    index = 2 * y["gebv"] / sd_y - oil["gebv"] / sd_oil
    assert best["mean"] == pytest.approx(index.mean(), abs=0.04 * index.std())
    assert best["sd"] == pytest.approx(index.std(), rel=0.025)
    assert best["oil_mean"] == pytest.approx(oil["predicted"].mean(), abs=0.04 * best["oil_sd"])
    assert best["oil_sd"] == pytest.approx(oil["predicted"].std(), rel=0.025)


def test_one_trait_stays_in_its_units_even_if_less_is_better(models):
    crosses = plan(models[0], 1000, weight={"Y": -3}, selected=0.5).tables["crosses"]
    predicted = models[0].predict(PARENTS).set_index("id")["predicted"]
    midparent = sum(predicted[crosses[its]].to_numpy() for its in PAIR) / 2
    assert len(crosses) == 40 * 39 / 2
    assert crosses["mean"].to_numpy() == pytest.approx(midparent)
    assert crosses["usefulness"].to_numpy() == pytest.approx(midparent - 0.7978846 * crosses["sd"])
    assert crosses["usefulness"].round(6).is_monotonic_increasing


def test_a_plan_keeps_its_limits_and_stays_under_the_frontier(models):
    tables = plan(models[0], 8, max_uses=2, keep_diversity=0.95).tables
    parents, uses = tables["parents"], tables["crosses"][PAIR].stack().value_counts()
    assert (len(tables["crosses"]), uses.max()) == (8, 2)
    assert parents.set_index("id")["crosses"][uses.index].tolist() == uses.tolist()
    p, whole = parents["contribution"] @ PARENTS.dosages()[PARENTS.rows(parents["id"])] / 2, PARENTS
    kept = (p @ (1 - p)) / (whole.frequencies @ (1 - whole.frequencies))
    assert kept == pytest.approx(tables["plans"]["diversity_kept"][0])
    assert kept >= 0.95 > tables["plans"]["diversity_kept"][1]
    gains = parents["breeding_value"] - parents["breeding_value"].mean()
    assert gains @ parents["optimal_contribution"] > gains @ parents["contribution"] > 0


def test_every_place_is_filled_where_a_greedy_plan_would_strand_a_parent(models):
    for start in range(3):
        some = pd.DataFrame({"id": IDS[start : start + 4]})
        outcome = plan(models[0], 5, parents=some, max_uses=2)
        assert outcome.tables["parents"]["crosses"].tolist() == [2] * 4
        assert "Only 4 of the 5" in outcome.doubts[0]


def test_neither_order_nor_counted_allele_matters(data):
    def named(genotypes, counted, other):
        return attrs.evolve(
            genotypes, markers=genotypes.markers.assign(counted=counted, other=other)
        )

    ours = named(PARENTS, "A", "G")
    model = sowcast.fit(attrs.evolve(data, genotypes=ours), "y")
    theirs = ours.as_markers(ours.markers, np.arange(60), np.ones(60, bool))
    theirs = (
        named(theirs, "G", "A").take_lines(np.arange(40)[::-1]).take_markers(np.arange(60)[::-1])
    )
    one, other = (plan(model, genotypes=its, keep_diversity=0.9) for its in (ours, theirs))
    pd.testing.assert_frame_equal(one.tables["crosses"], other.tables["crosses"])


def test_a_model_of_several_traits_serves(data):
    model = sowcast.fit(data, ["y", "oil"], "multi-trait")
    best = plan(model, weight={"oil": 1}).tables["crosses"].iloc[0]
    predicted = model.predict(PARENTS).pivot(index="id", columns="trait", values="predicted")
    assert best[["y_mean", "mean"]].tolist() == pytest.approx(
        predicted.loc[best[PAIR], ["y", "oil"]].mean().tolist()
    )


def test_what_is_left_out_is_said(models):
    unmapped = plan(models[0], map=None)
    assert unmapped.tables["crosses"][["sd", "usefulness"]].isna().all(axis=None)
    assert unmapped.tables["all_crosses"]["mean"].round(6).is_monotonic_decreasing
    assert "no genetic map" in unmapped.doubts[-1]
    assert "no place on the map" in plan(models[0], map=MAP[10:]).doubts[-1]
    outbred = GENOME.genotypes(GENOME.cross(PLANTS, PLANTS[::-1], np.random.default_rng(0)), "F")
    assert "phases are not read" in plan(models[0], genotypes=outbred).answer
    assert "rough" in plan(models[0], genotypes=outbred.take_lines(np.arange(9))).doubts[-1]
    unmapped = plan(models[0], genotypes=outbred, map=None, progeny="f1")
    assert unmapped.tables["crosses"]["sd"].isna().all()
    assert "heterozygous parents without phase" in unmapped.doubts[-1]


def test_by_default_a_plan_keeps_as_much_diversity_as_its_size_allows(models):
    for n, least in {1: 0, 2: 0.5, 5: 0.8, 12: 0.9}.items():
        outcome = plan(models[0], n, selected=1)
        asked = plan(models[0], n, selected=1, keep_diversity=least)
        assert outcome.tables["plans"]["diversity_kept"][0] >= least
        assert outcome.tables["crosses"].equals(asked.tables["crosses"])
        assert outcome.doubts == []
    assert "--keep-diversity 0." in outcome.answer
    for options in {"keep_diversity": 0}, {"progeny": "f1", "map": None}:
        assert len(plan(models[0], 12, selected=1, **options).tables["plans"]) == 1


@pytest.mark.parametrize("parents", [2, 5, 30])
def test_the_default_neither_fails_nor_costs_much_with_few_parents_or_one_tester(models, parents):
    some = pd.DataFrame({"id": IDS[:parents], "role": ["tester"] + ["line"] * (parents - 1)})
    for options in {}, {"between": "role"}, {"between": "role", "max_uses": 2}:
        tables = plan(models[0], 10, parents=some, **options).tables
        free = plan(models[0], 10, parents=some, keep_diversity=0, **options).tables["crosses"]
        assert len(tables["crosses"]) == len(free)
        assert tables["plans"]["usefulness"][0] >= tables["all_crosses"]["usefulness"].mean() - 0.01


def test_each_trait_is_also_given_in_its_own_units(models):
    outcome = plan(models, weight={"y": 2, "oil": -1})
    oil, tables = models[1].predict(PARENTS).set_index("id")["predicted"], outcome.tables
    for table in outcome.headline, tables["all_crosses"]:
        midparent = sum(oil[table[its]].to_numpy() for its in PAIR) / 2
        assert table["oil_mean"].to_numpy() == pytest.approx(midparent, abs=1e-3)
    assert tables["plans"]["oil_mean"][0] == pytest.approx(tables["crosses"]["oil_mean"].mean())
    parents = tables["parents"].set_index("id")["oil_breeding_value"]
    assert parents[oil.index].to_numpy() == pytest.approx(oil.to_numpy())
    assert f"In oil the plan averages {tables['plans']['oil_mean'][0]:.4g}" in outcome.answer


@pytest.mark.parametrize("name", ["gblup", "factor-analytic"])
def test_untested_hybrids_are_ranked_as_predict_ranks_their_written_out_genotypes(name):
    rng, pairs = (
        np.random.default_rng(3),
        np.indices((20, 20)).reshape(2, -1) + np.array([[0], [20]]),
    )
    hybrids = f1_genotypes(PARENTS, *pairs)
    pedigree = pd.DataFrame(
        {"id": hybrids.lines, "parent1": IDS[pairs[0]], "parent2": IDS[pairs[1]]}
    )
    dosages = hybrids.dosages()
    values = dosages @ rng.normal(size=60) + (dosages == 1) @ rng.normal(1, 1, 60)
    records = pedigree[["id"]].assign(y=values + rng.normal(size=400)).sample(120, random_state=0)
    data = sowcast.load(PARENTS, records.assign(environment=[*"AB"] * 60), pedigree=pedigree)
    options = {"terms": "additive,dominance"} if name == "gblup" else {}
    model = sowcast.fit(data, "y", name, options=options)
    groups = pd.DataFrame({"id": IDS, "pool": ["dent"] * 20 + ["flint"] * 20})
    tables = plan(
        model, map=None, progeny="f1", parents=groups, between="pool", pedigree=pedigree
    ).tables
    written = model.predict(hybrids).merge(pedigree)
    assert (written["gebv"] - written["additive"]).std() > 1
    untested = written[written["records"] == 0].merge(tables["all_crosses"], how="outer", on=PAIR)
    assert untested["mean"].to_numpy() == pytest.approx(untested["predicted"], abs=1e-3)
    assert (tables["all_crosses"]["sd"] == 0).all()
    ability = written.groupby("parent2")["gebv"].mean() - written["gebv"].mean()
    found = tables["parents"].set_index("id")["combining_ability"][ability.index]
    assert found.to_numpy() == pytest.approx(ability, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": {}}, "Say what each counts for"),
        ({"weight": {"oli": 1}}, "Did you mean 'oil'"),
        ({"weight": {"y": "much"}}, "takes NAME=VALUE"),
        ({"map": MAP.assign(cM=MAP["cM"] * 1e6)}, "base pairs"),
        ({"map": MAP.assign(cM=MAP["cM"] / 100)}, "Morgans"),
        ({"map": MAP.assign(marker=MAP["marker"] + "x")}, "under the names"),
        ({"map": MAP[::3]}, "has no cM for"),
        ({"map": pd.concat([MAP, MAP[:1].assign(cM=5)])}, "with other values"),
        ({"parents": pd.DataFrame({"id": IDS[:1]})}, "needs two parents"),
        ({"between": "pool"}, "needs --parents"),
        ({"n": 1, "keep_diversity": 1}, "The most was 0"),
    ],
)
def test_what_cannot_be_meant_is_refused(models, options, message):
    with pytest.raises(sowcast.InputError, match=message):
        plan(models, **{"weight": {"y": 1}} | options)


def test_the_command_takes_shared_models_and_the_genotype_files_own_map(
    models, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for model in models:
        model.save(f"{model.terms.trait}.sowcast")
    (tmp_path / "y.sowcast.private").unlink()
    MAP.join(pd.DataFrame(PARENTS.dosages().T, columns=IDS)).to_csv("g.csv", index=False)
    command = "crosses y.sowcast oil.sowcast --genotypes g.csv --n 5 --weight y=2 --weight oil=1"
    assert main([*command.split(), "--out", "plan.csv"]) == 0
    expected = plan(models, weight={"y": 2, "oil": 1}).tables["crosses"]
    pd.testing.assert_frame_equal(pd.read_csv("plan.csv"), expected)


def test_a_table_of_0_and_1_ranks_alike_in_either_coding_but_crosses_must_know_which():
    table = pd.DataFrame(PARENTS.dosages() > 1, IDS, PARENTS.markers["name"]).astype(int)
    rng = np.random.default_rng(3)
    values = np.tile(table.to_numpy() @ rng.normal(size=60), 2) + rng.normal(0, 2, 80)
    trials = np.repeat(["A", "B"], 40)
    records = pd.DataFrame({"id": np.tile(IDS, 2), "environment": trials, "y": values})
    unsaid, said = (
        sowcast.fit(sowcast.load(table, records, options=options), "y")
        for options in ({}, {"reader.coding": "0/1"})
    )
    for column in "gebv", "additive":
        found, expected = (model.predict(table)[column] for model in (unsaid, said))
        np.testing.assert_allclose(found, expected, atol=0.01 * expected.std())
    with pytest.raises(sowcast.InputError, match="1 could mean two things"):
        plan(unsaid, genotypes=table)
    assert len(plan(said, genotypes=table).tables["crosses"]) == 5
    backcross = plan(unsaid, genotypes=table, progeny="f1", options={"reader.coding": "0/1/2"})
    assert len(backcross.tables["crosses"]) == 5
