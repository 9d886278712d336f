"""Prints one Markdown table for each part, in the form that docs/performance.md holds them."""

import sys
from importlib import import_module

from benchmarks.harness import markdown

PARTS = {
    "commands": "Commands and the main job",
    "closed_forms": "t-tests and regression",
    "designs": "Effects, ANOVA and your own models",
    "hypotheses": "Informative hypotheses",
    "evidence": "Evidence",
    "growth": "Every function, and its growth",
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        rows = []
        for row in import_module(f"benchmarks.{part}").rows():
            rows.append(row.cells())
            print(*rows[-1], sep=" | ", file=sys.stderr)
        print(f"\n## {PARTS[part]}\n\n{markdown(rows)}", flush=True)
