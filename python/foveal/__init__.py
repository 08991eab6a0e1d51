"""Computer vision and neural-network inference on SIMD CPUs and OpenCL GPUs.

Operators take NumPy arrays and DLPack tensors without copying them, and return NumPy arrays.
Given a `Tensor` they return a `Tensor`, and given a graph's `Value` they add a node to that graph.
"""

from . import _core
from . import vision as vision
from ._arrays import KEYPOINT as KEYPOINT
from ._arrays import tensor as tensor
from ._core import Cancellation as Cancellation
from ._core import Device as Device
from ._core import Error as Error
from ._core import Quantization as Quantization
from ._core import State as State
from ._core import Tensor as Tensor
from ._core import instruction_sets as instruction_sets
from ._core import list_devices as list_devices
from ._core import onnx_operators as onnx_operators
from ._core import tflite_operators as tflite_operators
from ._files import *  # noqa: F403
from ._functions import *  # noqa: F403
from ._graph import Graph as Graph
from ._graph import Value as Value
from ._keypoints import threshold_keypoints as threshold_keypoints
from ._model import Layer as Layer
from ._model import MemoryUse as MemoryUse
from ._model import Model as Model
from ._model import Port as Port
from ._placement import Placement as Placement
from ._placement import place_image as place_image
from ._quantizer import *  # noqa: F403

__version__: str = _core.version
