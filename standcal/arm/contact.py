"""Feeling for a surface. A hand that is held up lags behind its goal, and the encoders show by how much.

The lag is used rather than the current: it is the same signal times the P gain, with far less noise.
"""

from dataclasses import dataclass

import numpy as np

from standcal.arm import kinematics, planner
from standcal.arm.drive import Sample
from standcal.arm.motion import Arm
from standcal.job.layout import Pose
from standcal.job.poses import Array

_TOUCH_SPEED_M_S = 0.005
_TOUCH_LAG_M = 0.0014  # under 1 N
_STOP_LAG_M = 0.0045  # a few newtons
_BASELINE_SAMPLES = 14


@dataclass(frozen=True)
class Touch:
    joints: Array  # the encoders at first contact, before the arm bent under the load


def lag_m(arm: Arm, encoders: Array, goal: Array) -> float:
    """How much higher the fingertips are than this goal and the arm's weight would put them."""
    return kinematics.forward(encoders).height_m - kinematics.forward(goal + arm.drive.sag_rad(goal)).height_m


def lower(arm: Arm, path: Array) -> bool:
    """Go slowly down a path, and stop if the hand meets something. True if it did."""
    lags: list[float] = []
    speed = arm.options.contact_speed_m_s

    def met(sample: Sample) -> bool:
        lags.append(lag_m(arm, sample.joints, arm.drive.reference))
        return len(lags) > 2 and min(lags[-2:]) > lags[0] + _STOP_LAG_M + 0.05 * speed

    return arm.follow(path, speed, met)


def touch(arm: Arm, start: Pose, depth_m: float) -> Touch | None:
    """Creep down from `start`, where the arm is, until the hand is just held up. None if it never is.

    The first 3 mm must be free: they show the lag of the moving arm in the air.
    """
    samples: list[Array] = []
    lags: list[float] = []

    def felt(sample: Sample) -> bool:
        samples.append(sample.joints)
        lags.append(lag_m(arm, sample.joints, arm.drive.reference))
        if len(lags) < _BASELINE_SAMPLES + 6:
            return False
        free = float(np.median(lags[max(4, len(lags) - 40) : max(_BASELINE_SAMPLES, len(lags) - 10)]))
        return min(lags[-3:]) > free + _TOUCH_LAG_M

    if not arm.follow(planner.line(start, start.moved(dz_m=-depth_m)), _TOUCH_SPEED_M_S, felt):
        return None
    knee = _knee(np.array(lags[4:][-45:])) + max(4, len(lags) - 45)
    return Touch(np.mean(samples[max(0, knee - 2) : knee + 3], axis=0))


def _knee(lags: Array) -> int:
    """Where a level line turns into a rising one, by least squares."""
    steps = np.arange(len(lags))

    def misfit(knee: int) -> float:
        design = np.column_stack([np.ones(len(lags)), np.maximum(0, steps - knee)])
        return float(np.square(design @ np.linalg.lstsq(design, lags)[0] - lags).sum())

    return min(range(2, len(lags) - 2), key=misfit)
