"""Do the fingers hold no block, one, or two?"""

from dataclasses import replace

import numpy as np

from standcal.job.layout import TIP_AIM_M
from standcal.job.poses import Array, held, turned
from standcal.job.rules import Result
from standcal.vision.boxes import ON_END, Box, pose_grid, size_of, steps
from standcal.vision.fitting import Fit, best_apart, cover, edge_scores, refine
from standcal.vision.sight import Sight
from standcal.vision.verdict import Verdict

# A held box "rests" on the end that the camera sees: x runs along the fingers, and z down the block.
_RESTING = np.diag([1.0, -1, -1]) @ ON_END
_IN_FINGERS = (0.005, 0.002, 0.005, 0.015, 0.03, 0.02)


def judge_pick(sight: Sight) -> Verdict:
    size = size_of(sight.layout, _RESTING)
    ideal = sight.table_from_tool @ Box.of(held(sight.layout), sight.layout, _RESTING).table_from_box
    poses = pose_grid(ideal, np.arange(-0.016, 0.0121, 0.002), steps(0.003, 0.00075), steps(0.010, 0.001))
    covers = cover(sight, poses, size)
    open_poses = poses[covers.seen < 0.1 * covers.in_view]
    fits = []
    if len(open_poses):
        scores = edge_scores(sight, open_poses, size, sight.hand)
        fits = [
            refine(sight, Box(open_poses[i], size, _RESTING), _IN_FINGERS, sight.hand, near=True)
            for i in best_apart(sight, open_poses, size, scores, 4)
        ]
    best = max(fits, key=lambda fit: fit.quality, default=None)
    if best is not None and best.support() > 0.7:
        pose = np.linalg.inv(sight.table_from_tool) @ best.box.table_from_block
        return Verdict(
            Result.GRASPED if size[0] / 2 - pose[0, 3] < 0.0155 else Result.PUSHED,
            "",
            None,
            None,
            pose,
            sight.view,
            (best,),
        )
    if cover(sight, ideal[None], size).seen[0] > 0.05:
        return Verdict(Result.MISSED, "", view=sight.view)
    return Verdict(None, "?", view=sight.view, fits=tuple(fits[:1]))
