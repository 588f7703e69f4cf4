"""The node's side of I/O on made-up trees: disks, interfaces, NFS, Lustre and InfiniBand."""
import pytest

from fake_root import column, root, rows_by


def write_disks(root, **sectors):
    """Each disk read that many sectors in 10 requests of 3 ms, and wrote twice that in 10 of 5."""
    root.write("proc/diskstats", "".join(
        f" 8 0 {name} {count and 10} 0 {count} {count and 30} {count and 10} 0 {2 * count} "
        f"{count and 50} 0 {count and 40} 0 0 0 0 0\n" for name, count in sectors.items()))


def write_interfaces(root, **received):
    root.write("proc/net/dev", "Inter-| Receive | Transmit\n face |bytes packets|bytes\n" + "".join(
        f"{name:>6}:{count} {count // 100} 0 0 0 0 0 0 {2 * count} {count // 50} 0 0 0 0 0 0\n"
        for name, count in received.items()))


def devices_after(proctop, root, change):
    (report,) = root.play(proctop, ["--view=devices"], change)
    return rows_by("device", report["rows"])


def assert_rates(root, row, **growths):
    assert {name: row[name] for name in growths} == {
        name: root.rate(growth) for name, growth in growths.items()}


@pytest.mark.parametrize("has_sys", [True, False])
def test_partitions_and_stacked_disks_count_once(proctop, root, has_sys):
    names = ["loop0", "sda", "sda1", "sda2", "sdaa", "nvme0n1", "nvme0n1p1", "md0", "dm-1", "dm-10"]
    for name in ["sda", "sdaa", "nvme0n1"] if has_sys else []:
        root.write(f"sys/block/{name}/device/model", "")
    for name in ["loop0", "md0", "dm-1", "dm-10"] if has_sys else []:
        root.write(f"sys/block/{name}/size", "")
    write_disks(root, **dict.fromkeys(names, 0))
    (report,) = root.play(proctop, ["--view=io"],
                          lambda: write_disks(root, **{**dict.fromkeys(names, 1000), "loop0": 0}))

    disks = rows_by("device", report["devices"])
    assert set(disks) == {"sda", "sdaa", "nvme0n1", "md0", "dm-1", "dm-10"}
    assert_rates(root, disks["sda"], read=512000, write=1024000, read_ops=10, busy=4)
    assert disks["sda"]["latency"] == 0.004
    assert report["system"]["disk_read"] == pytest.approx(3 * disks["sda"]["read"])


def test_bonds_bridges_and_loopback_count_once(proctop, root):
    names = ["lo", "eth0", "eth1", "bond0", "br0"]
    for name in names:
        root.write(f"sys/class/net/{name}/{'device/vendor' if 'eth' in name else 'mtu'}", "")
    write_interfaces(root, **dict.fromkeys(names, 0))
    (report,) = root.play(proctop, ["--view=devices"],
                          lambda: write_interfaces(root, **dict.fromkeys(names, 10**11)))
    eth0 = rows_by("device", report["rows"])["eth0"]
    assert_rates(root, eth0, read=10**11, write=2 * 10**11, read_ops=10**9)
    assert report["system"]["net_out"] == pytest.approx(2 * eth0["write"])


def test_a_device_that_is_new_or_was_reset_has_no_rate(proctop, root):
    write_interfaces(root, eth0=9000)
    devices = devices_after(proctop, root, lambda: write_interfaces(root, eth1=10**12, eth0=100))
    assert [row["status"]["read"] for row in devices.values()] == ["pending", "pending"]


def write_mountstats(root, n):
    root.write("proc/self/mountstats", f"""\
device /dev/sda1 mounted on / with fstype ext4
device srv:/home mounted on /my\\040home with fstype nfs4 statvers=1.1
\topts:\trw,vers=4.2
\tevents:\t1 2 3 4 5 6 7 8 9
\tbytes:\t{n * 10**9} {n * 10**9} 0 0 {n * 4000} {n * 90000} {n} {n}
\tper-op statistics
\t        READ: {n * 10} {n * 999} 0 1 2 {n} {n * 2} {n * 100} 0
\t       WRITE: {n * 30} {n * 999} 0 1 2 {n} {n * 2} {n * 700}
\t     READDIR: {n * 999} 0 0 0 0 0 0 {n * 99999} 0
device nfsd mounted on /proc/fs/nfsd with fstype nfsd
""")


def test_nfs_shows_the_traffic_with_the_server(proctop, root):
    write_mountstats(root, 1)
    (mount,) = devices_after(proctop, root, lambda: write_mountstats(root, 2)).values()
    assert_rates(root, mount, read=4000, write=90000, read_ops=10, write_ops=30)
    assert (mount["kind"], mount["latency"], mount["device"]) == ("nfs", 0.02, "/my home")


@pytest.mark.parametrize("llite", ["proc/fs/lustre/llite", "sys/kernel/debug/lustre/llite"])
def test_lustre(proctop, root, llite):
    root.write("proc/fs/lustre/llite/scratch-ffff8800/uuid", "")
    stats = f"{llite}/scratch-ffff8800/stats"
    root.write(stats, "snapshot_time 1.5 secs.nsecs\nread_bytes 5 samples [bytes] 1 9 1000\n")
    devices = devices_after(proctop, root, lambda: root.write(
        stats, "read_bytes 25 samples [bytes] 1 9 9000 77777777\n"
               "write_bytes 3 samples [bytes] 1 9 500000\nread 999 samples [usecs] 1 2 3\n"))
    assert list(devices) == ["scratch"] and devices["scratch"]["kind"] == "lustre"
    assert_rates(root, devices["scratch"], read=8000, write=500000, read_ops=20, write_ops=3)


def test_infiniband_counts_in_words_of_four_bytes(proctop, root):
    def write_counters(n):
        for name, count in dict(rcv_data=1000, xmit_data=50000, rcv_packets=70).items():
            root.write(f"sys/class/infiniband/mlx5_0/ports/1/counters/port_{name}", f"{n * count}\n")

    write_counters(1)
    port = devices_after(proctop, root, lambda: write_counters(2))["mlx5_0/1"]
    assert_rates(root, port, read=4000, write=200000, read_ops=70)
    assert port["write_ops"] is None


def test_only_what_is_present_is_listed(proctop, root):
    write_disks(root, sda=5)
    assert column(root.report(proctop, "--view=devices"), "kind") == ["disk"]


def test_a_job_is_no_device(proctop, root):
    root.process(20, cgroup="0::/slurm/uid_0/job_42/step_0\n")
    root.write("proc/diskstats", "8 0 sda 1 0 8 1 1 0 8 1 0 2 2\n")
    assert [row["device"] for row in root.report(proctop, "--view", "devices")["rows"]] == ["sda"]
