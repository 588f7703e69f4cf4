/*
 * A provider is a source of data for the live snapshots. It owns its state, and sees the collector
 * only through its context. Its functions are called one at a time, run to their end, and must not
 * block: it asks for a quick read, or submits work to the pool, and is called back with the result.
 */
#pragma once

#include "collect/pool/pool.h"
#include "proc_table.h"
#include "proctop/base/buffer.h"
#include "proctop/collect/live.h"
#include "proctop/model/demand.h"
#include "proctop/procfs/host_files.h"
#include "proctop/procfs/task_files.h"

/* No value that can change while a task sleeps gets older than this. */
#define OLDEST_VALUE_NS INT64_C(30000000000)
/* /proc/stat has a line for each CPU and a number for each interrupt. */
#define HOST_FILE_LIMIT ((size_t)16 << 20)

/* A recorder runs for months, so it reads a sleeper in one sample of 30, but within five minutes.
 */
static inline int64_t oldest_sleeper_ns(const struct demand *demand)
{
	return demand->of_all & PROC_FILE(FROM_RECORDER)
		       ? CLAMP(30 * demand->delay_ns, OLDEST_VALUE_NS, 10 * OLDEST_VALUE_NS)
		       : OLDEST_VALUE_NS;
}

/* What spares the scan of the processes some work, where a provider knows it. */
struct scan_hints {
	struct births births;
	bool hides_others;
};

/* The first member of a provider's state. */
struct provider_context {
	int root_fd;
	int proc_fd;
	bool is_local; /* the PIDs are ours to ask the kernel about */
	struct kernel_units units;
	int64_t (*now_ns)(void);

	uint64_t sample; /* counts from 1 */
	int64_t sample_ns;
	const struct demand *demand;
	struct proc_table *procs;
	struct scan_hints *hints;

	/* The rest is the collector's. */
	const struct provider *provider;
	struct collector *collector;
	size_t process_offset;
	int64_t due_ns;
	proc_file_set stuck; /* the files whose quick reads hang */
};

/* Any of the functions may be NULL. */
struct provider {
	/* Both start as zeros; a process's state does so again when its PID is reused. */
	size_t state_size;
	size_t process_state_size;
	bool process_state_is_rare; /* it takes memory only once context_rare_state() asks for it */
	int64_t period_ns;	    /* the least time between two calls of sample() */

	void (*open)(struct provider_context *context, const struct live_options *options);
	/* While this is false, sample(), update() and publish() are not called. */
	bool (*is_wanted)(const struct demand *demand);
	/* As a sample begins, before the processes are read. */
	void (*sample)(struct provider_context *context);
	/* For each process whose quick files have just been read. */
	void (*see_process)(struct provider_context *context, const struct task *process);
	/* After the processes are read, and when work has finished or the demand has changed. */
	void (*update)(struct provider_context *context);
	void (*publish)(struct provider_context *context, struct snapshot *snapshot);
	/* Once no work is left; later providers close first. */
	void (*close)(struct provider_context *context);
};

/* Begins a provider's definition. clang warns of a global that was not declared first. */
#define DEFINE_PROVIDER(name)                         \
	extern const struct provider name##_provider; \
	const struct provider name##_provider

/* In the order in which they are called, and then NULL. */
extern const struct provider *const providers[];

/* A shortage of memory or descriptors costs this sample. Passes `result` on. */
int context_check(struct provider_context *context, int result);
bool context_has_failed(const struct provider_context *context);
/* The context of another provider. */
struct provider_context *context_of(const struct provider_context *context,
				    const struct provider *other);

/* Processes */

/* Its record in the last snapshot of the sample before; NULL if it had none. */
const struct task *context_earlier_record(const struct provider_context *context,
					  struct task_id id);

static inline void *context_process_state(const struct provider_context *context,
					  struct proc_entry *proc)
{
	return (char *)proc + context->process_offset;
}

/* NULL when memory runs out. */
void *context_rare_state(struct provider_context *context, struct proc_entry *proc);

typedef void want_handler(struct provider_context *context, struct proc_entry *proc,
			  struct want want);
/* Calls `handle` for each process of which `file` is asked. */
void context_each_wanted(struct provider_context *context, enum proc_file file,
			 want_handler *handle);
/* The same, for only those that the demand names. */
void context_each_named(struct provider_context *context, enum proc_file file,
			want_handler *handle);
/*
 * As context_each_wanted() at a sample's first update. Later it leaves out the processes for which
 * nothing has changed: it takes the named ones, and those whose slow read has just ended.
 */
void context_each_changed(struct provider_context *context, enum proc_file file,
			  want_handler *handle);
/* Stores a draft that began as task_copy() of the process's record, and clears the draft. */
void context_commit(struct provider_context *context, struct proc_entry *proc, struct task *draft);

/* Quick reads: made in order, as soon as the provider's function has returned. */

enum {
	QUICK_DATA_LIMIT = 640
};

/* With neither `path` nor `call`, it only has `finish` called after the reads before it. */
struct quick_read {
	/* `result` is -EWOULDBLOCK where the read hangs. `text` lasts until this returns. */
	void (*finish)(struct provider_context *context, const struct quick_read *read, int result,
		       struct span text);
	struct proc_entry *proc; /* NULL for a file of the host */
	/* Not tried again while it hangs: an enum proc_file, or the provider's number below 32. */
	unsigned file;
	const char *path; /* in the process's folder, or in /proc */
	int *kept_fd;	  /* where a file of the host stays open, or -1; NULL to close it */
	/*
	 * In place of a path. It may use only `scratch`, which becomes `text`, the context's
	 * descriptors, and a copy of the `size` bytes at `data`, which is copied back unless the
	 * call hangs.
	 */
	void (*call)(void *data, struct buffer *scratch);
	void *data;
	size_t size;
};

void context_read(struct provider_context *context, struct quick_read read);

/* Slow reads, on the pool */

void context_submit(struct provider_context *context, struct work *work,
		    const struct work_ops *ops);

/* A slow read of one process, which has at most one at a time. The first member of its own data. */
struct process_work {
	struct work work;
	int proc_fd;
	struct task_id id;
	pid_t live_tid;
	int result;
	int64_t read_ns;
	int64_t (*now_ns)(void);
};

/* Allocates `size` zeroed bytes and takes the process's slot; NULL when memory runs out. */
void *process_work_new(struct provider_context *context, struct proc_entry *proc, size_t size);
struct proc_path process_work_path(const struct process_work *work, const char *name);
/* For the end of run(). */
void process_work_done(struct process_work *work, int result);
/* For the start of finish(): frees the slot. NULL where the process has ended meanwhile. */
struct proc_entry *process_work_claim(struct process_work *work, struct provider_context *context);
