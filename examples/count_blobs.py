"""Counts and measures the bright objects in a picture, such as coins or cells.

python count_blobs.py coins.png
"""

import argparse

import foveal as fv
from foveal import vision

parser = argparse.ArgumentParser(description="Counts and measures the objects in a picture.")
parser.add_argument("picture")
parser.add_argument("--dark", action="store_true", help="the objects are darker than the rest")
parser.add_argument("--least-area", type=int, default=30, help="in pixels")
arguments = parser.parse_args()

gray = vision.gaussian_blur(fv.read_image(arguments.picture, "gray", "uint8"), 5)
mask = vision.morphology(vision.otsu_threshold(gray, arguments.dark), "open")
_, statistics = vision.connected_components(mask)
# The first row is the background's.
blobs = [blob for blob in statistics[1:] if blob["area"] >= arguments.least_area]

print(f"{len(blobs)} objects")
for blob in blobs:
    print(f"{blob['area']} pixels at ({blob['x']:.1f}, {blob['y']:.1f})")
