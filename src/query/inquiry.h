/*
 * What the rules remember about one node. At each snapshot every rule looks at the frame, asks for
 * what it would need to know more, and reports the signs that it sees. A sign that lasts becomes a
 * finding.
 */
#pragma once

#include "proctop/query/findings.h"
#include "proctop/query/row.h"
#include "tenancy.h"

/* Smaller processes are too many, and matter too little, to be looked at while idle. */
#define LARGE_RSS (INT64_C(32) << 20)
#define GROUP_OF_NODE 1

struct inquiry;

/* What a sign is about: a process, or a group for which the process stands. */
struct concern {
	const struct task *process; /* may be NULL for a group */
	uint64_t group;		    /* tells apart groups that are not just a holder; otherwise 0 */
	const struct item *holder;  /* a job, step or cgroup; may be NULL */
};

/* Something that a rule wants read. */
struct lead {
	pid_t pid;
	pid_t tid;
	origin_set origins;
	int64_t until_ns;
};

/* A sign, from when it was first seen. */
struct suspicion {
	struct finding finding;
	struct task *process;	  /* held, so that a selection can be applied after its end */
	struct text *holder_name; /* held too */
	enum item_kind holder_kind;
	int holder_number;
	bool is_raised;
	bool is_past_event; /* it stays when its process or job has ended */
	double tally;	    /* the rule's own */
	pid_t tid;	    /* likewise */
	int64_t event_ns;   /* likewise */
	int64_t first_ns;
	int64_t last_ns;
};

struct dossier {
	ARRAY_OF(struct suspicion) suspicions; /* in the order of their keys */
	ARRAY_OF(struct lead) leads;	       /* in the order of a task_list */
	uint64_t searches;		       /* for stuck threads, so far */
};

struct rule {
	void (*examine)(struct inquiry *inquiry);
	int raise_s; /* for how long the sign must last */
	int clear_s; /* and for how long it must be gone */
	/* No burst can feign the sign, so at a delay of `raise_s` or more one sample is enough. */
	bool trusts_one_sample;
	bool holds_back; /* the sign explains why a job leaves CPUs idle */
};

/* All zeros is an empty one. */
struct inquiry {
	/* An amendment replaces `present`, so findings follow from a sample's last snapshot. */
	struct dossier past;
	struct dossier present;
	struct growths growths;
	struct tenancies tenancies;

	/* While the rules run. */
	const struct frame *frame;
	const member_array *processes;
	member_array active; /* those that ran, or are in state D; no kernel threads */
	ARRAY_OF(const struct task *) large;
	member_array threaded; /* those whose threads were read; no kernel threads */
	enum finding_kind kind;
};

/* A limit that is harder to reach than to stay at. */
struct bar {
	double to_raise;
	double to_keep;
};

/* After each snapshot of the node. When memory runs out, a sign counts as not seen. */
void inquiry_update(struct inquiry *inquiry, const struct frame *frame,
		    const member_array *processes, bool is_new);
/* Leaves it empty. */
void inquiry_free(struct inquiry *inquiry);

/* For the rules. */

/* Has these read for the next few seconds. */
void inquiry_want(struct inquiry *inquiry, const struct task *task, origin_set origins);
/* What the running rule had at the last sample; NULL if nothing. */
const struct suspicion *inquiry_recall(const struct inquiry *inquiry, struct concern concern);
double inquiry_bar(const struct inquiry *inquiry, struct concern concern, struct bar bar);
/* Where the figures have not been read anew: the last sample's sign, if any, still stands. */
void inquiry_repeat(struct inquiry *inquiry, struct concern concern);
/* The text begins with the concern's name. Returns NULL when memory runs out. */
__attribute__((format(printf, 4, 5))) struct suspicion *inquiry_report(struct inquiry *inquiry,
								       struct concern concern,
								       const char *advice,
								       const char *format, ...);
/* Earlier signs do not count toward the time of the one just reported. */
void inquiry_restart(const struct inquiry *inquiry, struct suspicion *suspicion);
/* Gives a number of the text to what inquiry_report() returned. Takes NULL too. */
void suspicion_set(struct suspicion *suspicion, enum finding_number which, double number);

/* Of the holder that a sign is about; NULL where it has none, or that is no longer listed. */
const struct tenancy *suspicion_tenancy(const struct suspicion *suspicion,
					const struct tenancies *tenancies,
					const struct snapshot *now);
