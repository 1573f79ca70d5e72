"""The Gauss–Newton approximation of a log posterior, and the steps and draws that it gives.

Its precision, H = I + J' precision J, is never formed: conjugate gradients solve with it.
"""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.interfaces import Floats, Job, Linearisation, Operator, Particles, Problem

_MOST_SOLVER_STEPS = 500


@attrs.frozen(eq=False)
class Quadratic:
    """The approximation around one particle."""

    problem: Problem
    centre: Particles
    linear: Linearisation
    precision: Floats
    preconditioner: Operator

    @classmethod
    def at(cls, problem: Problem, centre: Particles) -> Quadratic:
        """Linearise the problem at ``centre``."""
        linear = problem.linearise(centre)
        return cls(problem, centre, linear, problem.precision(centre), linear.preconditioner())

    def cloud(self, deviations: Floats, job: Job) -> Particles:
        """The centre plus and minus each deviation, bent to follow the posterior's valleys."""
        mirrored = np.stack([deviations, -deviations], axis=2).reshape(len(deviations), -1)
        copies = self.centre.take(np.zeros(mirrored.shape[1], np.intp))
        straight = self.centre.latents + mirrored
        outputs = self.problem.outputs(copies.at(straight))
        curve = (outputs[..., ::2] + outputs[..., 1::2]) / 2 - self.linear.outputs
        return copies.at(straight + np.repeat(self.undo(curve, job), 2, axis=1))

    def undo(self, change: Floats, job: Job) -> Floats:
        """The move that best cancels a change in the outputs.

        Traits that make up for each other form curved valleys, which a straight path leaves. So
        paths bend to undo the outputs' second derivative (Transtrum and Sethna 2012).
        """
        return -self.solve(self.linear.backward(self.precision * change), job, 0.1)

    def climb(self, job: Job, deviations: Floats | None = None) -> tuple[Particles, float]:
        """One step up the log posterior, or up its mean over a `cloud`. Also gives the gain."""
        problem, centre = self.problem, self.centre
        cloud = centre if deviations is None else self.cloud(deviations, job)
        linear = self.linear if deviations is None else problem.linearise(cloud)
        gradients = linear.backward(self.precision * (problem.observed - linear.outputs))
        gradient = (gradients - cloud.latents).mean(axis=1, keepdims=True)
        step = self.solve(gradient, job, 0.1)

        half = np.repeat(step / 2, len(cloud), axis=1)
        halfway = problem.outputs(cloud.at(cloud.latents + half))
        curve = 4 * (halfway - linear.outputs - linear.forward(half))
        bend = self.undo(curve.mean(axis=2, keepdims=True), job)

        start = height(problem, cloud, linear.outputs)
        for length in 0.5 ** np.arange(8):
            path = length * step + length**2 * bend
            gain = height(problem, cloud.at(cloud.latents + path)) - start
            if gain > length / 8 * np.vdot(gradient, step):
                return centre.at(centre.latents + path), gain
        return centre, 0.0

    def pull(self, normals: Floats, rng: np.random.Generator) -> Floats:
        """From vectors of covariance I, ones of covariance H. `solve` turns those into deviations
        of covariance H⁻¹ (Papandreou and Yuille 2010)."""
        noise = rng.standard_normal((*self.precision.shape[:2], normals.shape[1]))
        return normals + self.linear.backward(np.sqrt(self.precision) * noise)

    def times(self, vectors: Floats) -> Floats:
        """H times each column."""
        return vectors + self.linear.backward(self.precision * self.linear.forward(vectors))

    def solve(
        self, right: Floats, job: Job, tolerance: float, guess: Floats | None = None
    ) -> Floats:
        """H⁻¹ times each column, to a relative ``tolerance``."""
        solution = np.zeros_like(right) if guess is None else guess.copy()
        residual = right.copy() if guess is None else right - self.times(guess)
        goal = tolerance**2 * np.vecdot(right.T, (self.preconditioner @ right).T)
        direction, previous = np.zeros_like(right), np.ones(right.shape[1])
        for _ in range(_MOST_SOLVER_STEPS):
            job.check()
            downhill = self.preconditioner @ residual
            error = np.vecdot(residual.T, downhill.T)
            if (error <= goal).all():
                break
            direction, previous = downhill + error / previous * direction, error + 1e-300
            bent = self.times(direction)
            length = error / (np.vecdot(direction.T, bent.T) + 1e-300)
            solution += length * direction
            residual -= length * bent
        return solution


def height(problem: Problem, particles: Particles, outputs: Floats | None = None) -> float:
    """The particles' mean log posterior."""
    prior = -(particles.latents**2).sum(axis=0) / 2
    return float(np.mean(problem.log_likelihood(particles, outputs) + prior))
