/* The provider of ended processes. */
#pragma once

#include "collect/core/provider.h"
#include "ended_list.h"
#include "listener.h"
#include "pidfds.h"

struct exits {
	struct provider_context context;
	bool may_use_perf;
	bool is_asked;		   /* once it has been, the sources stay on */
	struct listener *listener; /* NULL until then */
	bool is_starting;	   /* work on the listener is under way */
	bool has_tried_taskstats;
	enum status untold; /* why there is no exit status */
	struct pidfds pidfds;
	size_t pidfd_room;

	struct snapshot *previous; /* the one that was published last */
	ended_entries gone;	   /* since the last list was made */
	int64_t taken_ns;	   /* when that was, since boot */
};

/* What is remembered about one process. */
struct exit_watch {
	bool has_pidfd;
	bool is_followed;
	bool is_zombie_read;
	bool has_status; /* from the `stat` of its zombie */
	uint16_t wait_status;
};

static inline struct exits *exits_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct exits, context);
}

static inline struct exit_watch *exit_watch_of(const struct exits *exits, struct proc_entry *proc)
{
	return context_process_state(&exits->context, proc);
}

/* exit_sources.c */
void exit_sources_open(struct provider_context *context, const struct live_options *options);
/* Starts those that the demand has come to need. */
void exit_sources_update(struct provider_context *context);
void exit_sources_see_process(struct provider_context *context, const struct task *process);
