"""What a recording holds after its disk has hung, and after the power of its node has been cut."""
import subprocess

from guest import in_guest, play
from harness import needs
from recording_reader import read_samples

pytestmark = [*in_guest, needs("mke2fs", "e2fsck", "debugfs")]


def test_a_power_cut_loses_at_most_five_seconds_or_one_sample(home, monkeypatch):
    disk = home / "disk"
    subprocess.run(["mke2fs", "-q", "-t", "ext4", disk, "16M"], check=True)
    monkeypatch.setenv("PMU_VM_DISK", str(disk))
    scenes = play("recording").text
    cut_s, (frozen_s, thawed_s) = int(scenes["cut"]), map(int, scenes["frozen"].split())
    # It replays the journal, as the next boot would. 1 means that it has mended something.
    assert subprocess.run(["e2fsck", "-p", disk], check=False).returncode <= 1
    subprocess.run(["debugfs", "-R", f"rdump / {home}", disk], check=True)

    assert not (home / "unsynced").exists() or not (home / "unsynced").read_text().strip("\0")
    for name in "often.proctop", "redirected.proctop":
        samples = read_samples(home / name)
        assert [frame.tables["node"][0]["sample"] for frame in samples] == list(range(1, len(samples) + 1))
        assert sum(frozen_s + 1 < frame.header.wall / 1e9 < thawed_s for frame in samples) >= 2
        assert cut_s - samples[-1].header.wall / 1e9 <= 5
    assert sum(len(read_samples(path)) for path in (home / "log").iterdir()) >= 2
