"""Feeling for a surface. A hand that is held up lags behind its goal, and the encoders show by how much.

The lag is used rather than the current: it is the same signal times the P gain, with far less noise.
A millimetre of it is 0.5 N with the gripper horizontal, and up to 4 N with the fingers straight down.
"""

import numpy as np

from standcal.arm import kinematics, planner
from standcal.arm.drive import Sample
from standcal.arm.motion import Arm
from standcal.job.layout import Pose
from standcal.job.poses import Array

_LAST_SPEED_M_S, _STOP_LAG_M = 0.012, 0.0024
_TOUCH_SPEED_M_S, _TOUCH_LAG_M = 0.005, 0.0010
_STARTING, _BASELINE = 6, 14  # samples until the gears slide, and until the lag in the air is known


def lag_m(arm: Arm, encoders: Array, goal: Array) -> float:
    """How much higher the fingertips are than this goal and the arm's weight would put them."""
    return kinematics.forward(encoders).height_m - kinematics.forward(goal + arm.drive.sag_rad(goal)).height_m


def lower(arm: Arm, path: Array, free_lag_m: float) -> bool:
    """Go slowly down the last millimetres, and stop if the hand meets something. True if it did."""
    lags: list[float] = []

    def met(sample: Sample) -> bool:
        lags.append(lag_m(arm, sample.joints, arm.drive.reference))
        return len(lags) > 2 and min(lags[-2:]) > free_lag_m + _STOP_LAG_M

    return arm.follow(path, min(_LAST_SPEED_M_S, arm.options.contact_speed_m_s), met)


def touch(arm: Arm, start: Pose, depth_m: float) -> Array | None:
    """Creep down from `start`, where the arm is, until the hand is just held up. The first 3 mm must be free.

    Gives the encoders at first contact, before the arm bent under the load, or None if there was none.
    """
    samples: list[Array] = []
    lags: list[float] = []

    def excess_m(lag: float) -> float:
        return lag - float(np.median(lags[max(_STARTING, len(lags) - 45) : max(_BASELINE, len(lags) - 10)]))

    def felt(sample: Sample) -> bool:
        samples.append(sample.joints)
        lags.append(lag_m(arm, sample.joints, arm.drive.reference))
        return len(lags) >= _BASELINE + 3 and excess_m(min(lags[-3:])) > _TOUCH_LAG_M

    end = start.moved(dz_m=-depth_m)
    while arm.follow(planner.line(kinematics.forward(arm.goal), end, 0.35), _TOUCH_SPEED_M_S, felt):
        # A gear that stuck, or a late packet, lets the arm catch up. A surface does not.
        if excess_m(lag_m(arm, arm.settle(), arm.goal)) > _TOUCH_LAG_M / 2:
            first = max(_STARTING, len(lags) - 40)
            knee = first + _knee(np.array(lags[first:]))
            at_knee: Array = np.mean(samples[knee - 1 : knee + 3], axis=0)
            return at_knee
    return None


def _knee(lags: Array) -> int:
    """Where a level line turns into a rising one, by least squares."""
    steps = np.arange(len(lags))

    def misfit(knee: int) -> float:
        design = np.column_stack([np.ones(len(lags)), np.maximum(0, steps - knee)])
        return float(np.square(design @ np.linalg.lstsq(design, lags)[0] - lags).sum())

    return min(range(2, len(lags) - 2), key=misfit)
