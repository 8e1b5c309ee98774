"""`standcal doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from standcal.cli.common import CameraSource, Config, Json, Output, Port
from standcal.job.errors import HardwareFault, StandcalError

if TYPE_CHECKING:
    from standcal.cli.settings import Settings
    from standcal.job.poses import Array
    from standcal.skills.checks import Check
    from standcal.skills.setup import Setup
    from standcal.vision.lens import Lens

_ADAPTERS = {(0x0403, 0x6014): "U2D2", (0x0483, 0x5740): "OpenCR"}  # USB vendor and product


def doctor(
    port: Port = None,
    camera: CameraSource = None,
    camera_file: Annotated[
        Path | None, typer.Option(help="Also check this camera file against the camera.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Check the port, servos, camera, sheet and stack, and say how to mend each. Moves nothing."""
    from standcal.cli.settings import load_settings
    from standcal.skills.setup import load_camera_file

    settings, known = load_settings(config), load_camera_file(camera_file) if camera_file else None
    checks, joints = _arm_checks(port, settings)
    checks += _camera_checks(camera, settings, joints, known)
    output, failed = Output(as_json), [check for check in checks if not check.ok]
    for check in checks:
        mark = "FAILED" if not check.ok else "ok" if check.checked else "not checked"
        output.say(f"{mark:<11}  {check.name:<12}  {check.detail}")
    made = sum(check.checked for check in checks)
    output.say(f"{made - len(failed)} passed, {len(failed)} failed, {len(checks) - made} not checked.")
    keys = ("name", "ok", "checked", "detail")
    output.result({"ok": not failed, "checks": [{key: getattr(c, key) for key in keys} for c in checks]})
    if failed:
        raise typer.Exit((HardwareFault if any(c.hardware for c in failed) else StandcalError).exit_status)


def _arm_checks(port: str | None, settings: "Settings") -> tuple[list["Check"], "Array | None"]:
    from standcal.arm.bus import Bus
    from standcal.arm.port import SerialPort
    from standcal.job.clock import WallClock
    from standcal.skills.checks import Check, check_arm

    names = [*(f"servo {servo}" for servo in settings.arm.ids), "latency"]
    skipped = [Check.skipped(name, "It needs the port.") for name in names]
    if port is None:
        likely = ", ".join(_likely_ports()) or "none found; plug in the U2D2 or OpenCR"
        return [Check.skipped("port", f"Give --port. Likely ports: {likely}."), *skipped], None
    try:
        with Bus(SerialPort(port), WallClock(), settings.arm.baud) as bus:
            checks, joints = check_arm(bus, settings.arm)
    except HardwareFault as fault:
        return [Check("port", False, str(fault), hardware=True), *skipped], None
    return [Check("port", True, f"{port} opens at {settings.arm.baud} baud."), *checks], joints


def _likely_ports() -> list[str]:
    from serial.tools.list_ports import comports

    return [
        f"{port.device} ({_ADAPTERS.get((port.vid, port.pid), port.description)})"
        for port in sorted(comports())
        if port.vid is not None
    ]


def _camera_checks(
    source: str | None, settings: "Settings", joints: "Array | None", known: "Setup | Lens | None"
) -> list["Check"]:
    from standcal.job.clock import WallClock
    from standcal.skills.camera_checks import PICTURE_CHECKS, check_camera
    from standcal.skills.checks import Check
    from standcal.vision.capture import likely_cameras, open_camera

    clock, skipped = WallClock(), [Check.skipped(name, "It needs the camera.") for name in PICTURE_CHECKS]
    if source is None:
        likely = ", ".join(likely_cameras()) or "none found in /dev; on Windows and macOS try 0, then 1"
        return [Check.skipped("camera", f"Give --camera. Likely cameras: {likely}."), *skipped]
    try:
        with open_camera(source, settings.camera, clock) as camera:
            checks = check_camera(camera, clock, settings.layout, joints, known)
    except HardwareFault as fault:
        return [Check("camera", False, str(fault), hardware=True), *skipped]
    return [Check("camera", True, f"{source} opens."), *checks]
