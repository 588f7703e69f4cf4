"""AMD's and Intel's GPUs, in made-up trees."""
import pytest

from fake_root import root, rows_by  # noqa: F401
from harness import MIB, NOBODY, needs_root, row_of, status_of

AMD, INTEL = "0000:03:00.0", "0000:00:02.0"
COLUMNS = "--columns", "pid,gpu,gpu_mem,gpu_ids"


def add_gpu(root, number, address, driver, **files):
    device = root.path / "sys/devices" / address
    for name, value in {"power/runtime_status": "active", **files}.items():
        root.write(f"sys/devices/{address}/{name}", f"{value}\n")
    (device / "driver").symlink_to(f"../../bus/pci/drivers/{driver}")
    for node in f"card{number}", f"card{number}-DP-1", f"renderD{128 + number}":
        (root.path / "sys/class/drm" / node).mkdir(parents=True)
        (root.path / "sys/class/drm" / node / "device").symlink_to(f"../../../devices/{address}")


def add_amd(root, **files):
    add_gpu(root, 1, AMD, "amdgpu", **{
        "gpu_busy_percent": 40, "mem_info_vram_used": 300 * MIB, "mem_info_vram_total": 1024 * MIB,
        "hwmon/hwmon3/power1_average": 95_000_000, "hwmon/hwmon3/temp1_input": 54000,
        "hwmon/hwmon3/freq1_input": 1_700_000_000, **files})


def add_process(root, pid, *targets):
    root.process(pid, start=pid)
    (root.path / f"proc/{pid}/fd").mkdir()
    for fd, target in enumerate(targets, 3):
        (root.path / f"proc/{pid}/fd/{fd}").symlink_to(target)


def set_fdinfo(root, pid, fd, address, client, lines):
    root.write(f"proc/{pid}/fdinfo/{fd}", f"pos:\t0\ndrm-client-id:\t{client}\ndrm-pdev:\t{address}\n" + "".join(
        f"drm-{key}:\t{value}\n" for key, value in lines.items()))


def test_amd_has_its_figures_from_sysfs_and_rocm_processes_from_kfd(proctop, root):
    add_amd(root)
    root.write("sys/class/kfd/kfd/topology/nodes/0/gpu_id", "0\n")
    root.write("sys/class/kfd/kfd/topology/nodes/1/gpu_id", "777\n")
    root.write("sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 4\ndrm_render_minor 129\n")
    for pid, vram in (10, 256 * MIB), (11, 0):
        add_process(root, pid, "/dev/kfd", "/dev/dri/renderD129")
        root.write(f"sys/class/kfd/kfd/proc/{pid}/vram_777", f"{vram}\n")
        set_fdinfo(root, pid, 4, AMD, pid, {"memory-vram": f"{vram >> 10} KiB", "engine-gfx": "0 ns"})
    (gpu,) = root.play(proctop, ["--view", "gpus"], int, int)[-1]["rows"]
    report = root.play(proctop, [], int, int)[-1]

    expected = dict(uuid=AMD, model="AMD (amdgpu)", gpu=40, gpu_mem=300 * MIB, power=95, temperature=54,
                    clock=1700, count=1)
    assert {name: gpu[name] for name in expected} == expected
    assert [(row_of(report, pid)["gpu"], row_of(report, pid)["gpu_mem"]) for pid in (10, 11)] == [
        (40, 256 * MIB), (0, 0)]


def test_a_client_counts_once_and_by_its_busiest_engine(proctop, root):
    add_gpu(root, 0, INTEL, "xe")
    add_process(root, 10, "/dev/dri/renderD128", "/dev/dri/renderD128")
    add_process(root, 11, "/dev/dri/renderD128")  # a child of the first
    add_process(root, 12, "/dev/null")

    def advance(cycles):
        for pid, fd in (10, 3), (10, 4), (11, 3):
            set_fdinfo(root, pid, fd, INTEL, 5, {
                "resident-system": "9 MiB", "resident-vram0": "20480 KiB", "cycles-rcs": cycles // 10,
                "total-cycles-rcs": 1000 + cycles, "cycles-ccs": cycles, "total-cycles-ccs": 1000 + cycles,
                "engine-capacity-ccs": 4})

    advance(0)
    report = root.play(proctop, COLUMNS, int, lambda: advance(1000), hold_s=0.3)[-1]
    (gpu,) = root.play(proctop, ["--view", "gpus"], int, lambda: advance(2000), hold_s=0.3)[-1]["rows"]

    assert [(row["gpu"], row["gpu_mem"], row["gpu_ids"]) for row in rows_by("pid", report["rows"]).values()] == [
        (pytest.approx(25, abs=10), 20 * MIB, "0"), (0, 0, None), (0, 0, None)]
    assert (gpu["gpu"], gpu["gpu_mem"], gpu["count"]) == (pytest.approx(25, abs=10), 20 * MIB, 1)


def test_a_suspended_gpu_is_left_asleep(proctop, root):
    add_amd(root, **{"power/runtime_status": "suspended"})
    add_process(root, 10, "/dev/dri/renderD129")
    for name in f"sys/devices/{AMD}/gpu_busy_percent", "proc/10/fdinfo/3":
        root.block(name)
    (gpu,) = root.play(proctop, ["--view", "gpus"], int, int)[-1]["rows"]

    assert (gpu["state"], gpu["gpu"], gpu["power"]) == ("asleep", 0, None)


@needs_root
def test_a_process_whose_descriptors_are_denied_is_not_idle(proctop, root):
    add_gpu(root, 0, INTEL, "i915")
    add_process(root, 10, "/dev/dri/card0")
    (root.path / "proc/10/fd").chmod(0o700)
    options = dict(user=NOBODY, count=2)

    assert status_of(row_of(proctop.report("--root", root, *COLUMNS, **options), 10), "gpu") == "denied"
    assert status_of(proctop.report("--root", root, "--view", "gpus", **options)["rows"][0], "gpu") == "partial"
