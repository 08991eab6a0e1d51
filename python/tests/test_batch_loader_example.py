import subprocess
import sys

import cv2
import numpy as np
import pytest
from conftest import CHECKOUT
from load_batches import DEVIATION, MEAN, load_batches
from PIL import Image

# Importing cv2 then fails.
WITHOUT_OPENCV = """
import runpy, sys
sys.modules["cv2"] = None
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    cat = Image.open(CHECKOUT / "examples" / "chelsea.png").crop((0, 0, 450, 300))
    turned = Image.Exif()
    turned[0x0112] = 6
    cat.save(folder / "a.JPG", exif=turned)
    (folder / "b.png").write_bytes((folder / "a.JPG").read_bytes()[:3000])
    cat.convert("RGBA").save(folder / "c.webp")
    cat.convert("P").save(folder / "d.bmp")
    cat.convert("L").save(folder / "e.png")
    cv2.imwrite(folder / "f.tif", np.asarray(cat)[..., ::-1] * np.uint16(257))
    return folder


def by_opencv(content):
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    side = min(picture.shape[:2])
    top, left = ((length - side) // 2 for length in picture.shape[:2])
    square = cv2.resize(picture[top : top + side, left : left + side], (224, 224))
    return ((square - MEAN) / DEVIATION).transpose(2, 0, 1)


@pytest.mark.parametrize("in_memory", [False, True])
def test_it_agrees_with_opencv(folder, in_memory):
    paths = sorted(folder.iterdir())
    contents = [path.read_bytes() for path in paths]
    batches = list(load_batches(contents if in_memory else paths, batch_size=4))
    assert [indices for indices, _ in batches] == [[0, 2, 3], [4, 5]]
    for indices, batch in batches:
        # OpenCV rounds the resized picture to whole levels.
        expected = [by_opencv(contents[index]) for index in indices]
        np.testing.assert_allclose(batch, expected, rtol=0, atol=1 / min(DEVIATION))


def test_it_runs_without_opencv(folder):
    command = [
        sys.executable,
        "-c",
        WITHOUT_OPENCV,
        CHECKOUT / "examples" / "load_batches.py",
        folder,
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout == "(5, 3, 224, 224) a.JPG c.webp d.bmp e.png f.tif\n"
    assert "b.png: the JPEG is truncated" in run.stderr
