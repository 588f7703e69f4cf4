#include "all_parsers.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdlib.h>
#include <string.h>

#include "host_metrics.h"
#include "proctop/base/buffer.h"
#include "proctop/procfs/cgroup_files.h"
#include "proctop/procfs/gpu_files.h"
#include "proctop/procfs/host_files.h"
#include "proctop/procfs/job_rules.h"
#include "proctop/procfs/locks.h"
#include "proctop/procfs/rank.h"
#include "proctop/procfs/remote_files.h"
#include "proctop/procfs/smaps.h"
#include "proctop/procfs/sock_diag.h"
#include "proctop/procfs/task_files.h"
#include "proctop/procfs/taskstats.h"
#include "proctop/procfs/wait_files.h"
#include "support/test.h"
#include "ui/state/command.h"

static const char *const samples[] = {
	("drm-pdev:\t0:1\ndrm-client-id:\t4\ndrm-engine-gfx:\t9 "
	 "ns\ndrm-total-cycles-a:\t7\ndrm-memory-vram:\t8 KiB\n"),
	("<gpu "
	 "id=\"1\">\n<mig_device>\n<gpu_instance_id>3</x>\n</mig_device>\n<process_info>\n<pid>7</"
	 "pid>\n<used_memory>2 MiB</x>\n</x>\n</gpu>\n0 7 C 50\n"),
	"Tcp: MaxConn InSegs\nTcp: -1 2\nUdp6NoPorts 1\npgscan_kswapd_dma 1\n",
	"1 (a b) S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 -19 20 21 22 23 24 25 26\n",
	"202 0x7f00 0x80 0x2 0x0 0x0 0xffffffffffffffff 0x7ffd 0x7f01\n",
	"900 100 30 1 0 50 0\n",
	"Uid:\t1\t2\t3\t4\nrchar: 1\nwrite_bytes: 2\n",
	"4:cpu,memory:/a/b\n1:name=systemd:/c\n0::/d\n",
	"1000-2000 rw-p 0 08:01 7 /lib\nPss: 4 kB\nPss: 4 kB\nPrivate_Dirty: 4 kB\n",
	"7f00 default N0=1 N0=2 kernelpagesize_kB=4\n",
	"MemTotal: 9 kB\nMemFree: 1 kB\nSReclaimable: 1 kB\nSwapTotal: 2 kB\nSwapFree: 1 kB\n",
	("MemTotal: 9 kB\nMemAvailable: 1 kB\nHugePages_Total: 2\nHugePages_Free: 1\nHugepagesize: "
	 "2 kB\n"),
	"MemTotal: 9 kB\nMemFree: 1 kB\nc_min 4 1\nsize 4 2048\n",
	("total_active_file 1\ntotal_inactive_file 2\nslab_reclaimable "
	 "3\nhierarchical_memory_limit "
	 "9\n"),
	"some avg10=2.50 avg60=9.00\n",
	"0.50 1.25 3.00 2/800 99\n",
	"cpu 1 2\ncpu0 1 2 3 4 5 6 7 8 9 10\n",
	"8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n8 1 sda1 1 2 3 4 5 6 7 8 9 10 11\n",
	"eth0: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n",
	"22 1 0:5 / /proc rw - proc none rw,gid=7,hidepid=2",
	"device s mounted on /\\040 with fstype nfs\nbytes: 1 2 3 4 5 6\nREAD: 1 2 3 4 5 6 7 8\n",
	"read_bytes 3 samples [bytes] 1 9 14\n",
	"pswpin 3\npswpout 4\noom_kill 5\n",
	"Max data size  7  9  bytes\nMax address space  8  unlimited  bytes\nVmData: 4 kB\n",
	"/system.slice/slurmstepd.scope/job_42/step_0/user/task_0",
	"/pbspro.slice/pbspro-12\\x5b4\\x5d.srv.slice",
	"/kubepods-poda_b.slice:cri-containerd:0123456789abcdef",
	"slurmstepd: [42.extern stepmgr]",
	"/pbs_jobs.service/jobs/4242.5/1",
	"SLURM_JOB_ID=42 SLURM_JOB_SLUID=s5K1KKYAYG5D00",
	("SLURM_JOB_ID=42 SLURM_HET_SIZE=2 SLURMD_NODENAME=r1n3 SLURM_JOB_ID_HET_GROUP_1=43 "
	 "SLURM_JOB_NODELIST_HET_GROUP_1=a,r[1-2]n[1,3-4]"),
	"50000 100000\n",
	"22,8080,53/udp",
	"lock:\t1: -> POSIX  ADVISORY  WRITE 686 08:01:1234 0 EOF",
	"PMI_RANK=3",
	"0-3,8\n",
	"file 9\nshmem 2\nusage_usec 5\noom_kill 1\n",
};

static void check_within(struct span part, struct span whole)
{
	assert_true(!part.length ||
		    (part.at >= whole.at && part.at + part.length <= whole.at + whole.length));
}

static void parse_as_task(struct span text)
{
	int64_t counts[IO_COUNTER_COUNT];
	struct schedstat times;
	struct task_stat stat;
	struct task task;
	struct span path;
	char paths[12];

	lock_line_parse(text, &(struct file_lock){ 0 });
	task_init(&task, (struct task_id){ .pid = 1 });
	if (stat_parse(text, &stat)) {
		check_within(stat.name, text);
		stat_store(&stat, kernel_units(), &task);
		assert_true(task.fields[FIELD_USER_TIME] >= 0 && task.fields[FIELD_RSS] >= 0);
	}
	if (statm_store(text, kernel_units(), &task))
		assert_in_range(task.fields[FIELD_NOSHARE], 0, task.fields[FIELD_RSS]);
	if (status_effective_uid(text, counts))
		assert_true(counts[0] >= 0);
	limits_store(text, &task);
	status_store_sizes(text, &task);
	assert_true(task.fields[FIELD_VSIZE_LIMIT] >= 0 && task.fields[FIELD_DATA] >= 0);
	if (rank_parse(text, counts))
		assert_in_range(counts[0], 0, INT32_MAX);
	io_parse(text, counts);
	assert_true(counts[IO_READ] >= 0 && counts[IO_DISK_WRITE] >= 0);
	if (schedstat_parse(text, &times))
		assert_true(times.run_ns >= 0 && times.wait_ns >= 0);
	if (cgroup_parse(text, &path))
		check_within(path, text);
	assert_true(cgroup_join_paths(text, paths, sizeof paths).length <= sizeof paths);
}

static void parse_as_lines(struct span text)
{
	int64_t on_node[NUMA_NODE_LIMIT] = { 0 };
	struct smaps_sum sum = { 0 };

	while (text.length) {
		const struct span line = span_cut(&text, '\n');
		struct smaps_area area;
		struct mount mount;
		int64_t gid;

		smaps_add_line(&sum, line);
		numa_maps_add_line(line, on_node);
		if (smaps_area_parse(line, &area))
			check_within(area.name, line);
		if (mountinfo_line_parse(line, &mount) && mount_hides_processes(&mount, &gid))
			check_within(mount.point, line);
	}
	assert_true(sum.figures[SMAPS_PSS] >= 0 && on_node[0] >= 0);
}

static void parse_as_node(struct span text)
{
	struct entity_list *list = entity_list_new();

	parse_as_metrics(text);
	assert_non_null(list);
	assert_int_equal(cpu_times_parse(text, list), 0);
	assert_int_equal(diskstats_parse(text, list), 0);
	assert_int_equal(net_dev_parse(text, list), 0);
	assert_int_equal(mountstats_parse(text, text, list), 0);
	lustre_stats_parse(text, lustre_add(list, text));
	for (struct span rest = text; mountstats_next_lustre(&rest).length;)
		continue;
	entity_list_drop(list);
}

/* The samples are strings, so blanks stand for the NULs between variables. */
static struct slurm_variables parse_as_environment(struct span text)
{
	struct buffer environment = { 0 };

	for (size_t i = 0; i < text.length; i++)
		buffer_repeat(&environment, (char)(text.at[i] == ' ' ? 0 : text.at[i]), 1);

	const struct slurm_variables variables =
		slurm_variables_parse(buffer_span(&environment), -1);
	buffer_free(&environment);
	return variables;
}

static void parse_as_job(struct span text)
{
	const struct job_match match = job_match_cgroup(text);
	const struct slurm_variables variables = parse_as_environment(text);
	const struct cgroup_file *file;
	struct cgroup_figures figures = { .is_flat = false };

	assert_true(match.job_length <= text.length && match.step_length <= text.length);
	assert_int_equal(match.kind == JOB_NONE, !match.job[0]);
	assert_true(strlen(job_match_title(text).step) < JOB_NAME_SIZE);
	assert_true(variables.of[SLURM_JOB_ID] >= -1 && variables.of[SLURM_JOB_ID] <= UINT32_MAX);
	for (size_t i = 0; (file = cgroup_file(i)); i++)
		assert_int_equal(file->parse(text, &figures, file->field), 0);
	assert_true(!entity_has(&figures.entity, ALLOC_QUOTA) ||
		    figures.entity.fields[ALLOC_QUOTA] > 0);
	text_drop(figures.entity.note);
}

static void parse_as_wait(struct span text)
{
	struct system_call call;

	assert_true(wchan_parse(text) < CAUSE_UNKNOWN);
	assert_true(syscall_parse(text, &call) || call.kind == CALL_UNKNOWN);
}

static void parse_datagram(struct span datagram)
{
	char address[SOCKET_ADDRESS_SIZE];
	struct socket_info socket;

	for (enum socket_protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
		for (struct span rest = datagram;
		     sock_diag_next(&rest, protocol, &socket) == DIAG_SOCKET;) {
			check_within(socket.path, datagram);
			assert_true(strlen(socket_address(&socket, address)) < sizeof address);
		}
	}
}

/* Also as the body of a message, since few inputs begin with a valid header. */
static void parse_as_sockets(struct span text)
{
	const struct nlmsghdr header = { .nlmsg_len = (uint32_t)(sizeof header + text.length),
					 .nlmsg_type = SOCK_DIAG_BY_FAMILY };
	struct buffer message = { 0 };
	int_array ports = { 0 };

	buffer_add_span(&message, (struct span){ (const char *)&header, sizeof header });
	buffer_add_span(&message, text);
	parse_datagram(text);
	parse_datagram(buffer_span(&message));
	assert_true(ports_parse(text, &ports));
	ports_format(&ports, &message);
	buffer_free(&message);
	free(ports.items);
}

static void parse_as_exit(struct span text)
{
	struct thread_exit thread;
	int wait_status = 0;

	assert_true(!taskstats_parse(text, &thread) || (thread.pid >= 0 && thread.cpu_ns >= 0));
	assert_true(taskstats_parse_family(text) <= UINT16_MAX);
	assert_true(stat_wait_status(text, &wait_status) || !wait_status);
}

static void parse_as_gpu(struct span text)
{
	struct smi_parser parser = { 0 };
	struct drm_fdinfo info;
	struct smi_load load;

	drm_fdinfo_parse(text, &info);
	assert_true(drm_fdinfo_busy_ns(&info, &(struct drm_fdinfo){ 0 }, 1) <= 2);
	while (text.length) {
		const struct span line = span_cut(&text, '\n');

		smi_parse_line(&parser, line);
		assert_true(!smi_parse_load(line, &load) || load.percent <= 100);
	}
	for (size_t i = 0; i < parser.reading.clients.count; i++)
		assert_true(parser.reading.clients.items[i].device < parser.reading.devices.count);
	gpu_reading_free(&parser.reading);
}

const char *all_parsers_sample(size_t index)
{
	return index < ARRAY_SIZE(samples) ? samples[index] : NULL;
}

void all_parsers_take(struct span bytes)
{
	if (!bytes.length)
		return;

	/* With no spare byte, so that a read past the end is caught. */
	char *exact = malloc(bytes.length);
	assert_non_null(exact);

	const struct span text = { memcpy(exact, bytes.at, bytes.length), bytes.length };
	parse_as_task(text);
	parse_as_lines(text);
	parse_as_node(text);
	parse_as_job(text);
	parse_as_wait(text);
	parse_as_sockets(text);
	parse_as_gpu(text);
	assert_ptr_equal(command_split(text, "a").parts[COMMAND_FOLDER].at, text.at);
	parse_as_exit(text);
	assert_false(span_has(cmdline_join(exact, text.length), '\0'));
	free(exact);
}
