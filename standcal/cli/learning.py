"""Options and wording that the tutorial's commands and `calibrate` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from standcal.cli.common import SIMULATED, UNTRIED, Output, WorldName, within
from standcal.job.errors import BadInput
from standcal.job.records import Correction, Trial

if TYPE_CHECKING:
    from standcal.cli.settings import Settings
    from standcal.learn.episode import Step

Alpha = Annotated[float, within(0, 1, "Learning rate.", "--alpha")]
Gamma = Annotated[float, within(0, 1, "Discount on later rewards.", "--gamma")]
CameraFile = Annotated[
    Path | None, typer.Option("--camera-file", help="From `standcal camera`, ROS or OpenCV.")
]


def describe(step: "Step | Trial") -> str:
    offset_mm = step.outcome.offset_mm
    offset = "" if offset_mm is None else f", {offset_mm:.1f} mm off its spot"
    return f"{step.state!s:8} dz {step.action.dz_mm:+6.2f}  {step.outcome.result}{offset}"


def step_json(step: "Step | Trial") -> dict[str, Any]:
    return {
        "skill": step.state.skill,
        "state": step.state.blocks,
        "dz_mm": step.action.dz_mm,
        "result": step.outcome.result,
        "offset_mm": step.outcome.offset_mm,
    }


def notice(world: WorldName) -> str:
    return UNTRIED if world is WorldName.REAL else SIMULATED


def learned_corrections(
    folder: Path, world: WorldName, settings: "Settings", out: Output
) -> list[Correction]:
    """A finished run's result, if it can hold for this world and these settings."""
    from standcal.runs.run import Run

    with Run(folder) as run:
        result, info = run.require_calibration(), run.info
    if result.simulated and world is WorldName.REAL:
        raise BadInput(
            f"The run in {folder} was simulated, so it says nothing about your arm. Calibrate the arm itself."
        )
    if not result.verified:
        out.say(f"Warning: the run in {folder} was not verified.")
    arm = settings.arm
    same_arm = result.gains.p == arm.p_gain and tuple(result.servos.zero_ticks) == arm.zero_ticks
    if info.layout != settings.layout or not same_arm:
        raise BadInput(
            f"The run in {folder} was made with another layout, servo gain or joint zeros, so its "
            "corrections do not hold here. Give the --config that it was made with."
        )
    return [
        Correction(c.key, c.dz_mm, c.low_mm, c.high_mm, c.trials, (c.dx_mm, c.dy_mm))
        for c in result.corrections
    ]
