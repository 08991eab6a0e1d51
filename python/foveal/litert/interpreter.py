"""The place from which clients import LiteRT's interpreter.

This module runs a second time when its package stands in `sys.modules` under another name.
So it defines nothing, and imports by an absolute name.
"""

from foveal.litert._interpreter import Interpreter, OpResolverType, SignatureRunner, load_delegate

__all__ = ["Interpreter", "OpResolverType", "SignatureRunner", "load_delegate"]
