"""Dyna's planning step: the Q update on trials in the rules world, with the believed hidden error.

Each replay takes the expectation over that error and over the result, for all actions at once, so the
best action carries no sampling noise.
"""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np

from standcal.job.poses import Array
from standcal.job.rules import Result, Skill, State, Tally
from standcal.job.thresholds import OFFSET_MM, chances
from standcal.job.world import Outcome
from standcal.learn.belief import STEP_MM, SUPPORT_MM, Estimate
from standcal.learn.qtable import QTable, Rule
from standcal.learn.shaping import COST_PER_MM, points

GRID_MM: Array = np.arange(-40.0, 40.0 + STEP_MM, STEP_MM)
_ERRORS_MM: Array = np.arange(GRID_MM[0] - SUPPORT_MM[-1], GRID_MM[-1] - SUPPORT_MM[0] + STEP_MM, STEP_MM)
_MAX_REPEATS = 100


def replay(table: QTable, estimates: Mapping[State, Estimate], rule: Rule) -> None:
    """`table` has the actions GRID_MM, and `estimates` every state in the order of a row."""
    blocks = len(estimates) // 2
    model = []
    for state, estimate in reversed(list(estimates.items())):
        results, kernels = _kernels(state)
        odds = np.array([np.convolve(kernel, estimate.mass, "valid") for kernel in kernels])
        nexts = [_after(state, result, blocks) for result in results]
        earned = [
            points(Outcome(result, OFFSET_MM.get(result)), after is None and result is Result.STANDING)
            for result, after in zip(results, nexts, strict=True)
        ]
        distance = np.convolve(np.abs(_ERRORS_MM), estimate.mass, "valid")
        model.append((state, np.dot(earned, odds) - COST_PER_MM * distance, odds, nexts))

    repeats = math.ceil(4 / max(rule.alpha, 4 / _MAX_REPEATS))  # enough to forget the old values
    for _ in range(2):  # a fall leads back to an earlier state, whose value the first pass has yet to set
        for state, reward, odds, nexts in model:
            for _ in range(repeats):
                future = np.dot([table.value(after) for after in nexts], odds)
                table.update(state, slice(None), reward, future, rule)


@cache
def _kernels(state: State) -> tuple[list[Result], Array]:
    """The chance of each result at each of _ERRORS_MM."""
    columns = [chances(state, error) for error in _ERRORS_MM.tolist()]
    results = sorted({result for column in columns for result in column})
    return results, np.array([[column.get(result, 0.0) for column in columns] for result in results])


def _after(state: State, result: Result, blocks: int) -> State | None:
    """As on an arm, a fallen block goes back on the stack: a fall is no way to end a row early."""
    if state.skill is Skill.PICK:
        return Tally(state.blocks, False, blocks - state.blocks).after(result).state
    back = result is Result.FELL
    return Tally(blocks - state.blocks - 1 + back, True, state.blocks).after(result).state
