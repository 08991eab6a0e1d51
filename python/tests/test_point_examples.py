"""The stabiliser and the undistorter run without OpenCV, and agree with the same jobs in it."""

from itertools import pairwise

import cv2
import foveal as fv
import numpy as np
import pytest
from conftest import CHECKOUT
from support import run_without_opencv

PHOTO = CHECKOUT / "examples" / "chelsea.png"


def results_of(example, folder, *arguments):
    run_without_opencv(example, folder, *arguments)
    return [fv.read_image(path) for path in sorted(folder.iterdir())]


def stabilized_by_opencv(frames):
    path = [np.eye(3)]
    for previous, current in pairwise(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in frames):
        corners = cv2.goodFeaturesToTrack(previous, 200, 0.01, 15)
        points, found, _ = cv2.calcOpticalFlowPyrLK(previous, current, corners, None)
        found = found.ravel() == 1
        matrix, _ = cv2.estimateAffinePartial2D(corners[found], points[found])
        path.append(np.vstack([matrix, [0, 0, 1]]) @ path[-1])
    corrections = [np.mean(path, axis=0) @ np.linalg.inv(place) for place in path]
    return [
        cv2.warpAffine(x, matrix[:2], x.shape[1::-1], borderMode=cv2.BORDER_REFLECT_101)
        for x, matrix in zip(frames, corrections, strict=True)
    ]


def test_the_stabilizer_holds_a_shaken_photo_still(tmp_path):
    frames = []
    for number, (turn, x, y) in enumerate(np.random.default_rng(0).uniform(-1, 1, (6, 3))):
        shake = cv2.getRotationMatrix2D((225, 150), 2 * turn, 1)
        shake[:, 2] += 6 * x, 6 * y
        frames.append(cv2.warpAffine(fv.read_image(PHOTO), shake, (451, 300))[25:-25, 25:-25])
        fv.write_image(tmp_path / f"{number}.png", frames[-1])
    steady = results_of("stabilize.py", tmp_path / "out", *sorted(tmp_path.glob("*.png")))

    def flicker(video):
        return np.abs(np.diff(np.float32(video)[:, 20:-20, 20:-20], axis=0)).mean()

    assert flicker(steady) < 0.1 * flicker(frames)
    assert np.abs(np.float32(steady) - stabilized_by_opencv(frames)).mean() < 0.25


def test_the_stabilizer_leaves_blank_frames_alone():
    from stabilize import stabilize

    blank = [np.full((40, 50, 3), 9, np.uint8)] * 2
    np.testing.assert_array_equal(stabilize(blank), blank)


@pytest.mark.parametrize("alpha", [0, 1])
def test_the_undistorter_agrees_with_opencv(tmp_path, alpha):
    camera = np.float64([[400, 0, 220], [0, 410, 155], [0, 0, 1]])
    distortion = np.array([-0.3, 0.1, 0.002, -0.001, 0.01])
    options = ["--camera", 400, 410, 220, 155, "--distortion", *distortion, "--alpha", alpha]
    [ours] = results_of("undistort.py", tmp_path / "out", PHOTO, *options)
    new_camera, _ = cv2.getOptimalNewCameraMatrix(camera, distortion, (451, 300), alpha)
    maps = cv2.initUndistortRectifyMap(camera, distortion, None, new_camera, (451, 300), cv2.CV_32F)
    theirs = cv2.remap(fv.read_image(PHOTO), *maps, cv2.INTER_LINEAR)
    np.testing.assert_allclose(ours, theirs.astype(int), atol=1)
