"""An OpenGL context that needs no display and no environment variable."""

import importlib
import os
import sys
from functools import cache
from typing import Any

from standcal.job.errors import HardwareFault

_BACKENDS = {"darwin": ("cgl",), "win32": ("glfw",)}.get(sys.platform, ("egl", "osmesa"))


@cache
def context() -> Any:
    """One for the process. Use it from one thread only."""
    failures = []
    for name in _BACKENDS:
        try:
            return importlib.import_module(f"mujoco.{name}").GLContext(1, 1)
        except (ImportError, AttributeError, OSError, RuntimeError) as error:
            failures.append(f"{name}: {error}")
            # PyOpenGL binds to a platform as it loads, so the next backend needs it loaded afresh.
            os.environ.pop("PYOPENGL_PLATFORM", None)
            for module in [module for module in sys.modules if module.partition(".")[0] == "OpenGL"]:
                del sys.modules[module]
    raise HardwareFault(
        f"The twin's camera found no OpenGL ({'; '.join(failures)}). "
        "On Debian or Ubuntu: sudo apt install libegl1 libgl1-mesa-dri"
    )
