import re

from tests.docs.examples import blocks


def without_values(text):
    """They are those that the installed Hypothesis happens to find."""
    return re.sub(r"-(?=inf)| = .*", "", text)


def test_the_code_runs_and_prints_what_the_guide_shows(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("plugins.md", "python")), {"__name__": "__main__"})
    (shown,) = blocks("plugins.md", "text")
    assert without_values(shown) in without_values(capsys.readouterr().out)
