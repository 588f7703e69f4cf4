"""Questions about the findings in JSON reports."""
import re


def about(report, **wanted):
    return [finding for finding in report["findings"] if wanted.items() <= finding.items()]


def kinds_of(reports, **wanted):
    return {finding["kind"] for report in reports for finding in about(report, **wanted)}


def assert_steady(reports, kind, **wanted):
    """It appears within 15 s, and then stays."""
    counts = [len(about(report, kind=kind, **wanted)) for report in reports]

    assert counts[-1] == 1 and counts == sorted(counts), (kind, counts, reports[-1]["findings"])
    assert sum(report["interval"] for report in reports[:counts.index(1) + 1]) <= 15


def numbers_in(text):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]
