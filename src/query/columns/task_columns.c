/* The columns of processes and threads. */
#include <math.h>

#include "columns.h"
#include "proctop/base/clock.h"
#include "proctop/derive/ended.h"
#include "proctop/derive/mem_limit.h"
#include "proctop/derive/rates.h"
#include "proctop/derive/trends.h"
#include "proctop/model/ended.h"

/* The CPU time of a task that is running lags by up to a scheduler tick. */
#define TICK_LAG_S 0.011

MEASURE(gauge)
{
	return task_gauge(member->task, (enum field)argument);
}

MEASURE(gauge_seconds)
{
	struct value time = gauge(interval, member, argument);

	time.number /= (double)NS_PER_S;
	return time;
}

MEASURE(rate)
{
	return task_rate(interval, member, (enum field)argument);
}

MEASURE(share)
{
	return task_share(interval, member, (enum field)argument);
}

/* The argument is the field for reading; the one for writing follows it. */
MEASURE(both_ways)
{
	return value_plus(rate(interval, member, argument), rate(interval, member, argument + 1));
}

MEASURE(text)
{
	const enum status status =
		member->task->status[task_text_proc_file((enum task_text)argument)];

	if (!status_is_known(status))
		return value_missing(status);
	if (!member->task->texts[argument])
		return value_missing(STATUS_UNSUPPORTED);
	return (struct value){ .text = member->task->texts[argument]->chars, .status = status };
}

MEASURE(command)
{
	struct value line = text(interval, member, argument);

	if (member->task->command_is_due)
		line.status = status_worse(line.status, STATUS_STALE);
	return line;
}

MEASURE(pid)
{
	return member->task->id.pid ? value_of(member->task->id.pid) : value_missing(STATUS_NONE);
}

MEASURE(tid)
{
	return value_of(task_id_number(member->task->id));
}

MEASURE(one)
{
	return value_of(1);
}

/* Among the living, those that have ended add only to the rates. */
MEASURE(count)
{
	if (!task_has_ended(member->task))
		return value_of(1);
	return value_of(interval->names_ended ? 0 : ended_count(member->task));
}

MEASURE(user)
{
	const struct value uid = gauge(interval, member, FIELD_UID);
	const struct user *known = value_is_known(uid)
					   ? user_list_find(interval->now->users,
							    (uid_t)member->task->fields[FIELD_UID])
					   : NULL;

	if (!known)
		return value_missing(value_is_known(uid) ? STATUS_PENDING : uid.status);
	return (struct value){ .text = text_chars(known->name) };
}

MEASURE(state)
{
	static const char letters[] = "R\0S\0D\0Z\0T\0t\0I\0P\0X\0x\0K\0W";
	const struct value code = gauge(interval, member, FIELD_STATE);

	for (size_t i = 0; i < sizeof letters && value_is_known(code); i += 2)
		if (letters[i] == code.number)
			return (struct value){ .text = &letters[i], .status = code.status };
	return value_missing(value_is_known(code) ? STATUS_UNSUPPORTED : code.status);
}

MEASURE(elapsed)
{
	const enum status status = member->task->status[FROM_STAT];

	if (task_has_ended(member->task))
		return ended_elapsed(member->task);
	if (!status_is_known(status) || !interval->now->boot_ns)
		return value_missing(status_is_known(status) ? STATUS_UNSUPPORTED : status);
	return value_of(seconds(MAX(interval->now->boot_ns - member->task->id.start_ns, 0)));
}

MEASURE(cpu)
{
	struct value used = share(interval, member, FIELD_CPU_TIME);
	const double threads =
		member->task->id.tid ? 1 : (double)member->task->fields[FIELD_THREADS];

	/* A little more than its threads could possibly use is that lag, and not a fact. */
	if (threads > 0 && used.number > 100 * threads &&
	    (used.number / (100 * threads) - 1) *
			    seconds(interval->now->time_ns - interval->before->time_ns) <
		    TICK_LAG_S)
		used.number = 100 * threads;
	return used;
}

/* The clock is exact, and the ticks only say how it divides: so user and system add up to cpu. */
MEASURE(cpu_in_mode)
{
	const enum field other = argument == FIELD_USER_TIME ? FIELD_SYSTEM_TIME : FIELD_USER_TIME;
	struct value used = cpu(interval, member, 0);
	const struct value own_rate = rate(interval, member, argument);
	double own = own_rate.number;
	double both = own + task_rate(interval, member, other).number;

	if (!value_is_known(own_rate))
		return own_rate;
	if (both == 0) {
		own = (double)member->task->fields[argument];
		both = own + (double)member->task->fields[other];
	}
	if (both == 0)
		used.number *=
			(argument == FIELD_SYSTEM_TIME) == task_is_kernel_thread(member->task);
	else
		used.number *= own / both;
	return used;
}

/* Children belong to the process, and not to the thread that happened to wait. */
MEASURE(children_rate)
{
	if (member->task->id.tid)
		return value_missing(STATUS_NONE);
	return (interval->names_ended ? unnamed_children_rate : task_rate)(interval, member,
									   (enum field)argument);
}

MEASURE(children_share)
{
	if (member->task->id.tid)
		return value_missing(STATUS_NONE);
	/* It is kept beside the CPU clock, which goes on answering, but it comes from `stat`. */
	if (member->task->status[FROM_STAT] != STATUS_OK)
		return value_missing(STATUS_BLOCKED);

	struct value used = children_rate(interval, member, argument);
	used.number *= 100.0 / (double)NS_PER_S;
	return used;
}

MEASURE(cpu_with_children)
{
	struct value own = cpu(interval, member, 0);
	const struct value children = children_share(interval, member, argument);

	if (value_is_known(children))
		return value_plus(own, children);
	if (children.status != STATUS_NONE)
		own.status = status_worse(own.status, STATUS_PARTIAL);
	return own;
}

MEASURE(children_both_ways)
{
	return value_plus(children_rate(interval, member, argument),
			  children_rate(interval, member, argument + 1));
}

/* A disk write is also a system call, so the two are not added; mmap can make disk the larger. */
MEASURE(io_activity)
{
	struct value calls = both_ways(interval, member, FIELD_READ);
	double disk = both_ways(interval, member, FIELD_DISK_READ).number;

	if (!value_is_known(calls))
		return calls;
	calls.number += children_both_ways(interval, member, FIELD_CHILDREN_READ).number;
	disk += children_both_ways(interval, member, FIELD_CHILDREN_DISK_READ).number;
	calls.number = MAX(calls.number, disk);
	return calls;
}

MEASURE(resident)
{
	struct value size = gauge(interval, member, argument);

	if (task_memory_is_stale(member->task, interval->now->time_ns))
		size.status = status_worse(size.status, STATUS_STALE);
	return size;
}

MEASURE(mem)
{
	const struct value total = interval->now->system[SYSTEM_MEM_TOTAL];
	struct value used = resident(interval, member, argument);

	if (!value_is_known(total))
		return total;
	used.number *= 100 / total.number;
	return used;
}

MEASURE(walked)
{
	const struct task *task = member->task;
	const enum status status = task_status(task, (enum field)argument);

	if (status != STATUS_OK)
		return gauge(interval, member, argument);

	/* RSS is that of the sample, and no part of it can be larger. */
	const int64_t size = MIN(task->fields[argument], task->fields[FIELD_RSS]);
	const bool is_fresh = task->read_ns[FROM_SMAPS] >= interval->now->time_ns &&
			      size == task->fields[argument];
	return (struct value){ .number = (double)size,
			       .status = is_fresh ? STATUS_OK : STATUS_STALE };
}

MEASURE(pss_age)
{
	const struct value pss = gauge(interval, member, FIELD_PSS);
	const int64_t read_ns = member->task->read_ns[FROM_SMAPS];

	if (!value_is_known(pss))
		return pss;
	if (read_ns >= interval->now->time_ns)
		return value_of(0);
	return value_of(MAX(round(seconds(interval->now->time_ns - read_ns) * 10), 1) / 10);
}

MEASURE(shared_bytes)
{
	struct value own = walked(interval, member, FIELD_USS);

	if (value_is_known(own))
		own.number = MAX((double)member->task->fields[FIELD_RSS] - own.number, 0);
	return own;
}

MEASURE(file_backed)
{
	struct value size = resident(interval, member, argument);

	if (value_is_known(size))
		size.number = MAX((double)member->task->fields[FIELD_RSS] - size.number, 0);
	return size;
}

MEASURE(growth)
{
	if (task_has_ended(member->task))
		return value_missing(STATUS_NONE);
	return trends_growth(interval->trends, member->task);
}

MEASURE(time_to_limit)
{
	if (task_has_ended(member->task))
		return value_missing(STATUS_NONE);
	return mem_limit_time(interval, member->task);
}

#define AS_FIELD_FILE(id, name, file, unit) FILE_OF_FIELD_##id = (file),
#define AS_TEXT_FILE(id, name, file) FILE_OF_TEXT_##id = (file),
enum {
	TASK_FIELDS(AS_FIELD_FILE) TASK_TEXTS(AS_TEXT_FILE)
};

/* A column's files and its measure, where that uses one field or text. */
#define OF(measure, argument)          \
	PROC_FILE(FILE_OF_##argument), \
	{                              \
		measure, argument      \
	}

#define NAMES PROC_FILE(FROM_USER_NAMES)
#define STATM PROC_FILE(FROM_STATM)
#define STATUS PROC_FILE(FROM_STATUS)
#define SMAPS PROC_FILE(FROM_SMAPS)
#define IO PROC_FILE(FROM_IO)
#define PROCESS COLUMN_OF_PROCESS
#define RISING COLUMN_RISING

#define SIZE(name, title, proc_files, of, field, text)                                      \
	{                                                                                   \
		name, title, UNIT_MEMORY, 6, TOTAL_SUM, PROCESS, proc_files, { of, field }, \
			.help = (text)                                                      \
	}
#define IO_COLUMN(name, title, unit, of, field, text)                                 \
	{                                                                             \
		name, title, unit, 6, TOTAL_SUM, 0, IO, { of, field }, .help = (text) \
	}

/* clang-format off */
static const struct column columns[] = {
	HOST_COLUMN,
	{ "pid", "PID", UNIT_INTEGER, 6, TOTAL_NONE, RISING, 0, { pid, 0 },
	  .help = "Process id" },
	{ "tid", "TID", UNIT_INTEGER, 6, TOTAL_NONE, RISING, 0, { tid, 0 },
	  .help = "Thread id; for a process, its PID" },
	{ "ppid", "PPID", UNIT_INTEGER, 6, TOTAL_NONE, PROCESS | RISING, 0, { gauge, FIELD_PPID },
	  .help = "Parent's process id" },
	{ "uid", "UID", UNIT_INTEGER, 5, TOTAL_SAME, PROCESS | RISING | COLUMN_OF_OWNER, 0,
	  { gauge, FIELD_UID }, .help = "Effective user id" },
	{ "user", "USER", UNIT_TEXT, 8, TOTAL_SAME, PROCESS | COLUMN_OF_OWNER, NAMES, { user, 0 },
	  .help = "Effective user; the number while no name is known" },
	{ "state", "S", UNIT_TEXT, 1, TOTAL_NONE, 0, 0, { state, 0 },
	  .help = "R running, S sleeping, D uninterruptible, T stopped, Z zombie, I idle" },
	{ "name", "NAME", UNIT_TEXT, 15, TOTAL_SAME, COLUMN_WIDE, 0, { text, TEXT_NAME },
	  .help = "Short name of the program or thread" },
	{ "command", "COMMAND", UNIT_TEXT, 20, TOTAL_SAME, PROCESS | COLUMN_WIDE,
	  OF(command, TEXT_COMMAND),
	  .help = "Command line; partial where cut at 16 KiB" },
	{ "threads", "THR", UNIT_INTEGER, 3, TOTAL_SUM, PROCESS, 0, { gauge, FIELD_THREADS },
	  .help = "Number of threads" },
	{ "nice", "NI", UNIT_INTEGER, 3, TOTAL_SAME, 0, 0, { gauge, FIELD_NICE },
	  .help = "Nice value; for a process, its main thread's" },
	{ "priority", "PR", UNIT_INTEGER, 3, TOTAL_SAME, 0, 0, { gauge, FIELD_PRIORITY },
	  .help = "Scheduling priority; negative for real time" },
	{ "elapsed", "AGE", UNIT_SECONDS, 6, TOTAL_NONE, COLUMN_TICKS, 0, { elapsed, 0 },
	  .help = "Time since it started, or from its start to its end" },
	{ "cgroup", "CGROUP", UNIT_TEXT, 20, TOTAL_SAME, PROCESS | COLUMN_WIDE,
	  OF(text, TEXT_CGROUP),
	  .help = "Control group" },
	{ "exe", "EXE", UNIT_TEXT, 20, TOTAL_SAME, PROCESS | COLUMN_WIDE, OF(text, TEXT_EXE),
	  .help = "Path of its program; ends in (deleted) if that was removed or replaced" },
	{ "cwd", "CWD", UNIT_TEXT, 20, TOTAL_SAME, COLUMN_WIDE, OF(text, TEXT_CWD),
	  .help = "Working directory" },
	{ "netns", "NETNS", UNIT_TEXT, 16, TOTAL_SAME, PROCESS, OF(text, TEXT_NETNS),
	  .help = "Network namespace" },
	{ "fds", "FDS", UNIT_INTEGER, 4, TOTAL_SUM, PROCESS, OF(gauge, FIELD_FDS),
	  .help = "Open file descriptors; before Linux 6.2, partial above 16,384" },
	{ "wchan", "WCHAN", UNIT_TEXT, 12, TOTAL_NONE, 0, OF(text, TEXT_WCHAN),
	  .help = "Kernel function in which it waits" },
	{ "count", "PROCS", UNIT_INTEGER, 5, TOTAL_SUM, PROCESS, 0, { count, 0 },
	  .help = "Processes in the row" },
	{ "nodes", "NODES", UNIT_INTEGER, 5, TOTAL_SUM, COLUMN_OF_HOST, 0, { one, 0 },
	  .help = "Nodes on which they run" },

	{ "cpu", "CPU%", UNIT_PERCENT, 6, TOTAL_SUM, 0, 0, { cpu, 0 },
	  .help = "CPU used, in per cent of one CPU" },
	{ "cpu_user", "USR%", UNIT_PERCENT, 5, TOTAL_SUM, 0, 0, { cpu_in_mode, FIELD_USER_TIME },
	  .help = "The part of cpu in user mode" },
	{ "cpu_system", "SYS%", UNIT_PERCENT, 5, TOTAL_SUM, 0, 0, { cpu_in_mode, FIELD_SYSTEM_TIME },
	  .help = "The part of cpu in the kernel" },
	{ "cpu_children", "+CHILD", UNIT_PERCENT, 6, TOTAL_SUM, 0, 0,
	  { children_share, FIELD_CPU_CHILDREN },
	  .help = "CPU used by children that ended, beyond what their own rows showed" },
	{ "cpu_with_children", "ALL%", UNIT_PERCENT, 6, TOTAL_SUM, 0, 0,
	  { cpu_with_children, FIELD_CPU_CHILDREN },
	  .help = "cpu plus cpu_children: the default order" },
	{ "cpu_wait", "WAIT%", UNIT_PERCENT, 5, TOTAL_SUM, 0, OF(share, FIELD_CPU_WAIT),
	  .help = "Time runnable but not running, summed over threads" },
	{ "cpu_time", "TIME", UNIT_CPU_TIME, 8, TOTAL_SUM, 0, 0, { gauge_seconds, FIELD_CPU_TIME },
	  .help = "CPU time since it started" },
	{ "last_cpu", "ON", UNIT_INTEGER, 3, TOTAL_NONE, RISING, 0, { gauge, FIELD_LAST_CPU },
	  .help = "The CPU on which it last ran" },
	{ "cpus_allowed", "ALLOWED", UNIT_TEXT, 7, TOTAL_SAME, 0, OF(text, TEXT_CPUS_ALLOWED),
	  .help = "The CPUs on which it may run" },

	SIZE("rss", "RSS", STATM, resident, FIELD_RSS,
	     "Resident memory, with shared pages counted in full"),
	SIZE("pss", "PSS", SMAPS, walked, FIELD_PSS,
	     "Resident memory, with each shared page divided among its sharers"),
	SIZE("uss", "USS", SMAPS, walked, FIELD_USS,
	     "Resident memory that no other process shares"),
	SIZE("noshare", "NOSHARE", STATM, resident, FIELD_NOSHARE,
	     "Slurm's NoShare: RSS less file and shared-memory pages"),
	SIZE("shr", "SHR", STATM, file_backed, FIELD_NOSHARE,
	     "top's SHR: the file and shared-memory pages in RSS"),
	SIZE("swap", "SWAP", STATUS, resident, FIELD_SWAP,
	     "Private memory that is swapped out"),
	SIZE("vsize", "VIRT", 0, gauge, FIELD_VSIZE,
	     "Address space, whether used or not"),
	SIZE("pss_anon", "ANON", SMAPS, walked, FIELD_PSS_ANON,
	     "The part of pss that is heap, stacks and other anonymous memory"),
	SIZE("pss_file", "FILE", SMAPS, walked, FIELD_PSS_FILE,
	     "The part of pss that is mapped files"),
	SIZE("pss_shmem", "SHMEM", SMAPS, walked, FIELD_PSS_SHMEM,
	     "The part of pss that is shared memory or tmpfs"),
	{ "pss_age", "PSS-AGE", UNIT_SECONDS, 4, TOTAL_MAX, PROCESS, SMAPS, { pss_age, 0 },
	  .help = "How long ago pss and uss were read" },
	{ "rss_shared", "SHARED", UNIT_SHARE, 6, TOTAL_SUM, PROCESS, SMAPS | STATM, { shared_bytes, 0 },
	  "The share of rss that other processes map too", { gauge, FIELD_RSS }, 100 },
	{ "mem", "MEM%", UNIT_PERCENT, 4, TOTAL_SUM, PROCESS, STATM, { mem, FIELD_RSS },
	  .help = "RSS, in per cent of the node's memory" },
	{ "mem_growth", "GROW/s", UNIT_GROWTH, 6, TOTAL_SUM, PROCESS, 0, { growth, 0 },
	  .help = "Trend of rss over the last 60 samples; one allocation is no trend" },
	{ "time_to_limit", "TO-LIMIT", UNIT_SECONDS, 6, TOTAL_MIN, PROCESS | RISING, 0,
	  { time_to_limit, 0 },
	  .help = "Until steady growth reaches the nearest limit: cgroup, rlimit or node" },
	{ "oom_score", "OOM-SCORE", UNIT_INTEGER, 4, TOTAL_MAX, PROCESS, OF(gauge, FIELD_OOM_SCORE),
	  .help = "When memory runs out, the kernel kills the process with the highest" },
	{ "oom_score_adj", "OOM-ADJ", UNIT_INTEGER, 5, TOTAL_SAME, PROCESS, OF(gauge, FIELD_OOM_ADJ),
	  .help = "The bias of oom_score, from -1000, never killed, to 1000, killed first" },
	{ "minor_faults", "MINF/s", UNIT_RATE, 6, TOTAL_SUM, 0, 0, { rate, FIELD_MINOR_FAULTS },
	  .help = "Page faults served from memory" },
	{ "major_faults", "MAJF/s", UNIT_RATE, 6, TOTAL_SUM, 0, 0, { rate, FIELD_MAJOR_FAULTS },
	  .help = "Page faults that waited for storage" },

	IO_COLUMN("read", "READ/s", UNIT_BYTE_RATE, rate, FIELD_READ,
		  "Read by system calls: files, cached or remote, and pipes alike"),
	IO_COLUMN("write", "WRITE/s", UNIT_BYTE_RATE, rate, FIELD_WRITE,
		  "Written by system calls, whatever the file"),
	IO_COLUMN("io", "IO/s", UNIT_BYTE_RATE, both_ways, FIELD_READ,
		  "read plus write"),
	IO_COLUMN("read_ops", "ROPS/s", UNIT_RATE, rate, FIELD_READ_OPS,
		  "Reading system calls"),
	IO_COLUMN("write_ops", "WOPS/s", UNIT_RATE, rate, FIELD_WRITE_OPS,
		  "Writing system calls"),
	{ "read_size", "RSIZE", UNIT_BYTES, 6, TOTAL_SUM, 0, IO, { rate, FIELD_READ },
	  "Mean size of a read", { rate, FIELD_READ_OPS }, 1 },
	{ "write_size", "WSIZE", UNIT_BYTES, 6, TOTAL_SUM, 0, IO, { rate, FIELD_WRITE },
	  "Mean size of a write", { rate, FIELD_WRITE_OPS }, 1 },
	IO_COLUMN("disk_read", "DISK-R/s", UNIT_BYTE_RATE, rate, FIELD_DISK_READ,
		  "Read from block storage"),
	IO_COLUMN("disk_write", "DISK-W/s", UNIT_BYTE_RATE, rate, FIELD_DISK_WRITE,
		  "Written for block storage, counted when the page becomes dirty"),
	IO_COLUMN("disk", "DISK/s", UNIT_BYTE_RATE, both_ways, FIELD_DISK_READ,
		  "Read from and written to block storage"),
	{ "io_delay", "DELAY%", UNIT_PERCENT, 6, TOTAL_SUM, 0, OF(share, FIELD_IO_DELAY),
	  .help = "Time waiting for block I/O; needs kernel.task_delayacct=1" },
	IO_COLUMN("children_read", "+CH-R/s", UNIT_BYTE_RATE, children_rate, FIELD_CHILDREN_READ,
		  "read of children that ended, beyond what their own rows showed"),
	IO_COLUMN("children_write", "+CH-W/s", UNIT_BYTE_RATE, children_rate, FIELD_CHILDREN_WRITE,
		  "write of children that ended, beyond what their own rows showed"),
	IO_COLUMN("children_disk_read", "+CH-DR/s", UNIT_BYTE_RATE, children_rate,
		  FIELD_CHILDREN_DISK_READ, "As children_read, for disk_read"),
	IO_COLUMN("children_disk_write", "+CH-DW/s", UNIT_BYTE_RATE, children_rate,
		  FIELD_CHILDREN_DISK_WRITE, "As children_write, for disk_write"),
	IO_COLUMN("children_io", "+CHILD/s", UNIT_BYTE_RATE, children_both_ways, FIELD_CHILDREN_READ,
		  "Read and written by children that ended"),
	IO_COLUMN("io_activity", "ACTIVE/s", UNIT_BYTE_RATE, io_activity, 0,
		  "The larger of io and disk, children's included: the I/O view's order"),
	IO_COLUMN("read_total", "READ", UNIT_BYTES, gauge, FIELD_READ_TOTAL,
		  "The kernel's total of read, reaped children included"),
	IO_COLUMN("write_total", "WRITTEN", UNIT_BYTES, gauge, FIELD_WRITE_TOTAL,
		  "The kernel's total of write, reaped children included"),
	IO_COLUMN("disk_read_total", "DISK-R", UNIT_BYTES, gauge, FIELD_DISK_READ_TOTAL,
		  "The kernel's total of disk_read, reaped children included"),
	IO_COLUMN("disk_write_total", "DISK-W", UNIT_BYTES, gauge, FIELD_DISK_WRITE_TOTAL,
		  "The kernel's total of disk_write, reaped children included"),
};
/* clang-format on */

struct column_table task_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}

bool column_is_steady(const struct column *column)
{
	const struct measure part = column->part;

	if (column->whole.of)
		return false;
	if (part.of == rate || part.of == share || part.of == both_ways)
		return !proc_file_has(field_proc_file((enum field)part.argument), OWN_TIME);
	return part.of == cpu || part.of == cpu_with_children || part.of == io_activity ||
	       part.of == resident || part.of == walked || part.of == gauge ||
	       part.of == gauge_seconds || part.of == pid;
}
