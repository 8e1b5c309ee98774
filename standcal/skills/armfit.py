"""The arm as it really is: from encoder angles to the true poses of the fingertips and the camera.

Views of the sheet cannot tell joint 1's zero from the base's turn, so only their sum is kept. Nor can
they tell joint 4's zero or the fingers' length from the camera's mount: those two keep their priors,
and `height_sigma_m` says so.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from standcal.arm import kinematics
from standcal.job.poses import Array, transform

_DEG = math.radians(1)
BASE, TILT, YAW = slice(0, 3), slice(3, 5), 5
ZEROS, LINKS, FLEX, PLAY = slice(6, 9), slice(9, 12), slice(12, 15), slice(15, 19)
_SHOULDER_OFFSET, _SHOULDER_ROLL, SCALE, MOUNT = 19, 20, 21, slice(22, 28)
_MEAN, _SIGMA = np.array(
    [
        *[(0, 0.02)] * 3,  # the base in the table frame
        *[(0, 1 * _DEG)] * 2,
        (0, 5 * _DEG),
        *[(0, 0.7 * _DEG)] * 3,  # zeros of joints 2 to 4
        *[(0, 0.0004)] * 3,  # upper arm, forearm, fingers
        *[(0.2 * _DEG, 0.15 * _DEG)] * 3,  # for each Nm on joints 2 to 4
        (0.1 * _DEG, 0.3 * _DEG),  # from one flank of the gears to the other; below 0, joint 1 coasts ahead
        *[(0.3 * _DEG, 0.15 * _DEG)] * 3,
        (0, 0.0002),
        (0, 0.1 * _DEG),
        (1, 0.002),  # of the print
        *[(0, 0.5)] * 3,  # the mount's turn and shift from its first guess
        *[(0, 0.05)] * 3,
    ]
).T
# An encoder's rounding alone gives 0.025°. No weight holds joint 1 on a flank, so it may coast within its play.
_JOINT_NOISE_RAD = np.array([0.12, 0.035, 0.035, 0.035]) * _DEG
_FLOOR = np.array([0.015 * _DEG] * 3 + [0.00005] * 3)  # what the lens and the paper's flatness leave
_STEP = 1e-6


class Look(NamedTuple):
    """A measured camera pose, and the arm as its encoders showed it."""

    joints: Array
    turn: int  # the sign of joint 1's last move, which its link trails
    table_from_camera: Array
    covariance: Array  # as View.covariance


@dataclass(frozen=True, eq=False)
class ArmModel:
    terms: Array
    covariance: Array
    first_mount: Array  # the mount's terms are relative to this tool_from_camera
    looseness: float = 1.0  # scatter of the views about the model, as a multiple of the expected

    @classmethod
    def nominal(cls, tool_from_camera: Array) -> "ArmModel":
        """What is known before any view."""
        return cls(_MEAN, np.diag(_SIGMA**2), tool_from_camera)

    @property
    def sigma(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def tool_from_camera(self) -> Array:
        return self.first_mount @ _moved(self.terms[MOUNT])

    def table_from_tool(self, joints: ArrayLike, turn: ArrayLike = 1) -> Array:
        """(..., 4) encoder angles to (..., 4, 4)."""
        return _table_from_tool(self.terms, np.asarray(joints, float), np.asarray(turn))

    def table_from_camera(self, joints: ArrayLike, turn: ArrayLike = 1) -> Array:
        return self.table_from_tool(joints, turn) @ self.tool_from_camera

    def height_sigma_m(self, joints: ArrayLike) -> float:
        """Of the fingertips' predicted height, with what views cannot observe."""
        heights = _table_from_tool(_varied(self.terms), np.asarray(joints, float), np.asarray(1))[:, 2, 3]
        slopes = (heights[1:] - heights[0]) / _STEP
        return math.sqrt(slopes @ self.covariance @ slopes)

    def errors(self, looks: Sequence[Look]) -> Array:
        """Each look's turn and shift from the predicted pose, (N, 6), in the camera's axes."""
        return self._errors(self.terms, np.array([look.joints for look in looks]), looks)

    def updated(self, looks: Sequence[Look]) -> "ArmModel":
        """This model as the prior, with more looks. One that disagrees with the rest counts for little."""
        model, information = self, np.linalg.inv(self.covariance)
        for _ in range(10):
            errors, slopes = model.whitened(looks)
            squares = (errors**2).mean(axis=1)
            usual = max(1.0, float(np.median(squares))) if len(looks) > 1 else 1.0
            weights = 1 / np.sqrt(1 + squares / (6 * usual))
            rows = (slopes * weights[:, None, None]).reshape(-1, len(self.terms))
            covariance = np.linalg.inv(information + rows.T @ rows)
            pull = information @ (self.terms - model.terms) - rows.T @ (errors * weights[:, None]).ravel()
            terms = model.terms + covariance @ pull
            model = replace(model, terms=terms, covariance=(covariance + covariance.T) / 2)
        return model

    def whitened(self, looks: Sequence[Look]) -> tuple[Array, Array]:
        """Errors (N, 6) and their derivatives (N, 6, terms), in standard deviations."""
        joints = np.array([look.joints for look in looks])
        by_terms = self._errors(_varied(self.terms)[:, None], joints, looks)
        by_joints = self._errors(self.terms, joints + _STEP * np.eye(4)[:, None], looks)
        errors = by_terms[0]
        slopes, jitter = (np.moveaxis(varied - errors, 0, -1) / _STEP for varied in (by_terms[1:], by_joints))
        noise = (_JOINT_NOISE_RAD**2 * jitter) @ jitter.swapaxes(1, 2) + np.diag(_FLOOR**2)
        noise = self.looseness**2 * noise + np.array([look.covariance for look in looks])
        whiten = np.linalg.inv(np.linalg.cholesky(noise))
        return (whiten @ errors[..., None])[..., 0], whiten @ slopes

    def _errors(self, terms: Array, joints: Array, looks: Sequence[Look]) -> Array:
        tool = _table_from_tool(terms, joints, np.array([look.turn for look in looks]))
        seen = np.linalg.inv(np.array([look.table_from_camera for look in looks]))
        gap = seen @ tool @ self.first_mount @ _moved(terms[..., MOUNT])
        turns = Rotation.from_matrix(gap[..., :3, :3].reshape(-1, 3, 3)).as_rotvec()
        return np.concatenate([turns.reshape(*gap.shape[:-2], 3), gap[..., :3, 3]], axis=-1)

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("terms", "covariance", "first_mount")}
        return {**arrays, "looseness": self.looseness}

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "ArmModel":
        size = len(_MEAN)
        shapes = {"terms": (size,), "covariance": (size, size), "first_mount": (4, 4)}
        terms, covariance, mount = (np.array(document[key], float).reshape(shapes[key]) for key in shapes)
        np.linalg.cholesky(covariance)  # raises ValueError unless it is a covariance
        rigid = (
            np.allclose(mount[:3, :3] @ mount[:3, :3].T, np.eye(3), atol=1e-3) and np.linalg.det(mount) > 0
        )
        if not (rigid and (np.abs(terms - _MEAN) < 30 * _SIGMA).all()):
            raise ValueError("its model fits no arm")
        return cls(terms, covariance, mount, float(document["looseness"]))


def fit_arm(looks: Sequence[Look], trusting: bool = True) -> ArmModel:
    """Unless `trusting`, the print's scale, the zeros and the base may be anything: that finds faults."""
    mounts = np.array([np.linalg.inv(kinematics.table_from_tool(q)) @ seen for q, _, seen, _ in looks])
    turn = Rotation.from_matrix(mounts[:, :3, :3]).mean().as_matrix()
    prior = ArmModel.nominal(transform(turn, np.median(mounts[:, :3, 3], axis=0)))
    if not trusting:
        sigma = _SIGMA.copy()
        sigma[BASE], sigma[YAW], sigma[ZEROS][:2], sigma[SCALE] = 0.2, 1.0, 0.5, 0.2
        prior = replace(prior, covariance=np.diag(sigma**2))
    model = prior.updated(looks)
    scatter = math.sqrt(1.25 * np.median((model.whitened(looks)[0] ** 2).mean(axis=1)))
    return replace(prior, looseness=scatter).updated(looks) if scatter > 1 else model


def _varied(terms: Array) -> Array:
    return np.vstack([terms, terms + _STEP * np.eye(len(terms))])


def _moved(steps: Array) -> Array:
    """Transforms (..., 4, 4) from rotation vectors and shifts (..., 6)."""
    flat = steps.reshape(-1, 6)
    frames = np.tile(np.eye(4), (len(flat), 1, 1))
    frames[:, :3, :3], frames[:, :3, 3] = Rotation.from_rotvec(flat[:, :3].copy()).as_matrix(), flat[:, 3:]
    return frames.reshape(*steps.shape[:-1], 4, 4)


def _link(axis: int, angle: Array, x: Array | float = 0.0, z: Array | float = 0.0) -> Array:
    """A step forward and up, then a turn about one axis."""
    frames = np.zeros((*np.broadcast(angle, x, z).shape, 4, 4))
    i, j = (axis + 1) % 3, (axis + 2) % 3
    frames[..., i, i] = frames[..., j, j] = np.cos(angle)
    frames[..., j, i], frames[..., i, j] = np.sin(angle), -np.sin(angle)
    frames[..., axis, axis] = frames[..., 3, 3] = 1
    frames[..., 0, 3], frames[..., 2, 3] = x, z
    return frames


def _table_from_tool(terms: Array, joints: Array, turn: Array) -> Array:
    """Terms (..., 28) and joints (..., 4) broadcast against each other."""
    load_nm, play = kinematics.gravity_nm(joints)[..., 1:], terms[..., PLAY] / 2
    hang = terms[..., ZEROS] + load_nm * terms[..., FLEX] + np.tanh(load_nm / 0.01) * play[..., 1:]
    shoulder, elbow, wrist = np.moveaxis(joints[..., 1:] + hang, -1, 0)
    upper, fore, fingers = np.moveaxis(terms[..., LINKS], -1, 0)
    base = _link(0, terms[..., TILT][..., 0]) @ _link(1, terms[..., TILT][..., 1])
    base[..., :3, 3] = terms[..., BASE]
    tool: Array = (
        base
        @ _link(2, joints[..., 0] + terms[..., YAW] - turn * play[..., 0])
        @ _link(0, terms[..., _SHOULDER_ROLL], terms[..., _SHOULDER_OFFSET], kinematics.SHOULDER_HEIGHT_M)
        @ _link(1, shoulder)
        @ _link(1, elbow, kinematics.UPPER_ARM_M[0], kinematics.UPPER_ARM_M[1] + upper)
        @ _link(1, wrist, kinematics.FOREARM_M + fore)
        @ _link(1, np.zeros(()), kinematics.FINGERTIPS_M + fingers)
    )
    tool[..., :3, 3] /= terms[..., SCALE, None]  # into the sheet's own millimetres
    return tool
