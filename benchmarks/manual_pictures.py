"""Draws the manual's pictures into output/ by running its own examples.

python -m benchmarks.manual_pictures
"""

import contextlib
import re
from pathlib import Path

import matplotlib.pyplot as plt

from .measure import output_file

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGES = ("paths", "lasso", "growth-charts", "effects", "tables", "forecasts", "censoring")


def main() -> None:
    plt.switch_backend("agg")
    with contextlib.chdir(output_file("")), plt.rc_context({"savefig.dpi": 90}):
        for page in PAGES:
            text = (DOCS / f"{page}.md").read_text("utf-8")
            exec("".join(re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL)), {})
            plt.close("all")


if __name__ == "__main__":
    main()
