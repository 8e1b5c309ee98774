"""A cheap webcam on the gripper: the studio's picture, spoilt by a lens, a sensor and JPEG."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from standcal.job.layout import Layout
from standcal.job.poses import Array
from standcal.sim.twin.desk import Desk
from standcal.sim.twin.optics import Light, Optics
from standcal.sim.twin.studio import Scene, Studio, lamp_direction
from standcal.vision.frames import Image

_MAX_GAIN = 14.0  # auto-exposure cannot lift a dark room further
_COARSE = 8  # glare varies slowly, so it is worked out for every eighth pixel
_NOISE_SLACK = 64  # each frame takes its noise from another place in one larger field


class Webcam:
    def __init__(self, desk: Desk, layout: Layout) -> None:
        self._desk, optics = desk, desk.optics
        self._focal_px = float(optics.matrix[0, 0])
        rays = _rays(optics)
        reach = np.abs(rays).max(axis=(0, 1)) * self._focal_px + 2
        size = 2 * math.ceil(reach[0]), 2 * math.ceil(reach[1])
        self._studio = Studio(desk, layout, size)
        source = (rays * (self._focal_px, -self._focal_px) + np.subtract(size, 1) / 2).astype(np.float32)
        self._source = source
        coarse = rays[_COARSE // 2 :: _COARSE, _COARSE // 2 :: _COARSE]
        directions = np.dstack([coarse, np.ones(coarse.shape[:2])])
        self._directions = directions / np.linalg.norm(directions, axis=2, keepdims=True)
        off_axis = (rays**2).sum(axis=2)
        falloff = (1 - optics.vignette * off_axis / off_axis.max()).astype(np.float32)
        self._vignette = cv2.merge([falloff] * 3)
        self._noise = _noise_field(desk)

    def close(self) -> None:
        self._studio.close()

    def jpeg(
        self, scene: Scene, rng: np.random.Generator, light: Light | None = None, optics: Optics | None = None
    ) -> bytes:
        """`light` and `optics` replace the desk's for this frame; the lens's geometry stays the desk's."""
        light, optics = light or self._desk.light, optics or self._desk.optics
        table_from_camera = self._desk.link_frames(scene.true_joints)[-1] @ optics.tool_from_camera
        rgb, nearness = self._studio.draw(scene, table_from_camera, self._focal_px, light)
        sharp = cv2.remap(rgb, self._source, None, cv2.INTER_LINEAR)
        nearness = np.asarray(cv2.remap(nearness, self._source, None, cv2.INTER_NEAREST), np.float32)
        picture = self._defocused(sharp.astype(np.float32), nearness, optics)
        picture += self._glare(table_from_camera, light)
        picture *= self._vignette
        exposed = self._exposed(picture, rng, light, optics)
        bgr = cv2.cvtColor(exposed, cv2.COLOR_RGB2BGR)
        if optics.mirrored:
            bgr = cv2.flip(bgr, 1)
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, optics.jpeg_quality])[1].tobytes()

    def _defocused(
        self, sharp: NDArray[np.float32], nearness: NDArray[np.float32], optics: Optics
    ) -> NDArray[np.float32]:
        """A thin lens's blur, blended from copies that are blurred for 1 / distance of 0, 6, 14 and 30 per metre."""
        softness_px = optics.softness_px * optics.size[0] / 640
        px_m = optics.aperture_m * self._focal_px / 4  # a disc's deviation is a quarter of its width
        # Near things blur over what lies behind their edges.
        blur = cv2.GaussianBlur(np.abs(nearness - np.float32(1 / optics.focus_m)), (0, 0), max(1.0, 8 * px_m))
        picture = cv2.GaussianBlur(sharp, (0, 0), softness_px)
        for low, high in ((0, 6), (6, 14), (14, 30)):
            share = np.clip((blur * blur - low**2) / np.float32(high**2 - low**2), 0, 1)
            softer = cv2.GaussianBlur(sharp, (0, 0), math.hypot(softness_px, high * px_m))
            picture = cv2.blendLinear(softer, picture, share, 1 - share)
        return np.asarray(picture, np.float32)

    def _glare(self, table_from_camera: Array, light: Light) -> NDArray[np.float32]:
        """A veil round the direction in which the table mirrors the lamp."""
        mirrored = (lamp_direction(light) * (1, 1, -1)) @ table_from_camera[:3, :3]
        veil = (255 * light.glare * np.exp(14 * (self._directions @ mirrored - 1))).astype(np.float32)
        return np.asarray(cv2.resize(cv2.merge([veil] * 3), self._desk.optics.size), np.float32)

    def _exposed(
        self, picture: NDArray[np.float32], rng: np.random.Generator, light: Light, optics: Optics
    ) -> Image:
        """Auto-exposure and white balance wander a little from frame to frame; gain brings noise."""
        lit = light.level * float(picture[::_COARSE, ::_COARSE].mean()) / 255
        gain = min(_MAX_GAIN, optics.exposure * rng.uniform(0.93, 1.07) / max(lit, 1e-6))
        channels = light.level * gain * np.multiply(light.tint_rgb, rng.uniform(0.98, 1.02, 3))
        tinted = cv2.transform(picture, np.diag(channels / np.mean(light.tint_rgb)))
        (x, y), (width, height) = rng.integers(0, _NOISE_SLACK, 2), optics.size
        noise = self._noise[y : y + height, x : x + width]
        grain = optics.noise * math.sqrt(max(gain, 1.0))
        return np.asarray(cv2.addWeighted(tinted, 1, noise, grain, 0, dtype=cv2.CV_8U), np.uint8)


def decode(jpeg: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)


def _rays(optics: Optics) -> Array:
    """(x / z, y / z) of the ray through each pixel, rows × columns × 2."""
    (width, height), matrix, (k1, k2, *_) = optics.size, optics.matrix, optics.distortion
    x, y = np.meshgrid(np.arange(width) - matrix[0, 2], np.arange(height) - matrix[1, 2])
    bent = np.dstack([x, y]) / matrix[0, 0]
    radius = np.linspace(0, 2.5, 2500)
    stretch = 1 + k1 * radius**2 + k2 * radius**4
    rays: Array = bent / np.interp(np.hypot(bent[..., 0], bent[..., 1]), radius * stretch, stretch)[..., None]
    return rays


def _noise_field(desk: Desk) -> NDArray[np.float32]:
    """Unit deviation, and partly shared between the colours, as after demosaicing."""
    rng, (width, height) = np.random.default_rng([desk.seed, 5]), desk.optics.size
    field = rng.standard_normal((height + _NOISE_SLACK, width + _NOISE_SLACK, 4), np.float32)
    return (field[..., :3] + field[..., 3:]) * np.float32(math.sqrt(0.5))
