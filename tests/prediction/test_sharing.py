"""A model file gives nothing away, and its private file is used by it alone."""

import os
import shutil
import stat
import zipfile
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import sowcast
from sowcast import InputError
from sowcast.cli import main
from sowcast.components.registry import components
from sowcast.interfaces import GPModel, Job, Plot, option
from sowcast.log import log
from sowcast.outputs.replacing import private_of
from sowcast.prediction import model_file
from sowcast.runtime.archive import read_archive
from sowcast.testing.leaks import leaks
from tests.prediction.toys import Noisy, Ridge, RidgeFit, fitted, panel, sites, trials, weather

TRAINING, NEW = panel(40, 60), panel(30, 60, seed=2)
QUICK = {"cgm-wgp": {"sampler": "smc", "sampler.particles": 32}}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Files in which IDs and the lines' columns turn up wherever a breeder might put them."""
    folder, ids = tmp_path_factory.mktemp("secret folder"), TRAINING.lines
    calls = pd.DataFrame(TRAINING.dosages().astype(int), ids, TRAINING.markers["name"])
    records = trials(TRAINING).assign(grain=lambda table: 900 + 80 * (table.grain - 10))
    tables = {
        "genotypes": calls.reset_index(names="id"),
        "phenotypes": records.assign(tester=np.resize(ids[:3], len(records))),
        "lines": pd.DataFrame({"id": ids, "family": np.resize(["secret-a", "secret-b"], 40)}),
        "environments": sites().assign(note=f"{ids[5]} lodged", map=str(folder / "map.pdf")),
        "weather": weather(2002, 2002),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {name: folder / f"{name}.csv" for name in tables}


def sent(path):
    """A copy of a model file, without its private file."""
    return Path(shutil.copy(path, path.with_name("sent.sowcast")))


def text_of(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("state.json").decode()


@pytest.mark.parametrize("name", sorted(components(GPModel)))
def test_no_installed_model_gives_its_training_lines_away(name, inputs, tmp_path, caplog):
    data, model = sowcast.load(**inputs), components(GPModel)[name]
    fixed = ["family", "tester"] if "fixed" in model.supports else []
    traits = ["grain", "height"] if "traits" in model.supports else "grain"
    whole = sowcast.fit(data, traits, name, fixed=fixed, options=QUICK.get(name))
    whole.save(path := tmp_path / "model.sowcast")
    assert "secret" not in text_of(path) and "L0_" not in text_of(path)
    assert not list(leaks(read_archive(path), whole.data, "grain"))
    assert_frame_equal(sowcast.load_model(path).predict(TRAINING), whole.predict(TRAINING))

    if whole.fit.shareable(Job()) is None:
        with pytest.raises(InputError, match=r"sent\.sowcast\.private is not beside it.*cannot"):
            sowcast.load_model(sent(path))
        return
    caplog.clear()
    with caplog.at_level("INFO", "sowcast"):
        alone = sowcast.load_model(sent(path))
    assert [record.levelname for record in caplog.records] == ["INFO"]
    assert "Training lines are scored as new" in caplog.text and "private file" in repr(alone)
    assert ("Levels of family and tester" in caplog.text) == bool(fixed)
    found, expected = alone.predict(NEW), whole.predict(NEW)
    for column in "gebv", "predicted":
        np.testing.assert_allclose(found[column], expected[column], atol=1e-4 * expected.gebv.std())
    assert np.median(abs(found["sd"] / expected["sd"] - 1)) < 0.1
    assert found["records"].isna().all() and "family" not in found
    assert alone.estimates["lines"] == 40 and alone.outcome.sections


@pytest.mark.parametrize(
    ("kept", "phrase"),
    [
        (lambda data: {"L0_003": 1}, "the ID L0_003"),
        (lambda data: data.genotypes.calls, "the genotypes"),
        (lambda data: data.genotypes.dosages()[7].tolist(), "a line's genotype"),
        (
            lambda data: 3 * data.genotypes.centred(data.genotypes.means).T[::-1],
            "calls of a marker",
        ),
        (lambda data: [data.records.numbers("grain") - 10], "the records"),
    ],
)
def test_the_search_finds_what_is_there(kept, phrase):
    data = sowcast.load(TRAINING, trials(TRAINING))
    assert phrase in next(leaks({"kept": kept(data)}, data, "grain"))


def test_shared_draws_repeat_for_the_owner_but_not_from_the_seed(tmp_path, monkeypatch):
    """Less their random numbers, posterior draws would span the training genotypes exactly."""
    drawn = []
    monkeypatch.setattr(RidgeFit, "shareable", lambda fit, job: drawn.append(job.rng().random()))
    for genotypes in TRAINING, TRAINING, panel(40, 60).take_markers(np.arange(59)):
        fitted(genotypes).save(tmp_path / "model.sowcast")
    assert drawn[0] == drawn[1] != drawn[2]


@attrs.frozen(eq=False)
class ChattyFit(RidgeFit):
    warning: str = ""

    def doubts(self):
        return [self.warning]


@attrs.frozen(kw_only=True)
class Chatty(Ridge):
    """Has a file among its options, and warns with IDs and a path."""

    name = "toy-chatty"
    manual: Path | None = option(None, "Any file.")

    def fit(self, data, terms, job):
        warning = f"In {data.records.source}, {data.records.ids[0]} is 21% off, as is 'L0_007'."
        return ChattyFit(**Ridge.fit(self, data, terms, job).state(), warning=warning)

    def restore(self, state):
        return ChattyFit(**state)


def test_warnings_and_options_lose_ids_and_folders_only_in_the_model_alone(inputs, tmp_path):
    model = Chatty(manual=Path("secret/manual.pdf"))
    whole = sowcast.fit(sowcast.load(**inputs), "grain", model)
    whole.save(path := tmp_path / "model.sowcast")
    assert "secret" not in text_of(path)
    assert sowcast.load_model(path).summary == whole.summary
    alone = sowcast.load_model(sent(path))
    assert alone.doubts == ["In phenotypes.csv, (withheld) is 21% off, as is '(withheld)'."]
    assert alone.model.manual == Path("manual.pdf")


def test_the_private_file_is_its_owners_from_the_first_byte(tmp_path, monkeypatch):
    modes, write = [], model_file.write_archive

    def watched(file, state):
        modes.extend([file.stat().st_mode] if file.name.endswith(".private") else [])
        write(file, state)

    monkeypatch.setattr(model_file, "write_archive", watched)
    path = tmp_path / "model.sowcast"
    fitted().save(path)
    private_of(path).chmod(0o644)
    fitted(NEW).save(path)
    assert list(map(stat.S_IMODE, [*modes, private_of(path).stat().st_mode])) == [0o600] * 3


@pytest.mark.parametrize("model", [Ridge, Noisy])
def test_another_models_private_file_is_never_used(model, tmp_path, caplog):
    fitted(TRAINING, model).save(path := tmp_path / "model.sowcast")
    fitted(NEW, model).save(tmp_path / "other")
    private_of(tmp_path / "other").replace(private_of(path))
    try:
        assert sowcast.load_model(path).predict(NEW)["records"].isna().all() and model is Ridge
    except InputError as error:
        assert "belongs to another model" in str(error) and model is Noisy
    else:
        assert "belongs to another model" in caplog.text
    with pytest.raises(InputError, match="is a model's private file"):
        sowcast.load_model(private_of(path))


def test_a_failure_between_the_two_files_leaves_the_old_pair(tmp_path, monkeypatch):
    fitted().save(path := tmp_path / "model.sowcast")
    before, write = (
        {file: file.read_bytes() for file in tmp_path.iterdir()},
        model_file.write_archive,
    )

    def full(file, state):
        if not file.name.endswith(".private"):
            raise OSError(28, os.strerror(28))
        write(file, state)

    monkeypatch.setattr(model_file, "write_archive", full)
    with pytest.raises(InputError, match=r"model\.sowcast cannot be written: the disk is full"):
        fitted(NEW).save(path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_model_alone_is_saved_alone_and_a_link_finds_the_private_file(tmp_path):
    fitted().save(path := tmp_path / "model.sowcast")
    (tmp_path / "link").symlink_to(path)
    assert sowcast.load_model(tmp_path / "link").training.counts is not None
    alone = sowcast.load_model(sent(path))
    alone.save(again := tmp_path / "again")
    assert not private_of(again).exists()
    assert_frame_equal(sowcast.load_model(again).predict(NEW), alone.predict(NEW))


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_predictions_of_a_model_alone_cannot_tell_untested_lines(ending, tmp_path):
    whole = fitted(TRAINING)
    whole.save(path := tmp_path / "model.sowcast")
    sowcast.write_table(sowcast.load_model(sent(path)).predict(TRAINING), tmp_path / f"a.{ending}")
    tables = [tmp_path / f"a.{ending}", whole.predict(TRAINING).assign(trait="other", records=0)]
    assert len(sowcast.select(tables, 3).chosen) == 3
    for given in tables[0], tables:
        with pytest.raises(InputError, match="does not say which lines are untested"):
            sowcast.select(given, 3, untested=True)


@pytest.mark.parametrize(
    "name", ["secret R&D <1>", os.fsdecode(b"secret donn\xe9es")], ids=["markup", "not UTF-8"]
)
def test_a_study_writes_both_files_and_its_report_names_no_folder(
    name, inputs, tmp_path, monkeypatch
):
    monkeypatch.setattr(Plot, "png", lambda plot: b"")
    # pytest-xdist cannot pass on a captured log that is not UTF-8.
    monkeypatch.setattr(log, "propagate", False)
    folder = Path(shutil.copytree(inputs["lines"].parent, tmp_path / name / "data")).parent
    with (folder / "data" / "phenotypes.csv").open("a") as file:
        file.write("stranger,north,900,1,L0_000\n")
    files = "".join(f'{role} = "data/{role}.csv"\n' for role in ("genotypes", "phenotypes"))
    (folder / "study.toml").write_text(f'{files}trait = "grain"\n[select]\nn = 3')
    for seed in 1, 2:
        assert main(["run", folder / "study.toml", "--out", tmp_path / "out", "--seed", seed]) == 0
    models = sorted((tmp_path / "out" / "models").iterdir())
    assert [path.name for path in models] == ["grain.sowcast", "grain.sowcast.private"]
    assert stat.S_IMODE(models[1].stat().st_mode) == 0o600 and "secret" not in text_of(models[0])

    monkeypatch.chdir(tmp_path)
    typed = [f"--{role}={name}/data/{role}.csv" for role in ("genotypes", "phenotypes")]
    assert main(["check", *typed, "--out", "checked"]) == 0
    for out in "out", "checked":
        page = (tmp_path / out / "report.html").read_text()
        assert "phenotypes.csv" in page and "secret" not in page and "data/" not in page
        for table in (tmp_path / out).rglob("*.csv"):
            assert "secret" not in table.read_text(errors="replace"), table.name
    assert main(["run", "out/run.json", "--out", "again"]) == 0
