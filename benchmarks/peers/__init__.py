"""Times Foveal beside its peers, in one process. `make bench` runs it."""

import os

from foveal.compare.runtimes import turn_off_telemetry

turn_off_telemetry()
if os.environ.get("FOVEAL_ISA") == "avx2":
    os.environ |= {"OPENCV_CPU_DISABLE": "AVX512F,AVX512-COMMON,AVX512-SKX", "OPENCV_IPP": "avx2"}
