/* The node's figures: for the header, the Node and Hosts views, and `system` in JSON. */
#pragma once

#include "proctop/derive/process_index.h"

/* The metrics as they are shown: counters as rates, and with those that are derived. */
enum figure {
#define AS_ENUM(id, ...) FIGURE_##id,
	LISTED_METRICS(AS_ENUM) FIGURE_COUNT
#undef AS_ENUM
};

struct summary {
	struct value figures[FIGURE_COUNT];
	double cpus_in_mean; /* over several nodes: those that the CPU figures cover */
};

/* The per cent of one CPU's time. */
struct cpu_load {
	int number;
	struct value busy;
	struct value user;
	struct value system;
	struct value iowait;
	struct value steal;
};

void summary_init(struct summary *summary);
void summary_update(struct summary *summary, const struct interval *interval,
		    const struct process_index *processes);
/* Takes one more node into the summary of several. */
void summary_add(struct summary *all, const struct summary *node, bool is_first);
const char *figure_name(enum figure figure);
enum metric_type figure_type(enum figure figure);

size_t summary_cpu_count(const struct interval *interval);
struct cpu_load summary_cpu_load(const struct interval *interval, size_t index);
/* The per cent of their time that some CPUs have spent in one state. */
struct value summary_cpu_state(const struct interval *interval, size_t first, size_t count,
			       enum cpu_field state);
