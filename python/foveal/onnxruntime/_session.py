"""`InferenceSession`, over a `Model`."""

import itertools
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._core import Error
from .._model import Model, Port
from . import _errors
from ._binding import IOBinding
from ._environment import PROVIDER, settings
from ._file import Header, ModelMetadata, read_header, without_initializers
from ._options import RunOptions, SessionOptions
from ._profile import Profile
from ._values import NodeArg, OrtValue, type_name

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]


def _load(source: Path | bytes, options: SessionOptions) -> tuple[Model, Header]:
    try:
        device = options._device()
    except Error as error:
        raise _errors.translated(error.kind, _errors.InvalidArgument)(str(error)) from None
    try:
        model = Model(source, device)
    except Error as error:
        is_damaged = error.kind == "invalid" and not _has_header(source)
        invalid = _errors.InvalidProtobuf if is_damaged else _errors.InvalidGraph
        raise _errors.translated(error.kind, invalid)(str(error)) from None
    return model, read_header(source)


def _has_header(source: Path | bytes) -> bool:
    try:
        read_header(source)
    except (_errors.InvalidProtobuf, OSError):
        return False
    return True


def _save(model: Model, path: Path) -> None:
    """Foveal optimises as it loads, so the model itself serves as the optimised one."""
    if path.suffix == ".ort" or len(model._native.files()) > 1:
        raise _errors.NotImplemented(
            "optimized_model_filepath: Foveal writes neither .ort files nor external data"
        )
    if not any(path.exists() and path.samefile(file) for file in model._native.files()):
        path.write_bytes(model._file_content())


def _warn_of_others(providers: Providers | None) -> None:
    for provider in [providers] if isinstance(providers, str) else providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            warnings.warn(f"{name} is not available, so Foveal runs the model", stacklevel=3)


def _as_input(value: Any, port: Port | None) -> Any:
    """ONNX Runtime converts lists, and does not check the rank of a scalar."""
    if isinstance(value, OrtValue):
        value = value.numpy()
    elif isinstance(value, list) and port is not None and port.dtype != "bfloat16":
        value = np.array(value, port.dtype)
    is_one_number = isinstance(value, np.ndarray) and value.size == 1
    return value.reshape(()) if is_one_number and port is not None and port.shape == () else value


class InferenceSession:
    """A loaded ONNX model. Threads may share it, and each run returns new arrays."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        """Further keywords, such as `disabled_optimizers`, have no effect."""
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"expected a path or bytes, got {type(path_or_bytes).__name__}")
        # Clients read these private names of ONNX Runtime's.
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._sess_options = options = sess_options or SessionOptions()
        self._providers = [PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {PROVIDER: {}}

        _warn_of_others(providers)
        source = path_or_bytes if isinstance(path_or_bytes, bytes) else Path(path_or_bytes)
        self._foveal, self._header = _load(source, options)
        if options.optimized_model_filepath:
            _save(self._foveal, Path(options.optimized_model_filepath))
        self._sizes = dict(options._sizes)
        self._inputs = [self._describe(port) for port in self._foveal.inputs]
        self._ports = {port.name: port for port in self._foveal.inputs}
        self._ranks = {port.name: len(port.shape or ()) for port in self._foveal.inputs}
        self._output_names = [port.name for port in self._foveal.outputs]
        self._overriding: tuple[set[str], Model] = set(), self._foveal
        self._seeds = None if settings.seed is None else itertools.count(settings.seed)
        self._profile = Profile(options.profile_file_prefix) if options.enable_profiling else None

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns these outputs in this order, or else all. Only what they need is computed."""
        if isinstance(output_names, str):
            raise TypeError(f"output_names: expected a list of names or None, got {output_names!r}")
        names = output_names or self._output_names
        results = self._run(names, input_feed, run_options)
        return [results[name] for name in names]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """The same with `OrtValue`s."""
        arrays = InferenceSession.run(self, output_names, input_dict_ort_values, run_options)
        return [OrtValue(array) for array in arrays]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(results, user_data, error)`."""
        self._expect_all_inputs(input_feed)

        def work(feed: dict[str, Any]) -> None:
            try:
                results, failure = InferenceSession.run(self, output_names, feed, run_options), ""
            except Exception as error:
                results, failure = [], str(error)
            callback(results, user_data, failure)

        threading.Thread(target=work, args=[dict(input_feed)]).start()

    def io_binding(self) -> IOBinding:
        """A new binding, with nothing bound."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Computes the bound outputs from the bound inputs. Any failure is a `RuntimeError`."""
        if iobinding._session is not self:
            raise ValueError("the binding is another session's")
        bound = iobinding._outputs
        if not bound:
            raise RuntimeError("no output is bound")
        out = {name: value.numpy() for name, value in bound.items() if value is not None}
        try:
            results = self._run(list(bound), iobinding._inputs, run_options, out)
        except Exception as error:
            raise RuntimeError(str(error)) from error
        iobinding._results = {name: bound[name] or OrtValue(results[name]) for name in bound}

    def get_inputs(self) -> list[NodeArg]:
        """Those that each run must give."""
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        """As the model declares them."""
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The constants that a run may replace, by giving them as inputs."""
        return list(self._header.overridable)

    def get_modelmeta(self) -> ModelMetadata:
        """What the model says of itself."""
        return ModelMetadata(*self._header.metadata, dict(self._foveal.metadata))

    def get_session_options(self) -> SessionOptions:
        """Those that it was made with."""
        return self._sess_options

    def get_providers(self) -> list[str]:
        """Always the CPU's."""
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """That provider has none."""
        return self._provider_options

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        """Warns of those that are not available, as ONNX Runtime's build for CPUs does."""
        _warn_of_others(providers)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """Writes the times of the runs so far, and returns the file's name. `Model.profile` times layers."""
        profile, self._profile = self._profile, None
        return profile.write() if profile else ""

    def get_profiling_start_time_ns(self) -> int:
        """Since the epoch, or 0."""
        return self._profile.start_ns if self._profile else 0

    def _describe(self, port: Port) -> NodeArg:
        shape: list[int | str | None] = [
            self._sizes.get(name, name) if size is None and name else size
            for size, name in zip(port.shape or (), port.axis_names or (), strict=True)
        ]
        return NodeArg(port.name, type_name(port.dtype), shape)

    @cached_property
    def _outputs(self) -> list[NodeArg]:
        """A run on zeros tells the type and rank of those that the model does not declare."""
        declared = [self._describe(port) for port in self._foveal.outputs]
        unknown = [port.name for port in self._foveal.outputs if port.shape is None]
        if not unknown:
            return declared
        try:
            zeros = {
                port.name: np.zeros(
                    [1 if size is None else size for size in port.shape or ()], port.dtype
                )
                for port in self._foveal.inputs
            }
            found = {
                name: NodeArg(name, type_name(str(result.dtype)), [None] * len(result.shape))
                for name, result in self._foveal.run(zeros, unknown).items()
            }
        except (Error, TypeError):
            return declared
        return [found.get(output.name, output) for output in declared]

    def _run(
        self,
        names: Sequence[str],
        feed: Mapping[str, Any],
        options: RunOptions | None,
        out: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        model, ranks = self._foveal, self._ranks
        # A stream's chunk takes tens of microseconds, so the usual feed passes as it is.
        for name, value in feed.items():
            if type(value) is not np.ndarray or ranks.get(name) != value.ndim:
                model = self._model_for(feed)
                feed = {key: _as_input(item, self._ports.get(key)) for key, item in feed.items()}
                break
        try:
            with self._profile.timing_a_run() if self._profile else nullcontext():
                return model.run(
                    feed,
                    None if names is self._output_names else list(dict.fromkeys(names)),
                    out=out,
                    seed=None if self._seeds is None else next(self._seeds) % 2**64,
                    cancellation=None if options is None else options._cancellation,
                )
        except Error as error:
            failure = error
        self._expect_all_inputs(feed)
        invalid = _errors.Fail if options and options.terminate else _errors.InvalidArgument
        raise _errors.translated(failure.kind, invalid)(str(failure))

    def _expect_all_inputs(self, feed: Mapping[str, Any]) -> None:
        if missing := [name for name in self._ports if name not in feed]:
            raise ValueError(f"Required inputs ({missing}) are missing from {list(feed)}")

    def _model_for(self, feed: Mapping[str, Any]) -> Model:
        """Foveal folds and packs its constants, so overriding some takes a model without them."""
        names = {port.name for port in self._header.overridable if port.name in feed}
        if not names:
            return self._foveal
        overridden, model = self._overriding
        if names != overridden:
            if len(self._foveal._native.files()) > 1:
                raise _errors.NotImplemented(
                    "Foveal cannot override the initializers of a model with external data"
                )
            content = without_initializers(self._foveal._file_content(), names)
            model = _load(content, self._sess_options)[0]
            self._overriding = names, model
        return model
