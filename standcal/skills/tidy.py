"""From the desk as it is found to one that the job can go on from."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from standcal.arm.faults import NoWay
from standcal.arm.feasible import opening_m
from standcal.job import poses
from standcal.job.layout import TIP_AIM_M
from standcal.job.poses import Array
from standcal.job.records import Event
from standcal.job.rules import STOOD, Result, Skill
from standcal.skills import fallen, handling, looks
from standcal.skills.place import clear_of_row_m
from standcal.skills.rig import Rig, pose_at
from standcal.skills.seeing import Seeing
from standcal.skills.sight import Doubt, Knocked
from standcal.vision.held import sees_held_block

_ATTEMPTS_A_BLOCK = 8
_OVERHANG_M = 0.003  # how far a block may be set off the one below, to bring a crooked stack back


class Stuck(Exception):
    """Only a person can put this right. The message says what to do."""


@dataclass
class Tidier:
    rig: Rig
    seeing: Seeing
    on_event: Callable[[Event], None]
    pause: Callable[[], None]  # called between blocks, where the arm may rest

    def read_desk(self) -> None:
        """Believe nothing: empty the hand, then look at the stack and the row."""
        rig, layout = self.rig, self.rig.layout
        rig.forget_scene()
        rig.arm.gripper.close()
        self._empty_hand()
        rig.arm.gripper.open(opening_m(layout, Skill.PICK))
        rig.scene.stack = self.seeing.stack(None)
        for spot in range(layout.blocks):
            if len(rig.scene.stack) + len(rig.scene.row) < layout.blocks:
                self.look_at(spot)
        rig.scene_known = True
        if len(rig.scene.stack) + len(rig.scene.row) == layout.blocks:
            rig.scene.lying = []

    def look_at(self, spot: int) -> None:
        judged = self.seeing.spot(spot, occupied=spot in self.rig.scene.row)
        if judged.result in STOOD and judged.verdict.table_from_block is not None:
            self.rig.scene.row[spot] = judged.verdict.table_from_block
        else:
            self.rig.scene.row.pop(spot, None)

    def tidy(self, keep_row: bool, near_spot: int | None = None) -> None:
        """Return every fallen block to the stack, and the row too unless it may stay as far as it has no gap."""
        scene, layout = self.rig.scene, self.rig.layout
        attempts = 0
        while missing := layout.blocks - len(scene.stack) - len(scene.row):
            attempts += 1
            if attempts > _ATTEMPTS_A_BLOCK:
                raise Stuck(f"A fallen block is not back after {_ATTEMPTS_A_BLOCK} attempts.")
            self.pause()
            self._search(missing, near_spot)
            if self._fetch():
                attempts = 0
                self.on_event(Event("recovery", "A fallen block is back on the stack."))
        keep = next(n for n in range(layout.blocks + 1) if n not in scene.row) if keep_row else 0
        for spot in sorted((n for n in scene.row if n >= keep), reverse=True):
            self.pause()
            self._take_down(spot)

    def _search(self, missing: int, near_spot: int | None) -> None:
        """Look until all are found, since one that is unseen may lie in the gripper's way."""
        rig, layout = self.rig, self.rig.layout
        last_seen, rig.scene.lying = self._last_seen(near_spot), []
        rig.arm.gripper.open(opening_m(layout, Skill.PICK))
        spots = sorted(range(layout.blocks), key=lambda spot: abs(spot - last_seen))
        views = len(looks.search_looks(layout, 0))
        order = [(view, spots[0]) for view in range(views)]
        order += [(view, spot) for view in range(3) for spot in spots[1:]]
        order += [(view, spot) for spot in (-2, layout.blocks + 1) for view in range(3)]
        for view, spot in order:
            try:
                found = self.seeing.lying(view, spot)
            except Knocked:
                raise
            except Doubt:
                continue
            rig.scene.lying += [block for block in found if not _among(block, rig.scene.lying)]
            if len(rig.scene.lying) >= missing:
                return
        if not rig.scene.lying:
            raise Stuck(f"{missing} of the {layout.blocks} blocks cannot be found.")

    def _last_seen(self, near_spot: int | None) -> int:
        """The spot nearest to where a missing block is likely to be."""
        layout, scene = self.rig.layout, self.rig.scene
        if scene.lying:
            x, y, _ = scene.lying[0][:3, 3]
            return min(range(layout.blocks), key=lambda n: abs(layout.spot_bearing_rad(n) - math.atan2(y, x)))
        return next(n for n in range(layout.blocks) if n not in scene.row) if near_spot is None else near_spot

    def _fetch(self) -> bool:
        """Work on a lying block, taking down standing ones that are in the way. True once one is stacked."""
        scene = self.rig.scene
        while True:
            for block in list(scene.lying):
                try:
                    fallen.work_on(self.rig, block)
                except NoWay as error:
                    reason = str(error)
                    continue
                if scene.tool_from_held is None:
                    scene.lying.insert(0, block)  # it has moved, but not far: search there
                    return False
                self._stack()
                return True
            for spot in sorted(scene.row, reverse=True):
                with contextlib.suppress(NoWay):
                    self._take_down(spot)
                    break
            else:
                raise Stuck(reason)

    def _take_down(self, spot: int) -> None:
        layout, block = self.rig.layout, self.rig.scene.row[spot]
        standing = pose_at(block[:3, 3], 0.0)
        grip = standing._replace(
            radius_m=standing.radius_m + layout.block_m[2] / 2 - TIP_AIM_M, height_m=layout.grip_m
        )
        handling.take(self.rig, block, grip, opening_m(layout, Skill.PLACE), clear_of_row_m(layout))
        handling.go_up(self.rig, 0.015, 0.0)
        self._stack()

    def _stack(self) -> None:
        rig, stack = self.rig, self.rig.scene.stack
        bed = rig.stack_outline(len(stack))
        if stack:
            astray = stack[-1][:2, 3] - bed[:2, 3]
            bed[:2, 3] += astray * max(0.0, 1 - _OVERHANG_M / max(float(np.linalg.norm(astray)), 1e-9))
        handling.put_flat(rig, bed, opening_m(rig.layout, Skill.PICK) - 0.008)
        stack.append(bed)

    def _empty_hand(self) -> None:
        """A block found in the fingers is gripped who knows how. Lay it down inside the row, to take it anew."""
        rig, layout = self.rig, self.rig.layout
        # A camera that cannot see into the hand has it go through the motions either way.
        if sees_held_block(layout, rig.setup.model.tool_from_camera, rig.setup.eye.lens):
            hand = self.seeing.hand(None)
            if hand.result is Result.MISSED:
                rig.scene.tool_from_held = None
                return
            if hand.result is Result.PUSHED:
                raise Stuck("The fingers hold two blocks. Take them out.")
            if hand.verdict.tool_from_block is not None:
                rig.scene.tool_from_held = _lengthwise(hand.verdict.tool_from_block)
        bearing = layout.spot_bearing_rad(layout.blocks // 3)
        radius = layout.spot_radius_m - 0.135  # any camera then clears the row
        bed = poses.turned(
            bearing, (radius * math.cos(bearing), radius * math.sin(bearing), layout.block_m[2] / 2)
        )
        handling.put_flat(rig, bed, opening_m(layout, Skill.PICK), unsure_m=0.003)
        rig.scene.lying.append(bed)
        rig.arm.gripper.close()  # on nothing, which finds the fingers' stop


def _lengthwise(tool_from_block: Array) -> Array:
    """The same held block, with the axes that it has after a pick, whichever way the judge named them."""
    along = tool_from_block[:3, 0] * (1, 0, 1) * math.copysign(1, tool_from_block[2, 0])
    along /= np.linalg.norm(along)
    return poses.transform(
        np.column_stack([along, (0, 1, 0), np.cross(along, (0, 1, 0))]), tool_from_block[:3, 3] * (1, 0, 1)
    )


def _among(block: Array, others: list[Array]) -> bool:
    return any(np.linalg.norm(block[:3, 3] - other[:3, 3]) < 0.012 for other in others)
