"""The places from which clients import ONNX Runtime's exceptions and classes.

These modules run a second time when this package stands in `sys.modules` under another name.
So they define nothing, and import by absolute names.
"""

from . import onnxruntime_inference_collection as onnxruntime_inference_collection
from . import onnxruntime_pybind11_state as onnxruntime_pybind11_state
