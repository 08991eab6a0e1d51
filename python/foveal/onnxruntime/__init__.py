"""ONNX Runtime's Python interface for inference, on Foveal.

    import foveal.onnxruntime as ort

To switch a package without editing it, do this before it is imported:

    sys.modules["onnxruntime"] = foveal.onnxruntime
"""

from importlib.machinery import PathFinder as _PathFinder

from . import capi as capi
from ._binding import IOBinding as IOBinding
from ._environment import *  # noqa: F403
from ._environment import get_version_string as _get_version_string
from ._file import ModelMetadata as ModelMetadata
from ._options import ExecutionMode as ExecutionMode
from ._options import ExecutionOrder as ExecutionOrder
from ._options import GraphOptimizationLevel as GraphOptimizationLevel
from ._options import RunOptions as RunOptions
from ._options import SessionOptions as SessionOptions
from ._session import InferenceSession as InferenceSession
from ._values import NodeArg as NodeArg
from ._values import OrtValue as OrtValue

__version__ = _get_version_string()

# Clients such as Optimum import ONNX Runtime's tools for editing models, `quantization` and
# `transformers`. Those are plain Python, and are found where that package is installed.
if _installed := _PathFinder.find_spec("onnxruntime"):
    __path__.extend(_installed.submodule_search_locations or ())  # noqa: F405
