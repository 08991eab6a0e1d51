"""The `foveal` command. It lies outside the package, whose import would be most of its start."""

import os
import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def load_native_commands() -> ModuleType:
    """The second module in the file of `foveal._core`, without importing `foveal`."""
    package = find_spec("foveal")
    spec = package and PathFinder.find_spec("_core", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        sys.exit("foveal: the package foveal is incomplete: install it again")
    spec.name = "_command"
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def restore_signals() -> None:
    """Python would put off Ctrl-C until native code returns, and outlive a closed pipe."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def main() -> int:
    """Runs the command line, and returns the exit status."""
    restore_signals()
    arguments = sys.argv[1:]
    if arguments[:1] == ["compare"]:
        from foveal.compare import main as compare

        return compare(arguments[1:])
    return int(load_native_commands().run([os.fsencode(word) for word in arguments]))
