"""The times of a session's runs, in Chrome's trace format."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path


class Profile:
    """Threads may share one."""

    def __init__(self, prefix: str) -> None:
        self.start_ns = time.time_ns()
        self._path = Path(f"{prefix}_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.json")
        self._events: list[dict[str, object]] = []

    @contextmanager
    def timing_a_run(self) -> Iterator[None]:
        """Adds an event for the block."""
        start = time.time_ns()
        yield
        self._events.append(
            {
                "cat": "Session",
                "name": "model_run",
                "ph": "X",
                "pid": os.getpid(),
                "tid": threading.get_native_id(),
                "ts": (start - self.start_ns) // 1000,
                "dur": (time.time_ns() - start) // 1000,
                "args": {},
            }
        )

    def write(self) -> str:
        """Returns the file's name."""
        self._path.write_text(json.dumps(self._events), encoding="utf-8")
        return str(self._path)
