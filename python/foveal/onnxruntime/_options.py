"""The options of sessions and of runs."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from .._core import Cancellation, Device
from . import _errors
from ._environment import settings

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "RunOptions",
    "SessionOptions",
]


class GraphOptimizationLevel(IntEnum):
    """Foveal always optimises."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """Foveal overlaps layers in either mode."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """Foveal chooses its own."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _lacks(what: str) -> NoReturn:
    raise _errors.NotImplemented(f"Foveal does not support {what}")


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry {key!r}")
    return entries[key]


@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    """`intra_op_num_threads` sets the threads. Those on memory, order and logging have no effect."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    use_per_session_threads: bool = True
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """ "foveal.device" and "foveal.precision" are those of `foveal.Device`."""
        if key.startswith("foveal.") and key not in ("foveal.device", "foveal.precision"):
            raise _errors.InvalidArgument(f"expected foveal.device or foveal.precision, got {key}")
        if (key, value) == ("ep.context_enable", "1"):
            _lacks("writing a provider's compiled model")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """What was added for this key."""
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """`get_inputs` and `get_outputs` then report this size for the axes of that name."""
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Has no effect: a run's own sizes hold."""

    def has_providers(self) -> bool:
        """They are given to the session instead."""
        return False

    def add_initializer(self, name: str, value: object) -> NoReturn:
        """Not supported."""
        _lacks("add_initializer: feed an overridable initializer to run() instead")

    def add_external_initializers(self, names: object, values: object) -> NoReturn:
        """Not supported."""
        _lacks("external data from memory: load the model by its path")

    def add_external_initializers_from_files_in_memory(self, *files: object) -> NoReturn:
        """Not supported."""
        _lacks("external data from memory: load the model by its path")

    def register_custom_ops_library(self, path: object) -> NoReturn:
        """Not supported."""
        _lacks("libraries of custom operators")

    def _device(self) -> Device:
        threads = self.intra_op_num_threads if self.use_per_session_threads else settings.threads
        return Device(
            self._entries.get("foveal.device", "cpu"),
            threads=max(threads, 0),
            precision=self._entries.get("foveal.precision", "full"),
        )


@dataclass(slots=True, kw_only=True, eq=False)
class RunOptions:
    """Only `terminate` has an effect."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _cancellation: Cancellation = field(default_factory=Cancellation, init=False)

    @property
    def terminate(self) -> bool:
        """While it is true, runs with these options raise `Fail` before their next layer."""
        return self._cancellation.requested

    @terminate.setter
    def terminate(self, requested: bool) -> None:
        self._cancellation.requested = bool(requested)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """What was added for this key."""
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        """Not supported."""
        _lacks("LoRA adapters")
