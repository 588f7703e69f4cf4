/* Where snapshots come from. The consumer sets the pace and says what it needs. */
#pragma once

#include <stdint.h>

#include "proctop/base/error.h"
#include "proctop/model/demand.h"
#include "proctop/model/snapshot.h"

enum action_kind {
	ACTION_SIGNAL,
	ACTION_RENICE,
};

struct action {
	enum action_kind kind;
	int argument; /* the signal, or the nice value */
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

	/* Acts on a task of a local snapshot; -ESRCH if its PID now means another or none. */
	int (*act)(struct task_id task, struct action action);
};

struct source {
	const struct source_ops *ops;
	int ready_fd; /* readable when take() has something */
};
