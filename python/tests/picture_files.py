"""Writes the kinds of TIFF and BMP that Pillow and OpenCV do not."""

import itertools
import struct
import zlib

import numpy as np

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK = 0, 1, 2, 3, 5
WIDTH, HEIGHT, ORIENTATION, COLOR_MAP, EXTRA_SAMPLES = 256, 257, 274, 320, 338


def packed_rows(samples, bits, order=">"):
    """Each row begins at a byte."""
    rows = samples.reshape(len(samples), -1)
    if bits == 16:
        return rows.astype(f"{order}u2").view(np.uint8)
    digits = rows[..., None] >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(rows), -1), axis=1)


def tiff(samples, photometric, bits=8, *, planar=False, tile=0, order="<", tags=None):
    """From [height, width, samples], deflated, in square tiles or in strips of five rows."""
    height, width, count = samples.shape
    rows, columns = (tile, tile) if tile else (5, width)
    if tile:
        samples = np.pad(samples, [(0, -height % tile), (0, -width % tile), (0, 0)])
    blocks = [
        zlib.compress(packed_rows(plane[y : y + rows, x : x + columns], bits, order).tobytes())
        for plane in (np.moveaxis(samples, 2, 0) if planar else [samples])
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    sizes = [len(block) for block in blocks]
    *offsets, end = itertools.accumulate(sizes, initial=8)
    longs = {WIDTH: [width], HEIGHT: [height]}
    if tile:
        longs |= {322: [tile], 323: [tile], 324: offsets, 325: sizes}
    else:
        longs |= {273: offsets, 278: [rows], 279: sizes}
    shorts = {258: [bits] * count, 259: [8], 262: [photometric], 277: [count], 284: [1 + planar]}
    entries, lists = [], b""
    for tag, values in sorted((longs | shorts | (tags or {})).items()):
        kind, code = (4, "I") if tag in longs else (3, "H")
        data = struct.pack(f"{order}{len(values)}{code}", *values)
        if len(data) > 4:
            data, lists = struct.pack(f"{order}I", end + len(lists)), lists + data
        entries.append(struct.pack(f"{order}HHI4s", tag, kind, len(values), data))
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, end + len(lists))
    return b"".join(
        [header, *blocks, lists, struct.pack(f"{order}H", len(entries)), *entries, bytes(4)]
    )


def bmp(width, height, bits, data, *, compression=0, masks=(), palette=(), header_size=40, gap=0):
    """`data` is bytes, or rows that are still to be padded. A negative height puts the top row first."""
    if header_size == 12:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits)
    else:
        header = struct.pack(
            "<IiiHHI12xI4x", header_size, width, height, 1, bits, compression, len(palette)
        )
    header = (header + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_size, b"\0")
    header += b"".join(bytes(color[::-1]) + bytes(header_size > 12) for color in palette) + bytes(
        gap
    )
    if not isinstance(data, bytes):
        data = np.pad(data, [(0, 0), (0, -data.shape[1] % 4)]).tobytes()
    return (
        struct.pack("<2sI4xI", b"BM", 14 + len(header) + len(data), 14 + len(header))
        + header
        + data
    )
