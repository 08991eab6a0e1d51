"""Turns the probability map of a DB text detector, such as PaddleOCR's, into boxes.

    python text_boxes.py map.npy

Each line of the output is a score and the x and y of four corners.
"""

import argparse

import numpy as np
from foveal import vision

parser = argparse.ArgumentParser(description="Finds text boxes in a map of probabilities.")
parser.add_argument("map", help="a .npy file of the model's output for one picture")
parser.add_argument("--threshold", type=float, default=0.3, help="for a pixel")
parser.add_argument("--least-score", type=float, default=0.6, help="for a box's mean")
parser.add_argument("--unclip", type=float, default=1.5, help="how far boxes grow")
arguments = parser.parse_args()

probabilities = np.load(arguments.map).squeeze()
for contour in vision.find_contours(probabilities > arguments.threshold):
    center, (width, height), angle = vision.minimum_area_rectangle(contour)
    if min(width, height) < 3:
        continue
    left, top, columns, rows = vision.bounding_rectangle(contour)
    inside = vision.draw_polygon(np.zeros((rows, columns), np.uint8), contour - (left, top), 1, -1)
    score = probabilities[top : top + rows, left : left + columns][inside > 0].mean()
    if score >= arguments.least_score:
        # The model marks a shrunken core of each line of text.
        growth = arguments.unclip * width * height / (width + height)
        corners = vision.rectangle_corners((center, (width + growth, height + growth), angle))
        print(f"{score:.3f}", *(f"{value:.1f}" for value in corners.ravel()))
