"""Fitting a box of known size to a picture: weigh many poses coarsely, then pull the best onto the edges."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from standcal.job.poses import Array, apply, transform
from standcal.vision.boxes import CORNERS, EDGES, Box, Mask, faces_in_view
from standcal.vision.sight import DIRECTIONS, Sight, unexplained_power

_INSET_M = 0.003  # points this far inside a box are hidden by it even if its pose is a grid step off
_INNER_WEIGHT = 0.5  # of an edge between two visible faces, which flat light may not show
_SIZE_SIGMA_M = 0.0003
_REACH_PX = (6, 4, 3, 2, 2)  # how far from the box an edge is sought, in each round


@dataclass(frozen=True)
class Cover:
    """What lies behind each of many poses, as shares of the box's area in the picture."""

    in_view: Array
    seen: Array  # print that the box would hide, but that shows
    hidden: Array


@dataclass(frozen=True)
class Fit:
    box: Box
    points_m: Array  # along the edges that the camera could see
    edge: NDArray[np.intp]  # the edge of each point
    outline: Mask  # whether that edge is on the outline
    found: Array  # 1 where the picture has an edge there, 0 where it has none
    weight: Array  # low where the print could have made the edge
    seen: float
    in_view: float  # share of the outline

    def support(self, chosen: Mask | None = None) -> float:
        """The share of the outline, or of the chosen points, at which the picture has an edge."""
        chosen = self.outline if chosen is None else chosen
        return float(self.found[chosen] @ self.weight[chosen] / (self.weight[chosen].sum() + 0.5))

    @property
    def convincing(self) -> bool:
        return self.support() > 0.7 and self.seen < 0.04 and self.in_view > 0.6

    @property
    def quality(self) -> float:
        """For choosing between fits to the same thing."""
        return self.support() + 0.25 * self.support(~self.outline) - 3 * self.seen


def inner_points(size_m: Array) -> Array:
    inner = np.maximum(size_m - 2 * _INSET_M, 0)
    axes = [np.linspace(-side / 2, side / 2, int(np.clip(side / 0.009, 0, 6)) + 2) for side in inner]
    return np.stack([np.ravel(a) for a in np.meshgrid(*axes)], axis=-1) + np.array([0, 0, size_m[2] / 2])


def cells_behind(sight: Sight, poses: Array, size_m: Array) -> NDArray[np.int32]:
    return sight.cells(*_project(sight, poses, inner_points(size_m)))


def cover(sight: Sight, poses: Array, size_m: Array) -> Cover:
    codes = (~sight.blocked * np.uint8(1) + sight.seen + 2 * sight.hidden.astype(np.uint8)).ravel()
    behind = codes[cells_behind(sight, poses, size_m)]
    in_view, seen, hidden = (np.mean(test, axis=1) for test in (behind > 0, behind == 2, behind == 3))
    return Cover(in_view, seen, hidden)


def edge_scores(sight: Sight, poses: Array, size_m: Array, blocked: Mask) -> Array:
    """For each pose, 0 to 1: how much of the box's edges the coarse picture has."""
    faces = faces_in_view(poses, size_m, sight.eye_m)
    used = faces.any(axis=0)
    x, y = _project(sight, poses, CORNERS * size_m)
    start, end = EDGES[used].T
    dx, dy = x[:, end] - x[:, start], y[:, end] - y[:, start]
    direction = np.rint(np.arctan2(dx, -dy) * (DIRECTIONS / np.pi)).astype(np.int32) % DIRECTIONS
    along = np.linspace(0.1, 0.9, 6, dtype=np.float32)[:, None, None]
    cells = sight.cells(x[:, start] + along * dx, y[:, start] + along * dy)
    strength = np.where(
        blocked.ravel()[cells], np.float32(0.15), sight.edges.ravel()[direction * blocked.size + cells]
    )
    weight = np.array([0, 1, _INNER_WEIGHT], np.float32)[faces[:, used]] * np.sqrt(np.hypot(dx, dy))
    return np.asarray((strength.mean(axis=0) * weight).sum(axis=1) / (weight.sum(axis=1) + 1e-6), float)


def best_apart(sight: Sight, poses: Array, size_m: Array, scores: Array, count: int) -> list[int]:
    """The best poses that differ from each other by more than refining would mend."""
    order = np.argsort(-scores)[:200]
    corners = np.stack(_project(sight, poses[order], CORNERS * size_m), axis=-1)
    chosen: list[int] = []
    free = np.ones(len(order), bool)
    while free.any() and len(chosen) < count:
        first = int(np.argmax(free))
        chosen.append(int(order[first]))
        free &= np.abs(corners - corners[first]).max(axis=(1, 2)) > 7
    return chosen


def refine(sight: Sight, box: Box, sigma: tuple[float, ...], blocked: Mask, near: bool = False) -> Fit:
    """`sigma` says how far the box may move (x, y, z) and turn (about x, y, z) in its own frame.

    Its size gives a little too, for real blocks and their rounded edges. `near` things are out of focus,
    and are fitted in the coarse picture.
    """
    prior = 1 / np.maximum([*sigma, *[_SIZE_SIGMA_M] * 3], 1e-7) ** 2
    moved, zoom = np.zeros(9), 2 if near else 1
    unit, edge, outline = _edge_points(sight, box, zoom)
    for reach in _REACH_PX:
        pixels, normals, usable = _in_picture(sight, box, unit, edge, blocked)
        power, own = _profiles(sight, pixels, normals, reach + 1, zoom)
        shift, weight = _nearest_edges(power, own, edge, _least_slope(sight, zoom))
        weight *= usable * np.where(outline, 1, _INNER_WEIGHT)
        jacobian, step = _jacobian(sight, box, unit, normals) / zoom, np.zeros(9)
        for scale in (reach / 2, reach / 3, reach / 4):
            # Neighbouring points share their errors, so a point counts as if it were a pixel and a half off.
            robust = weight / (1 + ((shift - jacobian @ step) / scale) ** 2) ** 2 / 1.5**2
            weighted = jacobian.T * robust
            step = np.linalg.solve(weighted @ jacobian + np.diag(prior), weighted @ shift - prior * moved)
        moved += step
        nudge = transform(cv2.Rodrigues(step[3:6])[0], step[:3])
        box = replace(box, table_from_box=box.table_from_box @ nudge, size_m=box.size_m + step[6:])
    return measure(sight, box, blocked, near)


def measure(sight: Sight, box: Box, blocked: Mask, near: bool = False) -> Fit:
    """How well the picture bears out this box, without moving it."""
    zoom = 2 if near else 1
    unit, edge, outline = _edge_points(sight, box, zoom)
    pixels, normals, usable = _in_picture(sight, box, unit, edge, blocked)
    power, own = _profiles(sight, pixels, normals, 2, zoom)
    least = _least_slope(sight, zoom) ** 2
    peaks = (power[:, 1:-1] >= power[:, :-2]) & (power[:, 1:-1] >= power[:, 2:]) & (power[:, 1:-1] > least)
    found = (peaks & (own[:, 1:-1] > np.maximum(least, 0.1 * power[:, 1:-1]))).any(axis=1)
    printed = (power - own)[:, 1:-1].max(axis=1) > 4 * least
    weight = np.where(found | ~printed, 1.0, 0.25)
    seen = float(cover(sight, box.table_from_box[None], box.size_m).seen[0])
    points = apply(box.table_from_box, unit * box.size_m)
    in_view = float(usable[outline].mean()) if outline.any() else 0.0
    return Fit(
        box, points[usable], edge[usable], outline[usable], found[usable] * 1.0, weight[usable], seen, in_view
    )


def _least_slope(sight: Sight, zoom: int) -> float:
    return (0.005 + 1.5 * sight.noise) * (1.3 if zoom == 2 else 1)


def _project(sight: Sight, poses: Array, points_m: Array) -> tuple[NDArray[Any], NDArray[Any]]:
    """Fine pixels' x and y, each (poses, points)."""
    rows = np.einsum("ij,njk->ink", sight.pixel_from_table, poses, optimize=True).astype(np.float32)
    x, y, depth = rows @ np.c_[points_m, np.ones(len(points_m))].T.astype(np.float32)
    depth = np.maximum(depth, 1e-3)
    return x / depth, y / depth


def _edge_points(sight: Sight, box: Box, zoom: int) -> tuple[Array, NDArray[np.intp], Mask]:
    """Points of the unit box every few pixels along the edges in view."""
    faces = faces_in_view(box.table_from_box, box.size_m, sight.eye_m)
    ends = sight.project(box.corners())[EDGES]
    counts = np.clip(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / (4 * zoom), 1, 60).astype(int)
    counts *= faces > 0
    edge = np.repeat(np.arange(len(EDGES)), counts)
    along = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge] + 1) / (counts[edge] + 1)
    start, end = CORNERS[EDGES[edge].T]
    return start + along[:, None] * (end - start), edge, faces[edge] == 1


def _in_picture(
    sight: Sight, box: Box, unit: Array, edge: NDArray[np.intp], blocked: Mask
) -> tuple[Array, Array, Mask]:
    pixels = sight.project(apply(box.table_from_box, unit * box.size_m))
    ends = sight.project(box.corners())[EDGES]
    dx, dy = (ends[:, 1] - ends[:, 0]).T
    normals = (np.c_[-dy, dx] / (np.hypot(dx, dy)[:, None] + 1e-9))[edge]
    return pixels, normals, ~blocked.ravel()[sight.cells(*pixels.T)]


def _profiles(sight: Sight, pixels: Array, normals: Array, reach: int, zoom: int) -> tuple[Array, Array]:
    """Squared slope across each point, (points, 2 reach + 1), and the part that the print leaves."""
    across = np.arange(-reach - 1, reach + 2)[:, None, None] * normals[:, None, None]
    along = np.array([-1.3, 0, 1.3])[:, None] * (normals[:, ::-1] * (1, -1))[:, None, None]
    where = (((pixels + 0.5) / zoom - 0.5)[:, None, None] + across + along).astype(np.float32)
    source = sight.fine if zoom == 1 else sight.coarse
    flat = where.reshape(len(pixels), -1, 2)
    values = cv2.remap(source, flat[..., 0], flat[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    values = values.reshape(len(pixels), -1, 3, 4)
    mean = (values[:, :, 0] + values[:, :, 1] + values[:, :, 2]) / 3
    light, red, blue, printed = np.moveaxis((mean[:, 2:] - mean[:, :-2]) / 2, -1, 0)
    return light**2 + red**2 + blue**2, unexplained_power(light, red, blue, printed)


def _nearest_edges(power: Array, own: Array, edge: NDArray[np.intp], least: float) -> tuple[Array, Array]:
    """For each point: the shift in pixels to the likeliest edge, and how far to trust it."""
    slope = np.sqrt(power)
    before, middle, after = slope[:, :-2], slope[:, 1:-1], slope[:, 2:]
    reach = middle.shape[1] // 2
    offsets = np.arange(-reach, reach + 1)
    strength = np.sqrt(own[:, 1:-1])
    merit = strength / (strength + 4 * least) * (strength / (middle + 1e-6))
    # A block's edge runs on from point to point. Print and specks do not.
    index = np.arange(len(edge))
    close = (edge[:, None] == edge) & (np.abs(index[:, None] - index) <= 4)
    shared = close @ merit / close.sum(axis=1, keepdims=True)
    worth = (middle >= before) * (middle >= after) * merit * shared * np.exp(-0.5 * (offsets / reach) ** 2)
    best = (index, worth.argmax(axis=1))
    bend = np.minimum(before[best] - 2 * middle[best] + after[best], -1e-6)
    fraction = np.clip((before[best] - after[best]) / (2 * bend), -0.5, 0.5)
    return offsets[best[1]] + fraction, np.sqrt(worth[best])


def _jacobian(sight: Sight, box: Box, unit: Array, normals: Array) -> Array:
    """Pixels along each normal for a move, a turn and a change of size."""
    matrix, points = sight.pixel_from_table @ box.table_from_box, unit * box.size_m
    projected = points @ matrix[:, :3].T + matrix[:, 3]
    depth = np.maximum(projected[:, 2:], 1e-3)
    towards = np.c_[normals, -(normals * projected[:, :2] / depth).sum(axis=1)] / depth @ matrix[:, :3]
    return np.asarray(np.c_[towards, np.cross(points, towards), towards * unit])
