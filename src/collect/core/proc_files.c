#include "proc_files.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "thread_sums.h"

/* Listing costs a microsecond or two an entry, and a process can have a million descriptors. */
#define ENTRY_LIMIT 16384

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

/*
 * A job's ranks and a server's workers are neighbours, and can share their texts. A small text
 * between each two records would also keep the heap from reusing the room of records that grow.
 */
static int store_text(struct text **last_texts, struct task *draft, enum task_text text,
		      struct span raw)
{
	struct text **slot = &draft->texts[text];

	if (!*slot)
		*slot = text_hold(last_texts[text]);

	const int result = text_update(slot, raw);
	if (result < 0)
		text_assign(slot, NULL);
	text_assign(&last_texts[text], *slot);
	return result;
}

void proc_file_store_stat(struct collector *collector, const struct task_stat *stat,
			  struct task *draft)
{
	collector_check(collector, store_text(collector->last_texts, draft, TEXT_NAME, stat->name));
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

/* A file that has just been read, for its parser. */
struct contents {
	struct span text;
	struct kernel_units units;
	struct text **last_texts;
};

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

	const int result = reader_read(collector->reader, proc, FROM_OWNER,
				       proc_path(proc->pid, proc->live_tid, "status"), &text);
	if (result < 0 || !status_effective_uid(text, &uid))
		return result < 0 ? result : -EINVAL;
	task_set(draft, FIELD_UID, uid);
	return 0;
}

static int store_statm(const struct contents *read, struct task *draft)
{
	return statm_store(read->text, read->units, draft) ? 0 : -EINVAL;
}

static int store_status(const struct contents *read, struct task *draft)
{
	struct span cpus;

	status_store_sizes(read->text, draft);
	if (!keyed_find(read->text, "Cpus_allowed_list", &cpus))
		return 0;
	return store_text(read->last_texts, draft, TEXT_CPUS_ALLOWED, cpus);
}

static int store_limits(const struct contents *read, struct task *draft)
{
	limits_store(read->text, draft);
	return 0;
}

static int store_cgroup(const struct contents *read, struct task *draft)
{
	struct span path;
	char all[CGROUP_PATHS_SIZE];

	if (!cgroup_parse(read->text, &path))
		return -EINVAL;

	const struct span paths = cgroup_join_paths(read->text, all, sizeof all);
	if (store_text(read->last_texts, draft, TEXT_ALL_CGROUPS, paths) < 0)
		return -ENOMEM;
	return store_text(read->last_texts, draft, TEXT_CGROUP, path);
}

static int store_wchan(const struct contents *read, struct task *draft)
{
	const bool is_zero = span_is(read->text, "0");

	/* The kernel says "0" both of a running task and of one that it will not tell us about. */
	if (is_zero && draft->fields[FIELD_STATE] != 'R' && draft->fields[FIELD_STATE] != 'Z')
		return geteuid() ? -EACCES : -ESRCH;
	return text_update(&draft->texts[TEXT_WCHAN], is_zero ? span_of("") : read->text);
}

static int store_thread_io(const struct contents *read, struct task *draft)
{
	int64_t counts[IO_COUNTER_COUNT];
	const unsigned present = io_parse(read->text, counts);

	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++) {
		if (present >> i & 1) {
			task_set(draft, FIELD_READ_TOTAL + i, counts[i]);
			task_set(draft, FIELD_READ + i, counts[i]);
		}
	}
	return 0;
}

/* The kernel spells the target from memory, so a file system that hangs does not matter. */
static int fetch_link(int proc_fd, const char *path, struct buffer *into)
{
	buffer_clear(into);
	if (!buffer_reserve(into, PATH_MAX))
		return -ENOMEM;

	const ssize_t length = readlinkat(proc_fd, path, into->bytes, PATH_MAX);
	if (length < 0)
		return errno == ENOENT ? -ENODATA : -errno;
	into->length = (size_t)length;
	return 0;
}

/* Since Linux 6.2 the size of /proc/PID/fd is its number of entries; before, it is 0. */
static int fetch_count(int proc_fd, const char *path, struct buffer *into)
{
	struct statfs mount;
	struct stat folder;
	long long count = 0;
	int result = 0;

	if (fstatfs(proc_fd, &mount) == 0 && mount.f_type == PROC_SUPER_MAGIC &&
	    fstatat(proc_fd, path, &folder, 0) == 0)
		count = folder.st_size;
	if (!count) {
		struct dir dir;
		const char *name;

		result = dir_open(&dir, proc_fd, path);
		while (result >= 0 && (result = dir_next(&dir, &name)) > 0 && count < ENTRY_LIMIT)
			count++;
		dir_close(&dir);
	}
	buffer_clear(into);
	buffer_printf(into, "%lld", count);
	return into->failed ? -ENOMEM : result > 0 ? -E2BIG : result;
}

/* For a file that has only one row in TASK_TEXTS or TASK_FIELDS. */
static int store_lone_value(enum proc_file file, struct span text, struct task *draft)
{
	int64_t number;

	for (enum task_text each = 0; each < TEXT_COUNT; each++)
		if (task_text_proc_file(each) == file)
			return text_update(&draft->texts[each], text);
	if (!span_to_i64(span_word(&text), &number))
		return -EINVAL;
	for (enum field each = 0; each < FIELD_COUNT; each++)
		if (field_proc_file(each) == file)
			task_set(draft, each, number);
	return 0;
}

/* The last column of PROC_FILES. The first three give a lone value. */
#define NUMBER(file_name) .name = (file_name)
#define LINK(file_name) .name = (file_name), .fetch = fetch_link
#define ENTRIES(file_name) .name = (file_name), .fetch = fetch_count
#define PLAIN(file_name, parser) .name = (file_name), .store = (parser)
#define CUSTOM(reader) .read = (reader)
/* Plain for a thread, but a process's figures are made up from those of its threads. */
#define SUMMED(file_name, parser, reader) PLAIN(file_name, parser), CUSTOM(reader)
#define ELSEWHERE .name = NULL
#define AS_METHOD(id, word, refresh, traits, how) { how },

static const struct method {
	const char *name;
	path_fetcher *fetch;
	int (*store)(const struct contents *read, struct task *draft);
	int (*read)(struct collector *collector, struct proc_entry *proc, struct task *draft);
} methods[] = { PROC_FILES(AS_METHOD) };

static int read_file(struct collector *collector, struct proc_entry *proc, enum proc_file file,
		     struct task *draft)
{
	const struct method *method = &methods[file];
	struct contents read = { .units = collector->units, .last_texts = collector->last_texts };

	if (!method->name || (method->read && !draft->id.tid))
		return method->read ? method->read(collector, proc, draft) : -ENOTSUP;

	const struct proc_path path =
		proc_path(proc->pid, draft->id.tid ? draft->id.tid : proc->live_tid, method->name);
	const int result =
		reader_fetch(collector->reader, proc, file, path, method->fetch, &read.text);

	/* Only root may look, but zombies and kernel threads hold no files. */
	if (result == -EACCES && method->fetch == fetch_link && !task_has_memory(draft))
		return -ENODATA;
	if (result == -EACCES && method->fetch == fetch_count && !task_has_memory(draft))
		return store_lone_value(file, span_of("0"), draft);
	if (result < 0 && result != -E2BIG)
		return result;

	const int stored = method->store ? method->store(&read, draft)
					 : store_lone_value(file, read.text, draft);
	return stored < 0 ? stored : result;
}

static enum status status_of_read(int result)
{
	if (result == -E2BIG)
		return STATUS_PARTIAL;
	return result == -ENODATA ? STATUS_NONE : status_of_errno(result);
}

void proc_files_forget(struct task *draft, proc_file_set files)
{
	for (unsigned file = 0; files >> file; file++)
		if (files & PROC_FILE(file))
			draft->status[file] = STATUS_PENDING;
}

proc_file_set proc_files_missing(const struct task *task, proc_file_set wanted)
{
	proc_file_set missing = 0;

	wanted &= ~proc_files_with(REFRESH_BY_OWN_RULE) & (PROC_FILE(PROC_FILE_COUNT) - 1);
	for (unsigned file = 0; wanted >> file; file++)
		if (task->status[file] == STATUS_PENDING)
			missing |= PROC_FILE(file);
	return missing & wanted;
}

int proc_files_read(struct collector *collector, struct proc_entry *proc, proc_file_set wanted,
		    struct task *draft)
{
	const proc_file_set missing = proc_files_missing(draft, wanted);

	for (enum proc_file file = 0; missing >> file; file++) {
		if (!(missing & PROC_FILE(file)))
			continue;

		const int result =
			collector_check(collector, read_file(collector, proc, file, draft));
		if ((result == -ENOENT || result == -ESRCH) &&
		    proc_has_ended(collector->proc_fd, proc->pid, draft->id.tid))
			return -ESRCH;
		task_set_status(draft, file, status_of_read(result),
				proc_file_time_ns(collector, draft, collector->now_ns()));
	}
	return 0;
}
