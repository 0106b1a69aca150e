"""The lines of the report."""

from statistics import median

from .sampling import Samples, paired_ratio


def row(
    label: str,
    value: float,
    unit: str,
    note: str = "",
    *,
    at_most: float | None = None,
    at_least: float | None = None,
) -> str:
    verdict = ""
    if at_most is not None:
        verdict = f"<= {at_most:g} {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f">= {at_least:g} {'met' if value >= at_least else 'MISSED'}"
    digits = 3 if 0 < value < 10 else 1 if 0 < value < 100 else 0
    return f"  {label:<48}{value:>8.{digits}f} {unit:<6}{verdict:<16}{note}".rstrip()


def versus_bare(label: str, ours: Samples, bare: Samples, at_most: float | None = None) -> str:
    ratio, low, high = paired_ratio(ours, bare)
    times = f"{median(ours):.1f} ms against {median(bare):.1f}"
    note = f"{times}; 95% interval {low:.3f} to {high:.3f}; {len(ours)} pairs"
    return row(label, ratio, "x", note, at_most=at_most)
