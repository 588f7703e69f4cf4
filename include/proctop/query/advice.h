/* The allocation to ask for next time, or why there is none to advise. */
#pragma once

#include "proctop/query/footprint.h"

/* What a site holds against --mem. */
enum memory_measure {
	MEASURE_UNKNOWN,
	MEASURE_CHARGE, /* a cgroup's, or summed PSS, or nothing */
	MEASURE_RSS,
	MEASURE_NOSHARE,
};

struct site_rules {
	enum memory_measure measure;
	double vsize_factor; /* the address space allowed, as a multiple of --mem; 0 for any */
};

/* Why a run says nothing about the next one. */
enum doubt {
	DOUBT_NONE,
	DOUBT_FAILED,
	DOUBT_OOM_KILL,
	DOUBT_LAUNCHER, /* it had work done by processes that are not its descendants */
	DOUBT_LEFT_RUNNING,
	DOUBT_UNSAMPLED,
	DOUBT_OTHER_TASK,
};

/* What one task needed, or all of a step's tasks on a node. */
struct need {
	enum doubt doubt;
	double cpus; /* for each task */
	struct footprint memory;
};

/* Of a step of several tasks, each under a proctop of its own. All zeros for a lone command. */
struct task_place {
	unsigned rank;
	unsigned tasks;
	unsigned tasks_on_node;
};

/* For DOUBT_LAUNCHER, what follows the launcher's name. */
const char *doubt_reason(enum doubt doubt);
double cpus_to_ask_for(double most_used);
/* As --mem takes it: "2432M", "9G". */
struct label memory_limit_label(double bytes);

void need_add_task(struct need *all, const struct need *task);
/* In bytes, with a margin and rounded up. */
double need_memory_limit(const struct need *need, struct site_rules site);
/* The same if the site should sum RSS; 0 if it is known not to, or if that limit would do too. */
double need_rss_limit(const struct need *need, struct site_rules site);

/* Whether a program starts work on other nodes, or has a daemon start it. */
bool program_is_launcher(const char *name, const char *parent, bool has_other_nodes);
