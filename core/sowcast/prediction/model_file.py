"""The saved model: an archive to share, and a private one. docs/saved-models.md describes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from sowcast.arrays import Floats, State
from sowcast.components.component import Component
from sowcast.components.options import Settings
from sowcast.components.registry import distribution_of, registered
from sowcast.data.dataset import Dataset
from sowcast.data.saving import check_axes, from_state, to_state
from sowcast.data.source import checksum
from sowcast.data.terms import Terms
from sowcast.errors import InputError
from sowcast.interfaces.model import Fit, GPModel
from sowcast.log import log
from sowcast.outputs.replacing import output_file, private_of
from sowcast.prediction.absent_programs import DECLARES, declaration, with_stand_ins
from sowcast.prediction.migrations import MIGRATIONS
from sowcast.prediction.sharing import Censor
from sowcast.prediction.training import Training
from sowcast.reporting.file_names import in_all_text, without_folders
from sowcast.runtime.archive import read_archive, write_archive
from sowcast.runtime.disk import is_stream, whole_file

FORMAT, PRIVATE_FORMAT = "sowcast model", "sowcast model, private part"
FORMAT_VERSION = len(MIGRATIONS) + 1


@attrs.frozen(kw_only=True, eq=False)
class ModelFile:
    """The schema of the model file, and of the two files together.

    Each field is a key of ``state.json``. A table is its columns by name, with its row labels under
    ``$index``. The private file has the keys whose values differ from the model file's, and they
    take their place; ``training`` is merged key by key. Older formats are converted on opening.
    """

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    version: str
    """That of the sowcast that fitted it."""
    model: str
    options: State
    """The model's and its parts', as ``--set`` names them.

    The model file names a file without its folder, so it is looked for in the working folder.
    """
    components: Sequence[Mapping[str, str]]
    """The ``kind``, ``name`` and distribution (``from``) of the model and of each part."""
    terms: Terms
    filters: Mapping[str, float]
    """``min_maf`` and ``max_missing``."""
    seed: int
    key: tuple[str | int, ...]
    """With the seed, what decided the random numbers."""
    training: Training
    fit: State | None
    """The state of `Fit.shareable`, and in the private file that of the whole fit."""
    fit_version: int
    """The model's ``state_version``."""
    data: Dataset | None
    """Private: the training data, if the fit has no state. Loading then fits again."""
    sample: Floats | None
    """Private: with ``data``, a few predictions. Loading warns if the new fit gives others."""
    private: str | None = None
    """The SHA-256 of the private file."""
    withheld: Sequence[str] = ()
    """The factors that have levels which only the private file names."""

    def write(self, path: Path, shareable: State | None, doubts: Sequence[str]) -> None:
        """Write both files, whole or not at all. Raises `TypeError` for what JSON cannot hold.

        ``shareable`` and ``doubts`` are the state and the warnings of `Fit.shareable`.
        """
        whole = to_state(self)
        whole["options"] = in_all_text(str, self.options)
        shared = whole | {"training": to_state(self.training.shareable()), "fit": shareable}
        shared |= {"data": None, "sample": None}
        files = [*map(Path, self.training.checksums), *_paths_in(self.options)]
        shorten = without_folders(files, shared)
        censor = Censor(self.training.ids, self.training.lines, doubts, shorten)
        shared = censor(shared) | {"withheld": sorted({*self.withheld, *censor.factors})}
        with output_file(path, "fit") as draft:
            if self.training.counts is not None and not is_stream(draft):
                private = _beyond(whole, shared) | {"format": PRIVATE_FORMAT}
                private["training"] = _beyond(whole["training"], shared["training"])
                with whole_file(private_of(draft)) as file:
                    file.touch(0o600, exist_ok=False)
                    write_archive(file, private)
                shared["private"] = checksum(private_of(draft))
            with whole_file(draft) as file:
                write_archive(file, shared)

    @classmethod
    def read(cls, path: Path) -> tuple[ModelFile, GPModel, Fit | None]:
        """The file in today's format with any private part, its model and any saved fit."""
        state = read_archive(path)
        with _intact(path):
            _check_usable(state, path)
            for migrate in MIGRATIONS[state["format_version"] - 1 :]:
                state = migrate(state)
            if state["training"]["counts"] is None:
                state = _with_private(state, path)
            saved = from_state(state | {"format": FORMAT, "private": None}, cls)
            settings = Settings(with_stand_ins(saved.options, saved.components))
            model: GPModel = settings.build(GPModel, saved.model)
            settings.refuse_unused()
            return saved, model, None if saved.data else saved._restore(model)

    def _restore(self, model: GPModel) -> Fit:
        if self.fit is None or self.fit_version < 1:
            raise ValueError("it has neither a fit nor data")
        if self.fit_version > model.state_version:
            raise InputError(f"It is from a newer {model.name}: upgrade {distribution_of(model)}.")
        state = self.fit
        for version in range(self.fit_version, model.state_version):
            state = model.migrate(state, version)
        fit = model.restore(state)
        check_axes(fit, {"markers": len(self.training.markers)})
        return fit


def credit(component: Component) -> dict[str, str]:
    """A component's name and origin, once it is sure that the name will find it again."""
    ours, found = type(component), registered(component.kind, component.name)
    if not found or (found.__module__, found.__qualname__) != (ours.__module__, ours.__qualname__):
        raise InputError(
            f"{ours.__name__} cannot be saved under the name {component.name!r}, which belongs to "
            f"another {component.kind}. Give the class a name of its own."
        )
    origin = {"kind": component.kind, "name": component.name, "from": distribution_of(component)}
    return origin | declaration(component)


def _paths_in(options: State) -> list[Path]:
    lists = (its if isinstance(its, list | tuple) else [its] for its in options.values())
    return [value for values in lists for value in values if isinstance(value, Path)]


def _beyond(whole: State, shared: State) -> State:
    """The parts of a state that the shared one lacks, or holds in another form."""
    return {key: part for key, part in whole.items() if not _equal(part, shared[key])}


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and not _beyond(one, other)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_equal, one, other))
    return one is other or (type(one) is type(other) and np.array_equal(one, other))


def _with_private(state: State, path: Path) -> State:
    """Add the private part, if the file beside the model is the one that was saved with it."""
    beside = private_of(path) if private_of(path).exists() else private_of(path.resolve())
    report = log.warning
    try:
        if checksum(beside) == state["private"]:
            private = read_archive(beside)
            return state | private | {"training": state["training"] | private["training"]}
        trouble = "belongs to another model, or is damaged"
    except FileNotFoundError:
        trouble, report = "is not beside it", log.info  # As it should be, in a model that was sent.
    except OSError as error:
        trouble = f"cannot be read ({error.strerror})"
    alone = f"{path} is without its private file, since {beside.name} {trouble}"
    if state["fit"] is None:
        raise InputError(
            f"{alone}. The model {state['model']} cannot predict without what it knows of the "
            "training lines, which lies there. Put that file beside it, or fit the model again."
        )
    factors = " and ".join(state["withheld"])
    report(
        f"{alone}. Training lines are scored as new ones, and no line's number of records is known."
        + (factors and f" Levels of {factors} that tell of lines count as unseen.")
    )
    return state


def _check_usable(state: State, path: Path) -> None:
    if state.get("format") == PRIVATE_FORMAT:
        raise InputError(f"{path} is a model's private file. Give the model that lies beside it.")
    if state.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved model. 'sowcast fit' writes one.")
    if state["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer sowcast ({state.get('version')}), in format version "
            f"{state['format_version']}. This one reads up to {FORMAT_VERSION}: upgrade sowcast."
        )
    for needed in state["components"]:
        if not (registered(needed["kind"], needed["name"]) or DECLARES in needed):
            raise InputError(
                f"{path} needs the {needed['kind']} {needed['name']!r} from {needed['from']!r}. "
                "Install that plugin or, if it came from a notebook, define its class first."
            )


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    """Blame the file for what goes wrong in taking it apart."""
    try:
        yield
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"{path} does not suit the installed plugins. {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Fit the model again.") from error
