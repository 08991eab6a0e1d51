"""LiteRT's `Interpreter`, on Foveal.

    from foveal.litert import Interpreter

To switch a package without editing it, do this before it is imported:

    sys.modules["ai_edge_litert"] = foveal.litert  # or "tflite_runtime"
"""

from . import interpreter as interpreter
from .interpreter import *  # noqa: F403
