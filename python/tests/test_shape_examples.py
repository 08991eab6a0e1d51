"""The scanner, the counter and the text boxes run without OpenCV, and agree with the same jobs in it."""

import re

import cv2
import foveal as fv
import numpy as np
from support import run_without_opencv


def numbers_in(text):
    return [[float(word) for word in re.findall(r"-?[\d.]+", line)] for line in text.splitlines()]


def test_the_scanner_straightens_a_page(data, tmp_path):
    page = np.full((300, 220), 235, np.uint8)
    for line in range(7):
        cv2.putText(
            page, f"Line {line} of text", (15, 40 + 38 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 20, 2
        )
    flat = np.float32([(0, 0), (219, 0), (219, 299), (0, 299)])
    lying = cv2.getPerspectiveTransform(
        flat, np.float32([(200, 40), (420, 70), (440, 370), (150, 340)])
    )
    desk = fv.read_image(data / "photos" / "coffee.png", "gray") // 6
    gray = np.maximum(desk, cv2.warpPerspective(page, lying, desk.shape[::-1]))
    fv.write_image(tmp_path / "photo.png", gray)
    run_without_opencv("scan_document.py", tmp_path / "photo.png", tmp_path / "scan.png")
    scan = fv.read_image(tmp_path / "scan.png", "gray")

    edges = cv2.dilate(cv2.Canny(cv2.GaussianBlur(gray, (5, 5), 0), 50, 150), None)
    contour = max(
        cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea
    )
    corners = cv2.convexHull(cv2.approxPolyDP(contour, 0.02 * cv2.arcLength(contour, True), True))[
        :, 0
    ]
    corners = np.float32(np.roll(corners, -corners.sum(1).argmin(), 0))
    top, right, bottom, left = np.linalg.norm(corners - np.roll(corners, -1, 0), axis=1)
    size = round(max(top, bottom)), round(max(left, right))
    matrix = cv2.getPerspectiveTransform(corners, np.float32(flat / flat[2] * np.subtract(size, 1)))
    straight = cv2.warpPerspective(gray, matrix, size, flags=cv2.INTER_CUBIC)
    expected = cv2.adaptiveThreshold(straight, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, 0, 25, 15)
    assert np.mean(scan != expected) < 1e-3
    assert np.mean((cv2.resize(scan, (220, 300)) > 127) == (page > 127)) > 0.9


def test_the_counter_measures_each_object(data):
    path = data / "photos" / "camera.png"
    lines = numbers_in(run_without_opencv("count_blobs.py", path, "--dark"))

    gray = cv2.GaussianBlur(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (5, 5), 0)
    mask = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU | cv2.THRESH_BINARY_INV)[1]
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3)))
    _, _, boxes, centroids = cv2.connectedComponentsWithStats(mask)
    expected = np.column_stack([boxes[:, 4], centroids])[1:][boxes[1:, 4] >= 30]
    assert lines[0][0] == len(expected) > 2
    np.testing.assert_allclose(lines[1:], expected, atol=0.051)


def test_text_boxes_surround_the_likely_lines(tmp_path):
    probabilities = np.zeros((200, 320), np.float32)
    lines = [
        ((90, 40), (130, 9), 4),
        ((200, 100), (170, 12), -11),
        ((30, 140), (8, 70), 2),
        ((200, 175), (90, 9), 0),
    ]
    for line, likelihood in zip(lines, (0.95, 0.9, 0.98, 0.45), strict=True):
        cv2.fillPoly(probabilities, [np.int32(cv2.boxPoints(line))], likelihood)
    probabilities = cv2.GaussianBlur(probabilities, (5, 5), 0)
    np.save(tmp_path / "map.npy", probabilities[None, None])

    expected = []
    for contour in cv2.findContours(
        np.uint8(probabilities > 0.3), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]:
        center, size, angle = cv2.minAreaRect(contour)
        score = cv2.mean(probabilities, cv2.fillPoly(np.zeros((200, 320), np.uint8), [contour], 1))[
            0
        ]
        grown = tuple(np.add(size, 1.5 * np.prod(size) / sum(size)))
        if score >= 0.6:
            expected.append([score, *cv2.boxPoints((center, grown, angle)).ravel()])
    found = np.array(numbers_in(run_without_opencv("text_boxes.py", tmp_path / "map.npy")))
    assert len(found) == 3
    np.testing.assert_allclose(found, expected, atol=0.051)
    np.testing.assert_allclose(found[:, 0], np.array(expected)[:, 0], atol=1e-3)
