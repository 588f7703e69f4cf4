"""Questions about the findings in JSON reports.

A busy machine delays findings and upsets the workloads' pace. So these tests wait for what they
expect, and tests/query/test_findings_time.c checks how soon it shows, on a clock of its own.
"""
import statistics

MOST_REPORTS = 60


def about(report, **wanted):
    return [finding for finding in report["findings"] if wanted.items() <= finding.items()]


def kinds_of(reports, **wanted):
    return {finding["kind"] for report in reports for finding in about(report, **wanted)}


def steady(reports, kind, **wanted):
    """The finding in each report from its first on. Once it has appeared, it must stay."""
    found = [about(report, kind=kind, **wanted) for report in reports]
    counts = list(map(len, found))

    assert counts[-1] == 1 and counts == sorted(counts), (kind, counts, reports[-1]["findings"])
    return [findings[0] for findings in found if findings]


def median(findings, field):
    return statistics.median_low(finding[field] for finding in findings)
