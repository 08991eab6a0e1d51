"""Sessions, and what they run on."""

from foveal.onnxruntime._binding import IOBinding as IOBinding
from foveal.onnxruntime._session import InferenceSession as InferenceSession
from foveal.onnxruntime._values import OrtValue as OrtValue

Session = InferenceSession
