/* How a job or a command ended, and why: from its exit, Slurm's record, and what the samples saw.
 */
#include <signal.h>
#include <string.h>

#include "parts.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"
#include "proctop/derive/rates.h"
#include "proctop/model/ended.h"
#include "proctop/model/task_name.h"

/* A process with this share of the CPU time or of the memory was part of the work. */
#define WORKER_SHARE 0.1
#define NEAR_LIMIT 0.9

enum {
	SHELL_SIGNAL_BASE = 128
};

struct end_evidence {
	const struct account *account;
	const struct account_context *context;
	const struct account_result *result;
	const struct job_record *record;
	const struct ended_process *casualty; /* may be NULL */
	bool has_failed;
	int signal; /* that ended it, its script's last command, or the casualty; or 0 */
	struct ending *ending;
};

const char *ending_kind_name(enum ending_kind kind)
{
	static const char *const names[] = {
#define AS_NAME(id, name) name,
		ENDING_KINDS(AS_NAME)
#undef AS_NAME
	};

	return names[kind];
}

static bool is_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGSYS || signal == SIGTRAP;
}

static int signal_of(const struct ended_process *ended)
{
	return (int)ended_exit_signal(ended->task).number;
}

static bool was_worker(const struct account_result *result, const struct task *task)
{
	return seconds(task_field(task, FIELD_CPU_TIME)) >
		       WORKER_SHARE * result->flows[FLOW_CPU].number &&
	       task_field(task, FIELD_CPU_TIME) > NS_PER_S / 10;
}

static bool was_large(const struct account_result *result, const struct task *task)
{
	return (double)task_field(task, FIELD_RSS_PEAK) > result->rss_largest.number / 2 &&
	       task_field(task, FIELD_RSS_PEAK) > 32 << 20;
}

/* When one rank crashes, the others are killed after it. */
const struct ended_process *ending_casualty(const struct account_result *result)
{
	const struct ended_process *first = NULL;

	for (size_t i = 0; i < result->ended->count; i++) {
		const struct ended_process *ended = &result->ended->items[i];
		const int signal = signal_of(ended);
		const bool has_failed =
			signal ? signal != SIGPIPE : ended_exit_status(ended->task).number > 0;

		if (!is_crash(signal) && !(has_failed && (was_worker(result, ended->task) ||
							  was_large(result, ended->task))))
			continue;
		if (!first || is_crash(signal) > is_crash(signal_of(first)) ||
		    (is_crash(signal) == is_crash(signal_of(first)) &&
		     ended->wall_ns < first->wall_ns))
			first = ended;
	}
	return first;
}

#define SAY(evidence, ...) \
	string_append((evidence)->ending->cause, sizeof(evidence)->ending->cause, __VA_ARGS__)

static void conclude(const struct end_evidence *evidence, enum ending_kind kind,
		     const char *headline)
{
	evidence->ending->kind = kind;
	span_copy(span_of(headline), evidence->ending->headline, sizeof evidence->ending->headline);
}

static struct label bytes(double number)
{
	return units_bytes(number, MEMORY_UNIT_AUTO);
}

static void say_signal(const struct end_evidence *evidence, int signal)
{
	if (signal_name(signal))
		SAY(evidence, "SIG%s (signal %d)", signal_name(signal), signal);
	else
		SAY(evidence, "signal %d", signal);
}

static void say_casualty(const struct end_evidence *evidence)
{
	const struct ended_process *ended = evidence->casualty;

	if (!ended)
		return;

	const int signal = signal_of(ended);
	const struct value peak = task_gauge(ended->task, FIELD_RSS_PEAK);
	SAY(evidence, "%s ", task_name(ended->task).text);
	if (signal) {
		SAY(evidence, is_crash(signal) ? "crashed with " : "was killed by ");
		say_signal(evidence, signal);
	} else {
		SAY(evidence, "exited with status %.0f", ended_exit_status(ended->task).number);
	}
	SAY(evidence, " at %s", timestamp_label(ended->wall_ns, TIMESTAMP_TIME).text);
	if (evidence->result->node_count > 1)
		SAY(evidence, " on %.64s", text_chars(ended->host));
	if (peak.number > 0)
		SAY(evidence, ", with a peak RSS of %s%s",
		    peak.status == STATUS_OK ? "" : "at least ", bytes(peak.number).text);
	SAY(evidence, ". ");
}

static void say_exit(const struct end_evidence *evidence)
{
	const struct ending *ending = evidence->ending;
	const int status = (int)ending->exit_status.number;

	if (!value_is_known(ending->exit_status))
		return;
	SAY(evidence, evidence->result->subject == ACCOUNT_OF_COMMAND ? "The command "
		      : evidence->account->has_batch_step	      ? "Its script "
								      : "It ");
	if (ending->exit_signal.number > 0) {
		SAY(evidence, "was ended by ");
		say_signal(evidence, (int)ending->exit_signal.number);
	} else {
		SAY(evidence, "exited with status %d", status);
	}
	if (ending->exit_signal.number == 0 && evidence->signal == status - SHELL_SIGNAL_BASE &&
	    evidence->signal && !evidence->casualty) {
		SAY(evidence, ", which is how a shell reports ");
		say_signal(evidence, evidence->signal);
	}
	SAY(evidence, " after %s. ",
	    run_time_label(evidence->result->elapsed, evidence->result->spec).text);
}

static bool slurm_says(const struct end_evidence *evidence, const char *state, const char *reason)
{
	return job_record_has_ended(evidence->record) &&
	       (job_record_is(evidence->record, state) ||
		strcmp(evidence->record->reason, reason) == 0);
}

static bool is_over(const struct end_evidence *evidence)
{
	if (evidence->result->subject == ACCOUNT_OF_COMMAND)
		return evidence->context->outcome != NULL;
	return evidence->record->is_known ? job_record_has_ended(evidence->record)
					  : !evidence->account->has_processes;
}

/* The node's memory at the end, as a share of its limit, by a measure that the site may hold. */
struct last_memory {
	double bytes;
	double limit;
	const char *measure;
};

static struct last_memory last_memory_of(const struct end_evidence *evidence)
{
	const struct account *account = evidence->account;
	const bool sums_rss = evidence->context->site.measure == MEASURE_RSS;
	const double own_peak =
		evidence->casualty ? (double)task_field(evidence->casualty->task, FIELD_RSS_PEAK)
				   : 0;
	struct last_memory fullest = { 0, 1, NULL };

	for (size_t i = 0; i < account->nodes.count; i++) {
		const struct account_node *node = account->nodes.items[i];
		/* Slurm counts a proctop that runs in the job. */
		const double own = account_node_usage(account, node)->memory.summed.own_rss;
		const struct memory_sample seen =
			is_over(evidence) ? node->recent_memory : node->last_memory;
		struct last_memory last = { sums_rss ? seen.rss + own : seen.pss,
					    node->mem_limit.number,
					    sums_rss ? "summed RSS" : "PSS" };

		if (evidence->casualty && evidence->casualty->host == node->row->name &&
		    own_peak > last.bytes)
			last = (struct last_memory){ own_peak, last.limit, "largest process" };
		if (last.limit > 0 && last.bytes / last.limit > fullest.bytes / fullest.limit)
			fullest = last;
	}
	return fullest;
}

static void say_memory(const struct end_evidence *evidence, double least_share)
{
	const struct last_memory last = last_memory_of(evidence);

	if (last.measure && last.bytes >= least_share * last.limit)
		SAY(evidence, "Its %s had reached %s, %s its limit of %s. ", last.measure,
		    bytes(last.bytes).text, last.bytes > last.limit ? "above" : "against",
		    bytes(last.limit).text);
}

static const struct finding *oom_finding(const struct end_evidence *evidence)
{
	const finding_array *findings = &evidence->account->findings;

	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].kind == FINDING_OOM_KILL)
			return &findings->items[i];
	return NULL;
}

static bool saw_oom_kill(const struct end_evidence *evidence)
{
	const struct account *account = evidence->account;
	bool has_seen = oom_finding(evidence);

	for (size_t i = 0; i < account->nodes.count; i++)
		has_seen |= footprint_saw_oom_kill(
			&account_node_usage(account, account->nodes.items[i])->memory);
	return has_seen;
}

/* Each of these returns whether it has explained the end. */

static bool judge_running(const struct end_evidence *evidence)
{
	const struct account_result *result = evidence->result;
	const struct job_record *record = evidence->record;

	if (is_over(evidence))
		return false;
	const struct last_memory last = last_memory_of(evidence);
	conclude(evidence, ENDING_RUNNING,
		 last.bytes > last.limit ? "Above its memory limit at the last sample"
					 : "Still running at the last sample");
	SAY(evidence, "At %s it had run for %s. ",
	    timestamp_label(result->end_ns, TIMESTAMP_IN_FULL).text,
	    run_time_label(result->elapsed, result->spec).text);
	if (evidence->context->is_interim)
		SAY(evidence, "This report is replaced as it runs. If it has ended and this is the "
			      "last, proctop was killed with it, as Slurm does at a limit. ");
	say_memory(evidence, NEAR_LIMIT);
	if (record->time_limit_s && seconds(result->end_ns - record->start_wall_ns) >=
					    NEAR_LIMIT * (double)record->time_limit_s)
		SAY(evidence, "The job was at or near its time limit of %s. ",
		    units_duration((double)record->time_limit_s).text);
	say_casualty(evidence);
	return true;
}

static bool judge_time_limit(const struct end_evidence *evidence)
{
	if (!slurm_says(evidence, "TIMEOUT", "TimeLimit") ||
	    (evidence->result->subject == ACCOUNT_OF_COMMAND && !evidence->has_failed))
		return false;
	conclude(evidence, ENDING_TIME_LIMIT, "Stopped at its time limit");
	SAY(evidence, "Slurm ended the job because it reached its time limit of %s. ",
	    units_duration((double)evidence->record->time_limit_s).text);
	say_exit(evidence);
	SAY(evidence, "Ask for more time, unless the charts show that it had stalled. ");
	return true;
}

static bool judge_memory(const struct end_evidence *evidence)
{
	const struct last_memory last = last_memory_of(evidence);
	const bool is_by_kernel =
		slurm_says(evidence, "OUT_OF_MEMORY", "OutOfMemory") ||
		(saw_oom_kill(evidence) &&
		 (evidence->signal == SIGKILL || !value_is_known(evidence->ending->exit_status)));
	const bool is_by_slurm =
		evidence->has_failed && evidence->signal == SIGKILL && last.bytes > last.limit;

	if (!is_by_kernel && !is_by_slurm)
		return false;
	conclude(evidence, ENDING_OUT_OF_MEMORY, "Killed for lack of memory");
	if (is_by_kernel)
		SAY(evidence, "The kernel killed a process because memory ran out. ");
	say_memory(evidence, NEAR_LIMIT);
	say_casualty(evidence);
	say_exit(evidence);
	SAY(evidence, is_by_slurm || last.bytes >= NEAR_LIMIT * last.limit
			      ? "Ask for more memory, or use less. How much it needs is not known. "
			      : "Ask for more memory, unless it was the node that ran out. ");
	return true;
}

static bool judge_crash(const struct end_evidence *evidence)
{
	if (!is_crash(evidence->signal) ||
	    (!evidence->has_failed && value_is_known(evidence->ending->exit_status)))
		return false;
	conclude(evidence, ENDING_CRASHED, "Crashed");
	string_append(evidence->ending->headline, sizeof evidence->ending->headline, ": %s",
		      strsignal(evidence->signal));
	say_casualty(evidence);
	say_exit(evidence);
	say_memory(evidence, NEAR_LIMIT);
	return true;
}

static bool judge_slurm(const struct end_evidence *evidence)
{
	static const struct {
		const char *state;
		enum ending_kind kind;
		const char *headline;
	} states[] = { { "CANCELLED", ENDING_CANCELLED, "Cancelled" },
		       { "PREEMPTED", ENDING_KILLED, "Preempted by another job" },
		       { "NODE_FAIL", ENDING_KILLED, "Ended by the failure of a node" },
		       { "BOOT_FAIL", ENDING_KILLED, "Ended by the failure of a node" },
		       { "DEADLINE", ENDING_KILLED, "Stopped at its deadline" } };

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		if (!job_record_is(evidence->record, states[i].state))
			continue;
		conclude(evidence, states[i].kind, states[i].headline);
		SAY(evidence, "Slurm gives its state as %s. ", states[i].state);
		if (evidence->has_failed)
			say_exit(evidence);
		return true;
	}
	return false;
}

static bool judge_exit(const struct end_evidence *evidence)
{
	const struct ending *ending = evidence->ending;

	if (!value_is_known(ending->exit_status)) {
		conclude(evidence, ENDING_UNKNOWN, "Ended; how is not known");
		SAY(evidence, "Its exit status %s, and Slurm did not give it. ",
		    evidence->account->is_past ? "is unrecorded" : "could not be read");
	} else if (!evidence->has_failed) {
		conclude(evidence, ENDING_SUCCEEDED,
			 evidence->casualty ? "Succeeded, but one of its processes did not"
					    : "Succeeded");
	} else if (ending->exit_signal.number > 0 || evidence->signal == SIGKILL) {
		conclude(evidence, ENDING_KILLED, "Killed by a signal");
	} else {
		conclude(evidence, ENDING_FAILED, "Failed");
	}
	say_exit(evidence);
	say_casualty(evidence);
	if (saw_oom_kill(evidence))
		SAY(evidence, "The kernel killed a process because memory ran out. ");
	if (ending->kind != ENDING_SUCCEEDED)
		say_memory(evidence, NEAR_LIMIT);
	if (evidence->signal == SIGKILL &&
	    (value_is_known(evidence->result->mem_limit) || evidence->record->is_known) &&
	    !(evidence->casualty &&
	      task_status(evidence->casualty->task, FIELD_RSS_PEAK) == STATUS_OK))
		SAY(evidence, "A job that passes its memory limit is killed so, and that can "
			      "happen between two samples. ");
	return true;
}

static void set_exit(struct ending *ending, int status, int signal)
{
	ending->exit_status = value_of(signal ? SHELL_SIGNAL_BASE + signal : status);
	ending->exit_signal = signal ? value_of(signal) : value_missing(STATUS_NONE);
}

/* While Slurm cleans up, a status of 0 may only mean that it has none yet. */
static void find_exit(const struct account *account, const struct account_context *context,
		      struct ending *ending)
{
	const struct job_record *record = &context->record;
	const struct ended_process *leader = &account->leader;
	const bool leader_tells =
		leader->wall_ns && !account->has_processes &&
		(account->has_batch_step ||
		 seconds(account->last_seen_ns - leader->wall_ns) <= account->longest_interval_s);

	ending->exit_status = ending->exit_signal =
		value_missing(account->is_past ? STATUS_UNRECORDED : STATUS_UNSUPPORTED);
	if (context->outcome)
		set_exit(ending, context->outcome->status, context->outcome->signal);
	else if (account->command_usage)
		ending->exit_status = ending->exit_signal = value_missing(STATUS_PENDING);
	else if (job_record_has_ended(record) &&
		 (record->exit_status || record->exit_signal || job_record_is(record, "COMPLETED")))
		set_exit(ending, record->exit_status, record->exit_signal);
	else if (leader_tells &&
		 (value_is_known(ended_exit_status(leader->task)) || signal_of(leader)))
		set_exit(ending, (int)ended_exit_status(leader->task).number, signal_of(leader));
}

/* A script that fails after a crash has failed of it, whatever status it then gives. */
static int fatal_signal(const struct ending *ending, const struct ended_process *casualty)
{
	const int by_shell = (int)ending->exit_status.number - SHELL_SIGNAL_BASE;

	if (casualty && is_crash(signal_of(casualty)))
		return signal_of(casualty);
	if (by_shell > 0 && by_shell < SIGRTMIN)
		return by_shell;
	return casualty ? signal_of(casualty) : 0;
}

void ending_judge(const struct account *account, const struct account_context *context,
		  struct account_result *result)
{
	static bool (*const judges[])(const struct end_evidence *evidence) = {
		judge_running, judge_time_limit, judge_memory, judge_slurm, judge_crash, judge_exit,
	};
	struct ending *ending = &result->ending;
	struct end_evidence evidence = {
		account,	 context, result, &context->record, ending_casualty(result),
		.ending = ending
	};

	find_exit(account, context, ending);
	evidence.has_failed = ending->exit_status.number > 0 ||
			      (!context->outcome && job_record_is(&context->record, "FAILED"));
	evidence.signal = fatal_signal(ending, evidence.casualty);
	for (size_t i = 0; !judges[i](&evidence); i++)
		continue;
	ending->cause[span_trim(span_of(ending->cause)).length] = '\0';
}
