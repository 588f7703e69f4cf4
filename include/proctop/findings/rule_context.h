/*
 * What the rules remember about one node. At each snapshot every rule looks at the interval, asks
 * for what it would need to know more, and reports the signs that it sees. A sign that lasts
 * becomes a finding.
 */
#pragma once

#include "proctop/derive/cgroup_totals.h"
#include "proctop/derive/row.h"
#include "proctop/findings/findings.h"

/* Smaller processes are too many, and matter too little, to be looked at while idle. */
#define LARGE_RSS (INT64_C(32) << 20)
#define GROUP_OF_NODE 1

struct rule_context;

/* What a sign is about: a process, or a group for which the process stands. */
struct finding_subject {
	const struct task *process; /* may be NULL for a group */
	uint64_t group; /* tells apart groups that are not just an allocation; otherwise 0 */
	const struct entity *allocation; /* a job, step or cgroup; may be NULL */
};

/* Something that a rule wants read. */
struct lead {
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
	ARRAY_OF(struct pending_finding) pending_findings; /* in the order of their keys */
	ARRAY_OF(struct lead) leads;			   /* in the order of a task_list */
	uint64_t searches;				   /* for stuck threads, so far */
};

struct rule {
	void (*examine)(struct rule_context *context);
	int raise_s; /* for how long the sign must last */
	int clear_s; /* and for how long it must be gone */
	/* No burst can feign the sign, so at a delay of `raise_s` or more one sample is enough. */
	bool trusts_one_sample;
	bool holds_back; /* the sign explains why a job leaves CPUs idle */
};

/* All zeros is an empty one. */
struct rule_context {
	/* An amendment replaces `present`, so findings follow from a sample's last snapshot. */
	struct finding_set past;
	struct finding_set present;
	struct growths growths;
	struct totals_list totals_list;

	/* While the rules run. */
	const struct interval *interval;
	const member_array *processes;
	member_array active; /* those that ran, or are in state D; no kernel threads */
	ARRAY_OF(const struct task *) large;
	member_array threaded; /* those whose threads were read; no kernel threads */
	enum finding_kind kind;
};

/* A limit that is harder to reach than to stay at. */
struct hysteresis {
	double to_raise;
	double to_keep;
};

/* After each snapshot of the node. When memory runs out, a sign counts as not seen. */
void rule_context_update(struct rule_context *context, const struct interval *interval,
			 const member_array *processes, bool is_new);
/* Leaves it empty. */
void rule_context_free(struct rule_context *context);

/* For the rules. */

/* Has these read for the next few seconds. */
void rule_context_want(struct rule_context *context, const struct task *task,
		       proc_file_set proc_files);
/* What the running rule had at the last sample; NULL if nothing. */
const struct pending_finding *rule_context_recall(const struct rule_context *context,
						  struct finding_subject subject);
double rule_context_threshold(const struct rule_context *context, struct finding_subject subject,
			      struct hysteresis hysteresis);
/* Where the figures have not been read anew: the last sample's sign, if any, still stands. */
void rule_context_repeat(struct rule_context *context, struct finding_subject subject);
/* The text begins with the concern's name. Returns NULL when memory runs out. */
__attribute__((format(printf, 4, 5))) struct pending_finding *
rule_context_report(struct rule_context *context, struct finding_subject subject,
		    const char *advice, const char *format, ...);
/* Earlier signs do not count toward the time of the one just reported. */
void rule_context_restart(const struct rule_context *context, struct pending_finding *pending);
/* Gives a number of the text to what rule_context_report() returned. Takes NULL too. */
void pending_finding_set(struct pending_finding *pending, enum finding_number which, double number);

/* Of the allocation that a sign is about; NULL where it has none, or that is no longer listed. */
const struct cgroup_totals *pending_finding_cgroup_totals(const struct pending_finding *pending,
							  const struct totals_list *totals_list,
							  const struct snapshot *now);
