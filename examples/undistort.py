"""Undoes a lens's distortion, in pictures of one size from a calibrated camera.

    python undistort.py straight/ photo*.jpg --camera 400 400 225 150 --distortion -0.3 0.1 0 0

The numbers are those of OpenCV's calibration.
"""

import argparse
from pathlib import Path

import foveal as fv
from foveal import vision

parser = argparse.ArgumentParser(description="Undoes a lens's distortion.")
parser.add_argument("folder", type=Path, help="for the results")
parser.add_argument("pictures", type=Path, nargs="+")
parser.add_argument(
    "--camera", type=float, nargs=4, required=True, metavar=("FX", "FY", "CX", "CY")
)
parser.add_argument(
    "--distortion", type=float, nargs="+", required=True, help="k1 k2 p1 p2 [k3 ...]"
)
parser.add_argument("--alpha", type=float, default=0, help="0 leaves no black, and 1 loses nothing")
arguments = parser.parse_args()

fx, fy, cx, cy = arguments.camera
camera = [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]
size = fv.read_image(arguments.pictures[0]).shape[:2]
new_camera, _ = vision.optimal_camera_matrix(camera, arguments.distortion, size, arguments.alpha)
map_x, map_y = vision.undistortion_maps(camera, arguments.distortion, size, new_camera)

arguments.folder.mkdir(exist_ok=True)
for path in arguments.pictures:
    picture = fv.read_image(path)
    if picture.shape[:2] != size:
        parser.error(f"{path} has another size than the first picture")
    fv.write_image(arguments.folder / f"{path.stem}.png", vision.remap(picture, map_x, map_y))
