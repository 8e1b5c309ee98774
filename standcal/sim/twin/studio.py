"""The desk as a pinhole camera would see it: a MuJoCo model that is posed and drawn, never stepped."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import ConvexHull

from standcal.job.layout import Layout
from standcal.job.poses import Array, apply, turned
from standcal.sim.twin import gl, shapes, textures
from standcal.sim.twin.desk import Desk
from standcal.sim.twin.optics import Light
from standcal.vision.frames import Image
from standcal.vision.sheet import Page, pages

SHEET_PX_PER_MM = 5
OBSTACLE_M = (0.05, 0.05, 0.16)  # about a hand on its edge

_NEAR_M, _FAR_M = 0.002, 4.0
_LIT_M = 0.36  # shadows are cast this far round the middle of the sheet
_PAPER = 0.92
_QUAD_FACES, _QUAD_UV = [(0, 1, 2), (0, 2, 3)], np.array([(0.0, 1), (1, 1), (1, 0), (0, 0)])
_SQUARE = np.array([(-1.0, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
_AWAY = turned(0, (0, 0, -0.5))  # under the table


@dataclass(frozen=True)
class Scene:
    """What moves, at one moment."""

    true_joints: Array
    finger_gap_m: float
    blocks: Sequence[Array]  # table_from_block
    obstacle: Array | None = None  # table_from_obstacle


class Studio:
    """Has room for two blocks more than the layout's."""

    def __init__(self, desk: Desk, layout: Layout, size: tuple[int, int]) -> None:
        self._desk, self._size, self._blocks = desk, size, layout.blocks + 2
        self._model = _build(desk, layout, size, self._blocks)
        self._data = mujoco.MjData(self._model)
        self._scene = mujoco.MjvScene(self._model, 64)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._gl = gl.context()
        self._gl.make_current()
        self._renderer = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._renderer.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR

    def close(self) -> None:
        self._gl.make_current()
        self._renderer.free()

    def draw(
        self, scene: Scene, table_from_camera: Array, focal_px: float, light: Light
    ) -> tuple[Image, NDArray[np.float32]]:
        """RGB and 1 / depth in metres, both with the bottom row first and the optical axis in the middle."""
        self._pose(scene, table_from_camera)
        self._light(light)
        model, data = self._model, self._data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), everything, self._scene
        )
        width, height = self._size
        for eye in self._scene.camera:
            eye.pos, eye.forward = table_from_camera[:3, 3], table_from_camera[:3, 2]
            eye.up = -table_from_camera[:3, 1]
            eye.frustum_near, eye.frustum_far, eye.frustum_center = _NEAR_M, _FAR_M, 0
            eye.frustum_top = _NEAR_M * height / 2 / focal_px
            eye.frustum_bottom = -eye.frustum_top
        self._gl.make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._renderer)
        window = mujoco.MjrRect(0, 0, width, height)
        rgb, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        mujoco.mjr_render(window, self._scene, self._renderer)
        mujoco.mjr_readPixels(rgb, depth, window, self._renderer)
        return rgb, depth * np.float32(1 / _NEAR_M - 1 / _FAR_M) + np.float32(1 / _FAR_M)

    def _pose(self, scene: Scene, table_from_camera: Array) -> None:
        desk = self._desk
        *links, _ = desk.link_frames(scene.true_joints)
        fingers = [
            links[-1] @ turned(0, (desk.link_errors_m[2], side * scene.finger_gap_m / 2, 0))
            for side in (1, -1)
        ]
        obstacle = _AWAY if scene.obstacle is None else scene.obstacle
        blocks = [*scene.blocks, *[_AWAY] * (self._blocks - len(scene.blocks))]
        for body, pose in enumerate(
            [desk.table_from_base, *links, *fingers, table_from_camera, obstacle, *blocks]
        ):
            self._data.mocap_pos[body] = pose[:3, 3]
            mujoco.mju_mat2Quat(self._data.mocap_quat[body], pose[:3, :3].flatten())

    def _light(self, light: Light) -> None:
        """A lamp that casts shadows, and the room's light: some from all round, some from above and behind."""
        towards = lamp_direction(light)
        lamp = light.direct / max(towards[2], 0.45)
        fill = 1 - light.direct
        scale = 1 / max(1.0, lamp + 0.85 * fill)  # the renderer clips at 1
        self._model.light_dir[0], self._model.light_pos[0] = -towards, (0.15, 0, 0) + 0.8 * towards
        self._model.light_diffuse[0] = lamp * scale
        self._model.light_diffuse[1] = 0.4 * fill * scale
        self._model.light_ambient[1] = 0.62 * fill * scale


def lamp_direction(light: Light) -> Array:
    level = math.cos(light.elevation_rad)
    return np.array(
        [
            level * math.cos(light.azimuth_rad),
            level * math.sin(light.azimuth_rad),
            math.sin(light.elevation_rad),
        ]
    )


@lru_cache(maxsize=8)
def _printed(page: Page) -> Image:
    return page.draw(SHEET_PX_PER_MM)


def _build(desk: Desk, layout: Layout, size: tuple[int, int], blocks: int) -> Any:
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = size
    spec.visual.quality.shadowsize, spec.visual.quality.offsamples = 2048, 4
    spec.visual.headlight.active = False
    spec.stat.extent, spec.visual.map.shadowclip = 1.0, _LIT_M
    sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    spec.worldbody.add_light(type=sun, castshadow=True, specular=(0, 0, 0))
    spec.worldbody.add_light(type=sun, castshadow=False, specular=(0, 0, 0), dir=(0.35, -0.25, -0.9))

    for name, pieces in shapes.LINKS.items():
        _add_solid(spec, spec.worldbody.add_body(name=name, mocap=True), pieces.values(), [desk.arm_grey] * 3)
    _add_solid(spec, spec.worldbody.add_body(mocap=True), [shapes.CAMERA_BODY], [0.1] * 3)
    obstacle = np.array(list(itertools.product(*[(-side / 2, side / 2) for side in OBSTACLE_M])))
    _add_solid(spec, spec.worldbody.add_body(mocap=True), [obstacle], [0.8, 0.6, 0.5])
    for block in range(blocks):
        body = spec.worldbody.add_body(mocap=True)
        _add_quads(spec, body, *_block_quads(desk.block_m(layout, block)), textures.block_face(desk, block))

    scenery = spec.worldbody.add_body(mocap=True)
    shades = np.linspace(desk.ink * 255, _PAPER * 255, 256).astype(np.uint8)
    sheet = pages(layout, desk.paper)
    for number, page in reversed(list(enumerate(sheet))):
        lying = desk.page_shift(layout, number) @ turned(page.yaw_rad, (*page.centre_m, 0))
        corners = apply(lying, _SQUARE * (*page.size_m, 0) / 2)
        corners[:, 2] = (number - len(sheet) / 2) * 1e-5
        grey = cv2.LUT(_printed(page), shades)
        _add_quads(
            spec, scenery, corners, _QUAD_UV, np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)
        )
    _add_quads(spec, scenery, _SQUARE * (0.55, 0.7, 0) + (0.1, 0, -2e-4), _QUAD_UV, textures.table_top(desk))
    wall = _SQUARE[:, [2, 0, 1]] * (0, -1.5, 1.5) + (1.5, 0, 0)
    floor = _SQUARE * 1.5 - (0, 0, 0.75)
    room = np.vstack([floor, *(apply(turned(side * math.pi / 2, (0, 0, 0)), wall) for side in range(4))])
    _add_quads(spec, scenery, room, np.tile(_QUAD_UV, (5, 1)), textures.room(desk))
    return spec.compile()


def _block_quads(size_m: Array) -> tuple[Array, Array]:
    """Six faces, each with its own strip of the picture and the grain along the block."""
    corners, uv = [], []
    for face, (axis, side) in enumerate(itertools.product(range(3), (1, -1))):
        quad = np.roll((_SQUARE + np.array([0, 0, 1])) * (side, 1, side), axis + 1, axis=1)
        along, across = [other for other in range(3) if other != axis]
        corners.append(quad * size_m / 2)
        uv.append(
            np.c_[0.5 + quad[:, along] * (0.49 if axis else 0.1), 0.2 + 0.12 * face + quad[:, across] * 0.19]
        )
    return np.vstack(corners), np.vstack(uv)


def _add_solid(spec: Any, body: Any, pieces: Any, rgb: list[float]) -> None:
    """Convex pieces as one flat-shaded mesh."""
    triangles = []
    for piece in pieces:
        hull = ConvexHull(piece)
        for (a, b, c), plane in zip(piece[hull.simplices], hull.equations, strict=True):
            triangles += [a, b, c] if np.linalg.det([b - a, c - a, plane[:3]]) > 0 else [a, c, b]
    _add_mesh(spec, body, triangles, range(len(triangles))).rgba = [*rgb, 1]


def _add_quads(spec: Any, body: Any, corners: Array, uv: Array, picture: Image) -> None:
    name = f"picture {len(spec.textures)}"
    height, width, _ = picture.shape
    texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width, height=height)
    texture.data = picture.tobytes()
    spec.add_material(name=name, specular=0).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    faces = np.arange(0, len(corners), 4)[:, None, None] + _QUAD_FACES
    _add_mesh(spec, body, corners, faces, usertexcoord=uv.ravel()).material = name


def _add_mesh(spec: Any, body: Any, corners: ArrayLike, faces: ArrayLike, **more: Any) -> Any:
    name, shell = f"mesh {len(spec.meshes)}", mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    spec.add_mesh(name=name, uservert=np.ravel(corners), userface=np.ravel(faces), inertia=shell, **more)
    return body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, contype=0, conaffinity=0, mass=1)
