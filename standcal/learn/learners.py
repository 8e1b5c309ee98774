"""The two methods of `calibrate`. Both act by a Q-table, and both take their intervals from a belief."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from math import dist
from typing import NamedTuple

import numpy as np

from standcal.job.layout import Layout
from standcal.job.records import Correction, Trial
from standcal.job.rules import STOOD, Result, Skill, State
from standcal.job.world import XY, Action, Survey
from standcal.learn.aim import Aim
from standcal.learn.belief import EDGES_MM, MEMORY, Belief
from standcal.learn.episode import Step
from standcal.learn.plain import Training, explore
from standcal.learn.qtable import TUTORIAL_DZ_MM, QTable, Rule
from standcal.learn.replay import GRID_MM, replay
from standcal.learn.shaping import RowScore

# With a wider margin, a learning trial goes looking for an edge. No block falls from 3 mm too high, and one
# that is pressed down spoils the readings.
SURE_MM = {Skill.PICK: 1.6, Skill.PLACE: 3.0}
MOVED_MM = 3.0  # an earlier run's shift is dropped where the survey differs by more
SLIP_MM = 2.0


class _Miss(NamedTuple):
    state: State
    shift_mm: XY
    miss_mm: XY
    result: Result
    grasp: tuple[State, float] | None  # the last good pick, and its dz


class Learner(ABC):
    def __init__(self, table: QTable, belief: Belief) -> None:
        self.table, self.belief = table, belief

    @abstractmethod
    def add_survey(self, survey: Survey) -> None: ...

    @abstractmethod
    def begin_row(self, number: int) -> None: ...

    @abstractmethod
    def explore(self, state: State) -> Action:
        """The action of a learning trial."""

    @abstractmethod
    def greedy(self, state: State) -> Action: ...

    @abstractmethod
    def add(self, trial: Step | Trial) -> None:
        """Take in the evidence of a trial. No greedy action changes until `update` or `plan`."""

    @abstractmethod
    def score(self, step: Step) -> float:
        """The reward of the step that was last added."""

    @abstractmethod
    def plan(self) -> None:
        """Bring the table up to date with the evidence."""

    def update(self, trial: Trial, next_state: State | None, rule: Rule) -> None:
        action = self.table.nearest_action(trial.action.dz_mm)
        self.table.update(trial.state, action, trial.reward, self.table.value(next_state), rule)

    def correction(self, state: State, trials: int) -> Correction:
        """The interval is stretched where the table's action lies outside it."""
        action, estimate = self.greedy(state), self.belief.estimates[state]
        low, high = min(estimate.low_mm, action.dz_mm), max(estimate.high_mm, action.dz_mm)
        return Correction(state, action.dz_mm, low, high, trials, action.shift_mm)


class Plain(Learner):
    """The tutorial's ε-greedy. The belief only watches the outcomes."""

    def __init__(self, prior: QTable, blocks: int, training: Training, rng: np.random.Generator) -> None:
        super().__init__(prior.regridded(TUTORIAL_DZ_MM), Belief(blocks))
        self._training, self._rng, self._epsilon = training, rng, 1.0

    def add_survey(self, survey: Survey) -> None:
        pass

    def begin_row(self, number: int) -> None:
        self._epsilon = self._training.epsilon(number)

    def explore(self, state: State) -> Action:
        return explore(self.table, state, self._epsilon, self._rng)

    def greedy(self, state: State) -> Action:
        return Action(self.table.best_dz_mm(state))

    def add(self, trial: Step | Trial) -> None:
        self.belief.add_trial(trial.state, trial.action.dz_mm, trial.outcome.result)

    def score(self, step: Step) -> float:
        return step.reward

    def plan(self) -> None:
        pass


class Guided(Learner):
    """Dyna-Q on a fine grid. With `measured` off, it learns from verdicts and misses alone."""

    def __init__(
        self, prior: QTable, layout: Layout, rule: Rule, measured: bool, earlier: Sequence[Correction] = ()
    ) -> None:
        super().__init__(prior.regridded(GRID_MM), Belief(layout.blocks, earlier))
        self._layout, self._rule, self._measured = layout, rule, measured
        self._start_shifts = {correction.state: correction.shift_mm for correction in earlier}
        self._misses: deque[_Miss] = deque(maxlen=MEMORY)
        self._shifts: Mapping[State, XY] = {}
        self._grasp: tuple[State, float] | None = None
        self._fell = False  # the last place
        self.begin_row(0)

    def add_survey(self, survey: Survey) -> None:
        if self._measured:
            self.belief.add_survey(survey.readings)
            for state, shift_mm in survey.shifts_mm.items():
                if dist(self._start_shifts.setdefault(state, shift_mm), shift_mm) > MOVED_MM:
                    self._start_shifts[state] = shift_mm

    def begin_row(self, number: int) -> None:
        self._score = RowScore(self._layout.blocks)
        self._missed: set[State] = set()

    def explore(self, state: State) -> Action:
        """While the height is in doubt, try it from the safe side: picks from above, places from below.

        Such a trial aims at the harmless edge of the window, where either result halves the doubt.
        """
        greedy, estimate = self.greedy(state), self.belief.estimates[state]
        dz_mm = greedy.dz_mm
        if estimate.margin_mm > (SURE_MM[state.skill] if self._measured else 0.0):
            if state.skill is Skill.PICK:
                edge_mm = dz_mm if state in self._missed else estimate.median_mm + EDGES_MM[Result.MISSED][0]
                dz_mm = max(edge_mm, estimate.high_mm + EDGES_MM[Result.PUSHED][0])
            elif self._fell:  # it may have been too high or too low, and the median may lie between
                dz_mm = estimate.likeliest_mm() + EDGES_MM[Result.PRESSED][0] / 2
            else:
                dz_mm = estimate.median_mm + min(EDGES_MM[Result.PRESSED][0], -estimate.margin_mm / 4)
        dz_mm = self.table.dz_mm.item(self.table.nearest_action(dz_mm))
        return Action(dz_mm, greedy.shift_mm, probe=self._measured and state.skill is Skill.PLACE)

    def greedy(self, state: State) -> Action:
        return Action(self.table.best_dz_mm(state), self._shifts.get(state, (0.0, 0.0)))

    def add(self, trial: Step | Trial) -> None:
        state, action, outcome = trial.state, trial.action, trial.outcome
        self.belief.add_trial(state, action.dz_mm, outcome.result, outcome.readings if self._measured else ())
        if state.skill is Skill.PLACE:
            self._fell = outcome.result is Result.FELL
        if outcome.result is Result.MISSED:
            self._missed.add(state)
        if outcome.result is Result.GRASPED:
            self._grasp = state, action.dz_mm
        if outcome.miss_mm is not None and outcome.result in (Result.GRASPED, *STOOD):
            self._misses.append(_Miss(state, action.shift_mm, outcome.miss_mm, outcome.result, self._grasp))

    def score(self, step: Step) -> float:
        error_mm = step.action.dz_mm - self.belief.estimates[step.state].median_mm
        return self._score.add(step.state, step.outcome, error_mm)

    def plan(self) -> None:
        replay(self.table, self.belief.estimates, self._rule)
        if self._rule.alpha:
            aim = Aim(self._layout, self._start_shifts)
            for miss in self._misses:
                aim.add(miss.state, miss.shift_mm, miss.miss_mm, self._doubt_mm(miss))
            self._shifts = aim.shifts_mm()

    def _doubt_mm(self, miss: _Miss) -> XY:
        """Radial and tangential. How deep the pick took a block sets its radial miss, and a pressed one slips."""
        depth_mm = 0.0
        if miss.result in STOOD and miss.grasp:
            pick, dz_mm = miss.grasp
            depth_mm = abs(dz_mm - self.table.best_dz_mm(pick))
        slip_mm = SLIP_MM * (miss.result is Result.PRESSED)
        return depth_mm + slip_mm, slip_mm
