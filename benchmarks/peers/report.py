"""Tables and charts, and their place in docs/performance.md."""

import re
import statistics
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import foveal as fv

from .timing import Comparison

PACKAGES = (
    "foveal",
    "onnxruntime",
    "openvino",
    "ncnn",
    "ai-edge-litert",
    "torch",
    "torchvision",
    "opencv-contrib-python-headless",
)


PRODUCT_SUITES = ("networks", "fast", "quantized", "compressed", "transformers")


@dataclass(frozen=True)
class Report:
    """A suite's Markdown, and the groups of comparisons to chart."""

    text: str
    groups: dict[str, list[Comparison]]
    # By default the CPU.
    hardware: str = ""
    packages: tuple[str, ...] = PACKAGES


def mean_and_least(ratios: list[float], peer: str) -> str:
    """Of our speeds over a peer's."""
    return f"**{statistics.geometric_mean(ratios):.2f}x** {peer} (the least is {min(ratios):.2f}x)"


def table(heads: list[str], rows: list[list[str]]) -> str:
    """A Markdown table, with all but the first column to the right."""
    lines = [heads, ["---"] + ["--:"] * (len(heads) - 1), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def timing_table(comparisons: list[Comparison], extra: dict[str, list[str]]) -> str:
    """Each contender's median and spread, and our speed over the fastest peer's."""
    names = list(dict.fromkeys(name for comparison in comparisons for name in comparison.timings))
    rows = []
    for index, comparison in enumerate(comparisons):
        cells = {
            name: f"{timing.milliseconds:.3g} ±{timing.spread / 2:.0%}"
            for name, timing in comparison.timings.items()
        }
        speedup = f"{comparison.speedup():.2f}x" + (" (a loss)" if comparison.speedup() < 1 else "")
        rows.append(
            [
                comparison.work,
                *(cells.get(name, "") for name in names),
                speedup,
                *(column[index] for column in extra.values()),
            ]
        )
    return table(["Milliseconds", *names, "Over the fastest", *extra], rows)


def draw_chart(groups: dict[str, list[Comparison]], path: Path) -> None:
    """Bars from 1x, so that a loss points left."""
    from matplotlib import figure, ticker

    works = [comparison.work for comparison in next(iter(groups.values()))]
    chart = figure.Figure(
        figsize=(7.5, 1 + 0.2 * len(works) * (len(groups) + 0.6)), layout="constrained"
    )
    axes = chart.subplots()
    height = 0.8 / len(groups)
    for index, (title, comparisons) in enumerate(groups.items()):
        ratios = [comparison.speedup() for comparison in comparisons]
        places = [row - 0.4 + (index + 0.5) * height for row in range(len(works))]
        bars = axes.barh(places, [ratio - 1 for ratio in ratios], height, left=1, label=title)
        axes.bar_label(bars, [f"{ratio:.2f}x" for ratio in ratios], padding=3, fontsize=8)
    axes.set_yticks(range(len(works)), works)
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.set_xscale("log", base=2)
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}x"))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Foveal's speed over the fastest peer's")
    chart.legend(loc="outside upper right", ncols=len(groups), frameon=False)
    chart.savefig(path, dpi=100)


def publish(suite: str, report: Report, folder: Path) -> str:
    """Replaces a suite's section of performance.md in `folder`, or adds it. Returns the section."""
    hardware = report.hardware or fv.Device().description.rsplit(",", 1)[0]
    installed = {
        package.name.replace("_", "-"): package.version for package in metadata.distributions()
    }
    versions = ", ".join(
        f"{name} {installed[name]}" for name in report.packages if name in installed
    )
    # Such a CPU is so unlike the others that its products have sections of their own.
    on_amx = suite in PRODUCT_SUITES and fv.Device().isa == "amx"
    suite += "-amx" * on_amx + "-avx2" * (suite == "vision" and fv.Device().isa.startswith("avx2"))
    parts = [report.text, f"Measured on: {hardware}. Versions: {versions}."]
    folder.mkdir(parents=True, exist_ok=True)
    if report.groups and not on_amx:
        draw_chart(report.groups, folder / f"performance-{suite}.png")
        parts.insert(0, f"![Speed over the fastest peer](performance-{suite}.png)")
    begin, end = f"<!-- make bench: {suite} -->", f"<!-- end: {suite} -->"
    section = "\n\n".join([begin, *parts, end])
    page = folder / "performance.md"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    text, replaced = re.subn(f"{begin}.*?{end}", lambda _: section, text, flags=re.DOTALL)
    page.write_text(text if replaced else f"{text}\n{section}\n", encoding="utf-8")
    return section
