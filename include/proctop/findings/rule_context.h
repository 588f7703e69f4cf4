/*
 * What the rules remember about one node. At each snapshot every rule looks at the interval, asks
 * for what it would need to know more, and reports the signs that it sees. A sign that lasts
 * becomes a finding.
 */
#pragma once

#include "proctop/derive/cgroup_totals.h"
#include "proctop/derive/interval.h"
#include "proctop/findings/findings.h"

/* Something that a rule wants read. */
struct wanted_read {
	pid_t pid;
	pid_t tid;
	proc_file_set proc_files;
	int64_t until_ns;
};

/* A sign, from when it was first seen. */
struct pending_finding {
	struct finding finding;
	struct task *process;	      /* held, so that a selection can be applied after its end */
	struct text *allocation_name; /* held too */
	enum entity_kind allocation_kind;
	int allocation_number;
	bool is_raised;
	bool is_past_event; /* it stays when its process or job has ended */
	double tally;	    /* the rule's own */
	pid_t tid;	    /* likewise */
	int64_t event_ns;   /* likewise */
	int64_t first_ns;
	int64_t last_ns;
};

struct finding_set {
	ARRAY_OF(struct pending_finding) all;	   /* in the order of their keys */
	ARRAY_OF(struct wanted_read) wanted_reads; /* in the order of a task_list */
	uint64_t searches;			   /* for stuck threads, so far */
};

/* A process in which no thread was in state D. None can enter that state without running. */
struct cleared_process {
	struct task_id id;
	int64_t cpu_ns;
};

typedef ARRAY_OF(struct cleared_process) cleared_array;

/* All zeros is an empty one. */
struct rule_context {
	/* An amendment replaces `present`, so findings follow from a sample's last snapshot. */
	struct finding_set past;
	struct finding_set present;
	struct growths growths;
	struct totals_list totals_list;
	cleared_array cleared; /* in rising order of pid */

	/* While the rules run. */
	const struct interval *interval;
	const struct process_index *index;
	const member_array *processes;
	member_array
		active; /* those that did more than poll, or are in state D; no kernel threads */
	ARRAY_OF(const struct task *) large;
	ARRAY_OF(const struct task *) waiting; /* those whose wait was read, or that are stopped */
	member_array threaded; /* those whose threads were read; no kernel threads */
	bool is_new;	       /* the snapshot is no amendment */
	enum finding_kind kind;
};

/* After each snapshot of the node. When memory runs out, a sign counts as not seen. */
void rule_context_update(struct rule_context *context, const struct interval *interval,
			 const struct process_index *processes, bool is_new);
/* Leaves it empty. */
void rule_context_free(struct rule_context *context);

/* The totals of the allocation that a sign is about; NULL where it has none, or that is no longer
 * listed. */
const struct cgroup_totals *pending_finding_totals(const struct pending_finding *pending,
						   const struct totals_list *totals_list,
						   const struct snapshot *now);
