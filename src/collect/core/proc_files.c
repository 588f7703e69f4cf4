#include "proc_files.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "thread_sums.h"

typedef int proc_file_reader(struct collector *collector, struct proc_entry *proc,
			     struct task *draft);

int proc_file_read_stat(struct collector *collector, struct proc_entry *proc, pid_t tid,
			struct task_stat *stat)
{
	struct span text;
	const int result = reader_read(collector->reader, proc, FROM_STAT,
				       proc_path(proc->pid, tid, "stat"), &text);

	if (result < 0)
		return collector_check(collector, result);
	/* State X is a task in its last microseconds, whose numbers are already zeroed. */
	return stat_parse(text, stat) && stat->state != 'X' ? 0 : -ESRCH;
}

bool proc_file_store_name(struct collector *collector, const struct task_stat *stat,
			  struct task *draft)
{
	struct text *before = text_hold(draft->texts[TEXT_NAME]);

	collector_check(collector, text_update(&draft->texts[TEXT_NAME], stat->name));
	const bool is_same = before == draft->texts[TEXT_NAME];
	text_drop(before);
	return is_same;
}

int64_t proc_file_time_ns(const struct collector *collector, const struct task *draft,
			  int64_t read_ns)
{
	const int64_t clock_ns = draft->read_ns[FROM_CLOCK];
	const int64_t grain_ns = MIN(collector->demand.delay_ns, NS_PER_S) / 4000;

	return clock_ns >= collector->sample_ns && read_ns >= clock_ns &&
			       read_ns - clock_ns < grain_ns
		       ? clock_ns
		       : read_ns;
}

void proc_file_store_stat(struct collector *collector, const struct task_stat *stat,
			  struct task *draft)
{
	/* A job's ranks and a server's workers are neighbours, and can share their name. */
	if (!draft->texts[TEXT_NAME])
		draft->texts[TEXT_NAME] = text_hold(collector->last_name);
	if (collector_check(collector, text_update(&draft->texts[TEXT_NAME], stat->name)) < 0)
		text_assign(&draft->texts[TEXT_NAME], NULL);
	text_assign(&collector->last_name, draft->texts[TEXT_NAME]);
	stat_store(stat, collector->units, draft);
	task_set_status(draft, FROM_STAT, STATUS_OK, collector->now_ns());
}

void proc_file_block_stat(struct task *draft)
{
	draft->status[FROM_STAT] = draft->texts[TEXT_NAME] ? STATUS_STALE : STATUS_BLOCKED;
}

void proc_file_store_ticks(struct task *draft)
{
	if (draft->status[FROM_STAT] != STATUS_OK) {
		draft->status[FROM_CLOCK] = STATUS_BLOCKED;
		return;
	}
	task_set(draft, FIELD_CPU_TIME,
		 draft->fields[FIELD_USER_TIME] + draft->fields[FIELD_SYSTEM_TIME]);
	task_set_status(draft, FROM_CLOCK, STATUS_OK, draft->read_ns[FROM_STAT]);
}

static int read_own_file(struct collector *collector, struct proc_entry *proc,
			 const struct task *draft, enum proc_file proc_file, const char *name,
			 struct span *text)
{
	const pid_t tid = draft->id.tid ? draft->id.tid : proc->live_tid;

	return reader_read(collector->reader, proc, proc_file, proc_path(proc->pid, tid, name),
			   text);
}

/* The directory belongs to the effective user, and asking costs a fifth of reading `status`. */
static int read_owner(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	const struct proc_path path = proc_path(proc->pid, 0, "");
	struct stat directory;
	struct span text;
	int64_t uid;

	if (collector->is_local) {
		if (fstatat(collector->proc_fd, path.text, &directory, 0))
			return -errno;
		task_set(draft, FIELD_UID, directory.st_uid);
		return 0;
	}

	const int result = read_own_file(collector, proc, draft, FROM_OWNER, "status", &text);
	if (result < 0 || !status_effective_uid(text, &uid))
		return result < 0 ? result : -EINVAL;
	task_set(draft, FIELD_UID, uid);
	return 0;
}

static int read_statm(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	struct span text;
	const int result = read_own_file(collector, proc, draft, FROM_STATM, "statm", &text);

	if (result < 0)
		return result;
	return statm_store(text, collector->units, draft) ? 0 : -EINVAL;
}

static int read_status(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	struct span text;
	struct span value;
	int64_t swap;
	const int result = read_own_file(collector, proc, draft, FROM_STATUS, "status", &text);

	if (result < 0)
		return result;
	if (keyed_find(text, "VmSwap", &value) && keyed_number(value, &swap))
		task_set(draft, FIELD_SWAP, swap);
	else if (!task_has_memory(draft))
		task_set(draft, FIELD_SWAP, 0);
	status_store_sizes(text, draft);
	if (!keyed_find(text, "Cpus_allowed_list", &value))
		return 0;
	return text_update(&draft->texts[TEXT_CPUS_ALLOWED], value);
}

static int read_limits(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	struct span text;
	const int result = read_own_file(collector, proc, draft, FROM_LIMITS, "limits", &text);

	if (result == 0)
		limits_store(text, draft);
	return result;
}

static int read_cgroup(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	struct span text;
	struct span path;
	char all[8192];
	const int result = read_own_file(collector, proc, draft, FROM_CGROUP, "cgroup", &text);

	if (result < 0)
		return result;
	if (!cgroup_parse(text, &path))
		return -EINVAL;

	const struct span paths = cgroup_join_paths(text, all, sizeof all);
	if (text_update(&draft->texts[TEXT_ALL_CGROUPS], paths) < 0)
		return -ENOMEM;
	return text_update(&draft->texts[TEXT_CGROUP], path);
}

static int read_wchan(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	struct span text;
	const int result = read_own_file(collector, proc, draft, FROM_WCHAN, "wchan", &text);
	const bool is_waiting =
		draft->fields[FIELD_STATE] != 'R' && draft->fields[FIELD_STATE] != 'Z';

	if (result < 0)
		return result;
	/* The kernel says "0" both of a running task and of one that it will not tell us about. */
	if (span_is(text, "0") && is_waiting)
		return geteuid() ? -EACCES : -ESRCH;
	return text_update(&draft->texts[TEXT_WCHAN], span_is(text, "0") ? span_of("") : text);
}

static int read_io(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	int64_t counts[IO_COUNTER_COUNT];
	struct span text;

	if (!draft->id.tid)
		return thread_sums_read_io(collector, proc, draft);

	const int result = read_own_file(collector, proc, draft, FROM_IO, "io", &text);
	if (result < 0)
		return result;

	const unsigned present = io_parse(text, counts);
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++) {
		if (present >> i & 1) {
			task_set(draft, FIELD_READ_TOTAL + i, counts[i]);
			task_set(draft, FIELD_READ + i, counts[i]);
		}
	}
	return 0;
}

static proc_file_reader *const readers[PROC_FILE_COUNT] = {
	[FROM_OWNER] = read_owner,
	[FROM_STATM] = read_statm,
	[FROM_STATUS] = read_status,
	[FROM_CGROUP] = read_cgroup,
	[FROM_WCHAN] = read_wchan,
	[FROM_IO] = read_io,
	[FROM_SCHEDSTAT] = thread_sums_read_wait,
	[FROM_DELAYS] = thread_sums_read_delay,
	[FROM_LIMITS] = read_limits,
};

void proc_files_forget(struct task *draft, proc_file_set proc_files)
{
	for (unsigned proc_file = 0; proc_file < PROC_FILE_COUNT; proc_file++)
		if (proc_files & PROC_FILE(proc_file))
			draft->status[proc_file] = STATUS_PENDING;
}

proc_file_set proc_files_missing(const struct task *task, proc_file_set wanted)
{
	proc_file_set missing = 0;

	wanted &= PROC_FILES_OF_ACTIVITY | PROC_FILES_DRIFTING | PROC_FILE(FROM_LIMITS);
	for (unsigned proc_file = 0; wanted >> proc_file; proc_file++)
		if (task->status[proc_file] == STATUS_PENDING)
			missing |= PROC_FILE(proc_file);
	return missing & wanted;
}

int proc_files_read(struct collector *collector, struct proc_entry *proc, proc_file_set wanted,
		    struct task *draft)
{
	const proc_file_set missing = proc_files_missing(draft, wanted);

	for (enum proc_file proc_file = 0; missing >> proc_file; proc_file++) {
		if (!(missing & PROC_FILE(proc_file)) || !readers[proc_file])
			continue;

		const int result =
			collector_check(collector, readers[proc_file](collector, proc, draft));
		if ((result == -ENOENT || result == -ESRCH) &&
		    proc_has_ended(collector->proc_fd, proc->pid, draft->id.tid))
			return -ESRCH;
		task_set_status(draft, proc_file, status_of_errno(result),
				proc_file_time_ns(collector, draft, collector->now_ns()));
	}
	return 0;
}
