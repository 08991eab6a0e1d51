"""Classifies a folder of pictures on a Dask cluster, and writes a line of JSON for each.

    pip install foveal "dask[distributed]" tqdm
    python classify_folder.py model.onnx photos/ --labels labels.txt --scheduler tcp://HOST:8786

The workers must see the folder at the same path. The model is sent to them, and loaded once by each.
Without --scheduler it starts workers on this machine. The exit status is 1 if a file was unreadable.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import foveal as fv
from dask.distributed import Client, WorkerPlugin, as_completed, get_worker
from tqdm import tqdm

PLUGIN = "foveal-model"


class ModelPlugin(WorkerPlugin):  # type: ignore[misc]
    """Dask sets this up on every worker, also on those that join later."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def setup(self, worker: Any) -> None:
        """The device has the worker's cores, and divides them among the tasks that are running."""
        self.model = fv.Model(self.content, fv.Device("cpu", threads=worker.state.nthreads))


def classify(path: Path) -> dict[str, Any]:
    """The best class of one picture, as an ImageNet network sees it, or why there is none."""
    model = get_worker().plugins[PLUGIN].model
    try:
        picture = fv.read_image(path)
    except fv.Error as error:
        return {"file": str(path), "error": str(error)}
    port = model.inputs[0]
    size = (port.shape[2] or 224, port.shape[3] or 224)
    mean, deviation = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
    batch = fv.prepare_image(
        picture, size, "crop", 0.875, True, mean=mean, deviation=deviation, device=model.device
    )
    logits = next(iter(model.run({port.name: batch}).values()))
    scores = fv.softmax(logits.reshape(-1), device=model.device)
    return {"file": str(path), "class": int(scores.argmax()), "score": float(scores.max())}


def classify_all(client: Client, content: bytes, paths: list[Path], labels: list[str]) -> int:
    """Prints each result as it arrives. Returns how many files failed."""
    client.register_plugin(ModelPlugin(content), name=PLUGIN)
    pending = dict(zip(client.map(classify, paths, pure=False), paths, strict=True))
    failures = 0
    for future in tqdm(as_completed(list(pending)), total=len(paths), unit="picture"):
        path = pending.pop(future)
        try:
            outcome = future.result()
        except Exception as error:  # Even a file that kills its worker must not cost the others.
            outcome = {"file": str(path), "error": f"{path}: {error}"}
        if "error" in outcome:
            failures += 1
            tqdm.write(outcome["error"], file=sys.stderr)
        elif outcome["class"] < len(labels):
            outcome["label"] = labels[outcome["class"]]
        tqdm.write(json.dumps(outcome))
    return failures


def main() -> int:
    """Runs the command line."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "model", type=Path, help="an ONNX classifier that takes [N, 3, height, width]"
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=Path, help="a text file with a class name per line")
    parser.add_argument("--scheduler", help="the address of a running cluster")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    try:
        # A bad model is reported once here, and not by every worker.
        content = arguments.model.read_bytes()
        fv.Model(content)
        labels = fv.read_labels(arguments.labels) if arguments.labels else []
    except (OSError, fv.Error) as error:
        sys.exit(str(error))
    paths = sorted(path for path in arguments.folder.absolute().rglob("[!.]*") if not path.is_dir())
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(arguments.scheduler) if arguments.scheduler else Client(**local) as client:
        return 1 if classify_all(client, content, paths, labels) else 0


if __name__ == "__main__":
    sys.exit(main())
