"""WebP, BMP and TIFF, and pictures in memory and in pipes."""

import io
import os
import struct
from concurrent.futures import ThreadPoolExecutor

import cv2
import foveal as fv
import numpy as np
import picture_files as files
import pytest
from conftest import CHECKOUT
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

CAT = Image.open(CHECKOUT / "examples" / "chelsea.png").convert("RGB").resize((53, 37))
CAT.info.clear()
PHOTO = np.asarray(CAT)
FORMATS = ["jpg", "png", "webp", "bmp", "tiff", "ppm", "pgm"]


def noise(*shape, bits=8):
    values = np.random.default_rng(1).integers(0, 1 << bits, shape)
    return values.astype(np.uint8 if bits <= 8 else np.uint16)


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def unchanged(content):
    return fv.decode_image(content, "unchanged")


def test_this_build_has_every_format():
    assert fv.image_formats() == FORMATS


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("BMP", mode, {}) for mode in ["1", "L", "P", "RGB"]),
        *(("TIFF", mode, {}) for mode in ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK"]),
        *(
            ("TIFF", "RGB", {"compression": name})
            for name in ["tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"]
        ),
        ("TIFF", "1", {"compression": "group3"}),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "YCbCr", {"compression": "jpeg"}),
        ("TIFF", "YCbCr", {"compression": "tiff_lzw"}),
        ("TIFF", "RGB", {"big_tiff": True}),
        ("TIFF", "RGB", {"save_all": True, "append_images": [CAT.rotate(90)]}),
        ("WEBP", "RGB", {}),
        ("WEBP", "RGBA", {}),
        ("WEBP", "RGBA", {"lossless": True}),
        ("WEBP", "RGBA", {"save_all": True, "append_images": [CAT.rotate(90)]}),
    ],
)
def test_files_read_as_pillow_reads_them(kind, mode, options):
    picture = CAT.convert(mode)
    if mode.endswith("A"):
        picture.putalpha(Image.fromarray(noise(37, 53)))
    content = saved(picture, kind, **options)
    expected = Image.open(io.BytesIO(content)).convert("RGBA")
    assert_allclose(fv.decode_image(content, "rgba").astype(int), expected, atol=mode == "CMYK")


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [("WEBP", "RGB", {}), ("TIFF", "RGB", {}), ("TIFF", "YCbCr", {"compression": "tiff_lzw"})],
)
@pytest.mark.parametrize("orientation", range(2, 9))
def test_they_are_turned_upright(kind, mode, options, orientation):
    exif = Image.Exif()
    exif[files.ORIENTATION] = orientation
    stored = Image.fromarray(fv.decode_image(saved(CAT.convert(mode), kind, **options)))
    stored.info["exif"] = exif.tobytes()
    turned = fv.decode_image(saved(CAT.convert(mode), kind, exif=exif, **options))
    assert_array_equal(turned, ImageOps.exif_transpose(stored))


def test_the_first_frame_of_an_animation_lies_on_its_canvas():
    frames = np.zeros((2, 40, 50, 4), np.uint8)
    frames[0, 10:20, 14:30] = frames[1, 25:, :9] = (200, 100, 50, 255)
    first, second = map(Image.fromarray, frames)
    content = saved(first, "WEBP", save_all=True, append_images=[second], lossless=True)
    assert_array_equal(unchanged(content), frames[0])


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "layout", [{}, {"order": ">"}, {"tile": 16}, {"planar": True}, {"planar": True, "tile": 16}]
)
def test_every_layout_of_a_tiff_gives_the_same_pixels(bits, channels, layout):
    pixels = noise(19, 37, channels, bits=bits)
    tags = {} if channels % 2 else {files.EXTRA_SAMPLES: [2]}
    kind = files.RGB if channels > 2 else files.BLACK_IS_ZERO
    content = files.tiff(pixels, kind, bits, tags=tags, **layout)
    assert_array_equal(unchanged(content), pixels.squeeze(), strict=True)


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 12, 16])
def test_a_tiff_of_any_depth_spans_black_to_white(bits):
    samples = noise(7, 11, 1, bits=bits)
    white = 255 if bits <= 8 else 65535
    levels = np.round(samples[..., 0] / (2**bits - 1) * white)
    for kind, expected in (files.BLACK_IS_ZERO, levels), (files.WHITE_IS_ZERO, white - levels):
        assert_array_equal(fv.decode_image(files.tiff(samples, kind, bits), "gray"), expected)


def test_what_a_tiffs_samples_mean():
    counts = noise(7, 11, 1, bits=12)
    assert_array_equal(unchanged(files.tiff(counts, files.BLACK_IS_ZERO, 12)), counts[..., 0])
    indices, palette = noise(7, 11, 1, bits=4), noise(16, 3)
    for scale in (1, 257):
        tags = {files.COLOR_MAP: palette.T.ravel() * np.uint16(scale)}
        assert_array_equal(
            unchanged(files.tiff(indices, files.PALETTE, 4, tags=tags)), palette[indices[..., 0]]
        )
    premultiplied = np.array([[[51, 17, 0, 51], [0, 0, 0, 0]]])
    content = files.tiff(premultiplied, files.RGB, tags={files.EXTRA_SAMPLES: [1]})
    assert unchanged(content).tolist() == [[[255, 85, 0, 51], [0, 0, 0, 0]]]
    bands = noise(7, 11, 5)
    content = files.tiff(bands, files.RGB, tags={files.EXTRA_SAMPLES: [0, 0]})
    assert_array_equal(unchanged(content), bands[..., :3])
    inks = np.array([[[65535, 0, 0, 0], [0, 0, 0, 25535]]])
    assert unchanged(files.tiff(inks, files.CMYK, 16)).tolist() == [
        [[0, 65535, 65535], [40000] * 3]
    ]
    with pytest.raises(fv.Error, match="float samples of 32 bits"):
        unchanged(saved(CAT.convert("F"), "TIFF"))


@pytest.mark.parametrize("header_size", [12, 40, 56, 108, 124])
@pytest.mark.parametrize("bits", [1, 4, 8, 24])
def test_every_header_of_a_bmp(header_size, bits):
    palette = [] if bits == 24 else noise(min(2**bits, 100), 3)
    stored = noise(5, 7, 3) if bits == 24 else noise(5, 7) % len(palette)
    expected = stored[..., ::-1] if bits == 24 else palette[stored]
    rows = files.packed_rows(stored, min(bits, 8))
    content = files.bmp(7, 5, bits, rows, palette=palette, header_size=header_size, gap=2)
    assert_array_equal(unchanged(content), expected[::-1])
    if header_size > 12:
        top_down = files.bmp(7, -5, bits, rows, palette=palette, header_size=header_size)
        assert_array_equal(unchanged(top_down), expected)


def test_a_bmps_masks_and_runs():
    rgb_565 = {"compression": 3, "masks": [0xF800, 0x7E0, 0x1F]}
    for size in (40, 56, 124):
        content = files.bmp(
            2, 1, 16, struct.pack("<2H", 0xF800, 0x7FF), header_size=size, **rgb_565
        )
        assert unchanged(content).tolist() == [[[255, 0, 0], [0, 255, 255]]]
    abgr = {"compression": 3, "masks": [0xFF000000, 0xFF0000, 0xFF00, 0xFF], "header_size": 56}
    assert unchanged(files.bmp(1, 1, 32, b"\1\2\3\4", **abgr)).tolist() == [[[4, 3, 2, 1]]]
    # The fourth byte is often unused.
    assert fv.decode_image(files.bmp(1, 1, 32, b"\1\2\3\0")).tolist() == [[[3, 2, 1]]]

    grays = [(level, level, level) for level in range(16)]
    runs = bytes([2, 7, 0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 3, 1, 2, 9, 0, 1])
    content = files.bmp(5, 3, 8, runs, compression=1, palette=grays)
    assert unchanged(content).tolist() == [[0, 0, 0, 9, 9], [0] * 5, [7, 7, 1, 2, 3]]
    runs = bytes([3, 0x12, 0, 5, 0x34, 0x56, 0x70, 0, 0, 1])
    content = files.bmp(8, 1, 4, runs, compression=2, palette=grays)
    assert unchanged(content).tolist() == [[1, 2, 1, 3, 4, 5, 6, 7]]
    # Beyond the palette it is black.
    assert unchanged(files.bmp(2, 1, 8, b"\5\xff\0\0", palette=grays)).tolist() == [[5, 0]]


@pytest.mark.parametrize(
    ("kind", "bits", "channels"),
    [
        *((kind, bits, c) for kind in ["png", "tiff"] for bits in [8, 16] for c in [1, 3, 4]),
        *(("bmp", 8, channels) for channels in [1, 3, 4]),
        ("webp", 8, 3),
        ("webp", 8, 4),
        ("pgm", 16, 1),
        ("ppm", 8, 3),
    ],
)
def test_lossless_formats_agree_with_opencv_both_ways(kind, bits, channels):
    pixels = noise(37, 53, channels, bits=bits).squeeze()
    content = fv.encode_image(pixels, kind)
    assert_array_equal(unchanged(content), pixels, strict=True)
    if channels == 4:
        # OpenCV loses the colours of what is transparent.
        pixels[..., 3] = np.iinfo(pixels.dtype).max
        content = fv.encode_image(pixels, kind)
    bgr = pixels if channels == 1 else pixels[..., [2, 1, 0, 3][:channels]]
    theirs = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    assert_array_equal(theirs[..., :3], bgr[..., :3]) if channels == 4 else assert_array_equal(
        theirs, bgr
    )
    mode = {1: "gray", 3: "rgb", 4: "rgba"}[channels]
    assert_array_equal(fv.decode_image(cv2.imencode(f".{kind}", bgr)[1], mode), pixels, strict=True)


@pytest.mark.parametrize("kind", ["webp", "bmp", "tiff"])
def test_grey_with_alpha_and_16_bits_are_kept_as_far_as_they_fit(kind):
    pixels = noise(9, 7, 2)
    content = fv.encode_image(pixels * np.uint16(257), kind)
    assert_array_equal(fv.decode_image(content, "rgba", np.uint8), pixels[..., [0, 0, 0, 1]])


@pytest.mark.parametrize("quality", [None, 1, 40, 100])
def test_a_jpegs_quality_is_opencvs(tmp_path, quality):
    options = [] if quality is None else [cv2.IMWRITE_JPEG_QUALITY, quality]
    theirs = cv2.imencode(".jpg", PHOTO[..., ::-1], options)[1]
    fv.write_image(tmp_path / "a.jpeg", PHOTO, quality=quality)
    assert (tmp_path / "a.jpeg").read_bytes() == fv.encode_image(PHOTO, ".JPG", quality)
    assert_array_equal(fv.read_image(tmp_path / "a.jpeg"), fv.decode_image(theirs))


def test_a_webps_quality_trades_size_for_error():
    contents = [fv.encode_image(PHOTO, "webp", quality) for quality in (10, 90, None)]
    errors = [np.abs(fv.decode_image(content) - PHOTO.astype(int)).mean() for content in contents]
    assert len(contents[0]) < len(contents[1]) < len(contents[2])
    assert errors[0] > errors[1] > errors[2] == 0


def test_memory_files_and_pipes(tmp_path):
    content = fv.encode_image(PHOTO, "tiff")
    spread = np.frombuffer(content, np.uint8).repeat(2)[::2]
    for data in (content, bytearray(content), memoryview(b"." + content)[1:], spread):
        assert_array_equal(fv.decode_image(data), PHOTO)
    fv.write_image(file := io.BytesIO(), PHOTO, format="tiff")
    assert file.getvalue() == content
    with (tmp_path / "a.tif").open("w+b") as file:
        fv.write_image(file, PHOTO)
        file.seek(0)
        assert_array_equal(fv.read_image(file), PHOTO)
    os.mkfifo(pipe := tmp_path / "pipe")
    large = noise(300, 300, 3)
    with ThreadPoolExecutor() as pool:
        pool.submit(fv.write_image, pipe, large, format="bmp")
        assert_array_equal(fv.read_image(pipe), large)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fv.encode_image(PHOTO, "gif"), "jpg, png, webp, bmp, tiff, ppm, pgm; got gif"),
        (lambda: fv.encode_image(PHOTO, "png", 90), "PNG loses nothing"),
        (lambda: fv.encode_image(PHOTO, "jpg", 101), "quality: expected 1 to 100"),
        (lambda: fv.encode_image(PHOTO, "jpg", 0.9), "quality: expected int"),
        (lambda: fv.encode_image(noise(1, 16384), "webp"), "at most 16383"),
        (lambda: fv.write_image(io.BytesIO(), PHOTO), "expected a format"),
        (lambda: fv.decode_image("cat.jpg"), "expected a file's bytes, got str"),
        (lambda: fv.decode_image(b""), "empty"),
        (lambda: fv.read_image(b"\xff\xd8"), "decode_image"),
        (lambda: fv.read_image(io.StringIO()), "open for text"),
        (lambda: fv.read_image("/dev/zero"), "this is not a JPEG"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(fv.Error, match=words):
        call()


def test_claims_of_too_many_pixels_are_refused():
    sides = {files.WIDTH: [30_000], files.HEIGHT: [30_000], 278: [30_000]}
    animation = bytearray(saved(CAT, "WEBP", save_all=True, append_images=[CAT.rotate(90)]))
    animation[24:30] = (30_000).to_bytes(3, "little") * 2
    for content in (
        files.bmp(30_000, -30_000, 24, bytes(8)),
        files.bmp(30_000, 30_000, 8, b"\0\1", compression=1, palette=[(0, 0, 0)]),
        files.tiff(noise(2, 2, 1), files.BLACK_IS_ZERO, tags=sides),
        animation,
    ):
        with pytest.raises(fv.Error, match="the limit is 2\\^29"):
            fv.decode_image(content)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("BMP", {}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("TIFF", {}),
        ("TIFF", {"compression": "jpeg"}),
    ],
)
def test_truncated_files_are_refused_in_silence(capfd, kind, options):
    content = saved(CAT, kind, **options)
    for size in (13, 30, len(content) // 2):
        with pytest.raises(fv.Error, match=f"(?i)the {kind} is truncated"):
            fv.decode_image(content[:size])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("mode", "compression", "filler"),
    [
        ("RGB", "tiff_lzw", b"\xff"),
        ("RGB", "tiff_adobe_deflate", b"\0"),
        ("RGB", "jpeg", b"\xff\xd9"),
        ("1", "group4", b"\0"),
    ],
)
def test_a_tiff_with_lost_pixels_is_refused_in_silence(capfd, mode, compression, filler):
    content = bytearray(saved(CAT.convert(mode), "TIFF", compression=compression))
    content[150:190] = filler * (40 // len(filler))
    with pytest.raises(fv.Error, match="the TIFF is damaged"):
        fv.decode_image(content)
    assert capfd.readouterr() == ("", "")
