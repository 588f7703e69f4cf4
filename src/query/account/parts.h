/* The state of an account, and the steps that fill and conclude it. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/query/account.h"

/* A selected process, as it stands in its rows. */
struct counted_process {
	struct task *task;		     /* held; the record that the sums below are of */
	struct tally_row *rows[TALLY_COUNT]; /* NULL where it has none */
	double rss;
	double pss;
	bool lacks_pss;
	bool owes_cpu; /* what it had used before it was first selected is not counted yet */
	bool owes_io;
};

/* The record is here too, so that a process that has not changed costs no cache miss. */
struct process_slot {
	const struct task *task;
	struct counted_process *process;
};

typedef ARRAY_OF(struct process_slot) process_slot_array;

struct memory_sample {
	double rss;
	double pss;
	int64_t time_ns;
};

struct account_node {
	uint64_t host_id;
	struct tally_row *row;
	process_slot_array slots; /* in rising order of pid */
	process_slot_array spare;
	member_array listed; /* the same processes; left empty in the account of a node */

	bool has_living; /* zombies aside */

	int64_t sampled_ns;
	int64_t wall_ns;       /* of that sample */
	int64_t first_boot_ns; /* a process that started earlier has a past that is not sampled */
	int64_t interval_ns;

	/* Rates are taken over a stretch of samples, as CPU times come in ticks. */
	struct gathered stretch[FLOW_COUNT];
	double stretch_s;
	struct value rates[FLOW_COUNT];
	/* CPUs that it used or waited for, over longer stretches: waits are booked in lumps. */
	double demand_cpu_s;
	double demand_s;
	double demand_peak;
	struct value values[SERIES_COUNT]; /* at its last sample */

	double wait_ns[WAIT_KIND_COUNT]; /* of this sample, by weight */
	double watched_ns;

	struct usage usage; /* of a selection that is no command */
	struct gathered cpu_alloc;
	struct gathered mem_limit;
	double cgroup_cpu_s;
	struct memory_sample last_memory;   /* of the last sample that had a process */
	struct memory_sample recent_memory; /* the most, of that and those shortly before it */
	size_t ranks;			    /* the most at one time */

	/* From the kernel's peaks of the processes that have ended. */
	double largest_rss;
	double summed_peaks;	   /* of those that a sample had */
	double brief_peaks;	   /* the most of those that came and went within one interval */
	double last_interval_rise; /* above their last samples, of those that ended last */
	bool lacks_peaks;
};

struct account {
	const struct spec *spec;
	const struct usage *command_usage;
	bool is_of_node;
	bool is_past;
	bool is_filtered; /* the recorder took only some processes */
	bool counts_past; /* what a process used before the first sample belongs in it */

	ARRAY_OF(struct account_node *) nodes;
	struct tally tallies[TALLY_COUNT];
	tally_row_array changed;
	struct time_series series[SERIES_COUNT];
	const struct column *series_columns[SERIES_COUNT];
	const struct column *tcp_columns[2];
	const struct column *rank_column;
	member_array just_ended;
	bool has_failed; /* for lack of memory, in this sample */

	/* Wall times. */
	int64_t first_ns;
	int64_t last_ns;
	int64_t rates_until_ns;
	int64_t first_start_ns; /* of a selected process; 0 until there is one */
	int64_t last_seen_ns;
	double longest_interval_s;
	double unseen_s; /* of intervals in which a process ended with no record of its last use */
	size_t gaps;
	bool has_processes;

	double wait_ns[WAIT_KIND_COUNT];
	double asleep_s; /* stands in for those, where they were not read */

	finding_array findings;
	ended_process_array ended;
	double ended_count;
	size_t died_count;
	double exits_lost;
	bool has_exit_records;
	uint64_t news;

	struct ended_process leader; /* the batch script, or else the first process; no task yet */
	struct text *job_id;	     /* as the node knows it */
	bool has_process_outside_jobs;
	bool has_batch_step;
	bool has_parallel_steps;
	bool has_step_launcher; /* srun or mpirun */
	char launcher[16];	/* any other program that starts work out of sight */
	struct text *own_user;	/* who runs the command */
	uid_t own_uid;
};

/* A member's record is const, but for its count of references. */
static inline struct task *hold_record(const struct task *task)
{
	const union {
		const struct task *lent;
		struct task *held;
	} record = { task };

	return task_hold(record.held);
}

/* A recording may claim any time. Two of these can be added. */
static inline int64_t bounded_ns(int64_t ns)
{
	return CLAMP(ns, 0, INT64_MAX / 2);
}

/* One node's part of a sample. */
struct node_sample {
	struct account *account;
	struct account_node *node;
	const struct query *query;
	const struct query_host *host;
	const struct interval *interval;
};

/* account.c: NULL unless the selection is all of one job. */
const struct tally_row *account_only_job(const struct account *account);

/* nodes.c */
/* Takes the node's new sample. True if it has completed a stretch. */
bool account_node_observe(const struct node_sample *sample);
struct value account_node_value(const struct node_sample *sample, enum series_id id);
void account_node_free(struct account_node *node);
const struct usage *account_node_usage(const struct account *account,
				       const struct account_node *node);

/* processes.c */
void account_count_living(const struct node_sample *sample);
/* Before the living, so that it still finds what the last sample had of the process. */
void account_count_ended(const struct node_sample *sample, const struct member *ended);
/* With a negative start time, whichever has the PID. */
const struct counted_process *account_find_process(const struct account_node *node,
						   struct task_id id);
void account_release_processes(struct account_node *node);
/* The name that the node has for a process's user; NULL if it has none. */
struct text *user_name_of(const struct snapshot *now, const struct task *process);

/* events.c */
void account_note_ended(const struct node_sample *sample, const member_array *ended);
void account_note_program(const struct node_sample *sample, const struct task *process);
bool account_takes_finding(const struct node_sample *sample, const struct finding *finding);
void account_keep_finding(const struct node_sample *sample, const struct finding *raised);
void account_sort_ended(struct account *account);
void ended_process_clear(struct ended_process *ended);

/* ending.c */
/* Once the result has its figures. */
void ending_judge(const struct account *account, const struct account_context *context,
		  struct account_result *result);
/* The first process that died with work undone; NULL if there is none. */
const struct ended_process *ending_casualty(const struct account_result *result);

/* fit.c */
void fit_advise(const struct account *account, const struct account_context *context,
		struct account_result *result);

/* result.c */
/* The closing summary's arithmetic, for one node's part. */
struct verdict account_node_verdict(const struct account *account, const struct account_node *node,
				    const struct account_context *context, double elapsed_s);
/* Whether a node went out of sight while its processes, and others, ran on. */
bool account_lacks_nodes(const struct account *account);
/* Whether the samples reach from the job's start to its end. */
bool account_spans_run(const struct account *account, const struct account_context *context,
		       const struct account_result *result);
