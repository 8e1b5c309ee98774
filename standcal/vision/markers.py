"""Finding the sheet's markers in a picture, and measuring them to a small part of a pixel.

ArUco's corners are drawn inwards by blur and bloom, which would read as height. So ArUco only says
roughly where the sheet is. Each marker is then matched whole against its known pattern, whose
light-to-dark and dark-to-light edges cancel that bias.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from standcal.job.poses import Array
from standcal.vision.frames import Image
from standcal.vision.sheet import DICTIONARY, MARKER_CORNERS_M, MARKER_M, PLACES, Paper, marker_cells

Indices = NDArray[np.intp]

_WORKING_WIDTH = 640
_CELL_M = MARKER_M / 6
_SAMPLES = 30  # a side: four to a cell, over the marker and three quarters of a cell round it
_STEPS = (np.arange(_SAMPLES) - (_SAMPLES - 1) / 2) / 4  # in cells
_KNOTS = np.linspace(_STEPS[0], _STEPS[-1], 4)
_CUBIC = np.vander(_STEPS, 4) @ np.linalg.inv(np.vander(_KNOTS))
_SPREAD = np.kron(_CUBIC, _CUBIC).astype(np.float32)  # from 16 knots to every sample
_MOST_MISFIT = 0.13  # of a marker's contrast; a half-hidden or wrong pattern is worse
_LEAST_CONTRAST = 8.0

# Offsets from a marker's centre on the table: the knots through which its patch is sampled, and the
# four points that a match reports. Errors at those four are about independent.
KNOTS_M = np.array([(x, -y) for y in _KNOTS for x in _KNOTS]) * _CELL_M
POINTS_M = np.array([(-2.0, 2), (2, 2), (2, -2), (-2, -2)]) * _CELL_M


@dataclass(frozen=True)
class Sighting:
    """Markers in one picture."""

    ids: Indices
    points_m: Array  # (N, 4, 2) where they are printed, on a perfectly laid sheet
    pixels: Array  # (N, 4, 2)
    sigma_px: Array  # (N,)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def places(self) -> Indices:
        return self.ids % PLACES

    @property
    def paper(self) -> Paper:
        return "letter" if np.median(self.ids) >= PLACES else "a4"

    def only(self, keep: NDArray[np.bool_]) -> "Sighting":
        return Sighting(self.ids[keep], self.points_m[keep], self.pixels[keep], self.sigma_px[keep])


class Grey:
    """A frame in grey, shrunk by a whole factor to about 640 across so that its size costs no time."""

    def __init__(self, image: Image) -> None:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
        self.size = (grey.shape[1], grey.shape[0])
        self.factor = max(1, max(self.size) // _WORKING_WIDTH)
        if self.factor > 1:
            grey = cv2.resize(
                grey, None, fx=1 / self.factor, fy=1 / self.factor, interpolation=cv2.INTER_AREA
            )
        self.small = np.asarray(grey, np.uint8)


@cache
def _detector(window_px: int) -> cv2.aruco.ArucoDetector:
    options = cv2.aruco.DetectorParameters()
    options.adaptiveThreshWinSizeMin = options.adaptiveThreshWinSizeMax = window_px
    options.minMarkerPerimeterRate, options.maxMarkerPerimeterRate = 0.07, 1.2
    options.polygonalApproxAccuracyRate = 0.06
    options.perspectiveRemoveIgnoredMarginPerCell = 0.25
    used = cv2.aruco.Dictionary(DICTIONARY.bytesList[: 2 * PLACES], DICTIONARY.markerSize, 0)
    return cv2.aruco.ArucoDetector(used, options)


def detect(grey: Grey) -> Sighting:
    """Rough corners of the markers whose ids a neighbour bears out."""
    gain = min(6.0, 220 / max(1.0, float(np.percentile(grey.small[::8, ::8], 90))))
    picture = grey.small
    if gain > 1.5:
        picture = np.asarray(
            cv2.convertScaleAbs(cv2.GaussianBlur(picture, (0, 0), 0.7), alpha=gain), np.uint8
        )
    best = _decode(picture, 21, grey.factor)
    if len(best) < 6:
        soft = cv2.GaussianBlur(picture, (0, 0), 1.0)
        sharpened = np.asarray(cv2.addWeighted(soft, 3, cv2.GaussianBlur(soft, (0, 0), 2.5), -2, 0), np.uint8)
        best = max(best, _decode(sharpened, 13, grey.factor), key=len)
    return best


def _decode(picture: Image, window_px: int, factor: int) -> Sighting:
    quads, found, _ = _detector(window_px).detectMarkers(picture)
    ids = np.array(found if len(quads) else [], np.intp).ravel()
    pixels = (np.array(quads, float).reshape(-1, 4, 2) + 0.5) * factor - 0.5
    seen = Sighting(ids, MARKER_CORNERS_M[ids % PLACES], pixels, np.full(len(ids), 1.0 * factor))
    return seen.only(_borne_out(seen))


def _borne_out(seen: Sighting) -> NDArray[np.bool_]:
    """A marker's own shape says where its neighbours must be. This needs no lens."""
    centres_m, centres_px = seen.points_m.mean(axis=1), seen.pixels.mean(axis=1)
    shape = np.einsum("nki,nkj->nij", seen.points_m - centres_m[:, None], seen.pixels) / MARKER_M**2
    apart_m = centres_m[None] - centres_m[:, None]
    expected, apart_px = apart_m @ shape, centres_px[None] - centres_px[:, None]
    close = np.linalg.norm(expected - apart_px, axis=2) < 0.35 * np.linalg.norm(expected, axis=2)
    close &= np.linalg.norm(apart_m, axis=2) < 0.09
    return np.asarray((close & close.T).any(axis=1))


@cache
def _pattern(marker_id: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Pictures whose sum can look like the marker, (terms, samples), and their pseudo-inverse.

    The first is the marker and the next six move it. The rest soak up blur, bloom and uneven light.
    """
    cells = np.pad(marker_cells(marker_id) / 255.0, 2, constant_values=1)
    fine = np.kron(cells, np.ones((4, 4)))
    sharp, usual, soft = (cv2.GaussianBlur(fine, (0, 0), sigma) for sigma in (0.7, 1.2, 2.0))
    down, across = np.gradient(usual, 0.25)
    (dd, da), aa = np.gradient(down), np.gradient(across, axis=1)
    y, x = (np.mgrid[:40, :40] - 19.5) / 4
    moves = [slope * lever for slope in (across, down) for lever in (1, x, y)]
    blur = [sharp - usual, soft - usual, aa, dd, da, usual * (1 - usual), sharp * (1 - sharp)]
    light = [np.ones_like(x), x, y, x * usual, y * usual]
    terms = np.array([usual, *moves, *blur, *light])[:, 5:-5, 5:-5].reshape(-1, _SAMPLES**2)
    return terms.astype(np.float32), np.linalg.solve(terms @ terms.T, terms).astype(np.float32)


def match(grey: Grey, ids: Indices, knots_px: Array) -> tuple[Array, Array]:
    """Match markers that are expected with their `KNOTS_M` at `knots_px`, (N, 16, 2).

    Returns how far on the table each one's `POINTS_M` seem to lie from there, (N, 4, 2), and its misfit
    as a share of its contrast: infinite for a marker that is not there.
    """
    knots = ((knots_px + 0.5) / grey.factor - 0.5).astype(np.float32)
    spacing_px = float(np.linalg.norm(knots[:, 3] - knots[:, 0], axis=1).mean()) / _SAMPLES
    smooth = cv2.GaussianBlur(grey.small.astype(np.float32), (0, 0), max(0.5, 0.6 * spacing_px))
    patches = cv2.remap(smooth, _SPREAD @ knots, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    weights, misfit = np.zeros((len(ids), 7)), np.zeros(len(ids))
    for n, (marker_id, patch) in enumerate(zip(ids.tolist(), patches, strict=True)):
        terms, inverse = _pattern(marker_id)
        amounts = inverse @ patch
        left = patch - amounts @ terms
        weights[n], misfit[n] = amounts[:7], left @ left
    contrast = np.maximum(weights[:, 0], 1e-3)
    misfit = np.sqrt(misfit) / _SAMPLES / contrast
    motion = -(weights[:, 1:] / contrast[:, None]).reshape(-1, 2, 3)
    levers = np.c_[np.ones(4), POINTS_M * (1, -1) / _CELL_M]
    shifts_cells = np.einsum("nij,kj->nki", motion, levers)
    there = (
        (misfit < _MOST_MISFIT) & (contrast > _LEAST_CONTRAST) & (np.abs(shifts_cells).max(axis=(1, 2)) < 0.8)
    )
    return shifts_cells * (_CELL_M, -_CELL_M), np.where(there, misfit, np.inf)
