"""A plugin that is installed by entry point brings commands."""

import os
import subprocess
import sys

import pytest

import sowcast
from sowcast.cli import main
from sowcast.components import registry

PLUGIN = '''
from pathlib import Path

import attrs
import pandas as pd

from sowcast.interfaces import Outcome, Study, hookimpl, option


@attrs.frozen(kw_only=True)
class FirstLines(Study):
    """Take the first lines of each list."""

    name = command = "first-lines"
    writes_table = True
    lists: tuple[Path, ...] = option(attrs.NOTHING, "Files of IDs.", positional=True)
    n: int = option(1, "Lines from each.")

    def run(self, job):
        ids = [line for file in self.lists for line in file.read_text().split()[: self.n]]
        return Outcome(title="Lines", answer="Done.", tables={"lines": pd.DataFrame({"id": ids})})


@attrs.frozen(kw_only=True)
class Unlisted(Study):
    name = command = "unlisted"
    line: str = option(attrs.NOTHING, "An ID.", positional=True)

    def run(self, job):
        global notes
        notes = open("notes.txt", "w")
        notes.write(self.line)
        return Outcome(title="Line", answer=f"Got {self.line}.")


class Clash(Unlisted):
    name = command = "fit"


@hookimpl
def sowcast_components():
    return [FirstLines, Unlisted, Clash]
'''
ENTRY_POINTS = """
[sowcast]
acme = acme_lists.studies
[sowcast.commands]
first-lines = acme_lists.studies:FirstLines
fit = acme_lists.studies:Clash
absent = acme_absent.studies:Absent
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    files = {
        "acme_lists/__init__.py": "import numpy",
        "acme_lists/studies.py": PLUGIN,
        "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
        "acme-1.0.dist-info/entry_points.txt": ENTRY_POINTS,
        "a,1.txt": "a1 a2 a3",
        "b.txt": "b1 b2 b3",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    forget()
    yield
    forget()


def forget():
    registry._installed.cache_clear()
    registry.entries.cache_clear()
    registry._sound_components.cache_clear()
    for name in "first-lines", "unlisted", "fit":
        registry.defined.pop(("study", name), None)


def test_help_lists_it_without_importing_it():
    code = "import sys, sowcast.cli; sowcast.cli.main(); assert 'numpy' not in sys.modules"
    shown = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, check=True)
    assert b"first-lines" in shown.stdout and b"Take the first lines of each list." in shown.stdout
    assert b"Clash is left out: 'fit' is a command of sowcast's own" in shown.stderr


def test_it_takes_positional_files_and_writes_one_table(tmp_path):
    assert main(["first-lines", "a,1.txt", "b.txt", "--n", 2, "--out", "typed.csv"]) == 0
    sowcast.run_study("first-lines", "called.csv", lists=["a,1.txt", "b.txt"], n=2)
    for name in "typed.csv", "called.csv":
        assert (tmp_path / name).read_text().split() == ["id", "a1", "a2", "b1", "b2"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("first-lines b.txt --out b.txt", "is an input"),
        ("first-lines --out c.csv", "needs the option 'lists'"),
        ("first-line", "Did you mean 'first-lines'"),
        ("absent", "No installed study has the command"),
        ("plugins fit", "its command 'fit' is one of sowcast's own"),
    ],
)
def test_mistakes_are_reported(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err


def test_an_unlisted_command_runs_keeps_its_open_files_and_is_repeated(tmp_path, capsys):
    subprocess.run([sys.executable, "-m", "sowcast", "unlisted", "B73", "--out", "a"], check=True)
    assert (tmp_path / "notes.txt").read_text() == "B73"
    assert main(["run", "a/run.json", "--out", "b"]) == 0
    assert "Got B73." in capsys.readouterr().out
