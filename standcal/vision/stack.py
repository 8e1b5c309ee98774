"""How many blocks are on the stack, and where the top one lies."""

from dataclasses import dataclass

import numpy as np

from standcal.job.layout import Layout
from standcal.job.poses import Array, turned
from standcal.vision.boxes import FLAT, Box, pose_grid, size_of, steps
from standcal.vision.eye import Unclear, View
from standcal.vision.fitting import Fit, best_apart, edge_scores, refine, slid
from standcal.vision.sight import Sight

_FAINT = 0.17  # contrast that the printed outline can leave behind


@dataclass(frozen=True, eq=False)
class StackSeen:
    count: int
    table_from_top: Array | None  # its x axis points away from the arm
    fit: Fit | None = None


def see_stack(
    view: View, layout: Layout, expected: int | None, tool_from_camera: Array, finger_gap_m: float
) -> StackSeen:
    """The count is the picture's own: `expected` only settles a near tie. Raises Unclear."""
    return read_stack(Sight(view, layout, tool_from_camera, finger_gap_m, stack_room(view, layout)), expected)


def stack_room(view: View, layout: Layout) -> Array:
    """The corners of the space in which a stack is looked for."""
    size = size_of(layout, FLAT) * (1, 1, layout.blocks) + (0.036, 0.046, 0)
    return Box(_outline_frame(view, layout), size, FLAT).corners()


def _outline_frame(view: View, layout: Layout) -> Array:
    return turned(layout.stack_bearing_rad, (*view.printed(layout.stack_xy_m), 0))


def read_stack(sight: Sight, expected: int | None) -> StackSeen:
    layout, centre = sight.layout, _outline_frame(sight.view, sight.layout)
    size, moves, fits = size_of(layout, FLAT), steps(0.011, 0.001), []
    for level in range(layout.blocks):
        # The long sides fix the turn and the place across; then the ends fix the place along.
        poses = pose_grid(centre, 0.0, moves, level * size[2], yaw=np.radians(steps(14, 2)))
        across = poses[best_apart(sight, poses, size, edge_scores(sight, poses, size, sight.blocked), 5)]
        nudges = pose_grid(np.eye(4), moves, steps(0.0005, 0.0005))
        poses = (across[:, None] @ nudges).reshape(-1, 4, 4)
        scores = edge_scores(sight, poses, size, sight.blocked)
        box = Box(poses[scores.argmax()], size, FLAT)
        fits.append((level + 1, refine(sight, box, _freedom(level + 1), sight.blocked)))
    count, best = max(fits, key=lambda fit: fit[1].quality + 0.02 * (fit[0] == expected))
    best = slid(sight, best, _freedom(count))
    rival = max((fit.quality for other, fit in fits if other != count), default=0.0)
    if (
        best.convincing
        and (
            best.weakest > 0.3 or count == expected
        )  # the count rests on the top block's size: all four sides
        and best.contrast > _FAINT
        and best.quality > rival + (0 if count == expected else 0.03)
    ):
        return StackSeen(count, best.box.table_from_block, best)
    if _empty(sight, centre, best):
        return StackSeen(0, None)
    raise Unclear(
        "No block fits what lies on the stack's outline. Stack the blocks squarely on it, and light them evenly."
    )


def _freedom(count: int) -> tuple[float, ...]:
    """Blocks of one set are all a little thick or thin, so a stack's error in height grows with its count."""
    return 0.005, 0.005, 0.0003 * count, 0.003, 0.003, 0.2


def _empty(sight: Sight, centre: Array, best: Fit) -> bool:
    """No edges of a block, and the print all round the outline in plain view."""
    around = sight.covered_by([Box(centre, size_of(sight.layout, FLAT), FLAT).corners(0.020)])
    seen, hidden = (sight.seen & around).sum(), (sight.hidden & around).sum()
    return bool(
        (best.support() < 0.45 or best.contrast < _FAINT)
        and best.in_view > 0.7
        and seen > max(50, 8 * hidden)
    )
