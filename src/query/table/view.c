#include "proctop/query/view.h"

#include "build.h"
#include "profiling.h"

#define LIST(name) (1U << LIST_##name)
#define OTHER_WAITS                                                                       \
	"_blocked_child _blocked_sleep _blocked_poll _blocked_terminal _blocked_stopped " \
	"_blocked_throttled _blocked_other"

static void adapt_to_hugetlb(const struct query *query, struct view_layout *layout)
{
	if (hosts_use_hugetlb(query))
		layout->sort = "pss_with_hugetlb";
}

static void adapt_to_job_members(const struct query *query, struct view_layout *layout)
{
	if (!grouping_rule(spec_grouping(query->spec))->key)
		layout->columns = "0pid 1rank 6user 2state 0cpu 7cpu_children 1cpu_wait 2last_cpu "
				  "1cpus_allowed 1gpu 2gpu_mem 3gpu_ids 4threads 3rss 6noshare "
				  "3pss 6read 6write "
				  "7cpu_time 8elapsed 0@";
}

/* The members of a group wait for different things, so it has only the shares. */
static void adapt_to_wait_groups(const struct query *query, struct view_layout *layout)
{
	if (grouping_rule(spec_grouping(query->spec))->key)
		*layout = (struct view_layout){
			"0pid 0wait_bar 1mpi_wait 0running 0runnable 0blocked "
			"1blocked_lock 1blocked_pipe 1blocked_socket "
			"2blocked_futex 1blocked_disk 2blocked_netfs " OTHER_WAITS " 0@",
			"wait_concern"
		};
}

static void adapt_to_profile_rows(const struct query *query, struct view_layout *layout)
{
	static const char *const of_groups[GROUP_COUNT] = {
		[GROUP_BINARY] = "0self 6self_bar 1total 2samples 0binary 3binary_path",
		[GROUP_THREAD] = "0self 6self_bar 1samples 2pid 0tid 0name",
		[GROUP_PROCESS] = "0self 6self_bar 1samples 0pid 0name",
	};
	const char *columns = of_groups[spec_grouping(query->spec)];
	const struct profile_event *event = query_profile_event(query);
	/* The name of a Python function has its file. Scripts get the same columns at each report.
	 */
	const bool is_python = query->audience == AUDIENCE_MACHINE
				       ? profile_spec_is_python(&query->spec->profile)
				       : event && event->is_python;

	if (columns)
		layout->columns = columns;
	else if (query->spec->profile.function.is_set)
		*layout = (struct view_layout){
			is_python ? "0relation 0total 1self 3samples 0function"
				  : "0relation 0total 1self 3samples 2binary 0function",
			"total"
		};
	else if (is_python)
		layout->columns =
			"0self 6self_bar 0total 2samples 1hot_line _binary _binary_path 0function";
}

/* clang-format off */
static const struct view views[VIEW_COUNT] = {
	[VIEW_PROCESSES] = { "processes", "Processes", SUBJECT_TASK, task_rows_build,
		{ "0pid 2user 2job 7nice 2state 0cpu 3cpu_children 8cpu_user 8cpu_system 6threads 6mem "
		  "1rss 2pss 1gpu 1gpu_mem 5gpu_ids 2hugetlb 9uss 9vsize 9read 9write 4disk 5cpu_time 8elapsed 0@",
		  "cpu_with_children" },
		.short_title = "Procs",
		.inside = VIEW_PROCESSES, .adds_ended = true },
	[VIEW_MEMORY] = { "memory", "Memory", SUBJECT_TASK, task_rows_build,
		{ "0pid 5user 0rss 0pss 0hugetlb 1uss 3noshare 2swap 2rss_shared 6pss_anon 6pss_file 6pss_shmem "
		  "5mem_growth 7time_to_limit 8minor_faults 7major_faults 9vsize 4pss_age 0@",
		  "pss" },
		.key = 'm', .short_title = "Mem",
		.inside = VIEW_MAPS, .has_total = true, .adapt_layout = adapt_to_hugetlb },
	[VIEW_IO] = { "io", "I/O", SUBJECT_TASK, task_rows_build,
		{ "0pid 4user 0read 0write 1disk_read 1disk_write 3children_io 5read_ops 5write_ops "
		  "6read_size 6write_size 7io_delay 8read_total 8write_total 9disk_read_total "
		  "9disk_write_total _children_read _children_write _children_disk_read "
		  "_children_disk_write 0@",
		  "io_activity" },
		.key = 'i',
		.inside = VIEW_FILES, .has_total = true, .adds_ended = true,
		.adds_devices = true, .wanted_lists = LIST(REMOTE_IO) },
	[VIEW_COUNTERS] = { "counters", "Counters", SUBJECT_TASK, task_rows_build,
		{ "0pid 5user 1cpu 2* 1counter_coverage 0@",
		  "cpu" },
		.key = 'e', .short_title = "Count",
		.inside = VIEW_PROCESSES },
	[VIEW_WAITS] = { "waits", "Waits", SUBJECT_TASK, task_rows_build,
		{ "0pid 2rank 6user 1wait_bar 1mpi_wait 5running 5runnable 7blocked 3wait_kind 4waited "
		  "4blocker 8root_blocker _blocked_lock _blocked_pipe _blocked_socket _blocked_futex "
		  "_blocked_disk _blocked_netfs " OTHER_WAITS " 0name _command 0waiting_for 5python_stack",
		  "wait_concern" },
		.key = 'w', .short_title = "Wait",
		.inside = VIEW_WAITS, .adapt_layout = adapt_to_wait_groups, .follows_blockers = true },
	[VIEW_JOBS] = { "jobs", "Jobs", SUBJECT_TASK, task_rows_build,
		{ "0pid 7job_kind 0cpu 7cpu_children 0cpu_alloc 3cpu_use 1gpu_alloc 1gpu_use 5gpu 4gpu_mem 5gpu_ids 5cpu_throttled 8cpu_wait 1rss "
		  "5noshare 0pss 2hugetlb 5pss_peak 2mem_charged 5mem_cache 0mem_limit 3mem_use 5oom_kills "
		  "_mem_peak _mem_high "
		  "8time_to_limit 5read 5write 8disk_read 8disk_write _read_total _write_total "
		  "_disk_read_total _disk_write_total 7pressure_cpu 7pressure_memory 7pressure_io _* 0@",
		  "cpu_with_children" },
		.key = 'J',
		.inside = VIEW_JOBS, .has_total = true,
		.adapt_layout = adapt_to_job_members, .lists_jobs = true },
	[VIEW_GPUS] = { "gpus", "GPUs", SUBJECT_GPU, entity_rows_build,
		{ "0gpu_id 9uuid 4state 0gpu 8gpu_bar 1gpu_sm 4gpu_tensor 0gpu_mem 0gpu_mem_total _gpu_mem_hidden "
		  "1power 7power_limit 8energy 2temperature 5clock 9mem_clock 2throttle _ecc_corrected "
		  "5ecc_uncorrected _xid_errors 5xid 6count 1jobs 0model",
		  "order" },
		.key = 'G', .short_title = "GPU",
		.inside = VIEW_GPU_CLIENTS, .lists = LIST(GPUS), .wanted_lists = LIST(GPUS) },
	[VIEW_GPU_CLIENTS] = { "gpu_processes", "GPU processes", SUBJECT_GPU_CLIENT, entity_rows_build,
		{ "0pid 2user 1job 0gpu_id _uuid 0gpu 0gpu_mem 0name",
		  "gpu_mem" },
		.inside = VIEW_GPU_CLIENTS, .lacks_tab = true,
		.lists = LIST(GPU_CLIENTS), .wanted_lists = LIST(GPU_CLIENTS) },
	[VIEW_NETWORK] = { "network", "Network", SUBJECT_TASK, network_rows_build,
		{ "0pid 3user 0tcp_in 0tcp_out 6tcp 2tcp_loopback _tcp_loopback_in _tcp_loopback_out "
		  "2tcp_retransmits 1connections 1ports 0@",
		  "tcp" },
		.key = 's', .short_title = "Net",
		.inside = VIEW_SOCKETS, .has_total = true, .has_remainder = true },
	[VIEW_CPUS] = { "cpus", "CPUs", SUBJECT_CPU, cpu_rows_build,
		{ "0cpu_id 8socket 5numa_node 0cpu 6cpu_bar 1cpu_user 1cpu_system 8cpu_irq 2cpu_iowait "
		  "3cpu_steal 9cpu_idle 4* 5counter_coverage",
		  "cpu_id" },
		.key = 'C', .short_title = "CPU",
		.inside = VIEW_CPUS, .has_total = true, .lists = LIST(CPUS) },
	[VIEW_HOSTS] = { "hosts", "Hosts", SUBJECT_HOST, host_rows_build,
		{ "0host _state 7cpus 0cpu 3cpu_bar _cpu_user 7cpu_system 5cpu_iowait 8cpu_steal 1load "
		  "_running 9uninterruptible 1mem 7mem_used _mem_total 8swap_used 5disk 5net _pressure_cpu "
		  "9pressure_memory 9pressure_io 9uptime _clock_offset 4count 2task_cpu 5task_rss _oddity 0note",
		  "oddity" },
		.key = 'n',
		.inside = VIEW_PROCESSES, .has_total = true, .compares_hosts = true },
	[VIEW_DEVICES] = { "devices", "Devices", SUBJECT_DEVICE, entity_rows_build,
		{ "0kind 0read 0write 2read_ops 2write_ops 1busy 1latency 3errors 3drops "
		  "6errors_in 6errors_out 6drops_in 6drops_out 0device",
		  "io" },
		.inside = VIEW_DEVICES, .lacks_tab = true,
		.lists = LIST(DISKS) | LIST(INTERFACES) | LIST(REMOTE_IO), .wanted_lists = LIST(REMOTE_IO) },
	[VIEW_MAPS] = { "maps", "Mappings", SUBJECT_MAPPING, entity_rows_build,
		{ "4size 0rss 0pss 1uss 3swap 2huge 5areas 2numa_nodes 0mapping",
		  "pss" },
		.inside = VIEW_MAPS, .has_total = true, .lacks_tab = true,
		.needs_process = true, .lists = LIST(MAPPINGS), .wanted_lists = LIST(MAPPINGS) },
	[VIEW_FILES] = { "files", "Open files", SUBJECT_FILE, file_rows_build,
		{ "0pid 2name 7user 8job 4fd 3mode 1lock 7offset 1size 5deleted 5progress 1rate 2time_left "
		  "0target",
		  "rate" },
		.inside = VIEW_FILES, .has_total = true, .lacks_tab = true,
		.adapt_layout = file_rows_adapt_layout, .lists_holdings = true,
		.wanted_lists = LIST(FILES), .of_holders = PROC_FILE(FROM_OPEN_FILES) },
	[VIEW_FILESYSTEMS] = { "filesystems", "File systems", SUBJECT_FILESYSTEM, entity_rows_build,
		{ "2type 7mode 1size 3used 0available 0use 6use_bar 4growth 2time_to_full 7inodes "
		  "_inodes_used 5inodes_free 1inode_use 0mount",
		  "fullness" },
		.inside = VIEW_FILESYSTEMS, .lacks_tab = true,
		.lists = LIST(FILESYSTEMS), .wanted_lists = LIST(FILESYSTEMS) },
	[VIEW_SOCKETS] = { "sockets", "Sockets", SUBJECT_SOCKET, socket_rows_build,
		{ "0pid 5user _fd 3protocol 0state 0local 0peer 5peer_pid _loopback 3receive_queue 3send_queue "
		  "2tcp_in 2tcp_out 6tcp 5tcp_retransmits 6drops 4rtt _receiver_limited 4held_by _inode 0name",
		  "tcp" },
		.inside = VIEW_SOCKETS, .lacks_tab = true, .wanted_lists = LIST(SOCKETS),
		.lists_holdings = true, .of_holders = TRAFFIC_FILES },
	[VIEW_NODE] = { "node", "Node", SUBJECT_METRIC, metric_rows_build,
		{ "0name 0value 1unit 0meaning",
		  "order" },
		.inside = VIEW_NODE, .lacks_tab = true },
	[VIEW_ENDED] = { "ended", "Ended", SUBJECT_TASK, ended_rows_build,
		{ "0pid 3user 3job 0ended 2elapsed 1cpu_time 2rss_peak 4read_total 4write_total "
		  "7disk_read_total 7disk_write_total 0exit_status 1exit_signal 5count 0@",
		  "ended" },
		.key = 'x',
		.inside = VIEW_ENDED, .has_total = true, .lists_ended = true },
	[VIEW_PROFILE] = { "profile", "Profile", SUBJECT_PROFILE_ENTRY, profile_rows_build,
		{ "0self 6self_bar 0total 2samples 1binary 0function",
		  "self" },
		.key = 'p', .short_title = "Prof",
		.inside = VIEW_PROFILE, .adapt_layout = adapt_to_profile_rows, .is_sampled = true },
};

static const struct grouping_rule rules[GROUP_COUNT] = {
	[GROUP_NONE] = { "none", SUBJECT_TASK, NULL, "No groups" },
	[GROUP_TREE] = { "tree", SUBJECT_TASK, NULL, "Children under their parents" },
	[GROUP_SUBTREE] = { "subtree", SUBJECT_TASK, NULL, "A tree, each row with all its descendants" },
	[GROUP_JOB] = { "job", SUBJECT_TASK, "job", "A row for each job or container" },
	[GROUP_STEP] = { "step", SUBJECT_TASK, "step", "A row for each step of a job" },
	[GROUP_USER] = { "user", SUBJECT_TASK, "user", "A row for each user" },
	[GROUP_NAME] = { "name", SUBJECT_TASK, "name", "A row for each program name" },
	[GROUP_CGROUP] = { "cgroup", SUBJECT_TASK, "cgroup", "A row for each control group" },
	[GROUP_HOST] = { "host", SUBJECT_TASK, "host", "A row for each node" },
	[GROUP_RANK] = { "rank", SUBJECT_TASK, "rank", "A row for each rank of a parallel program" },
	[GROUP_SOCKET] = { "socket", SUBJECT_CPU, "socket", "A row for each socket" },
	[GROUP_NUMA_NODE] = { "node", SUBJECT_CPU, "numa_node", "A row for each NUMA node" },
	[GROUP_BINARY] = { "binary", SUBJECT_PROFILE_ENTRY, "binary", "A row for each program or library" },
	[GROUP_THREAD] = { "thread", SUBJECT_PROFILE_ENTRY, "tid", "A row for each thread" },
	[GROUP_PROCESS] = { "process", SUBJECT_PROFILE_ENTRY, "pid", "A row for each process" },
};
/* clang-format on */

const struct view *view_of(enum view_id id)
{
	return &views[id];
}

const struct grouping_rule *grouping_rule(enum grouping grouping)
{
	return &rules[grouping];
}

int view_parse(struct span name, enum view_id *id, struct error *error)
{
	struct choice choice = { .nearest.typed = name };

	for (*id = 0; *id < VIEW_COUNT; (*id)++)
		if (choice_offer(&choice, views[*id].name))
			return 0;
	*id = VIEW_PROCESSES;
	return choice_error(&choice, "view", error);
}

int grouping_parse(struct span name, enum grouping *grouping, struct error *error)
{
	struct choice choice = { .nearest.typed = name };

	for (*grouping = 0; *grouping < GROUP_COUNT; (*grouping)++)
		if (choice_offer(&choice, rules[*grouping].name))
			return 0;
	*grouping = GROUP_NONE;
	return choice_error(&choice, "grouping", error);
}
