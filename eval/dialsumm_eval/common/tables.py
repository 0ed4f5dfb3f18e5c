"""Results as plain text for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any


def render(result: Mapping[str, Any]) -> str:
    """Lay out a result shaped like `Report.to_dict()`; only count and scores are required."""
    columns: dict[str, list[str]] = {
        f"{result['count']} examples": list(result["scores"]),
        "score": [f"{value:.2f}" for value in result["scores"].values()],
    }
    if "intervals" in result:
        columns["95% interval"] = [_span(ends) for ends in result["intervals"].values()]
    if "comparison" in result:
        tests = result["comparison"].values()
        columns["baseline"] = [f"{test['baseline']:.2f}" for test in tests]
        columns["gain"] = [f"{test['difference']:+.2f}" for test in tests]
        columns["95% of gain"] = [_span(test["interval"]) for test in tests]
        columns["p"] = [f"{test['p_value']:.3g}" for test in tests]
    blocks = [table([list(columns), *zip(*columns.values(), strict=True)])]

    for kind, groups in result.get("breakdowns", {}).items():
        rows = [
            [label, str(group["count"]), *(f"{value:.2f}" for value in group["scores"].values())]
            for label, group in groups.items()
        ]
        blocks.append(table([[kind, "count", *result["scores"]], *rows]))
    signatures = result.get("signatures", {})
    blocks.append("\n".join(f"{metric}: {text}" for metric, text in signatures.items()))
    return "\n\n".join(filter(None, blocks))


def _span(ends: Sequence[float]) -> str:
    return f"{ends[0]:.2f} to {ends[1]:.2f}"


def table(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in rows
    )
