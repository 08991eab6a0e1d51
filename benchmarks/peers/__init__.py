"""Times Foveal beside its peers, in one process. `make bench` runs it."""

import os
import sys

# Before any peer is imported. OpenVINO does without its telemetry package if it cannot import it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
if os.environ.get("FOVEAL_ISA") == "avx2":
    os.environ |= {"OPENCV_CPU_DISABLE": "AVX512F,AVX512-COMMON,AVX512-SKX", "OPENCV_IPP": "avx2"}
