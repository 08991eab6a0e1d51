"""Prints the modelled figures for a cross-build's folder."""

import sys
from pathlib import Path

from . import counts, loops

for part in (loops, counts):
    heads, *rows = part.table(Path(sys.argv[1]))
    for row in (heads, ["---"] + ["--:"] * (len(heads) - 1), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
