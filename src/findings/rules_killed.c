/* The rule about processes that crashed or were killed. */
#include <signal.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/model/ended.h"
#include "rules.h"

/* A batch job's processes with less CPU time and memory than this are its helpers. */
#define WORKER_CPU_NS NS_PER_S
/* The OOM reaper leaves a few pages of its victim; a program that runs has more than this. */
#define REMAINS_RSS (256 * 1024)

/* Beyond this many at one time, only workers get a finding. The Ended view has them all. */
enum {
	MOST_FINDINGS = 16
};

struct cause {
	int signal;
	const char *verb;
	const char *advice;
};

/* The other signals are the usual ways to stop a program. */
static const struct cause *cause_of(int signal)
{
	static const struct cause causes[] = {
		{ SIGKILL, "killed by",
		  "a user, a scheduler or the OOM killer sent it, and dmesg names the last" },
		{ SIGTERM, "killed by",
		  "a scheduler sends it at the time limit, or to cancel a job" },
		{ SIGXCPU, "killed by", "it reached its limit on CPU time (ulimit -t)" },
		{ SIGXFSZ, "killed by", "it reached its limit on the size of files (ulimit -f)" },
		{ SIGSEGV, "crashed with", "look for a bad pointer, or a full stack (ulimit -s)" },
		{ SIGBUS, "crashed with",
		  "look for a full /dev/shm, or a mapped file that was cut short" },
		{ SIGILL, "crashed with", "it may have been built for a newer CPU" },
		{ SIGFPE, "crashed with", "look for a division by zero" },
		{ SIGABRT, "crashed with", "its error output should say why" },
		{ SIGTRAP, "crashed with", "its error output should say why" },
		{ SIGSYS, "crashed with", "a seccomp filter may have refused a system call" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].signal == signal)
			return &causes[i];
	return NULL;
}

static int signal_of(const struct task *ended)
{
	return (int)ended_exit_signal(ended).number;
}

static bool is_worker(const struct task *ended)
{
	return task_field(ended, FIELD_CPU_TIME) >= WORKER_CPU_NS ||
	       task_field(ended, FIELD_RSS_PEAK) >= LARGE_RSS;
}

static bool is_news(const struct task *ended)
{
	if (signal_of(ended) == SIGTERM)
		return job_kind_is_batch(task_job_kind(ended)) && is_worker(ended);
	return cause_of(signal_of(ended)) != NULL;
}

/* The ranks of a job, or a program that crashes over and over, make one finding. */
static bool are_alike(const struct task *a, const struct task *b)
{
	return signal_of(a) == signal_of(b) && a->fields[FIELD_UID] == b->fields[FIELD_UID] &&
	       strcmp(text_chars(a->texts[TEXT_NAME]), text_chars(b->texts[TEXT_NAME])) == 0 &&
	       strcmp(text_chars(a->texts[TEXT_JOB]), text_chars(b->texts[TEXT_JOB])) == 0;
}

static double last_rss_of(const struct interval *interval, const struct task *ended)
{
	const struct task *last = task_list_find_id(interval->before->processes, ended->id);

	return last ? (double)task_field(last, FIELD_RSS) : 0;
}

double last_memory_of(const struct interval *interval, const struct task *ended)
{
	const double rss = last_rss_of(interval, ended);

	return rss > 0 ? rss : (double)task_field(ended, FIELD_RSS_PEAK);
}

struct final_memory {
	double bytes; /* 0 if there is nothing to tell */
	const char *verb;
};

/* A sample that falls between the signal and the exit sees only the remains of the memory. */
static struct final_memory final_memory_of(const struct interval *interval,
					   const struct task *ended)
{
	const double last = last_rss_of(interval, ended);
	const double peak = (double)task_field(ended, FIELD_RSS_PEAK);

	if (MAX(last, peak) < REMAINS_RSS)
		return (struct final_memory){ 0 };
	return last < peak / 2 ? (struct final_memory){ peak, "peaked at" }
			       : (struct final_memory){ last, "last used" };
}

/* The lowest of its job's and cgroups' limits, or else the node's memory. */
static struct mem_limit limit_over(const struct interval *interval, const struct task *ended)
{
	const struct snapshot *samples[] = { interval->now, interval->before };
	struct mem_limit lowest = mem_limit_of_host(interval->now);

	/* Its cgroup may have gone with it. From the outside in, so that a job goes before its
	 * step. */
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		const struct allocations allocations = allocations_of(samples[i], ended);

		for (size_t k = allocations.count; k-- > 0;) {
			const struct entity *allocation = allocations.items[k];
			const double limit = (double)allocation->fields[ALLOC_MEM_LIMIT];

			if (entity_has(allocation, ALLOC_MEM_LIMIT) && limit > 0 &&
			    (lowest.limit <= 0 || limit < lowest.limit))
				lowest = (struct mem_limit){ MEM_LIMIT_ALLOCATION, allocation,
							     ALLOC_MEM_LIMIT, .limit = limit };
		}
	}
	return lowest;
}

/* `subject` is the first of those that are alike, and `ended` the largest of the latest. */
static void report(struct rule_context *context, const struct task *subject,
		   const struct task *ended, double count)
{
	const struct interval *interval = context->interval;
	const struct cause *cause = cause_of(signal_of(ended));
	const struct mem_limit limit = limit_over(interval, ended);
	const struct final_memory memory = final_memory_of(interval, ended);
	const double used = memory.bytes;
	char details[240] = "";

	if (count > 1)
		string_printf(details, sizeof details, ", with %.0f more like it", count - 1);
	if (used > 0)
		string_append(details, sizeof details, "%s %s %s", count > 1 ? "; one" : "; it",
			      memory.verb, bytes(used).text);
	if (used > 0 && limit.limit > 0)
		string_append(details, sizeof details, " of %s",
			      name_of_mem_limit(limit, subject_of(subject)).text);

	struct pending_finding *pending =
		rule_context_report(context, subject_of(subject), cause->advice, "%s SIG%s%s",
				    cause->verb, signal_name(cause->signal), details);
	if (!pending)
		return;
	pending_finding_set(pending, NUMBER_SIGNAL, cause->signal);
	pending_finding_set(pending, NUMBER_COUNT, count);
	if (used > 0)
		pending_finding_set(pending, NUMBER_RSS, used);
	if (used > 0 && limit.limit > 0)
		pending_finding_set(pending, NUMBER_MEM_LIMIT, limit.limit);
	pending->tally = count;
	pending->is_past_event = true;
}

/* Also adds the findings of this rule in the set to *count. */
static const struct pending_finding *find_alike(const struct finding_set *set,
						const struct task *ended, size_t *count)
{
	for (size_t i = 0; i < set->all.count; i++) {
		const struct pending_finding *pending = &set->all.items[i];

		if (pending->finding.kind != FINDING_KILLED || !pending->process)
			continue;
		if (are_alike(pending->process, ended))
			return pending;
		++*count;
	}
	return NULL;
}

static void examine(struct rule_context *context, size_t first)
{
	const struct interval *interval = context->interval;
	const struct task *largest = interval->ended->tasks[first];
	size_t others = 0;
	double count = 0;

	if (find_alike(&context->present, largest, &others))
		return;

	const struct pending_finding *earlier = find_alike(&context->past, largest, &others);
	if (!earlier && others >= (is_worker(largest) ? 4 : 1) * (size_t)MOST_FINDINGS)
		return;
	for (size_t i = first; i < interval->ended->count; i++) {
		const struct task *ended = interval->ended->tasks[i];

		if (!are_alike(ended, largest))
			continue;
		count += ended_count(ended);
		if (last_memory_of(interval, ended) > last_memory_of(interval, largest))
			largest = ended;
	}
	report(context, earlier ? earlier->process : largest, largest,
	       count + (earlier ? earlier->tally : 0));
}

void rule_killed(struct rule_context *context)
{
	const struct task_list *ended = context->interval->ended;

	for (size_t i = 0; ended && i < ended->count; i++)
		if (is_news(ended->tasks[i]))
			examine(context, i);
}
