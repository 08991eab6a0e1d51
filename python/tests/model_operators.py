"""Rewrites the lists of operators in docs/models.md, from the importers' tables."""

import re
from pathlib import Path

import foveal as fv
import onnx

PAGE = Path(__file__).parents[2] / "docs" / "models.md"
STANDARD = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}


def onnx_rows():
    rows = {"Standard": [], "Retired, or ONNX Runtime's own": []}
    for operator in fv.onnx_operators():
        domain, _, name = operator.rpartition(".")
        usual = "Standard" if name in STANDARD else "Retired, or ONNX Runtime's own"
        rows.setdefault(f"`{domain}`" if domain else usual, []).append(name)
    absent = sorted(STANDARD - set(fv.onnx_operators()))
    return rows | {"Standard, and not supported": absent}


def tflite_rows():
    rows = {"Built-in": [], "Custom": []}
    for operator in fv.tflite_operators():
        name = operator.removeprefix("CUSTOM ")
        rows["Built-in" if name == operator else "Custom"].append(name)
    return rows


def current_page():
    page = PAGE.read_text(encoding="utf-8")
    for kind, rows in ("ONNX", onnx_rows()), ("TFLite", tflite_rows()):
        heading = f"| Kind | {kind} operators |"
        lines = [f"| {title} | {', '.join(names)} |" for title, names in rows.items()]
        table = "\n".join([heading, "| --- | --- |", *lines])
        page, count = re.subn(rf"{re.escape(heading)}(\n\|.*)*", table, page)
        assert count == 1, f"the page lacks the heading {heading}"
    return page


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
