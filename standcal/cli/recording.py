"""Opening a run folder from the flags, and turning what was learned into its result."""

import dataclasses
import itertools
import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from standcal.arm import kinematics
from standcal.arm.feasible import opening_m
from standcal.arm.registers import RAD_PER_TICK, ZERO_TICK
from standcal.cli.common import Target
from standcal.cli.settings import Settings
from standcal.job.errors import StandcalError
from standcal.job.files import cannot_write
from standcal.job.records import Correction
from standcal.job.rules import Skill, State
from standcal.runs import calibration as document
from standcal.runs.calibration import Calibration
from standcal.runs.export import write_corrections
from standcal.runs.schema import RunInfo
from standcal.runs.store import Store, now, open_store

_GIVE_RAD = 0.6  # the nearest pitch is taken, so this only bounds how far the gripper may lean
_APPROACH = (1.0, 0.6, 0.3, 0.1)  # shares of the way from the goal up to the travelling height
_OVERHEAD_M = 0.03  # between whatever travels and the top of the stack or the row
_GAP_AT_ZERO_M, _GAP_M_PER_TICK = 0.042, 2 * 0.0176e-3  # as ROBOTIS's ROS 2 driver has it
_CLOSED_M = 0.020


@contextmanager
def open_run(
    folder: Path | None, target: Target, settings: Settings, method: str, **fixed: Any
) -> Iterator[Store]:
    """`fixed`: more values that a resumed run must share.

    No folder: a new one under calibration/, which is removed if the run is refused before anything happens.
    """
    arm = settings.arm
    shared = {
        "zerror": target.zerror_mm,
        "zsag": target.zsag_mm,
        "p_gain": arm.p_gain,
        "zero_ticks": arm.zero_ticks,
    }
    recorded = dataclasses.asdict(settings) | {"port": target.port}
    info = RunInfo(target.world.value, method, target.seed, settings.layout, shared | fixed, recorded)
    path, unused = folder or _new_folder(target.world), False
    try:
        with open_store(path, info, settings.frames_mb) as store:
            try:
                yield store
            except StandcalError:
                unused = folder is None and not (store.events() or store.surveys() or store.totals().trials)
                raise
    finally:
        if unused:
            shutil.rmtree(path, ignore_errors=True)


def _new_folder(world: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{world}"
    for number in itertools.count(1):
        folder = Path("calibration", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.parent.mkdir(exist_ok=True)
        except OSError as error:
            raise cannot_write(folder, error) from None
        if not folder.exists():
            break
    return folder


def conclude(
    store: Store,
    settings: Settings,
    corrections: Sequence[Correction],
    *,
    verified: bool,
    stopped: str,
    diagnosis: Sequence[str] = (),
    notes: Sequence[str] = (),
    simulator_dz_mm: Mapping[State, float] | None = None,
) -> Calibration:
    """Store the verdict, and write corrections.json and corrections.yaml. A later call replaces them."""
    totals, info, arm = store.totals(), store.info, settings.arm
    calibration = Calibration.model_validate(
        {
            "format": document.FORMAT,
            "version": document.VERSION,
            "run": store.name,
            "date": now(),
            "world": info.world,
            "simulated": info.world != "real",
            "verified": verified,
            "stopped": stopped,
            "diagnosis": diagnosis,
            "notes": notes,
            "method": info.method,
            "seed": info.seed,
            **dataclasses.asdict(totals),
            "arm_seconds": round(totals.arm_seconds, 1),
            "sign_rule": document.SIGN_RULE,
            "units": document.UNITS,
            "base_frame": document.BASE_FRAME,
            "tool_point": document.TOOL_POINT,
            "motion": document.MOTION,
            "gains": {"p": arm.p_gain, "i": 0, "d": 0},
            "servos": {
                **dataclasses.asdict(arm),
                "speed_deg_s": round(math.degrees(arm.speed_rad_s), 3),
                "closed_ticks": _gripper_ticks(_CLOSED_M),
            },
            "block_mm": [_mm(size_m * 1e3) for size_m in settings.layout.block_m],
            "corrections": [_step(c, settings, (simulator_dz_mm or {}).get(c.state)) for c in corrections],
        }
    )
    write_corrections(store.folder, calibration)  # first, so that a finished run always has its files
    store.conclude(calibration)
    return calibration


def _step(correction: Correction, settings: Settings, simulator_dz_mm: float | None) -> dict[str, Any]:
    layout, state = settings.layout, correction.state
    nominal = layout.nominal(state)
    (dx_mm, dy_mm), dz_mm = correction.shift_mm, correction.dz_mm
    goal = nominal.moved(dx_mm / 1e3, dy_mm / 1e3, dz_mm / 1e3)
    length_m, _, thickness_m = layout.block_m
    top_m = layout.blocks * thickness_m if state.skill is Skill.PICK else length_m + layout.grip_m
    rise_m = top_m + _OVERHEAD_M - nominal.height_m
    *approach, joints = (
        kinematics.inverse(goal.moved(dz_m=share * rise_m), _GIVE_RAD).tolist() for share in (*_APPROACH, 0)
    )

    radii_m = kinematics.link_frames([0, *joints[1:]])[:, 0, 3]

    def rad(angles: list[float]) -> list[float]:
        return [round(angle, 6) + 0.0 for angle in angles]

    def ticks(angles: list[float]) -> list[int]:
        return [z + round(a / RAD_PER_TICK) for z, a in zip(settings.arm.zero_ticks, angles, strict=True)]

    millimetres = {
        "dz_mm": dz_mm,
        "low_mm": correction.low_mm,
        "high_mm": correction.high_mm,
        "dx_mm": dx_mm,
        "dy_mm": dy_mm,
        "x_mm": nominal.xy_m[0] * 1e3,
        "y_mm": nominal.xy_m[1] * 1e3,
        "z_mm": nominal.height_m * 1e3,
        "opening_mm": opening_m(layout, state.skill) * 1e3,
    }
    return {name: _mm(value) for name, value in millimetres.items()} | {
        "skill": state.skill,
        "state": state.blocks,
        "trials": correction.trials,
        "pitch_deg": round(math.degrees(sum(joints[1:])), 2) + 0.0,
        "joints_rad": rad(joints),
        "joints_ticks": ticks(joints),
        "approach_rad": [rad(angles) for angles in approach],
        "approach_ticks": [ticks(angles) for angles in approach],
        "levers_mm": [_mm((radii_m[3] - radius_m) * 1e3) for radius_m in radii_m[:3]],
        "opening_ticks": _gripper_ticks(opening_m(layout, state.skill)),
        "simulator_dz_mm": None if simulator_dz_mm is None else _mm(simulator_dz_mm),
    }


def _mm(value: float) -> float:
    return round(float(value), 3) + 0.0  # the sum turns −0.0 into 0.0


def _gripper_ticks(gap_m: float) -> int:
    return ZERO_TICK - round((gap_m - _GAP_AT_ZERO_M) / _GAP_M_PER_TICK)
