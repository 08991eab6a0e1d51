"""Finds a sheet of paper in a photo, straightens it, and makes it black and white.

python scan_document.py photo.jpg scan.png
"""

import argparse

import foveal as fv
import numpy as np
from foveal import vision

parser = argparse.ArgumentParser(description="Makes a scan from a photo of a page.")
parser.add_argument("photo")
parser.add_argument("scan")
arguments = parser.parse_args()

gray = fv.read_image(arguments.photo, "gray", "uint8")
edges = vision.dilate(vision.canny(vision.gaussian_blur(gray, 5), 50, 150))
outlines = [
    vision.approximate_polygon(contour, 0.02 * vision.contour_length(contour))
    for contour in vision.find_contours(edges)
]
sheets = [vision.convex_hull(outline) for outline in outlines if len(outline) == 4]
sheet = max(sheets, key=vision.contour_area, default=np.empty((0, 2)))
if len(sheet) != 4 or vision.contour_area(sheet) < 0.1 * gray.size:
    parser.error("the photo shows no page with four corners")

# A hull goes clockwise, so only its start is open.
corners = np.roll(sheet, -sheet.sum(axis=1).argmin(), axis=0)
top, right, bottom, left = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
height, width = round(max(left, right)), round(max(top, bottom))
matrix = vision.perspective_matrix(
    corners, [(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)]
)
page = vision.warp_perspective(gray, matrix, (height, width), "bicubic")
fv.write_image(arguments.scan, vision.adaptive_threshold(page, 25, 15, "gaussian"))
