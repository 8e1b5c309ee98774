"""Tells a joint that is being held back from one that is merely late."""

import math
from collections import deque

import numpy as np

from standcal.arm import kinematics
from standcal.arm.drive import Drive, Sample
from standcal.arm.registers import stiffness_nm_rad
from standcal.job.poses import Array

_MEMORY_S = 0.3  # a joint may trail its profile by this long
_FRICTION_NM = 0.45  # gears, cables and an unknown camera together
_STALL_NM = 0.6
_SLOP_RAD = math.radians(0.5)


class Guard:
    def __init__(self, drive: Drive) -> None:
        self._drive = drive
        self._stiffness = stiffness_nm_rad(drive.options.p_gain)
        self._history: deque[tuple[float, Array, Array]] = deque(maxlen=40)  # time, reference, encoders
        self._strikes = np.zeros(4, int)

    def blocked_joint(self, sample: Sample) -> int | None:
        """The first joint, counted from 0, that was off its path or stalled in two samples running."""
        history = self._history
        history.append((sample.time_s, self._drive.reference.copy(), sample.joints))
        while len(history) > 4 and history[1][0] < sample.time_s - _MEMORY_S:
            history.popleft()
        gravity = kinematics.gravity_nm(sample.joints)
        unloaded = sample.joints - gravity / self._stiffness
        recent = np.array([self._drive.goal, *(reference for _, reference, _ in history)])
        astray = np.maximum(recent.min(axis=0) - unloaded, unloaded - recent.max(axis=0))
        suspect = astray > _FRICTION_NM / self._stiffness + _SLOP_RAD
        if len(history) >= 4:
            asked = np.minimum(*(np.abs(history[n][1] - history[n - 1][1]) for n in (-1, -3)))
            moved = np.abs(sample.joints - history[-2][2])
            straining = np.abs(sample.torques_nm + gravity) > _STALL_NM
            suspect |= straining & (asked > _SLOP_RAD / 2) & (moved < 0.3 * asked)
        self._strikes = np.where(suspect, self._strikes + 1, 0)
        if self._strikes.max() < 2:
            return None
        joint, self._strikes = int(self._strikes.argmax()), np.zeros(4, int)
        return joint
