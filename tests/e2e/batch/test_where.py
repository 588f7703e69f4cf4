"""--where, on real processes."""
from harness import NOBODY, needs_root
from screen import actor, tell


def test_a_column_that_is_not_shown_is_read_and_a_tree_closes_its_gaps(proctop, actor):
    top = actor("top", "hold 40")
    small, large = tell(top, "child 1"), tell(top, "child 60")
    options = ("-p", f"{top.pid},{small},{large}", "--columns", "pid", "-d", 0.05, "-n", 1)

    assert proctop.output(*options, "-f", "csv", "--where", "USS > 50M").split()[1].endswith(f",{large},")
    lines = proctop.output(*options, "--columns", "name", "-t", "--where", "uss<10M", "--where", "name~kid")
    assert [line.split() for line in lines.splitlines() if "kid" in line] == [[str(small), "kid1"]]


def test_other_views_have_their_own_columns_and_units(proctop):
    report = proctop.report("--view", "node", "--where", "value>1M and name~mem_total|uptime", delay=0.05)
    assert [row["name"] for row in report["rows"]] == ["mem_total"]
    for options, cause in [(["--view", "cpus"], "--where: unknown column 'pss'"),
                           (["--record", "x"], "give it with --replay")]:
        result = proctop.run(*options, "--where", "pss>1G")
        assert result.returncode == 2 and cause in result.stderr


@needs_root
def test_what_is_denied_does_not_pass_for_zero(proctop, actor):
    theirs, ours = actor("theirs"), actor("ours", user=NOBODY)
    report = proctop.report("-p", f"{theirs.pid},{ours.pid}", "--where", "pss<1G", user=NOBODY, delay=0.05)
    assert [row["pid"] for row in report["rows"]] == [ours.pid]
    assert "1 row is left out because its pss is denied to this user" in report["notes"]
