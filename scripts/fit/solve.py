"""Damped least squares on the logarithms of the constants, which keeps them positive."""

import numpy as np

from .timings import Floats, Timings

ROUNDS = 40
# A candidate counts for less the further it is behind its shape's best, in fact and in the model.
RELEVANCE = 4
# An error that all of a shape's candidates share changes no choice, so this much of it is ignored.
COMMON_ERROR = 0.75
# Errors beyond this count in proportion rather than squared.
OUTLIER = 0.04
# The pull toward the old values, which holds those that the timings say nothing about.
INERTIA = 0.003
PROBE = 0.01
MAX_STEP = 0.7


def _errors(timings: Timings, logs: Floats, weights: Floats) -> Floats:
    errors = np.log(timings.predict(np.exp(logs)) / timings.seconds)
    common = np.add.reduceat(errors * weights, timings.starts)
    common /= np.add.reduceat(weights, timings.starts)
    relative: Floats = errors - COMMON_ERROR * np.repeat(common, timings.counts)
    return relative


def _improve(timings: Timings, logs: Floats, prior: Floats) -> Floats:
    predicted = timings.over_best(timings.predict(np.exp(logs)))
    weights = np.minimum(timings.over_best(timings.seconds), predicted) ** -RELEVANCE
    errors = _errors(timings, logs, weights)
    scale = np.sqrt(weights / np.maximum(1, np.abs(errors) / OUTLIER))

    def loss(trial: Floats) -> float:
        misfit = np.sum((scale * _errors(timings, trial, weights)) ** 2)
        return float(misfit + INERTIA * np.sum((trial - prior) ** 2))

    unit = np.eye(len(logs))
    slopes = np.array([_errors(timings, logs + PROBE * x, weights) - errors for x in unit])
    slopes *= scale / PROBE
    gradient = slopes @ (scale * errors) + INERTIA * (logs - prior)
    curvature = slopes @ slopes.T + INERTIA * unit
    steps = (np.linalg.solve(curvature + x * unit, gradient) for x in (0, 0.01, 0.1, 1, 10))
    return min([logs, *(logs - step.clip(-MAX_STEP, MAX_STEP) for step in steps)], key=loss)


def solve(timings: Timings, constants: Floats, rounds: int = ROUNDS) -> Floats:
    logs = prior = np.log(constants)
    for _ in range(rounds):
        logs, before = _improve(timings, logs, prior), logs
        if logs is before:
            break
    return np.exp(logs)
