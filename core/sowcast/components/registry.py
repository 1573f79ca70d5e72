"""Finds components through the ``sowcast`` entry points, on first use."""

from __future__ import annotations

import inspect
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

import attrs
import pluggy

from sowcast.components import hooks
from sowcast.components.commands import CORE_COMMANDS
from sowcast.components.component import Component, defined
from sowcast.errors import InputError, PluginError, suggest
from sowcast.log import log

C = TypeVar("C", bound=Component)

DEFAULTS = {
    "model": "gblup",
    "crop": "muchow",
    "prior": "normal",
    "sampler": "smc",
    "grouping": "trial",
}
"""The method of each kind that is used unless another is chosen."""

BUILT_IN = "sowcast"


@attrs.frozen
class Entry:
    """A registered component."""

    component: type[Component]
    distribution: str


def distributions() -> set[str]:
    """The names of those that have plugins. None is loaded."""
    return {distribution for distribution, _ in _installed()}


@cache
def _installed() -> tuple[tuple[str, EntryPoint], ...]:
    """The entry points with their distributions' names, the built-in ones first."""
    owned = [(its.dist.name if its.dist else "", its) for its in entry_points(group="sowcast")]
    return tuple(sorted(owned, key=lambda pair: (pair[0] != BUILT_IN, pair[0])))


@cache
def entries(kind: str | None = None, name: str | None = None) -> dict[tuple[str, str], Entry]:
    """The installed components by kind and name: all, those of one kind, or just one.

    Our own entry points are named ``KIND.PART``, so that only those of use are imported.
    """
    found: dict[tuple[str, str], Entry] = {}
    for distribution, point in _installed():
        offers, dot, _ = point.name.partition(".")
        if distribution == BUILT_IN and dot and kind and (offers != kind or (name and found)):
            continue
        for component in _sound_components(point, distribution):
            if kind not in (None, component.kind) or name not in (None, component.name):
                continue
            key = component.kind, component.name
            first = found.setdefault(key, Entry(component, distribution))
            if first.component is not component:
                log.warning(
                    f"The {component.kind} {component.name!r} of {distribution} is left out: "
                    f"{first.distribution} already uses that name."
                )
    return found


@cache
def _sound_components(point: EntryPoint, distribution: str) -> list[type[Component]]:
    """What a plugin offers. A faulty plugin or component is reported, and left out."""
    try:
        offered = _offered_by(point, distribution)
    except (Exception, SystemExit) as error:
        log.warning(
            f"The plugin {point.name!r} of {distribution} did not load, and is left out. "
            f"{type(error).__name__}: {error}"
        )
        return []
    for component in offered:
        if fault := _fault_of(component):
            log.warning(f"{component!r} of {distribution} is left out: {fault}.")
    return [component for component in offered if not _fault_of(component)]


def _offered_by(point: EntryPoint, distribution: str) -> list[type[Component]]:
    manager = pluggy.PluginManager("sowcast")
    manager.add_hookspecs(hooks)
    manager.register(point.load(), f"{distribution}:{point.name}")
    manager.check_pending()
    if not manager.hook.sowcast_components.get_hookimpls():
        raise LookupError("It has no function sowcast_components marked with @hookimpl.")
    return [component for offer in manager.hook.sowcast_components() for component in offer]


def _fault_of(component: Any) -> str:
    """What keeps something from serving as a component, if anything does."""
    if not (isinstance(component, type) and hasattr(component, "kind") and attrs.has(component)):
        return "it is not a subclass of one of the plugin kinds"
    return _fault_of_class(component)


@cache
def _fault_of_class(component: Any) -> str:
    if not isinstance(getattr(component, "name", None), str):
        return "it has no name"
    if any(isinstance(value, type(attrs.field())) for value in vars(component).values()):
        return "it has options, but is not marked with @attrs.frozen"
    if inspect.isabstract(component):
        return f"it lacks {', '.join(sorted(vars(component)['__abstractmethods__']))}"
    declared = (name for base in component.__mro__ for name in _class_variables(base))
    if unset := [name for name in declared if not hasattr(component, name)]:
        return f"it does not set {', '.join(unset)}"
    if component.kind == "study" and component.command in CORE_COMMANDS:
        return f"its command {component.command!r} is one of sowcast's own"
    try:
        attrs.resolve_types(component)
    except NameError as error:
        return f"the type of an option cannot be found ({error})"
    return ""


def _class_variables(declaring: type) -> list[str]:
    """What a class annotates as ``ClassVar``, such as the ``traits`` of a crop model."""
    annotations = inspect.get_annotations(declaring)
    return [name for name, its in annotations.items() if "ClassVar" in str(its)]


def components(kind: type[C] | Any) -> dict[str, type[C]]:
    """The installed component classes of one kind, by name."""
    classes = (entry.component for entry in entries(kind.kind).values())
    return {its.name: its for its in classes if issubclass(its, kind)}


def usable_names(kind: type[C] | Any) -> list[str]:
    """The installed components of one kind, and then those that only this process has defined."""
    installed = components(kind)
    known = list(defined.items())  # An import on another thread may define more.
    own = [name for (its, name), one in known if its == kind.kind and not _fault_of(one)]
    return list(dict.fromkeys([*installed, *own]))


def registered(kind: str, name: str) -> type[Component] | None:
    """The class of this name: an installed one, or else one that this process has defined."""
    entry = entries(kind, name).get((kind, name))
    return entry.component if entry else defined.get((kind, name))


def find(kind: type[C] | Any, choice: str | C | type[C]) -> type[C]:
    """The class that a choice stands for."""
    found: Any = choice if isinstance(choice, type) else type(choice)
    if isinstance(choice, str):
        found = registered(kind.kind, choice)
        if found is None:
            hint = suggest(choice, components(kind))
            raise InputError(f"There is no {kind.kind} called {choice!r}. {hint}")
    if not issubclass(found, kind):
        raise InputError(f"{choice!r} is not a {kind.kind}: give a name or a {kind.__name__}.")
    if fault := _fault_of(found):
        raise PluginError(f"{found.__name__} cannot serve as a {kind.kind}: {fault}.")
    chosen: type[C] = found
    return chosen


def create(kind: type[C] | Any, choice: str | C | type[C]) -> C:
    """The component of this name with its default options, or the component given.

    Parameters
    ----------
    kind
        The base class of the kind, such as `CropModel`.
    choice
        A name, a class or a component.

    Examples
    --------
    >>> from sowcast.interfaces import CropModel
    >>> create(CropModel, "muchow").name
    'muchow'
    """
    found: type[C] = find(kind, choice)
    return choice if isinstance(choice, found) else found()


def distribution_of(component: Component) -> str:
    """The distribution that installed a component, or else the module that defines it."""
    key = component.kind, component.name
    entry = entries(*key).get(key)
    installed = entry is not None and entry.component is type(component)
    return entry.distribution if entry and installed else type(component).__module__


def blame(component: Component, fault: str) -> PluginError:
    """The error to raise for a component that broke its contract. It names the distribution.

    Parameters
    ----------
    component
        The one at fault.
    fault
        What it did, as the rest of a sentence.

    Examples
    --------
    >>> from sowcast.interfaces import CropModel
    >>> print(blame(create(CropModel, "muchow"), "gave NaN"))
    The crop 'muchow' of sowcast gave NaN. This is a fault of that plugin: please tell its author.
    """
    return PluginError(
        f"The {component.kind} {component.name!r} of {distribution_of(component)} {fault}. "
        "This is a fault of that plugin: please tell its author."
    )
