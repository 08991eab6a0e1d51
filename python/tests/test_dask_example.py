import json
import subprocess
import sys

import foveal as fv
import numpy as np
from conftest import CHECKOUT
from dask.distributed import Client, LocalCluster
from support import one_node


def test_two_workers_classify_a_folder_past_an_unreadable_file(tmp_path):
    # The class is the brightest channel.
    (tmp_path / "model.onnx").write_bytes(
        one_node("GlobalAveragePool", {"x": np.zeros((1, 3, 8, 8), np.float32)})
    )
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    photos = tmp_path / "photos"
    photos.mkdir()
    for i in range(12):
        fv.write_image(
            photos / f"{i}.png",
            np.tile(np.uint8([255 * (c == i % 3) for c in range(3)]), (20, 30, 1)),
        )
    (photos / "broken.png").write_bytes((photos / "0.png").read_bytes()[:50])

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        command = [
            sys.executable,
            CHECKOUT / "examples" / "classify_folder.py",
            "model.onnx",
            photos,
            "--labels",
            "labels.txt",
        ]
        run = subprocess.run(
            [*command, "--scheduler", cluster.scheduler_address],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        loaded = client.run(
            lambda dask_worker: dask_worker.plugins["foveal-model"].model.device.threads
        )

    outcomes = {outcome["file"]: outcome for outcome in map(json.loads, run.stdout.splitlines())}
    assert [outcomes[str(photos / f"{i}.png")]["label"] for i in range(12)] == [
        "red",
        "green",
        "blue",
    ] * 4
    assert "the PNG is truncated" in outcomes[str(photos / "broken.png")]["error"]
    assert "13/13" in run.stderr
    assert run.returncode == 1
    assert list(loaded.values()) == [2, 2]
