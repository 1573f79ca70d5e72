"""Marker effects with the verdict on the chains that gave them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs

from sowcast.genetics import Draws
from sowcast.interfaces import Section
from sowcast_plugins.mixed.fit import MixedFit
from sowcast_plugins.models.bayes.convergence import Convergence


@attrs.frozen(kw_only=True, eq=False)
class BayesFit(MixedFit):
    """`marker_effects` also has each marker's posterior probability of ``inclusion``."""

    uncertainty: Draws
    convergence: Convergence

    def summary(self) -> dict[str, Any]:
        return super().summary() | self.convergence.summary()

    def sections(self) -> Sequence[Section]:
        return [self.convergence.section(), *super().sections()]
