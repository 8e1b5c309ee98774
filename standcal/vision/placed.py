"""Does a block stand at a spot?"""

import math

import numpy as np

from standcal.job.poses import Array, turned
from standcal.job.rules import Result
from standcal.vision.boxes import ON_END, Box, pose_grid, size_of, steps
from standcal.vision.fitting import Fit, best_apart, cells_behind, cover, edge_scores, refine
from standcal.vision.search import lying_blocks
from standcal.vision.sight import Sight
from standcal.vision.verdict import Verdict

REACH_M = 0.022  # a block further from its spot than this, along or across the row, is not looked for
_ON_TABLE = (0.005, 0.005, 0.0002, 0.002, 0.002, 0.2)
_FREE_TO_TILT = (0.005, 0.005, 0.0005, 0.1, 0.1, 0.2)
_MOST_TILT_RAD = math.radians(3.5)
_SHOWS_THROUGH = 0.06  # share of a pose's area with print in plain view that rules the pose out


def judge_place(sight: Sight, spot: int, standing: tuple[int, ...]) -> Verdict:
    centre, size = _spot_frame(sight, spot), size_of(sight.layout, ON_END)
    moves = steps(REACH_M, 0.002)
    poses = pose_grid(centre, moves, moves, yaw=np.radians(steps(16, 8)))
    covers = cover(sight, poses, size)
    open_poses = poses[covers.seen < _SHOWS_THROUGH]
    best = _upright(sight, open_poses)
    if best is not None and best.convincing:
        return _standing(sight, best, centre)

    if cover(sight, centre[None], size).in_view[0] < 0.6:
        return Verdict(
            None, f"Spot {spot + 1} is outside the picture or behind the fingers.", view=sight.view
        )
    tried = () if best is None else (best,)
    if not _room_for_a_block(sight, open_poses):
        return Verdict(
            Result.FELL, "The sheet shows wherever a standing block would hide it.", view=sight.view
        )

    swivelled = pose_grid(centre, moves, moves, yaw=np.radians(np.arange(24, 157, 11)))
    other = _upright(sight, swivelled[cover(sight, swivelled, size).seen < _SHOWS_THROUGH])
    if other is not None and other.convincing:
        return _standing(sight, other, centre)
    neighbours = [Box(_spot_frame(sight, n), size, ON_END) for n in standing if n != spot]
    sight.set_aside(neighbours, 0.0)
    fallen = next(iter(lying_blocks(sight, centre[:2, 3], 0.075, 1)), None) or _leaning(sight, centre)
    if fallen is not None:
        how = "leans" if fallen.box.resting is ON_END else "lies"
        pose = fallen.box.table_from_block
        return Verdict(Result.FELL, f"The block {how} by its spot.", None, pose, None, sight.view, (fallen,))
    reason = f"Something covers spot {spot + 1}, but no block fits it. Clear the spot, or light it better."
    return Verdict(None, reason, view=sight.view, fits=tried)


def _spot_frame(sight: Sight, spot: int) -> Array:
    layout = sight.layout
    return turned(layout.spot_bearing_rad(spot), (*sight.view.printed(layout.spot_xy_m(spot)), 0))


def _best_fit(sight: Sight, poses: Array, sigma: tuple[float, ...]) -> Fit | None:
    if not len(poses):
        return None
    size = size_of(sight.layout, ON_END)
    scores = edge_scores(sight, poses, size, sight.blocked)
    fits = []
    for index in best_apart(sight, poses, size, scores, 3):
        if scores[index] > 0.75 * scores.max():
            fits.append(refine(sight, Box(poses[index], size, ON_END), sigma, sight.blocked))
    return max(fits, key=lambda fit: fit.quality, default=None)


def _upright(sight: Sight, poses: Array) -> Fit | None:
    return _best_fit(sight, poses, _ON_TABLE)


def _standing(sight: Sight, fit: Fit, centre: Array) -> Verdict:
    """A block that leans a little still fits an upright box in part, so let the box tilt and see."""
    free = refine(sight, fit.box, _FREE_TO_TILT, sight.blocked)
    if free.box.tilt_rad > _MOST_TILT_RAD and free.quality > fit.quality:
        reason = f"The block seems to lean by {math.degrees(free.box.tilt_rad):.0f}°."
        return Verdict(None, reason, view=sight.view, fits=(free,))
    dx, dy = (fit.box.table_from_box - centre)[:2, 3].tolist()
    reason = f"An upright block fits {fit.support():.0%} of its outline and hides the print behind it."
    return Verdict(Result.STANDING, reason, (dx, dy), fit.box.table_from_block, None, sight.view, (fit,))


def _room_for_a_block(sight: Sight, poses: Array) -> bool:
    """Whether any of these poses covers little of the sheet that is plainly bare."""
    if not len(poses):
        return False
    size = size_of(sight.layout, ON_END)
    behind = cells_behind(sight, poses, size)
    bare, hidden = (mask.ravel()[behind].mean(axis=1) for mask in (sight.bare, sight.hidden))
    # White paint passes for paper, but it has edges and hides print.
    edged = edge_scores(sight, poses, size, sight.blocked) > 0.35
    return bool(((bare < 0.25) | (hidden > 0.1) & (bare > 0.6) | edged).any())


def _leaning(sight: Sight, centre: Array) -> Fit | None:
    """A block that stopped against something on its way down, along the row or across it."""
    size, moves = size_of(sight.layout, ON_END), steps(0.024, 0.003)
    grids = []
    for tilt in np.radians([sign * degrees for degrees in range(9, 82, 6) for sign in (-1, 1)]):
        lift, yaws = abs(math.sin(tilt)) / 2, np.radians([-12, 0, 12])
        grids.append(pose_grid(centre, moves, moves, lift * size[1], roll=tilt, yaw=yaws))
        grids.append(pose_grid(centre, moves, moves, lift * size[0], pitch=tilt, yaw=yaws))
    poses = np.concatenate(grids)
    poses = poses[
        ~sight.seen.ravel()[sight.cells(*sight.project(poses[:, :3, 3] + 0.8 * size[2] * poses[:, :3, 2]).T)]
    ]
    fit = _best_fit(
        sight, poses[cover(sight, poses, size).seen < _SHOWS_THROUGH], (0.005, 0.005, 0.002, 0.2, 0.2, 0.2)
    )
    return fit if fit is not None and fit.convincing and fit.box.tilt_rad > 2 * _MOST_TILT_RAD else None
