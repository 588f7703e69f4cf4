/* Where snapshots come from. The consumer sets the pace and says what it needs. */
#pragma once

#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/base/error.h"
#include "proctop/model/demand.h"
#include "proctop/model/snapshot.h"
#include "proctop/model/timeline.h"

enum action_kind {
	ACTION_SIGNAL,
	ACTION_RENICE,
	ACTION_AFFINITY,
	ACTION_IO_PRIORITY,
};

/* As in ioprio_set(2), whose header older systems lack. */
enum io_class {
	IO_CLASS_NONE,
	IO_CLASS_REALTIME,
	IO_CLASS_BEST_EFFORT,
	IO_CLASS_IDLE,
};

#define IO_PRIORITY_LEVELS 8
#define IO_PRIORITY(class, level) ((class) << 13 | (level))
#define IO_PRIORITY_CLASS(priority) ((priority) >> 13)

struct action {
	enum action_kind kind;
	int argument;	 /* the signal, the nice value or the I/O priority */
	char cpus[2048]; /* a list such as "0,2-5"; empty for all that the task may use */
};

struct source;

struct source_ops {
	/* None of these four blocks. */

	/* Asks for the next sample. */
	void (*advance)(struct source *source);
	/* Replaces the demand. A snapshot with this serial, or a later one, follows. */
	int (*demand)(struct source *source, const struct demand *demand, uint64_t serial);
	/* 0 and the newest snapshot, -EAGAIN if there is no new one, or why a sample failed. */
	int (*take)(struct source *source, struct snapshot **snapshot);
	void (*close)(struct source *source);

	/* These may block. They use nothing of the source, so that they can outlive it. */

	/* They take a task of a local snapshot; -ESRCH if its PID now means another or none. */

	/* -ERANGE if the kernel has left out some of the CPUs. */
	int (*act)(struct task_id task, struct action action);
	/* Each variable ends in a NUL. -EFBIG if there are more than are given. */
	int (*read_environment)(struct task_id process, struct buffer *variables);
	int (*read_io_priority)(struct task_id task);
};

enum seek_kind {
	SEEK_BACK,    /* to the last sample at or before the time, or else to the first */
	SEEK_FORWARD, /* to the first at or after it, or else to the last */
};

/* For a source that can move in time. None of these blocks. */
struct seek_ops {
	/* take() then gives a lead-in and the sample, all at once; or -ENODATA, and stays put. */
	void (*seek)(struct source *source, int64_t wall_ns, enum seek_kind kind);
	void (*overview)(struct source *source, struct timeline *timeline);
	/* True, and the words, if a gap or damage has been passed since the last call. */
	bool (*news)(struct source *source, struct error *message);
	/* Says what the query made of the newest sample. NULL where the source knows that. */
	void (*annotate)(struct source *source, struct frame_summary frame_summary);
	/* Of a live source: takes a sample for its history, and stays at the one that is shown. */
	void (*sample_ahead)(struct source *source);
	/* Of recorded files: another source that plays them from their start. NULL without memory.
	 */
	struct source *(*copy)(struct source *source);
};

/* How a snapshot stands to those that the source gave before it. */
struct arrival {
	bool follows_break; /* a jump, a gap or a reboot: nothing may be derived across it */
	bool is_lead_in;    /* only there to start rates, trends and findings; more is ready */
	bool is_past;	    /* no demand can add to it */
};

struct source {
	const struct source_ops *ops;
	int ready_fd;		       /* readable when take() has something */
	const struct seek_ops *seeker; /* may be NULL */
	/* It needs no wait between samples, ignores demands, and ends in -ENODATA. */
	bool is_recorded;
	bool is_forward_only;	/* it reads a pipe, and cannot read anything again */
	struct arrival arrival; /* of the snapshot that was taken last */
};
