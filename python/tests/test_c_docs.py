import subprocess

from conftest import CHECKOUT
from test_docs import snippets


def test_c_snippets_compile():
    code = "".join(snippets(CHECKOUT / "docs" / "c.md", "c"))
    assert "foveal_compute" in code
    source = f"#include <foveal/foveal.h>\n#include <stdio.h>\nvoid page(void) {{\n{code}}}\n"
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-fsyntax-only"]
    command = ["gcc", *strict, "-I", CHECKOUT / "include", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
