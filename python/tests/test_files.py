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
    np.testing.assert_array_equal(fv.read_image(tmp_path / "été 1.PNG"), stored)
    np.testing.assert_array_equal(fv.read_image(tmp_path / "été 1.PNG", dtype=np.uint8), pixels)


def test_a_claim_of_too_many_pixels_is_refused(tmp_path):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 900_000, 900_000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b""))
    with pytest.raises(fv.Error, match="the limit is 2\\^29"):
        fv.read_image(tmp_path / "a.png")


def test_a_depth_map_keeps_its_16_bits(tmp_path):
    depths = np.arange(500, 4000, dtype=np.uint16).reshape(50, 70)
    Image.fromarray(depths).save(tmp_path / "theirs.png")
    read = fv.read_image(tmp_path / "theirs.png", mode="gray")
    np.testing.assert_array_equal(read, depths, strict=True)
    fv.write_image(tmp_path / "ours.png", depths)
    np.testing.assert_array_equal(Image.open(tmp_path / "ours.png"), depths)


@pytest.mark.parametrize("fit", ["stretch", "letterbox"])
def test_a_16_bit_photo_is_prepared_as_its_8_bit_twin(device, fit):
    photo = fv.read_image(CHECKOUT / "examples" / "chelsea.png")
    deep, plain = (
        fv.prepare_image(pixels, 64, fit, mean=120, deviation=60, device=device)
        for pixels in (photo.astype(np.uint16) * 257, photo)
    )
    np.testing.assert_allclose(deep, plain, atol=1e-5)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_is_transparent_lies_over_white(tmp_path, mode):
    ink = np.zeros((1, 3, 4), np.uint8)
    ink[..., 3] = [0, 128, 255]
    picture = Image.fromarray(ink)
    (picture.quantize() if mode == "P" else picture.convert(mode)).save(tmp_path / "text.png")
    assert fv.read_image(tmp_path / "text.png", mode="gray").tolist() == [[255, 127, 0]]
    assert fv.read_image(tmp_path / "text.png").tolist() == [[[255] * 3, [127] * 3, [0] * 3]]
    np.testing.assert_array_equal(fv.read_image(tmp_path / "text.png", mode="rgba"), ink)


@pytest.mark.parametrize(
    ("name", "options", "marker"),
    [("a.jpg", {}, 2), ("a.jpg", {"progressive": True}, 2), ("a.png", {}, 12)],
)
def test_only_the_end_marker_may_be_missing(tmp_path, name, options, marker):
    path = tmp_path / name
    Image.open(CHECKOUT / "examples" / "chelsea.png").save(path, **options)
    content, whole = path.read_bytes(), fv.read_image(path)
    path.write_bytes(content[:-marker])
    np.testing.assert_array_equal(fv.read_image(path), whole)
    # A progressive file may also end between two of its scans.
    for end in (-marker - 40, len(content) // 2, max(content.rfind(b"\xff\xda"), 100)):
        path.write_bytes(content[:end])
        with pytest.raises(fv.Error):
            fv.read_image(path)


def test_a_very_wide_png(tmp_path):
    strip = (np.arange(1_200_000) % 251).astype(np.uint8)[None]
    fv.write_image(tmp_path / "strip.png", strip)
    np.testing.assert_array_equal(fv.read_image(tmp_path / "strip.png", mode="gray"), strip)


def saved_jpeg(path, mode="RGB", **options):
    Image.open(CHECKOUT / "examples" / "chelsea.png").convert(mode).save(path, **options)
    return path


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"subsampling": 0, "quality": 100}),
        ("RGB", {"subsampling": 0, "quality": 20, "optimize": True}),
        ("RGB", {"subsampling": 0, "restart_marker_blocks": 5}),
        ("RGB", {"progressive": True}),
        ("L", {}),
    ],
)
@pytest.mark.parametrize(("least_side", "factor"), [(151, 1), (150, 2), (38, 4), (37, 8), (1, 8)])
def test_a_jpeg_is_reduced_as_libjpeg_reduces_it(tmp_path, mode, options, least_side, factor):
    path = saved_jpeg(tmp_path / "a.jpg", mode, **options)
    theirs = Image.open(path)
    theirs.draft(None, [side // factor for side in theirs.size])
    np.testing.assert_array_equal(fv.read_image(path, least_side=least_side), theirs.convert("RGB"))


@pytest.mark.parametrize("subsampling", [1, 2])
def test_a_reduced_jpeg_shares_its_chroma(tmp_path, subsampling):
    path = saved_jpeg(tmp_path / "a.jpg", subsampling=subsampling, restart_marker_rows=1)
    theirs = Image.open(path)
    theirs.draft("L", [side // 8 for side in theirs.size])
    np.testing.assert_array_equal(fv.read_image(path, "gray", least_side=1), theirs)
    means = np.asarray(Image.open(path).reduce(8), int)
    assert np.abs(fv.read_image(path, least_side=1) - means).mean() < 3


def test_a_reduced_jpeg_must_still_be_whole(tmp_path):
    path = saved_jpeg(tmp_path / "a.jpg", subsampling=0)
    whole, content = fv.read_image(path, least_side=1), path.read_bytes()
    path.write_bytes(content[:-2])
    np.testing.assert_array_equal(fv.read_image(path, least_side=1), whole)
    for ending in (b"", content[-2:]):
        path.write_bytes(content[:-2000] + ending)
        with pytest.raises(fv.Error, match=r"truncated|damaged"):
            fv.read_image(path, least_side=1)
