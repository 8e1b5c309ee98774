"""Tells a joint that is being held back from one that is merely late."""

import math
from collections import deque

from standcal.arm import kinematics
from standcal.arm.drive import Drive, Sample
from standcal.arm.registers import stiffness_nm_rad

_MEMORY_S = 0.3  # a joint may trail its profile by this long
_FRICTION_NM = 0.45  # gears, cables and an unknown camera together
_STALL_NM = 0.6
_SLOP_RAD = math.radians(0.5)


class Guard:
    def __init__(self, drive: Drive) -> None:
        self._drive = drive
        self._stiffness = stiffness_nm_rad(drive.options.p_gain)
        self._times: deque[float] = deque()
        self._references: deque[list[float]] = deque()
        self._encoders, self._gravity_nm = [0.0] * 4, [0.0] * 4
        self._weighed_at = [math.inf] * 4
        self._suspects: set[int] = set()

    def blocked_joint(self, sample: Sample) -> int | None:
        """The first joint, counted from 0, that was off its path or stalled in two samples running."""
        self._times.append(sample.time_s)
        self._references.append(self._drive.reference.tolist())
        while len(self._times) > 4 and self._times[1] < sample.time_s - _MEMORY_S:
            self._times.popleft()
            self._references.popleft()
        encoders, torques = sample.joints.tolist(), sample.torques_nm.tolist()
        if math.dist(encoders, self._weighed_at) > 0.1:  # the weight's torque changes slowly
            self._weighed_at, self._gravity_nm = encoders, kinematics.gravity_nm(encoders).tolist()
        paths = zip(*self._references, self._drive.goal.tolist(), strict=True)
        suspects = {n for n, path in enumerate(paths) if self._suspect(n, path, encoders[n], torques[n])}
        blocked = min(suspects & self._suspects, default=None)
        self._encoders, self._suspects = encoders, suspects if blocked is None else set()
        return blocked

    def _suspect(self, joint: int, path: tuple[float, ...], angle: float, torque_nm: float) -> bool:
        """`path` is the joint's recent references, then its goal."""
        gravity_nm = self._gravity_nm[joint]
        unloaded = angle - gravity_nm / self._stiffness
        low, high = min(path), max(path)
        overshoot = 0.15 * (high - low)
        if max(low - unloaded, unloaded - high) > _FRICTION_NM / self._stiffness + _SLOP_RAD + overshoot:
            return True
        if len(path) < 5 or abs(torque_nm + gravity_nm) < _STALL_NM:
            return False
        asked, earlier = path[-2] - path[-3], path[-4] - path[-5]
        steady = min(abs(asked), abs(earlier)) if asked * earlier > 0 else 0.0
        return steady > _SLOP_RAD / 2 and abs(angle - self._encoders[joint]) < 0.3 * steady
