"""The reward that `guided` learns from: the tutorial's, with its loopholes closed and a slope added."""

from standcal.job.rules import STOOD, Result, Skill, State, reward
from standcal.job.world import Outcome

COST_PER_MM = 2.0  # the tutorial's reward is flat across a window of 10 mm; this gives it a peak
OFF_SPOT_MM = 10.0  # further out than this, what stands there may be a neighbour, or lean on one
PRESSED_OFFSET_MM = OFF_SPOT_MM  # pressing is charged as the worst standing offset, so it never pays
GOOD = (Result.GRASPED, Result.STANDING)


def off_spot(outcome: Outcome) -> bool:
    return outcome.result in STOOD and (outcome.offset_mm or 0.0) > OFF_SPOT_MM


def faultless(outcome: Outcome) -> bool:
    return outcome.result in GOOD and not off_spot(outcome)


def points(outcome: Outcome, clean_row_complete: bool) -> float:
    """Before the cost of the height error."""
    if off_spot(outcome):
        return reward(Result.FELL, None, False)
    offset_mm = PRESSED_OFFSET_MM if outcome.result is Result.PRESSED else outcome.offset_mm
    return reward(outcome.result, offset_mm, clean_row_complete)


class RowScore:
    """Scores the trials of one row in turn."""

    def __init__(self, blocks: int) -> None:
        self._last = State(Skill.PLACE, blocks - 1)
        self._grasped: set[State] = set()
        self.clean = True

    def add(self, state: State, outcome: Outcome, error_mm: float) -> float:
        """A block earns its grasp once, and only a row without a fault earns the bonus."""
        again = outcome.result is Result.GRASPED and state in self._grasped
        if outcome.result is Result.GRASPED:
            self._grasped.add(state)
        self.clean &= faultless(outcome)
        earned = -1.0 if again else points(outcome, self.clean and state == self._last)
        return earned - COST_PER_MM * abs(error_mm)
