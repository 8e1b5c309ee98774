"""Time, as the code above the serial bytes sees it. The twin supplies a virtual clock."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since an arbitrary start; never runs backwards."""

    def sleep(self, seconds: float) -> None:
        """Let time pass. Zero or less returns at once."""


class WallClock:
    def now(self) -> float:
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(0.0, seconds))
