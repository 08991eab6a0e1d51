"""Models that each release pickled, with the results that it gave."""

import gzip
import io
import pickle

import numpy as np
import pytest
from conftest import CHECKOUT

CASES = [
    pytest.param(file.parent, *case, id=f"{file.parent.name}-{name}")
    for file in sorted(CHECKOUT.glob("tests/released/*/models.pickle.gz"))
    for name, case in pickle.loads(gzip.decompress(file.read_bytes())).items()
]


def load(folder, stored):
    class Unpickler(pickle.Unpickler):
        """Finds the files that a pickle names in the release's folder."""

        def find_class(self, module, name):
            if name == "PosixPath":
                return lambda *parts: folder / parts[-1]
            return super().find_class(module, name)

    return Unpickler(io.BytesIO(stored)).load()


@pytest.mark.parametrize(("folder", "stored", "inputs", "expected"), CASES)
def test_a_pickled_model_gives_the_same_results(folder, stored, inputs, expected):
    model = load(folder, stored)
    for results in (model.run(inputs), pickle.loads(pickle.dumps(model)).run(inputs)):
        assert list(results) == list(expected)
        for name, values in expected.items():
            np.testing.assert_allclose(results[name], values, 1e-4, 1e-5, strict=True)
