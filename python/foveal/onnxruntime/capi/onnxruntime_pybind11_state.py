"""The exceptions, options and small functions."""

from foveal.onnxruntime._environment import *  # noqa: F403
from foveal.onnxruntime._errors import *  # noqa: F403
from foveal.onnxruntime._file import ModelMetadata as ModelMetadata
from foveal.onnxruntime._options import *  # noqa: F403
from foveal.onnxruntime._values import NodeArg as NodeArg
