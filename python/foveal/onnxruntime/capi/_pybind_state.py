"""A second name for `onnxruntime_pybind11_state`."""

from foveal.onnxruntime.capi.onnxruntime_pybind11_state import *  # noqa: F403
