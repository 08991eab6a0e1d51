"""Copies the licences of a conda environment's libraries into a folder, and refuses the GPL.

python tools/conda_licences.py ENVIRONMENT FOLDER
"""

import json
import re
import shutil
import sys
from pathlib import Path

# The wheel takes these from the system that it runs on, or does not use them.
RUN_TIME = re.compile(r"_openmp_mutex|lib(gcc|gomp|stdcxx)(-ng)?")


def main(environment: Path, folder: Path) -> None:
    for record in (environment / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text(encoding="utf-8"))
        if RUN_TIME.fullmatch(package["name"]):
            continue
        if all(re.search(r"\bA?GPL", choice) for choice in package["license"].split(" OR ")):
            sys.exit(f"{package['name']} is under {package['license']}")
        texts = Path(package["extracted_package_dir"], "info", "licenses")
        for text in texts.rglob("*"):
            # Where there is a choice, the wheel takes the other licence.
            if text.is_file() and not text.name.startswith("GPL"):
                shutil.copyfile(text, folder / f"{package['name']}.{text.name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
