"""Files that other libraries wrote."""

import struct
from zlib import compress, crc32

import foveal as fv
import numpy as np
import pytest
from conftest import CHECKOUT
from PIL import Image, ImageOps


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {}),
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.jpg", "L", {}),
        ("a.jpg", "CMYK", {}),
        ("a.png", "P", {}),
        ("a.png", "RGBA", {}),
        ("a.png", "LA", {}),
        ("a.png", "1", {}),
    ],
)
@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_pictures_read_as_pillow_reads_them(tmp_path, name, mode, options, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.open(CHECKOUT / "examples" / "chelsea.png").convert(mode).save(
        tmp_path / name, exif=exif, **options
    )
    expected = ImageOps.exif_transpose(Image.open(tmp_path / name)).convert("RGB")
    np.testing.assert_allclose(
        fv.read_image(tmp_path / name).astype(int), np.asarray(expected), atol=1
    )


def test_prepare_image_resizes_as_pillow_does():
    picture = Image.open(CHECKOUT / "examples" / "chelsea.png")
    ours = fv.prepare_image(
        np.asarray(picture), (100, 120), antialias=True, deviation=1, layout="nhwc"
    )[0]
    np.testing.assert_allclose(
        ours, picture.resize((120, 100), Image.Resampling.BILINEAR), atol=1.01
    )


def png_chunk(kind, content):
    return (
        struct.pack(">I", len(content)) + kind + content + struct.pack(">I", crc32(kind + content))
    )


# Adam7: each pass's first row and column, and its steps.
PASSES = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("interlaced", [False, True])
def test_interlaced_and_deep_pngs_give_the_same_pixels(tmp_path, bits, interlaced):
    pixels = np.random.default_rng(1).integers(0, 256, (11, 13, 3), np.uint8)
    stored = pixels if bits == 8 else (pixels.astype(int) * 257).astype(">u2")
    parts = [stored[y::dy, x::dx] for y, x, dy, dx in PASSES] if interlaced else [stored]
    (tmp_path / "été 1.PNG").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + png_chunk(b"IHDR", struct.pack(">IIBBBBB", 13, 11, bits, 2, 0, 0, interlaced))
        + png_chunk(b"IDAT", compress(b"".join(b"\0" + row.tobytes() for p in parts for row in p)))
        + png_chunk(b"IEND", b"")
    )
    np.testing.assert_array_equal(fv.read_image(tmp_path / "été 1.PNG"), pixels)


def test_a_claim_of_too_many_pixels_is_refused(tmp_path):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 900_000, 900_000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b""))
    with pytest.raises(fv.Error, match="the limit is 2\\^29"):
        fv.read_image(tmp_path / "a.png")
