"""How many blocks are on the stack, and where the top one lies."""

from dataclasses import dataclass

import numpy as np

from standcal.job.layout import Layout
from standcal.job.poses import Array, turned
from standcal.vision.boxes import FLAT, Box, pose_grid, size_of, steps
from standcal.vision.eye import Unclear, View
from standcal.vision.fitting import Fit, best_apart, cells_behind, cover, edge_scores, refine
from standcal.vision.sight import Sight

_ON_STACK = (0.005, 0.005, 0.0007, 0.003, 0.003, 0.2)


@dataclass(frozen=True, eq=False)
class StackSeen:
    count: int
    table_from_top: Array | None  # its x axis points away from the arm


def see_stack(
    view: View, layout: Layout, expected: int | None, tool_from_camera: Array, finger_gap_m: float
) -> StackSeen:
    """The count is the picture's own: `expected` only settles a near tie. Raises Unclear."""
    sight = Sight(view, layout, tool_from_camera, finger_gap_m)
    size, moves = size_of(layout, FLAT), steps(0.012, 0.0015)
    centre = turned(layout.stack_bearing_rad, (*view.printed(layout.stack_xy_m), 0))
    starts = []
    for level in range(layout.blocks):
        poses = pose_grid(centre, moves, moves, level * size[2], yaw=np.radians(steps(15, 2.5)))
        scores = edge_scores(sight, poses, size, sight.blocked)
        for index in best_apart(sight, poses, size, scores, 3):
            seen = cover(sight, poses[index : index + 1], size).seen[0]
            starts.append((scores[index] - 2 * seen, level + 1, Box(poses[index], size, FLAT)))
    starts.sort(key=lambda start: -start[0])
    fits = [(count, refine(sight, box, _ON_STACK, sight.blocked)) for _, count, box in starts[:6]]
    count, best = max(fits, key=lambda fit: fit[1].quality + 0.03 * (fit[0] == expected))
    if best.convincing:
        return StackSeen(count, best.box.table_from_block)
    if _empty(sight, centre, best):
        return StackSeen(0, None)
    raise Unclear(
        "No block fits what lies on the stack's outline. Stack the blocks squarely on it, and light them evenly."
    )


def _empty(sight: Sight, centre: Array, best: Fit) -> bool:
    size = size_of(sight.layout, FLAT)
    behind = cells_behind(sight, centre[None], size)
    around = sight.covered_by([Box(centre, size, FLAT).corners(0.020)])
    covered = (sight.hidden & around).sum() > 0.15 * (sight.seen & around).sum()
    paper = (sight.bare | sight.seen).ravel()[behind].mean() > 0.3
    return bool(paper and not covered and best.support() < 0.55)
