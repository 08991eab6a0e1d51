"""The module's small functions, and what they set for the whole process."""

from dataclasses import dataclass

from .. import _core

__all__ = [
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]

PROVIDER = "CPUExecutionProvider"


@dataclass
class _Settings:
    seed: int | None = None
    threads: int = 0


settings = _Settings()


def get_version_string() -> str:
    """The release of ONNX Runtime whose interface this follows. Clients choose features by it."""
    return "1.32.0"


def get_build_info() -> str:
    """Names Foveal and its version."""
    return f"Foveal {_core.version}, with the interface of ONNX Runtime {get_version_string()}"


def get_device() -> str:
    """Where inputs and results lie."""
    return "CPU"


def get_available_providers() -> list[str]:
    """Foveal goes by the name that every client knows."""
    return [PROVIDER]


get_all_providers = get_available_providers


def set_seed(seed: int) -> None:
    """Sessions that are made from now on all draw the same series of random numbers."""
    settings.seed = seed


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """For sessions whose `use_per_session_threads` is false."""
    settings.threads = intra_op_num_threads


def _do_nothing(*arguments: object, **options: object) -> None:
    """Foveal has no log, no telemetry and no CUDA libraries."""


set_default_logger_severity = set_default_logger_verbosity = _do_nothing
enable_telemetry_events = disable_telemetry_events = preload_dlls = _do_nothing
