import subprocess
import sys
import textwrap

import attrs
import numpy as np
import pytest

import sowcast
from sowcast.components import registry
from sowcast.errors import InputError, PluginError
from sowcast.interfaces import CVScheme, GPModel, Prediction, create
from tests.prediction.toys import Anything, fitted, panel, trials

PLUGIN = """
import numpy as np
from sowcast.interfaces import Fit, GPModel, Prediction, hookimpl, option

class Nothing(Fit):
    def predict(self, cases):
        return {"grain": Prediction(*np.full((2, len(cases.records)), np.nan))}

class Outsider(GPModel):
    name = "outsider"
    def fit(self, data, terms, job):
        return Nothing()

@hookimpl
def sowcast_components():
    return [Outsider]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Discover the built-ins, and distributions of one module each."""

    def discover(**sources):
        for name, source in sources.items():
            module = f"{name}_{tmp_path.name}"
            (tmp_path / f"{module}.py").write_text(textwrap.dedent(source))
            (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            (info / "entry_points.txt").write_text(f"[sowcast]\nmodels = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)
        forget()
        return registry.entries()

    def forget():
        registry._installed.cache_clear()
        registry.entries.cache_clear()
        registry._sound_components.cache_clear()

    yield discover
    forget()


def test_the_built_ins_load_without_complaint(install, caplog):
    found = install()
    assert not caplog.records and all(pair in found for pair in registry.DEFAULTS.items())


def test_each_built_in_is_found_by_its_kind_and_name_alone(install):
    for key, entry in install().items():
        assert registry.entries(*key) == {key: entry}


def test_finding_one_model_imports_no_other():
    code = "from sowcast.interfaces import *; create(GPModel, 'gblup'); "
    code += "import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sowcast_plugins.models.gblup" in modules
    assert not {"sowcast_plugins.models.cgm_wgp", "sowcast_plugins.papers"} & set(modules)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("import absent_library", "ModuleNotFoundError: No module named 'absent_library'"),
        ("raise SystemExit(3)", "did not load"),
        (PLUGIN.replace("def sowcast_components", "def sowcast_component"), "unknown hook"),
        (PLUGIN.replace("@hookimpl", ""), "marked with @hookimpl"),
        (PLUGIN.replace("[Outsider]", "[Outsider()]"), "not a subclass"),
        (PLUGIN.replace("def fit", "def train"), "it lacks fit"),
        (PLUGIN.replace('name = "outsider"', "pass"), "it has no name"),
        (PLUGIN.replace('"outsider"', '"x"; k: int = option(1, "")'), "@attrs.frozen"),
        (PLUGIN.replace('"outsider"', '"x"; units: "ClassVar[str]"'), "it does not set units"),
        (
            "import attrs"
            + PLUGIN.replace("class Outsider", "@attrs.frozen\nclass Outsider").replace(
                '"outsider"', '"x"; k: "Absent" = option(1, "")'
            ),
            "'Absent' is not defined",
        ),
        (PLUGIN.replace('"outsider"', '"gblup"'), "sowcast already uses that name"),
    ],
    ids=lambda value: value[:12],
)
def test_a_faulty_plugin_is_named_and_the_others_keep_working(install, caplog, source, complaint):
    found = install(faulty=source, sound=PLUGIN)
    (message,) = caplog.messages
    assert "of faulty" in message and complaint in message
    assert found["model", "outsider"].distribution == "sound"
    assert found["model", "gblup"].distribution == "sowcast"


def test_nan_from_a_plugin_is_blamed_on_its_distribution(install):
    install(acme=PLUGIN)
    with pytest.raises(PluginError, match="'outsider' of acme gave NaN"):
        fitted(model="outsider").predict(panel())


@pytest.mark.parametrize(
    ("returned", "complaint"),
    [
        ({"grain": Prediction(np.ones((60, 1)), np.ones(60))}, r"shape \(60, 1\), not \(60,\)"),
        ({"grain": Prediction(np.ones(60), None)}, "'gebv'"),
        ({"yield": Prediction(np.ones(60), np.ones(60))}, "no Prediction for 'grain'"),
        (np.ones(60), "not a dict"),
    ],
)
def test_the_wrong_shape_is_blamed_too(returned, complaint):
    class Misshapen(GPModel):
        name = "misshapen"

        def fit(self, data, terms, job):
            return Anything(lambda cases: returned)

    with pytest.raises(PluginError, match=f"'misshapen' of .*test_registry.*{complaint}"):
        fitted(model=Misshapen).predict(panel())


def test_a_model_from_a_notebook_is_cross_validated_by_name_but_not_listed_as_installed():
    data = sowcast.load(panel(), trials(panel()))
    scores = sowcast.cross_validate(data, "grain", model="toy-ridge", scheme="kfold").summary
    assert set(scores.model) == {"toy-ridge"} and (scores.r > 0.1).all()
    assert "toy-ridge" not in set(sowcast.list_plugins().name)


def test_a_class_that_is_defined_again_takes_over_its_name():
    for size in (1, 2):

        @attrs.frozen
        class Edited(GPModel):
            name = "edited"
            version = size

            def fit(self, data, terms, job): ...

        assert create(GPModel, "edited").version == size


def test_a_wrong_name_or_kind_is_refused():
    with pytest.raises(InputError, match="Did you mean 'gblup'"):
        create(GPModel, "GBLUB")
    with pytest.raises(InputError, match="is not a model"):
        create(GPModel, create(CVScheme, "kfold"))
