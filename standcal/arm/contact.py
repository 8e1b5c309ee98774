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
_TOUCH_SPEED_M_S, _FIRST_LAG_M, _TOUCH_LAG_M = 0.005, 0.0004, 0.0010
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


def ease(arm: Arm, encoders: Array, share: float) -> None:
    """Take this share of the load off a hand that is held up, so that the guard lets the next move begin."""
    arm.drive.send(arm.goal + share * (encoders - arm.drive.sag_rad(arm.goal) - arm.goal))
    arm.settle(touching=True)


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
            # Play lets the encoders go on after contact, so take the place where the lag last began to rise.
            free = next(n for n in reversed(range(len(lags))) if excess_m(lags[n]) < _FIRST_LAG_M)
            at_contact: Array = np.mean(samples[free : free + 2], axis=0)
            return at_contact
    return None
