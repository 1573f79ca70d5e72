"""``sowcast plugins new`` and ``check``. tests/testing/installed.py installs what they write."""

import runpy
import tomllib

import pytest

from sowcast.cli import main
from sowcast.components import registry
from sowcast.scaffold import TEMPLATES


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Write a new package, and make its entry point as pip would."""

    def install(kind, name, change=lambda source: source):
        assert main(["plugins", "new", kind, name, "--out", "new"]) == 0
        project = tomllib.loads((tmp_path / "new/pyproject.toml").read_text())["project"]
        ((point, module),) = project["entry-points"]["sowcast"].items()
        source = tmp_path / "new/src" / module / "__init__.py"
        source.write_text(change(source.read_text("utf-8")), "utf-8")
        (info := tmp_path / "new/src" / f"{module}-0.1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0.1.0\n")
        (info / "entry_points.txt").write_text(f"[sowcast]\n{point} = {module}\n")
        monkeypatch.syspath_prepend(tmp_path / "new/src")
        registry._installed.cache_clear()
        registry.entries.cache_clear()
        registry._sound_components.cache_clear()

    yield install
    registry._installed.cache_clear()
    registry.entries.cache_clear()
    registry._sound_components.cache_clear()


@pytest.mark.parametrize("kind", TEMPLATES)
def test_a_new_package_passes_its_contract(kind, installed, capsys):
    installed(kind, f"first-{kind}")
    assert runpy.run_path("new/tests/test_contract.py")["test_contract"].pytestmark
    files = ["--file", "new/tests/example.jsonl"] * (kind == "reader")
    assert main(["plugins", "check", f"first-{kind}", *files]) == 0
    assert "not run" not in capsys.readouterr().out


def test_a_broken_rule_is_named_with_the_distribution(installed, capsys):
    installed("scheme", "leaky", lambda source: source.replace('("line",)', '("group",)'))
    assert main(["plugins", "check", "leaky", "--set", "share=0.5"]) == 1
    printed = capsys.readouterr().out
    assert "'leaky' of sowcast-leaky breaks the rule leaks_nothing" in printed
    assert "trial = Trial(lines=24" in printed and "ok       predicts_something" in printed


@pytest.mark.parametrize("name", ["trait", "output", "none", "floats", "x2"])
def test_a_name_cannot_shadow_what_the_code_uses(name, installed):
    installed("crop", name)
    crop = registry.registered("crop", name)
    assert crop.__name__ == {"x2": "X2"}.get(name, f"{name.title()}Crop")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new crops wheat", "Did you mean 'crop'"),
        ("new crop ../wheat", "cannot name a package"),
        ("new crop muchow", "sowcast already has a crop 'muchow'"),
        ("new crop plugins", "its own use"),
        ("check muchov", "Did you mean 'muchow'"),
        ("check kfold --set fold=3", "Did you mean 'folds'"),
        ("check kfold --file absent.csv", "no file absent.csv"),
        ("check ancestry", "needs the option 'genotypes'"),
    ],
)
def test_mistakes_are_refused(arguments, message, capsys, tmp_path):
    assert main(["plugins", *arguments.split()]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_no_file_is_replaced(tmp_path, capsys):
    (tmp_path / "README.md").write_text("Mine")
    assert main(["plugins", "new", "prior", "mine", "--out", "."]) == 2
    assert "README.md exists already" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]
