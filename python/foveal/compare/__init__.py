"""Times a model beside the peers that are installed, and checks that the results agree.

python -m foveal.compare net.onnx
"""

from ._command import main as main
