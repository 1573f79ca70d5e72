"""REML by average information (Gilmour, Thompson and Cullis 1995), for any solver and structures.

With V = Σ θₖVₖ and the working variates wₖ = VₖPy, a solver gives

    gₖ = −½ [tr(PVₖ) − y'Pwₖ]        AIₖₗ = ½ wₖ'Pwₗ

and with J = ∂θ/∂φ a step is

    H = J' AI J − Σ gₖ ∂²θₖ/∂φ∂φ'        φ ← φ + (|H| + μI)⁻¹ J'g

where |H| takes absolute eigenvalues, and μ rises until the likelihood does. For a term with few
levels AI is far from the true curvature, so near the optimum the last steps correct H, as in BFGS.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Generic, Protocol, TypeVar

import attrs
import numpy as np
from scipy.linalg import block_diag

from sowcast.interfaces import Floats, Job
from sowcast_plugins.mixed.structures import Structure

MOST_STEPS = 200
_NEAR, _MEMORY = 3, 6
"""Once a step promises less than this, so many past steps correct H."""
_ROUNDING = 1e-4
"""A fall in the log-likelihood that rounding can cause."""
NEGLIGIBLE, _MOST_FAILURES = 0.01, 10
"""With very many records rounding is larger, so failed steps that promise so little end it too."""


class Solved(Protocol):
    """The mixed model at some θ."""

    @property
    def log_likelihood(self) -> float:
        """The restricted one, up to a constant."""

    def score(self) -> tuple[Floats, Floats]:
        """The gradient by θ, and the average information."""


S = TypeVar("S", bound=Solved)


@attrs.frozen(eq=False)
class Estimate(Generic[S]):
    """Where the search ended."""

    solution: S
    parameters: Floats
    """φ, from which another search may start."""
    variances: Floats
    """θ."""
    covariance: Floats
    """The sampling covariance of θ."""
    converged: bool
    objective: float
    """The log-likelihood, with the structures' priors."""


def reml(
    solve: Callable[[Floats], S],
    structures: Sequence[Structure],
    job: Job,
    *,
    start: Floats | None = None,
    tolerance: float = 1e-8,
) -> Estimate[S]:
    """Maximise the restricted likelihood, until a step promises less than ``tolerance``.

    ``solve`` takes the θ of all structures end to end. Only one solution is held at a time.
    """
    joint = _Joint(structures)
    tried = joint.start() if start is None else start
    best, damping, failures = -np.inf, 0.0, 0
    near: list[_Point] = []
    for _ in range(MOST_STEPS):
        job.check()
        solution = None  # Its memory is free for the next.
        try:
            solution = solve(joint.variances(tried))
            objective = solution.log_likelihood - float(joint.prior_precision() @ tried**2) / 2
        except np.linalg.LinAlgError:
            if best == -np.inf:
                raise
        if solution is not None and objective > best - _ROUNDING:
            point, best, damping = _Point(joint, tried, *solution.score()), objective, damping / 10
            near = [*near[-_MEMORY:], point] if point.promise < _NEAR else [point]
            if converged := point.promise < tolerance:
                break
        else:
            damping, failures = max(10 * damping, 0.3), failures + (point.promise < NEGLIGIBLE)
            if converged := damping > 1e6 or failures == _MOST_FAILURES:
                break
        tried = point.parameters + point.step(damping, near)
        if point.promise > _NEAR:
            tried = joint.restrained(point.parameters, tried)
    variances = joint.variances(point.parameters)
    if solution is None or tried is not point.parameters:
        solution = solve(variances)
    return Estimate(solution, point.parameters, variances, point.covariance(), converged, best)


class _Point:
    """The likelihood around some φ, along the eigenvectors of H."""

    def __init__(self, joint: _Joint, parameters: Floats, score: Floats, average: Floats) -> None:
        self.parameters, self._jacobian = parameters, joint.jacobian(parameters)
        precision, curvature = joint.prior_precision(), joint.curvature(parameters, score)
        information = self._jacobian.T @ average @ self._jacobian + np.diag(precision)
        scale = (information.diagonal() + np.abs(curvature.diagonal()) + 1e-12) ** -0.5
        values, vectors = np.linalg.eigh((information - curvature) * scale * scale[:, None])
        # Where the records say nothing, as between two terms that are alike, φ stays as it is.
        self._vectors = scale[:, None] * vectors
        uncancelled = (self._vectors * (information @ self._vectors)).sum(axis=0) / 2
        self._values = np.maximum(np.abs(values), uncancelled) + 1e-6
        self.gradient = score @ self._jacobian - precision * parameters
        along = self.gradient @ self._vectors
        self.promise = float(along @ (along / self._values)) / 2
        """The gain that a full step would make."""
        self._escape = np.zeros(len(parameters))
        if values[0] < -uncancelled[0]:
            # A variance at zero that should rise has no gradient by φ. It takes θ's own step.
            nudge = 1e-3 * self._vectors[:, 0] / np.abs(self._vectors[:, 0]).max()
            up, here, down = (joint.variances(parameters + side * nudge) for side in (1, 0, -1))
            rise = (up + down) / 2 - here
            length = max(float(score @ rise), 0) / float(rise @ average @ rise + 1e-300)
            reach = 1e-3 / np.abs(self._vectors[:, 0]).max() * min(length, 1e5) ** 0.5
            missing = np.copysign(max(reach - abs(along[0]) / self._values[0], 0), along[0])
            self._escape = missing * self._vectors[:, 0]
            self.promise += float(length * (score @ rise)) / 2

    def step(self, damping: float, path: Sequence[_Point]) -> Floats:
        """The change in φ, given the last points."""
        inverse = self._vectors / (self._values + damping) @ self._vectors.T
        for before, after in pairwise(path if damping < 0.1 else ()):
            moved, fall = after.parameters - before.parameters, before.gradient - after.gradient
            if (curvature := moved @ fall) > 0:
                left = np.eye(len(moved)) - np.outer(moved, fall) / curvature
                inverse = left @ inverse @ left.T + np.outer(moved, moved) / curvature
        step: Floats = inverse @ self.gradient + self._escape / (1 + damping)
        return step

    def covariance(self) -> Floats:
        """Of θ."""
        root = self._jacobian @ self._vectors / np.sqrt(self._values)
        covariance: Floats = root @ root.T
        return covariance


@attrs.frozen(eq=False)
class _Joint(Structure):
    """Several structures end to end."""

    parts: Sequence[Structure]

    def start(self) -> Floats:
        return np.concatenate([part.start() for part in self.parts])

    def prior_precision(self) -> Floats:
        return np.concatenate([part.prior_precision() for part in self.parts])

    def variances(self, parameters: Floats) -> Floats:
        return np.concatenate([part.variances(own) for part, own in self._split(parameters)])

    def restrained(self, parameters: Floats, tried: Floats) -> Floats:
        pairs = zip(self._split(parameters), self._split(tried), strict=True)
        return np.concatenate([part.restrained(own, new) for (part, own), (_, new) in pairs])

    def jacobian(self, parameters: Floats) -> Floats:
        return block_diag(*(part.jacobian(own) for part, own in self._split(parameters)))

    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        parts = self._split(parameters)
        ends = np.cumsum([len(part.variances(own)) for part, own in parts])
        pairs = zip(parts, np.split(gradient, ends[:-1]), strict=True)
        return block_diag(*(part.curvature(own, its) for (part, own), its in pairs))

    def _split(self, parameters: Floats) -> list[tuple[Structure, Floats]]:
        ends = np.cumsum([len(part.start()) for part in self.parts])
        return list(zip(self.parts, np.split(parameters, ends[:-1]), strict=True))
