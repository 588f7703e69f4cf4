"""The node's side of I/O on made-up trees: disks, interfaces, NFS, Lustre and InfiniBand."""
import pytest

from fake_root import column, root, rows_by
from harness import NOBODY, needs_root, status_of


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


def test_an_interface_has_errors_and_drops_by_direction(proctop, root):
    def write(n):
        root.write("proc/net/dev", f"eth0: 1 1 {n} {2 * n} 0 0 0 0 1 1 {4 * n} {8 * n} 0 0 0 0\n")

    write(0)
    assert_rates(root, devices_after(proctop, root, lambda: write(100))["eth0"], errors=500,
                 errors_in=100, errors_out=400, drops=1000, drops_in=200, drops_out=800)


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


def link(root, name, target):
    (root.path / name).parent.mkdir(parents=True, exist_ok=True)
    (root.path / name).symlink_to(target)


@pytest.mark.parametrize("has_sys", [True, False])
@pytest.mark.parametrize("head_counts", [False, True], ids=["linux-6.1", "linux-6.3"])
def test_a_multipath_disk_counts_once(proctop, root, head_counts, has_sys):
    def write(n):
        write_disks(root, nvme0c0n1=300 * n, nvme0n1=500 * n * head_counts, nvme0n1p1=0,
                    nvme0c0n2=20 * n, nvme0n2=20 * n * head_counts, nvme0c12n1=200 * n)

    for name in ["nvme0c0n1", "nvme0c12n1", "nvme0c0n2", "nvme0n1", "nvme0n2"] if has_sys else []:
        root.write(f"sys/block/{name}/device/model", "")
        root.write(f"sys/block/{name}/queue/iostats", f"{int(head_counts or 'c' in name)}\n")
    write(0)
    (report,) = root.play(proctop, ["--view=devices"], lambda: write(1))
    disks = rows_by("device", report["rows"])
    assert_rates(root, disks["nvme0n1"], read=500 * 512, write=1000 * 512)
    assert_rates(root, disks["nvme0n2"], read=20 * 512, busy=4)
    assert (disks["nvme0n1"]["busy"] is None) == (not head_counts)
    assert report["system"]["disk_read"] == pytest.approx(26 * disks["nvme0n2"]["read"])
    assert report["notes"] == []


def test_a_volume_on_a_virtual_disk_counts_once(proctop, root):
    root.write("sys/block/nbd0/size", "")
    link(root, "sys/block/dm-0/slaves/nbd0", "../../nbd0")
    write_disks(root, **{"nbd0": 0, "dm-0": 0})
    (report,) = root.play(proctop, ["--view=devices"],
                          lambda: write_disks(root, **{"nbd0": 1000, "dm-0": 1000}))
    assert report["system"]["disk_read"] == pytest.approx(report["rows"][0]["read"])


@pytest.mark.parametrize("others, total", [({}, "unsupported"), ({"sdb": 5}, "partial")])
@pytest.mark.parametrize("sectors", [0, 5])
def test_a_disk_without_iostats_is_not_idle(proctop, root, sectors, others, total):
    root.write("sys/block/sda/device/model", "")
    for name in "sda", "zram0":
        root.write(f"sys/block/{name}/queue/iostats", "0\n")
    write_disks(root, sda=sectors, zram0=5, **others)
    report = root.report(proctop, "--view=devices")
    disks = rows_by("device", report["rows"])
    assert {status_of(disks["sda"], name) for name in ("read", "write_ops", "busy")} == {
        "unsupported"}
    assert disks["zram0"]["read"] == 0
    assert status_of(report["system"], "disk_read") == total
    assert report["notes"] == ["sda: its I/O is not counted: write 1 to its queue/iostats in sysfs"]


def test_a_disk_that_counts_again_has_a_rate(proctop, root):
    root.write("sys/block/sda/device/model", "")
    root.write("sys/block/sda/queue/iostats", "0\n")
    write_disks(root, sda=5)
    reports = root.play(proctop, ["--view=devices"], lambda: write_disks(root, sda=10),
                        lambda: write_disks(root, sda=20))
    assert_rates(root, reports[1]["rows"][0], read=10 * 512)


# Each interface's traffic, whether it has hardware, and its other files; the node's total is 10.
STACKS = {
    "netvsc": dict(eth0=(10, True, {"lower_vf": "vf"}), vf=(9, True, {"master": "eth0"})),
    "failover": dict(ens3=(10, True, {"lower_sby": "sby", "lower_vf": "vf"}),
                     sby=(3, True, {"master": "ens3"}), vf=(7, True, {"master": "ens3"})),
    "bond": dict(bond0=(10, False, {"lower_a": "a", "lower_b": "b"}),
                 a=(3, True, {"master": "bond0"}), b=(7, True, {"master": "bond0"})),
    "dsa": dict(eth0=(10, True, {}), lan1=(9, True, {"lower_eth0": "eth0"})),
    "old-dsa": dict(eth0=(10, True, {}), lan1=(9, True, {"uevent": "DEVTYPE=dsa\nIFINDEX=3\n"})),
    "dsa-port-alone": dict(lan1=(10, True, {"uevent": "DEVTYPE=dsa\n"})),
    "switchdev": dict(p0=(10, True, {"phys_port_name": "p0\n"}),
                      rep=(9, True, {"phys_port_name": "pf0vf1\n"}),
                      host=(1, True, {"phys_port_name": "c1pf0\n"})),
    "ipoib-child": dict(ib0=(3, True, {"iflink": "2\n"}), child=(7, True, {"iflink": "2\n"})),
    "container": dict(eth0=(10, False, {}), vlan=(9, False, {"lower_eth0": "eth0"})),
}


@pytest.mark.parametrize("stack", STACKS.values(), ids=STACKS)
def test_stacked_interfaces_count_once(proctop, root, stack):
    for name, (_, has_hardware, files) in stack.items():
        root.write(f"sys/class/net/{name}/{'device/uevent' if has_hardware else 'mtu'}", "")
        for file, text in files.items():
            if text in stack:
                link(root, f"sys/class/net/{name}/{file}", f"../{text}")
            else:
                root.write(f"sys/class/net/{name}/{file}", text)
    traffic = {name: 10**9 * facts[0] for name, facts in stack.items()}
    write_interfaces(root, **dict.fromkeys(stack, 0))
    (report,) = root.play(proctop, ["--view=devices"], lambda: write_interfaces(root, **traffic),
                          hold_s=0.01)
    row = report["rows"][0]
    assert report["system"]["net_in"] / row["read"] == pytest.approx(1e10 / traffic[row["device"]])
    assert len(report["rows"]) == len(stack)


def write_nfs_mounts(root, mounts, n):
    """Each mount is a point and the minor number of its superblock, which reads n times that."""
    root.write("proc/self/mountinfo", "".join(
        f"{i} 1 0:{minor} / {point} rw - nfs4 s:/x rw\n" for i, (point, minor) in enumerate(mounts)))
    root.write("proc/self/mountstats", "".join(
        f"device s:/x mounted on {point} with fstype nfs4 statvers=1.1\n"
        f"\tbytes:\t0 0 0 0 {n * minor * 1000} 0 0 0\n\tREAD: {n * 10} 0 0 0 0 0 0 {n * 10} 0\n"
        f"\tREAD_PLUS: {n * 90} 0 0 0 0 0 0 {n * 990} 0\n\tWRITE: 0 0 0 0 0 0 0 0 0\n"
        for point, minor in mounts))


def test_nfs_reads_include_read_plus(proctop, root):
    write_nfs_mounts(root, [("/home", 50)], 1)
    mount = devices_after(proctop, root, lambda: write_nfs_mounts(root, [("/home", 50)], 2))["/home"]
    assert_rates(root, mount, read_ops=100)
    assert mount["latency"] == pytest.approx(0.01)


def test_mounts_of_one_superblock_are_one_row(proctop, root):
    mounts = [("/home/cy", 50), ("/data", 70), ("/home/ann", 50), ("/data", 90), ("/data", 50)]
    write_nfs_mounts(root, mounts, 1)
    (report,) = root.play(proctop, ["--view=devices"], lambda: write_nfs_mounts(
        root, mounts + [(f"/home/{i}", 50) for i in range(3000)], 2))
    assert column(report, "device") == ["/data", "/data", "/home/cy and 3002 more"]
    reads = column(report, "read")
    assert [read / reads[2] for read in reads] == pytest.approx([90 / 50, 70 / 50, 1])


@needs_root
@pytest.mark.parametrize("has_llite", [True, False])
def test_lustre_is_denied_to_a_user(proctop, root, has_llite):
    if has_llite:
        root.write("sys/fs/lustre/llite/scratch-ffff8800/uuid", "")
    root.write("proc/self/mountstats", "".join(
        f"device {source} mounted on /mnt with fstype lustre\n"
        for source in ("10.0.0.1@o2ib:10.0.0.2@o2ib:/scratch", "n@tcp:/scratch/a", "/dev/sdb")))
    root.write("sys/kernel/debug/lustre/llite/scratch-ffff8800/stats", "")
    (root.path / "sys/kernel/debug").chmod(0o700)
    report = root.report(proctop, "--view=devices", user=NOBODY)
    (row,) = report["rows"]
    assert (row["device"], row["read"], status_of(row, "read")) == ("scratch", None, "denied")
    assert report["notes"] == ["scratch: only root may read its counters"]
    if has_llite:
        assert "denied: its statistics" in proctop.output("--root", root, "--check", user=NOBODY)


def test_lustre_without_debugfs_is_unsupported(proctop, root):
    root.write("sys/fs/lustre/llite/scratch-ffff8800/uuid", "")
    (row,) = root.report(proctop, "--view=devices")["rows"]
    assert status_of(row, "read") == "unsupported"


def test_each_rdma_driver_counts_in_bytes(proctop, root):
    stuck = 2**32 - 1

    def write(n):
        for adapter, files in {
            "hfi1_0": {"counters/port_rcv_data": 1000 * n},
            "opap59s0": {"counters/port_rcv_data": 1000 * n},
            "mlx4_0": {"counters/port_rcv_data": stuck, "counters_ext/port_rcv_data_64": 2000 * n},
            "rdmap0s6": {"hw_counters/rx_bytes": 8000 * n},
            "bnxt_re0": {"counters/port_rcv_data": "N/A (no PMA)", "hw_counters/rx_bytes": 8000 * n},
            "erdma_0": {"hw_counters/hw_rx_bytes_cnt": 8000 * n},
            "rxe0": {"hw_counters/rcvd_bytes": 8000 * n},
            "irdma0": {"hw_counters/ip4InOctets": 5000 * n, "hw_counters/ip6InOctets": 3000 * n},
        }.items():
            for name, count in files.items():
                root.write(f"sys/class/infiniband/{adapter}/ports/1/{name}", f"{count}\n")

    link(root, "sys/class/infiniband/opap59s0/device/driver", "../../bus/pci/drivers/hfi1")
    write(1)
    reads = [port["read"] for port in devices_after(proctop, root, lambda: write(2)).values()]
    assert reads == [pytest.approx(reads[0])] * 8 and reads[0] == root.rate(8000)


def test_a_saturated_counter_is_not_idle(proctop, root):
    for name, count in dict(rcv_data=2**32 - 1, xmit_data=5, rcv_errors=2**16 - 1).items():
        root.write(f"sys/class/infiniband/mlx4_0/ports/1/counters/port_{name}", f"{count}\n")
    report = root.report(proctop, "--view=devices")
    (port,) = report["rows"]
    assert (status_of(port, "read"), port["write"]) == ("unsupported", 0)
    assert status_of(port, "errors") == "unsupported"
    assert report["notes"] == ["mlx4_0/1: a counter has stopped at its maximum"]
