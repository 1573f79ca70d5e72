"""Models that earlier releases saved open whole, and predict as they did."""

import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import sowcast
from tests.prediction.version_1 import freeze
from tests.prediction.version_2 import freeze as freeze_2

FOLDER = Path(freeze.__file__).parent
FREEZERS = {1: freeze, 2: freeze_2}
MODELS = [(version, name) for version, its in FREEZERS.items() for name in its.FITS]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    shutil.unpack_archive(freeze_2.ARCHIVE, second := tmp_path_factory.mktemp("2"), filter="data")
    return {1: FOLDER, 2: second}


def assert_predicts(model, version, name, table):
    found = FREEZERS[version].predictions(model, FREEZERS[version].FITS[name][0], table.parent)
    expected = pd.read_csv(table, dtype=found.select_dtypes(exclude="number").dtypes.to_dict())
    assert_frame_equal(found[expected.columns], expected, rtol=2e-5, atol=1e-4)


@pytest.mark.parametrize(("version", "name"), MODELS)
def test_a_model_predicts_as_it_did_also_once_saved_again(version, name, folders, tmp_path):
    path = folders[version] / f"{name}.sowcast"
    fitted = sowcast.load_model(path)
    fitted.save(tmp_path / "again")
    for model in fitted, sowcast.load_model(tmp_path / "again"):
        assert_predicts(model, version, name, path.with_suffix(".csv"))
    if version > 1 and len(fitted.training.markers):
        assert_predicts(freeze_2.alone(path), version, name, path.with_suffix(".alone.csv"))


@pytest.mark.parametrize(("version", "name"), MODELS)
def test_a_model_keeps_its_summary_and_report(version, name, folders):
    expected = json.loads((folders[version] / f"{name}.json").read_text())
    fitted = sowcast.load_model(folders[version] / f"{name}.sowcast")
    if (version, fitted.model.name) == (1, "reaction-norm"):
        del expected["genetic_variance"]  # It was on a scale of its own.
    found = pd.json_normalize(fitted.summary).iloc[0]
    for key, value in pd.json_normalize(expected).iloc[0].items():
        assert found[key] == (pytest.approx(value) if isinstance(value, float) else value), key
    assert fitted.outcome.answer.startswith("Fitted to 96 records of 24 lines")


@pytest.mark.parametrize(
    "name",
    ["gblup-terms", "bayes-b", "reaction-norm-terms", "cgm-wgp-laplace", "cgm-wgp-bayes-b"],
)
def test_an_array_that_does_not_fit_the_others_is_called_damage(name, tmp_path):
    with zipfile.ZipFile(FOLDER / f"{name}.sowcast") as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    state = json.loads(members["state.json"])
    state["fit"].pop("found", None)  # Only shown.
    for member in re.findall(r"\d+\.npy", json.dumps([state["fit"], state["training"]["markers"]])):
        array = np.load(io.BytesIO(members[member]))
        for axis in range(array.ndim):
            np.save(longer := io.BytesIO(), np.concatenate([array, array], axis))
            with zipfile.ZipFile(tmp_path / "model", "w") as archive:
                for its, content in (members | {member: longer.getvalue()}).items():
                    archive.writestr(its, content)
            free = member in json.dumps(state["fit"].get("uncertainty", {}).get("deviations"))
            if array.shape[axis] and not (free and axis == 0):  # Any number of draws will do.
                with pytest.raises(sowcast.InputError, match="is damaged"):
                    sowcast.load_model(tmp_path / "model")
                    print(
                        member,
                        axis,
                        re.findall(r'"[\w ]+": {"\$array": "' + member, json.dumps(state)),
                    )
