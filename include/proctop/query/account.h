/* The account of a whole run or period, gathered sample by sample in bounded memory. */
#pragma once

#include "proctop/model/job_record.h"
#include "proctop/model/wait.h"
#include "proctop/query/account_profile.h"
#include "proctop/query/series.h"
#include "proctop/query/tally.h"
#include "proctop/query/usage.h"

enum tally_id {
	TALLY_USERS,
	TALLY_JOBS,
	TALLY_PROGRAMS,
	TALLY_NODES,
	TALLY_RANKS,
	TALLY_COUNT,
};

/*
 * What is followed over time: id, name in JSON, title, unit, and where query/account/nodes.c gets
 * it. The figures of a node hold other users' work, so only a node's account has them.
 */
/* clang-format off */
#define ACCOUNT_SERIES(X) \
	X(NODE_CPUS_BUSY,  "node_cpus_busy",  "CPUs busy on the node", UNIT_RATIO,     busy_cpus, 0) \
	X(CPUS,            "cpus",            "CPUs used",             UNIT_RATIO,     flow_rate, FLOW_CPU) \
	X(CPU_WAIT,        "cpus_waiting",    "Waiting for a CPU",     UNIT_RATIO,     flow_rate, FLOW_CPU_WAIT) \
	X(CPU_ALLOC,       "cpu_alloc",       "CPUs allocated",        UNIT_COUNT,     job_column, 0) \
	X(NODE_CPUS,       "node_cpus",       "CPUs of the node",      UNIT_COUNT,     node_figure, FIGURE_CPUS) \
	X(LOAD,            "load_1",          "Load average",          UNIT_RATIO,     node_figure, FIGURE_LOAD_1) \
	X(PSS,             "pss",             "PSS",                   UNIT_MEMORY,    summed_pss, 0) \
	X(RSS,             "rss",             "RSS",                   UNIT_MEMORY,    summed_rss, 0) \
	X(MEM_CHARGED,     "mem_charged",     "Charged to its cgroup", UNIT_MEMORY,    job_column, 0) \
	X(MEM_LIMIT,       "mem_limit",       "Limit",                 UNIT_MEMORY,    job_column, 0) \
	X(MEM_USED,        "mem_used",        "Memory used on the node", UNIT_MEMORY,  node_figure, FIGURE_MEM_USED) \
	X(MEM_TOTAL,       "mem_total",       "Memory of the node",    UNIT_MEMORY,    node_figure, FIGURE_MEM_TOTAL) \
	X(SWAP_USED,       "swap_used",       "Swap used",             UNIT_MEMORY,    node_figure, FIGURE_SWAP_USED) \
	X(GPUS_BUSY,       "gpus_busy",       "GPUs busy",             UNIT_RATIO,     gpu_figure, 0) \
	X(GPU_ALLOC,       "gpu_alloc",       "GPUs at hand",          UNIT_COUNT,     gpu_figure, 0) \
	X(GPU_MEM,         "gpu_mem",         "GPU memory used",       UNIT_MEMORY,    gpu_figure, 0) \
	X(READ,            "read",            "Read",                  UNIT_BYTE_RATE, flow_rate, FLOW_READ) \
	X(WRITE,           "write",           "Written",               UNIT_BYTE_RATE, flow_rate, FLOW_WRITE) \
	X(DISK_READ,       "disk_read",       "From disk",             UNIT_BYTE_RATE, flow_rate, FLOW_DISK_READ) \
	X(DISK_WRITE,      "disk_write",      "To disk",               UNIT_BYTE_RATE, flow_rate, FLOW_DISK_WRITE) \
	X(NODE_DISK_READ,  "node_disk_read",  "Read from the node's disks",  UNIT_BYTE_RATE, node_figure, FIGURE_DISK_READ) \
	X(NODE_DISK_WRITE, "node_disk_write", "Written to the node's disks", UNIT_BYTE_RATE, node_figure, FIGURE_DISK_WRITE) \
	X(NET_IN,          "net_in",          "Received by the node",  UNIT_BYTE_RATE, node_figure, FIGURE_NET_IN) \
	X(NET_OUT,         "net_out",         "Sent by the node",      UNIT_BYTE_RATE, node_figure, FIGURE_NET_OUT) \
	X(TCP_IN,          "tcp_in",          "Received over TCP",     UNIT_BYTE_RATE, flow_rate, FLOW_TCP_IN) \
	X(TCP_OUT,         "tcp_out",         "Sent over TCP",         UNIT_BYTE_RATE, flow_rate, FLOW_TCP_OUT)
/* clang-format on */

enum series_id {
#define AS_ENUM(id, ...) SERIES_##id,
	ACCOUNT_SERIES(AS_ENUM)
#undef AS_ENUM
	SERIES_COUNT
};

struct figure_label {
	const char *name;
	const char *title;
	enum unit unit;
};

const struct figure_label *series_label(enum series_id id);
const struct figure_label *flow_label(enum flow flow);

/* The names are those of JSON. */
#define ENDING_KINDS(X)                   \
	X(NONE, "")                       \
	X(RUNNING, "running")             \
	X(UNKNOWN, "unknown")             \
	X(SUCCEEDED, "succeeded")         \
	X(FAILED, "failed")               \
	X(CRASHED, "crashed")             \
	X(OUT_OF_MEMORY, "out_of_memory") \
	X(TIME_LIMIT, "time_limit")       \
	X(CANCELLED, "cancelled")         \
	X(KILLED, "killed")

enum ending_kind {
#define AS_ENUM(id, name) ENDING_##id,
	ENDING_KINDS(AS_ENUM)
#undef AS_ENUM
};

/* How a job or a command ended, and why. */
struct ending {
	enum ending_kind kind;
	struct value exit_status; /* as a shell reports it */
	struct value exit_signal;
	char headline[80];
	char cause[900];
};

/* What to ask for next time. A figure is 0 where the request is better left as it was. */
struct fit {
	char no_advice[200]; /* empty where there is advice */
	char line[120];
	char remarks[600];
	double cpus_per_task;
	double mem;
	double mem_by_rss; /* where the site may sum RSS, and that needs more */
	double time_s;
	struct value gpus; /* on each node; it may be 0 */
};

/* An ended process that the account keeps. */
struct ended_process {
	struct task *task;
	struct text *user;
	struct text *host;
	int64_t wall_ns;
};

typedef ARRAY_OF(struct ended_process) ended_process_array;

enum account_subject {
	ACCOUNT_OF_NODE,
	ACCOUNT_OF_SELECTION,
	ACCOUNT_OF_JOB,
	ACCOUNT_OF_COMMAND,
};

/* What is known beside the samples. */
struct account_context {
	struct job_record record;
	struct site_rules site;
	bool is_interim; /* a later report is to replace this one */

	/* Of a command. */
	const char *command_line;
	const struct usage *usage;
	const struct outcome *outcome; /* NULL while it runs */
	const struct verdict *verdict;
	struct task_place place;
	const struct account_profile *profile; /* NULL unless one was asked for */
	const struct need *node_need; /* NULL while other tasks of its step run on the node */
};

enum {
	ACCOUNT_NOTE_LIMIT = 8
};

/* It points into the account, and lasts until that takes another sample. */
struct account_result {
	enum account_subject subject;
	const struct spec *spec;
	char title[320];
	char hosts[160];
	size_t node_count; /* on which something ran */
	const char *job;   /* NULL unless it is of one */
	const char *user;  /* likewise */
	int64_t begin_ns;
	int64_t end_ns;
	double interval_s; /* the longest between samples */

	struct ending ending;
	struct value elapsed;
	struct value time_limit;
	struct value flows[FLOW_COUNT];
	const struct verdict *verdict; /* of a command that has ended; otherwise NULL */
	const struct account_profile *profile;
	struct value cpus_mean;
	struct value cpus_peak;
	struct value cpu_alloc;
	struct value rss_peak;
	struct value pss_peak;
	struct value rss_largest;
	/* These two are of the node that came nearest to its limit. */
	struct value mem_needed;
	struct value mem_limit;
	struct gpu_verdict gpus;
	struct site_rules site;
	struct fit fit;

	const struct time_series *series;    /* by series_id */
	const struct tally *tallies;	     /* by tally_id, each in the order to be shown */
	double time_shares[WAIT_KIND_COUNT]; /* in per cent */
	enum status time_status;	     /* partial where the causes of waits are unknown */
	finding_array findings;		     /* the earliest first */
	const ended_process_array *ended;    /* those that died first, and then by CPU time */
	struct value ended_count;
	size_t died_count;     /* by a signal other than that of a broken pipe */
	bool has_exit_records; /* false for a recording that holds only samples */
	bool is_past;
	size_t note_count;
	char notes[ACCOUNT_NOTE_LIMIT][240];
};

struct account;

/* Makes a query with this spec read what account_observe() needs, and no more. */
void account_shape_spec(struct spec *spec, bool is_replay);
/* NULL when memory runs out. `usage` is that of a command, which its owner keeps; or NULL. */
struct account *account_new(const struct spec *spec, const struct usage *usage);
void account_free(struct account *account);
/* Once for each sample that has one before it. */
int account_observe(struct account *account, const struct query *query);

/* Changes when something has happened that a report should not be without. */
uint64_t account_news(const struct account *account);
bool account_has_seen_processes(const struct account *account);
/* In the last sample of any node, though that node be down by now. */
bool account_has_processes(const struct account *account);
/* The id to ask Slurm about; NULL unless the account is of one job of Slurm's, or may be. */
const char *account_slurm_job(const struct account *account);
/* Whether the record is of the job that was sampled, and not of another with its number. */
bool account_matches_record(const struct account *account, const struct job_record *record);

/* Free the result after a failure too. */
int account_conclude(struct account *account, const struct account_context *context,
		     struct account_result *result);
void account_result_free(struct account_result *result);
const char *ending_kind_name(enum ending_kind kind);
