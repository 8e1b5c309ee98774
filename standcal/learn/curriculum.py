"""The simulator stage: the tutorial's learner on a new arm in every episode."""

from collections.abc import Callable
from statistics import fmean
from typing import Literal

import numpy as np

from standcal.job.world import World
from standcal.learn.plain import Training, learn_row
from standcal.learn.qtable import QTable, Rule

Schedule = Literal["curriculum", "full"]
MakeWorld = Callable[[float, float], World]  # from zerror and zsag

ZERROR_MM, ZSAG_MM = (-17.0, 17.0), (0.0, 8.0)  # the full range
EPISODES = 300
EPSILON = 0.1
WIDEN_AT = 20.0  # mean return of the last rows; a clean row earns about 78
_WINDOW, _WIDEN_BY = 10, 0.1


def draw_error(rng: np.random.Generator, width: float = 1.0) -> tuple[float, float]:
    """zerror and zsag from a share of the full range."""
    return width * rng.uniform(*ZERROR_MM), width * rng.uniform(*ZSAG_MM)


def train_prior(
    make_world: MakeWorld, schedule: Schedule, rule: Rule, rng: np.random.Generator, episodes: int = EPISODES
) -> QTable:
    """A curriculum starts with small errors, and widens their range whenever the mean return allows."""
    table, training = QTable(), Training(rule=rule)
    width = _WIDEN_BY if schedule == "curriculum" else 1.0
    returns: list[float] = []
    for _ in range(episodes):
        returns.append(learn_row(make_world(*draw_error(rng, width)), table, EPSILON, training, rng).points)
        if len(returns) >= _WINDOW and fmean(returns[-_WINDOW:]) > WIDEN_AT:
            width, returns = min(1.0, width + _WIDEN_BY), []
    table.info = {"world": "rules", "episodes": episodes, "schedule": schedule, "width": round(width, 2)}
    return table
