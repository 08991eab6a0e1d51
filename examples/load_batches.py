"""Turns a folder of pictures in mixed formats, or files' bytes, into batches for an ImageNet network.

python load_batches.py photos/
"""

import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
from numpy.typing import NDArray

MEAN, DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
EXTENSIONS = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}
# Each picture has a thread to itself.
DEVICE = fv.Device("cpu", threads=1)


def load(source: Path | bytes, side: int) -> NDArray[Any]:
    """The middle square as [1, 3, side, side], from any format, depth, channels and orientation."""
    picture = fv.read_image(source) if isinstance(source, Path) else fv.decode_image(source)
    return fv.prepare_image(picture, side, "crop", mean=MEAN, deviation=DEVIATION, device=DEVICE)


def load_batches(
    sources: Iterable[Path | bytes], batch_size: int = 32, side: int = 224
) -> Iterator[tuple[list[int], NDArray[Any]]]:
    """Each batch, and the places of its pictures among the sources. Bad files are reported and left out."""
    numbered = enumerate(sources)
    with ThreadPoolExecutor() as pool:
        while jobs := {
            i: pool.submit(load, source, side) for i, source in islice(numbered, batch_size)
        }:
            loaded = {}
            for index, job in jobs.items():
                try:
                    loaded[index] = job.result()
                except fv.Error as error:
                    print(f"Skipping picture {index}: {error}", file=sys.stderr)
            if loaded:
                yield list(loaded), np.concatenate(list(loaded.values()))


if __name__ == "__main__":
    paths = sorted(p for p in Path(sys.argv[1]).rglob("*") if p.suffix.lower() in EXTENSIONS)
    for indices, batch in load_batches(paths):
        print(batch.shape, *(paths[index].name for index in indices))
