import datetime as dt
import hashlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sowcast import InputError, load, read_environments, read_genotypes
from sowcast.interfaces import Environment, Genotypes, Terms
from tests.readers import panels
from tests.readers.panels import copies_of_alt, panel, save

CALLS = pd.DataFrame({"m1": [0, 2, 1], "m2": [2, 2, 0]}, ["10", "9", "7"])
TRIAL = pd.DataFrame({"id": ["9", "10", "9"], "environment": ["B", "A", "B"], "y": [10.5, 2, 9]})


def test_neither_order_nor_spelling_changes_the_dataset(tmp_path):
    first = load(CALLS, TRIAL)
    TRIAL[::-1].to_csv(tmp_path / "trial.csv", index=False)
    second = load(CALLS[::-1], tmp_path / "trial.csv")
    for data in first, second:
        assert list(data.genotypes.lines) == ["10", "7", "9"]
        assert data.records.numbers("y").tolist() == [2, 9, 10.5]
        assert data.genotypes.dosages()[data.line_of_record, 0].tolist() == [0, 2, 2]
    digest = hashlib.sha256((tmp_path / "trial.csv").read_bytes()).hexdigest()
    assert second.checksums == {str(tmp_path / "trial.csv"): digest}


@pytest.mark.parametrize(
    ("calls", "trial"),
    [
        (CALLS.reset_index(names="id"), TRIAL.set_index("id")),
        (CALLS.rename(index=int), TRIAL.astype({"id": int})),
        (CALLS.reset_index(names="Taxa").astype(float), TRIAL.astype({"id": float})),
        (CALLS.convert_dtypes(), TRIAL.convert_dtypes().set_index(["id", "environment"])),
        (CALLS.T, TRIAL.astype("category").set_index("id").rename_axis(None)),
        (CALLS - 1, pd.concat([TRIAL[:1], TRIAL[1:].reset_index(drop=True)])),
        (CALLS.map(["AA", "AT", "TT"].__getitem__), TRIAL.rename(columns={"id": "Line"})),
        (
            CALLS.T.reset_index(names="marker").assign(chrom=1)[["marker", "chrom", *CALLS.index]],
            TRIAL,
        ),
    ],
)
def test_dataframes_of_any_shape(calls, trial):
    before = calls.copy(), trial.copy()
    data = load(calls, trial)
    assert data.genotypes.dosages().tolist() == [[0, 2], [1, 0], [2, 2]]
    assert [*data.records.ids, *data.records.environments] == ["10", "9", "9", "A", "B", "B"]
    assert data.records.numbers("y").tolist() == [2, 9, 10.5]
    assert calls.equals(before[0]) and trial.equals(before[1])


def test_a_dataframe_without_ids_is_never_joined_by_position():
    with pytest.raises(InputError, match="has no IDs"):
        load(CALLS.reset_index(drop=True), TRIAL.assign(id=[0, 1, 2]))


def test_records_inherit_and_their_own_values_stand(caplog):
    lines = pd.DataFrame(
        {"GID": [10, 9, 9], "family": ["F1", "F2", "F2"], "height": ["3", "tall", "tall"]}
    )
    places = pd.DataFrame({"trial": ["A", "B"], "State": ["IA", "IL"], "lat": [42, 40.5]})
    records = load(CALLS, TRIAL.assign(state=["MO", None, None]), lines, places).records
    assert list(records.labels("family")) == ["F1", "F2", "F2"]
    assert sorted(records.labels("state")) == ["IA", "IL", "MO"]
    assert records.numbers("lat").tolist() == [42, 40.5, 40.5]
    assert "state is 'MO', but 'IL' in the environments table" in caplog.text
    with pytest.raises(InputError, match=r"height 'tall' \(from the lines DataFrame\)"):
        records.numbers("height")


def test_a_mean_under_the_name_of_a_trait_invents_no_phenotype():
    trial = pd.concat([TRIAL, TRIAL[:1].assign(y=np.nan)], ignore_index=True)
    means = trial.groupby("environment", as_index=False).y.mean()
    values = load(CALLS, trial, environments=means).records.numbers("y")
    np.testing.assert_array_equal(values, [2, 9, 10.5, np.nan])


def test_an_unlisted_environment_stops_only_what_needs_it(caplog):
    places = pd.DataFrame({"environment": ["A", "BB"], "state": ["IA", "IL"]})
    data = load(CALLS, TRIAL, environments=places)
    assert list(data.records.labels("state")) == ["IA", "", ""]
    assert "inherit nothing from it: 'B'." in caplog.text
    with pytest.raises(InputError, match=r"row 0: environment 'B' is not in.*'BB'"):
        data.environment("B")


def test_a_trait_cannot_be_its_own_standard_error():
    with pytest.raises(InputError, match="its own standard error"):
        load(CALLS, TRIAL).for_training(Terms("y", se="Y"))


def test_a_readers_implied_suffix_may_be_left_off(shared):
    assert read_genotypes(shared / "formats/plink/maize_chr9").source.endswith("maize_chr9.bed")


def test_ungenotyped_records_are_counted_with_their_near_matches(caplog):
    data = load(CALLS, TRIAL.assign(id=["9", "010", "x"]))
    assert (len(data.records), sorted(data.ungenotyped.ids)) == (1, ["010", "x"])
    assert "Left out 2 of the 3 records" in caplog.text
    assert "1 nearly match: '010' and '10'" in caplog.text


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"phenotypes": TRIAL.assign(id="X9")}, "No ID .* 'X9' and '9'"),
        ({"genotypes": CALLS.rename(index="{}.CEL".format)}, "nearly match: '9' and '9.CEL'"),
        ({"phenotypes": "absent.csv"}, "absent.csv does not exist"),
        ({"genotypes": CALLS.to_numpy()}, "not a ndarray"),
        ({"genotypes": CALLS * 2}, "row '9', column 'm1': 4 is not a dosage"),
        (
            {"lines": pd.DataFrame({"id": [9, 9], "family": [1, 2]})},
            "row 1: id '9' is also in row 0",
        ),
        ({"options": {"reader.date": "day-first"}}, "Did you mean 'reader.dates'"),
    ],
)
def test_bad_inputs(inputs, message):
    with pytest.raises(InputError, match=message):
        load(**{"genotypes": CALLS, "phenotypes": TRIAL} | inputs)


def test_an_option_of_another_format_is_not_ignored_silently(tmp_path, caplog):
    read_genotypes(save(tmp_path, panels.vcf(panel())), {"reader.coding": "0/1"})
    assert "reader.coding does not apply" in caplog.text


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"plants_per_m2": 80_000}, "plants_per_m2 '80000'.*per hectare"),
        ({"initial_water": 80}, "initial_water '80' is not from 0 to 1"),
        ({"max_season_days": 99.5}, "whole number"),
        ({"irrigated": "pivot"}, "neither yes nor no"),
        ({"sowing_date": "2012-05-01", "harvest_date": "2012-04-01"}, "not after the sowing"),
    ],
)
def test_impossible_environments(columns, message):
    with pytest.raises(InputError, match=message):
        read_environments(pd.DataFrame({"environment": ["A"], **columns}))


def test_environments_survive_their_state():
    table = {
        "environment": ["A", "B"],
        "sowing_date": [dt.date(2012, 5, 1), None],
        "irrigated": [True, None],
        "longitude": [-99, 5],
    }
    weather = pd.DataFrame(
        {"tmin": 1, "tmax": 2, "srad": 13}, pd.date_range("2012-05-01", periods=2)
    )
    first, second = (
        Environment.restore(its.state())
        for its in read_environments(pd.DataFrame(table), weather).values()
    )
    assert (first.sowing_date, first.irrigated, first.longitude) == (dt.date(2012, 5, 1), True, -99)
    assert (second.sowing_date, second.irrigated, second.initial_water) == (None, False, 1)
    assert second.weather.loc["2012-05-02", "srad"] == 13


def test_training_keeps_complete_records_and_counts_the_others(caplog):
    trial = pd.DataFrame(
        {
            "id": "9",
            "environment": ["A", "A", "A", "A", "NA", "a"],
            "y": ["1", "NA", "3", "4", "5", "6"],
            "block": [1, 1, None, 2, 2, 2],
            "stand": [1, 2, 3, None, 5, 6],
        }
    )
    data = load(CALLS, trial)
    assert data.for_training(Terms("y", ("block",), ("stand",))).records.numbers("y").tolist() == [
        1,
        6,
    ]
    assert "1 without y, 1 without block, 1 without stand, 1 without environment" in caplog.text
    assert set(data.records.environments) == {"", "A"}
    with pytest.raises(InputError, match="y is constant"):
        load(CALLS, trial.assign(y=1)).for_training(Terms("y"))
    with pytest.raises(InputError, match="cannot be a factor or covariate"):
        data.for_training(Terms("y", covariates=("Y",)))


def test_a_gross_outlier_is_kept_with_a_warning(caplog):
    data = load(
        CALLS, pd.DataFrame({"id": "9", "y": [*range(20), 9999]}), options={"outliers": "keep"}
    )
    assert len(data.for_training(Terms("y")).records) == 21
    assert "9999 beside a median of 10 (the phenotypes DataFrame, row 20)" in caplog.text


def test_marker_filters_at_their_bounds():
    columns = {"fixed": [2] * 10, "all het": [1] * 10, "rare": [1] + [2] * 9, "common": [0, 2] * 5}
    columns |= {"80%": [0, 2] + [None] * 8, "uncalled": [None] * 10}
    data = load(pd.DataFrame(columns, list("abcdefghij"), dtype=float), TRIAL.assign(id="a"))

    def kept(**filters):
        return list(data.filter_markers(**filters).genotypes.markers["name"])

    assert kept() == kept(min_maf=0.05) == ["rare", "common", "80%"]
    assert kept(min_maf=0.06, max_missing=0.79) == ["common"]
    with pytest.raises(InputError, match=r"0 to 0\.5"):
        kept(min_maf=5)


@settings(max_examples=40)
@given(panels.panels, st.data())
def test_taking_lines_from_packed_calls(frame, data):
    genotypes = Genotypes.from_dosages(frame.index, frame.columns, frame.to_numpy())
    row = st.integers(0, len(frame) - 1)
    runs = st.tuples(row, row).map(lambda ends: list(range(min(ends), max(ends) + 1)))
    rows = np.array(data.draw(runs | st.lists(row, min_size=1)))
    taken = genotypes.take_lines(rows)
    pd.testing.assert_frame_equal(copies_of_alt(taken), frame.iloc[rows])
    np.testing.assert_allclose(taken.missing, frame.iloc[rows].isna().mean())
