"""Files that other libraries wrote."""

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
