import numpy as np
import pandas as pd
import pytest

import sowcast
from sowcast.cli import main
from sowcast.interfaces import InputError, Job
from sowcast_plugins.papers.technow_2015.protocol import accuracy
from sowcast_plugins.papers.technow_2015.seasons import paper_seasons
from sowcast_plugins.simulators.maize import Population, grain_yields

QUICK = {"sampler": "rejection", "sampler.candidates": 2000, "sampler.draws": 20}


def reproduce(out=None, **options):
    return sowcast.reproduce("technow-2015", out, options={"replicates": 2} | QUICK | options)


@pytest.fixture(scope="module")
def outcome():
    return reproduce()


@pytest.fixture
def champaign(shared):
    return pd.read_csv(shared / "champaign" / "weather.csv")


@pytest.mark.parametrize("named", ["by year", "not at all", "each with both years"])
def test_the_seasons_give_the_check_values_however_the_file_names_them(champaign, named, tmp_path):
    tables = {
        "by year": champaign,
        "not at all": champaign.drop(columns="environment"),
        "each with both years": pd.concat(champaign.assign(environment=name) for name in "ab"),
    }
    tables[named].to_csv(tmp_path / "weather.csv", index=False)
    seasons = paper_seasons(Job(), tmp_path / "weather.csv")
    line = pd.DataFrame({"TLN": [14.5], "AM": 750, "SRE": 1.6, "MTU": 1150})
    np.testing.assert_allclose(grain_yields(line, seasons.environments), [[1261.24, 1138.97]], 1e-4)


def test_weather_that_lacks_a_season_or_has_two_sites_is_refused(champaign):
    with pytest.raises(InputError, match="no weather from 2013-05-15 to 2013-09-21"):
        reproduce(weather=champaign[champaign["date"] < "2013"])
    with pytest.raises(InputError, match="2012-06-01"):
        reproduce(weather=champaign[champaign["date"] != "2012-06-01"])
    warmer = champaign.assign(environment="Urbana", tmax=champaign["tmax"] + 1)
    with pytest.raises(InputError, match="different weather in 2012 for Champaign_2012, Urbana"):
        reproduce(weather=pd.concat([champaign, warmer], ignore_index=True))


def test_table_2_holds_the_means_and_paired_errors_beside_the_papers(outcome):
    table, replicates = outcome.tables["table_2"], outcome.tables["replicates"]
    cell = replicates.query("estimation == 2013 and prediction == 2012")
    gains = (cell["cgm_wgp"] - cell["gblup"]).to_numpy()
    row = table.set_index(["estimation", "prediction"]).loc[2013, 2012]
    assert row["cgm_wgp"] == pytest.approx(cell["cgm_wgp"].mean())
    assert row["gain_se"] == pytest.approx(np.ptp(gains) / 2)
    assert (row["cgm_wgp_paper"], row["gblup_paper"]) == (0.42, 0.08)


def test_replicates_pair_across_samplers_priors_bias_and_their_number(outcome):
    changes = {"prior": "bayes-c", "prior_bias": 0.1, "sampler.draws": 30, "replicates": 1}
    first, other = outcome.tables["replicates"][:4], reproduce(**changes).tables["replicates"]
    pd.testing.assert_frame_equal(first.drop(columns="cgm_wgp"), other.drop(columns="cgm_wgp"))
    assert (first["cgm_wgp"] != other["cgm_wgp"]).all()


def test_table_s1_pairs_each_bias_with_the_studys_own(outcome):
    tables = reproduce(table_s1=True, replicates=1).tables
    pd.testing.assert_frame_equal(tables["replicates"], outcome.tables["replicates"][:4])
    table = tables["table_s1"].pivot(index=["estimation", "prediction"], columns="prior_bias")
    assert list(table["change"]) == [0, 0.2, 0.5]
    np.testing.assert_allclose(table["change"], table["cgm_wgp"].sub(table["cgm_wgp"][0.2], axis=0))
    assert (table["gblup"].nunique(axis=1) == 1).all() and table["change"][0.5].all()


def test_the_simulated_files_are_that_replicates_data(outcome, tmp_path):
    assert main(["simulate", "technow", "--replicate", "2", "--out", str(tmp_path)]) == 0
    names = "genotypes", "environments", "weather", "phenotypes", "true_traits", "true_yields"
    genotypes, environments, weather, records, traits, truth = (
        tmp_path / f"{n}.csv" for n in names
    )
    records, truth = pd.read_csv(records), pd.read_csv(truth)
    grown = sowcast.grow(traits, environments, weather).merge(truth)
    np.testing.assert_allclose(grown["grain"], grown["yield"], rtol=1e-5)

    data = sowcast.load(genotypes, records.query("environment == 'generated_2013'"))
    predicted = sowcast.fit(data, "yield").predict(genotypes).query("records == 0")
    both = predicted.merge(truth.query("environment == 'generated_2012'"), on="id")
    reported = outcome.tables["replicates"].set_index(["replicate", "estimation", "prediction"])
    assert both["predicted"].corr(both["yield"]) == pytest.approx(
        reported.loc[(2, 2013, 2012), "gblup"]
    )


def test_generated_weather_is_labelled_in_every_output(outcome):
    assert "generated" in outcome.answer
    assert all((table["weather"] == "generated").all() for table in outcome.tables.values())
    assert len(outcome.plots) == 8
    for plot in outcome.plots.values():
        assert any("generated" in axes.get_title("left") for axes in plot.figure().axes)


def test_the_demo_writes_its_table_and_report(tmp_path, capsys):
    assert main(["demo", "--replicates", "1", "--out", str(tmp_path)]) == 0
    assert "unseen" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "accuracy.csv")
    assert table[["estimation", "prediction"]].to_numpy().tolist() == [[2012, 2012], [2012, 2013]]
    assert table["cgm_wgp"][0] > 0.5
    assert "generated" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_simulated_line_that_fails_does_not_stop_the_study(monkeypatch):
    records = Population.records

    def with_a_failure(population, name):
        table = records(population, name)
        return table.assign(**{"yield": table["yield"].mask(table.index == 0, 100)})

    monkeypatch.setattr(Population, "records", with_a_failure)
    assert reproduce().tables["table_2"]["gblup"].notna().all()


def test_predictions_that_tell_no_lines_apart_score_zero():
    assert accuracy(np.ones(3), np.arange(3.0)) == 0
