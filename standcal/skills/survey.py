"""Where the arm looks from to set its camera up, and what the looks can show to be wrong with the desk."""

import math

import numpy as np

from standcal.arm import kinematics
from standcal.job.errors import StandcalError
from standcal.job.layout import Layout, Pose
from standcal.skills import armfit
from standcal.skills.armfit import Look, fit_arm
from standcal.vision.bundle import LEAST_VIEWS, Bundle
from standcal.vision.sheet import PAGE_NAMES, RULER_M

# Radius, bearing, height, pitch. Chosen from a grid to predict the camera's pose best at the pick and
# place poses, over the range of mounts and lenses; ordered for short travel, with joint 1 going both ways.
_POSES = (
    (200, -8, 85, 45), (200, 28, 85, 30), (200, 48, 85, 45), (230, 38, 180, 45), (230, 47, 130, 60),
    (130, 35, 130, 60), (130, 15, 85, 88), (200, -15, 85, 80), (230, -5, 130, 60), (130, -18, 85, 88),
    (130, -8, 110, 60), (200, -18, 85, 30), (150, -55, 180, 45),
)  # fmt: skip
OTHER_LAYOUT = (
    "The sheet was printed for another layout: it has markers where these settings put blocks. "
    "Print it again with `standcal sheet`, with the same --config."
)
_MOST_SCALE_ERROR = 0.015
_MOST_ZERO_RAD, _MOST_YAW_RAD, _MOST_SHIFT_M = math.radians(6), math.radians(8), 0.02
_MOST_PAGE_M = 0.008


def survey_poses(layout: Layout) -> list[Pose]:
    """Safe with the arm 30 mm lower than it believes, a full stack, a full row and a block in the fingers."""
    length, _, thickness = layout.block_m
    poses = []
    for pose in (Pose.of(*figures) for figures in _POSES):
        floor_m = length + 0.010
        if pose.radius_m > layout.spot_radius_m - 0.0499:
            floor_m = length + 0.055
        if abs(pose.bearing_rad - layout.stack_bearing_rad) < math.radians(34.9):
            floor_m = max(floor_m, layout.blocks * thickness + 0.060)
        raised = pose._replace(height_m=max(pose.height_m, floor_m))
        if raised.height_m > pose.height_m + 1e-6:
            try:
                raised = kinematics.forward(kinematics.inverse(raised, give_rad=0.5))
            except kinematics.Unreachable:
                continue
        poses.append(raised)
    return poses


def refuse_faults(looks: list[Look], bundle: Bundle) -> list[Look]:
    """The looks that agree with the arm's motion. Raises StandcalError for a desk that needs mending."""
    model = fit_arm(looks, trusting=False)
    misses_m = np.linalg.norm(model.errors(looks)[:, 3:], axis=1)
    agreeing = [look for look, miss in zip(looks, misses_m, strict=True) if miss < 0.004]
    if len(agreeing) < max(LEAST_VIEWS, 0.65 * len(looks)):
        raise StandcalError(
            f"The pictures do not follow the arm's motion (by {np.median(misses_m) * 1e3:.0f} mm). Check that the "
            "camera is firmly on the gripper, that no joint is loose, and that the stream is not later than "
            "the camera's latency in the settings."
        )
    if len(agreeing) < len(looks):
        model = fit_arm(agreeing, trusting=False)
    terms, sigma = model.terms, model.sigma
    scale = terms[armfit.SCALE]
    if abs(scale - 1) > max(_MOST_SCALE_ERROR, 3 * sigma[armfit.SCALE]):
        raise StandcalError(
            f"The sheet is printed at about {scale * 100:.0f} % scale, going by the arm's link lengths. Print it "
            f'again at 100 % ("actual size", not "fit to page"): its ruler must measure {RULER_M * 1e3:.0f} mm.'
        )
    for joint, zero in enumerate(terms[armfit.ZEROS][:2], 2):
        if abs(zero) > _MOST_ZERO_RAD:
            raise StandcalError(
                f"Joint {joint}'s zero is off by {math.degrees(zero):+.0f}°. Refit its horn with the marks in "
                "line, or set the zero ticks in the settings."
            )
    mount = model.tool_from_camera
    pitch_deg = math.degrees(math.atan2(-mount[2, 2], mount[0, 2]))
    # Joint 4's zero turns the camera about the wrist, so it shifts its pitch and its place together.
    above_deg = math.degrees(math.atan2(mount[2, 3], mount[0, 3] + kinematics.FINGERTIPS_M))
    if not (5 < pitch_deg < 50 and 15 < above_deg < 65):
        raise StandcalError(
            f"The camera seems pitched {pitch_deg:.0f}° towards the fingers and {above_deg:.0f}° above them, "
            "seen from the wrist, where 15° to 40° and 25° to 55° are expected. "
            "Either its mount is, or joint 4's zero is far off: check both."
        )
    shift_m, yaw = math.hypot(*terms[armfit.BASE][:2]), terms[armfit.YAW]
    if shift_m > _MOST_SHIFT_M or abs(yaw) > _MOST_YAW_RAD:
        raise StandcalError(
            f"The sheet lies {shift_m * 1e3:.0f} mm and {abs(math.degrees(yaw)):.0f}° from its place. Lay its "
            "cut-out round the first servo, square to it. If it lies so already, joint 1's zero is off."
        )
    apart_m = np.linalg.norm(bundle.eye.page_poses[:, :2], axis=1)
    if apart_m.max() > _MOST_PAGE_M:
        page = int(apart_m.argmax())
        raise StandcalError(
            f"Page {page + 1} of the sheet ({PAGE_NAMES[page]}) lies {apart_m[page] * 1e3:.0f} mm from its place "
            "beside page 1. Lay each page's edge on the printed line, with the ticks in line."
        )
    return agreeing
