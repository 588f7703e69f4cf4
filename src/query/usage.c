#include "proctop/query/usage.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "rates.h"
#include "sizes.h"

/* The kernel's PF_FORKNOEXEC. */
#define FLAG_AWAITS_EXEC 0x40
/* CPU times come in ticks, which would blur the rate over anything shorter. */
#define CPU_STRETCH_S 0.45
/* A helper thread that runs now and then is not worth a CPU. */
#define SPARE_CPU 0.15
#define MEMORY_MARGIN 1.2
/* proctop's own memory is charged to the job too. */
#define OWN_MEMORY (16 * MIB)
/* Growth whose sign has been gone for so long has stopped; that of a dying process is briefer. */
#define LEVELLED_NS (2 * NS_PER_S)
/* A command that grows for less than this and then succeeds has only loaded its data. */
#define LOADING_NS (60 * NS_PER_S)
/*
 * Counters miss the teardown of each process, so their time may be well short of the CPU time.
 * Below these shares of it, they have been taken off something.
 */
#define LEAST_COUNTED 0.25
#define LEAST_COUNTED_BESIDE_PROTECTED 0.9
#define STARTING_S 0.001

enum {
	FINDINGS_KEPT = 100
};

const char *used_name(enum used used)
{
	static const char *const names[] = {
#define AS_NAME(id, name) name,
		USED_TOTALS(AS_NAME)
#undef AS_NAME
	};

	return names[used];
}

void usage_choose_columns(struct spec *spec)
{
	struct layout *layout = &spec->layouts[spec->view];

	span_copy(span_of("cpu_with_children,rss,pss,swap,read_total"), layout->columns,
		  sizeof layout->columns);
}

void usage_init(struct usage *usage, pid_t command)
{
	*usage = (struct usage){ .command = command, .pss_peak = value_missing(STATUS_PENDING) };
}

void usage_free(struct usage *usage)
{
	free(usage->walked.items);
	free(usage->findings.items);
}

/* Until its exec, the command is a copy of proctop. */
static bool holds_memory(const struct usage *usage, const struct task *process)
{
	return task_has_memory(process) && !(process->id.pid == usage->command &&
					     process->fields[FIELD_FLAGS] & FLAG_AWAITS_EXEC);
}

/* A parent's old PSS still holds in full the pages that it has since shared with this child. */
static struct value memory_share(const struct snapshot *now, const struct task *process)
{
	const struct task *parent =
		task_list_find(now->processes, (pid_t)process->fields[FIELD_PPID], 0);
	const bool has_outdated_parent = parent && task_status(parent, FIELD_PSS) == STATUS_OK &&
					 parent->read_ns[FROM_SMAPS] < now->time_ns &&
					 parent->read_ns[FROM_SMAPS] < process->read_ns[FROM_SMAPS];

	return task_gauge(process, has_outdated_parent ? FIELD_USS : FIELD_PSS);
}

static int compare_to_walked(const void *pid, const void *walked)
{
	return COMPARE(*(const pid_t *)pid, ((const struct walked_size *)walked)->id.pid);
}

static struct walked_size walked_size_of(const struct usage *usage, const struct task *process)
{
	const struct walked_size *old =
		ARRAY_FIND(&usage->walked, &process->id.pid, compare_to_walked);

	if (old && task_id_equal(old->id, process->id) &&
	    old->read_ns == process->read_ns[FROM_SMAPS])
		return *old;
	return (struct walked_size){ process->id, process->read_ns[FROM_SMAPS],
				     (double)process->fields[FIELD_RSS] };
}

/* The memory of all processes at one moment. */
struct memory {
	double rss;
	double need;
	double pss;
	size_t known;
	enum status missing; /* the worst reason for which a PSS is */
};

/* A large process is walked seldom, so what it has gained since is taken to be its own. */
static void add_memory(struct memory *memory, const struct task *process, struct value share,
		       double walked_rss)
{
	const double rss = (double)process->fields[FIELD_RSS];

	memory->rss += rss;
	memory->need += task_gauge(process, FIELD_SWAP).number;
	if (value_is_known(share)) {
		memory->pss += MIN(share.number, rss);
		memory->need += MIN(share.number + MAX(rss - walked_rss, 0), rss);
		memory->known++;
		return;
	}
	memory->missing = status_worse(memory->missing, share.status);
	/* One that is about to be read has mostly just been forked, and its RSS is its parent's. */
	if (share.status != STATUS_PENDING)
		memory->need += rss;
}

static void raise_peaks(struct usage *usage, const struct memory *memory)
{
	struct value *pss = &usage->pss_peak;

	usage->rss_peak = MAX(usage->rss_peak, memory->rss);
	usage->need_peak = MAX(usage->need_peak, memory->need);
	if (memory->known && (!value_is_known(*pss) || memory->pss > pss->number))
		*pss = (struct value){ .number = memory->pss,
				       .status = memory->missing ? STATUS_PARTIAL : STATUS_OK };
	else if (!value_is_known(*pss))
		pss->status = status_worse(pss->status, memory->missing);
	else if (memory->missing > STATUS_PENDING && memory->need > pss->number)
		pss->status = STATUS_PARTIAL;
}

static int observe_memory(struct usage *usage, const struct query *query)
{
	const member_array *listed = &query->table.listed;
	walked_size_array walked = { 0 };
	struct memory memory = { 0 };

	if (!ARRAY_RESERVE(&walked, listed->count))
		return -ENOMEM;
	for (size_t i = 0; i < listed->count; i++) {
		const struct task *process = listed->items[i].task;

		if (!holds_memory(usage, process))
			continue;

		const struct walked_size size = walked_size_of(usage, process);
		walked.items[walked.count++] = size;
		add_memory(&memory, process, memory_share(query->frame.now, process), size.rss);
		usage->largest_rss = MAX(usage->largest_rss, (double)process->fields[FIELD_RSS]);
	}
	free(usage->walked.items);
	usage->walked = walked;
	raise_peaks(usage, &memory);
	return 0;
}

static void observe_cpu(struct usage *usage, const struct query *query)
{
	const struct frame *frame = &query->frame;
	const member_array *listed = &query->table.listed;
	const double interval_s = seconds(frame->now->time_ns - frame->before->time_ns);
	const struct value cpus = query->summary.figures[FIGURE_CPUS];

	for (size_t i = 0; i < listed->count; i++)
		usage->stretch_cpu_s +=
			task_cpu_with_children(frame, &listed->items[i]) / 100 * interval_s;
	usage->stretch_s += interval_s;
	if (usage->stretch_s < CPU_STRETCH_S)
		return;
	usage->cpus_peak = MAX(usage->cpus_peak, usage->stretch_cpu_s / usage->stretch_s);
	if (value_is_known(cpus))
		usage->cpus_peak = MIN(usage->cpus_peak, cpus.number);
	usage->stretch_s = usage->stretch_cpu_s = 0;
}

static void add_field(struct value *total, const struct task *process, enum field field,
		      double unit)
{
	const struct value value = task_gauge(process, field);

	if (value_is_known(value))
		total->number += value.number / unit;
	else
		total->status = STATUS_PARTIAL;
}

static void add_unreaped(struct value *totals, const struct task *process)
{
	const double second = (double)NS_PER_S;

	add_field(&totals[USED_CPU], process, FIELD_CPU_TIME, second);
	add_field(&totals[USED_CPU], process, FIELD_REAPED_TIME, second);
	add_field(&totals[USED_USER], process, FIELD_USER_TIME, second);
	add_field(&totals[USED_SYSTEM], process, FIELD_SYSTEM_TIME, second);
	add_field(&totals[USED_MINOR_FAULTS], process, FIELD_MINOR_FAULTS, 1);
	add_field(&totals[USED_MAJOR_FAULTS], process, FIELD_MAJOR_FAULTS, 1);
	add_field(&totals[USED_READ], process, FIELD_READ_TOTAL, 1);
	add_field(&totals[USED_WRITE], process, FIELD_WRITE_TOTAL, 1);
	add_field(&totals[USED_DISK_READ], process, FIELD_DISK_READ_TOTAL, 1);
	add_field(&totals[USED_DISK_WRITE], process, FIELD_DISK_WRITE_TOTAL, 1);
	/* What its own children have used is not kept by kind. */
	for (enum used used = USED_USER; used <= USED_MAJOR_FAULTS; used++)
		if (process->fields[FIELD_REAPED_FAULTS])
			totals[used].status = STATUS_PARTIAL;
}

static void observe_unreaped(struct usage *usage, const member_array *listed)
{
	usage->running = 0;
	for (enum used used = 0; used < USED_COUNT; used++)
		usage->unreaped[used] = value_of(0);
	for (size_t i = 0; i < listed->count; i++) {
		add_unreaped(usage->unreaped, listed->items[i].task);
		usage->running += task_has_memory(listed->items[i].task);
		usage->has_seen_protected |=
			task_has_memory(listed->items[i].task) &&
			task_status(listed->items[i].task, FIELD_READ_TOTAL) == STATUS_DENIED;
	}
}

static bool keep_finding(finding_array *kept, const struct finding *finding)
{
	for (size_t i = 0; i < kept->count; i++) {
		struct finding *old = &kept->items[i];

		if (old->key == finding->key ||
		    (old->kind == finding->kind && task_id_equal(old->task, finding->task))) {
			*old = *finding;
			return true;
		}
	}
	return kept->count == FINDINGS_KEPT || ARRAY_PUSH(kept, *finding);
}

/* Growth is a forecast. With hindsight it stands if memory did run short, or if it went on. */
static void drop_harmless_growth(finding_array *kept, const struct snapshot *now,
				 bool has_succeeded)
{
	size_t count = 0;

	for (size_t i = 0; i < kept->count; i++)
		if (kept->items[i].kind == FINDING_OOM_KILL ||
		    kept->items[i].kind == FINDING_MEMORY_NEAR_LIMIT ||
		    kept->items[i].kind == FINDING_SWAPPING)
			return;
	for (size_t i = 0; i < kept->count; i++) {
		const struct finding *finding = &kept->items[i];
		const struct task *process =
			now ? task_list_find_id(now->processes, finding->task) : NULL;
		const bool has_levelled = process && task_has_memory(process) &&
					  now->wall_ns - finding->seen_wall_ns >= LEVELLED_NS;
		const bool was_loading =
			has_succeeded &&
			finding->seen_wall_ns - finding->since_wall_ns < LOADING_NS;

		if (finding->kind != FINDING_MEMORY_GROWTH || !(has_levelled || was_loading))
			kept->items[count++] = *finding;
	}
	kept->count = count;
}

void usage_conclude(struct usage *usage, const struct outcome *outcome)
{
	drop_harmless_growth(&usage->findings, NULL, outcome->status == 0);
}

bool usage_outruns_counters(const struct usage *usage, const struct outcome *outcome,
			    double counted_s)
{
	const double least =
		usage->has_seen_protected ? LEAST_COUNTED_BESIDE_PROTECTED : LEAST_COUNTED;

	return counted_s < least * (outcome->totals[USED_CPU].number - STARTING_S);
}

int usage_observe(struct usage *usage, const struct query *query)
{
	bool is_kept = true;

	usage->sampled_ns = query->frame.now->time_ns;
	observe_cpu(usage, query);
	observe_unreaped(usage, &query->table.listed);
	for (size_t i = 0; i < query->findings.count; i++)
		is_kept &= keep_finding(&usage->findings, &query->findings.items[i]);
	drop_harmless_growth(&usage->findings, query->frame.now, false);
	return is_kept ? observe_memory(usage, query) : -ENOMEM;
}

static double round_memory_up(double bytes)
{
	const double step = bytes <= GIB ? 16 * MIB : bytes <= 8 * GIB ? 128 * MIB : GIB;

	return ceil(bytes / step) * step;
}

static void judge_memory(struct verdict *verdict, const struct usage *usage, double largest_rss)
{
	/* A spike between samples may have come on top of all else. */
	const double unseen = MAX(largest_rss - usage->largest_rss, 0);
	const double need = MAX(usage->need_peak + unseen, largest_rss);
	const bool is_missed = unseen > MAX(usage->need_peak / 20, 4 * MIB);

	verdict->rss_peak = value_of(MAX(usage->rss_peak, largest_rss));
	verdict->pss_peak = usage->pss_peak;
	verdict->largest_rss = MAX(usage->largest_rss, largest_rss);
	if (is_missed && value_is_known(usage->pss_peak))
		verdict->pss_peak.status = STATUS_PARTIAL;
	verdict->fitting_memory = round_memory_up(need * MEMORY_MARGIN + OWN_MEMORY);
}

static void judge_cpus(struct verdict *verdict, const struct usage *usage, int64_t elapsed_ns)
{
	verdict->cpus_mean = verdict->totals[USED_CPU];
	verdict->cpus_mean.number /= seconds(MAX(elapsed_ns, 1));

	const double most = MAX(usage->cpus_peak, verdict->cpus_mean.number);
	verdict->cpus_peak = usage->cpus_peak > 0 ? value_of(most) : value_missing(STATUS_PENDING);
	verdict->fitting_cpus = MAX(ceil(most - SPARE_CPU), 1);
}

struct verdict usage_judge(const struct usage *usage, const struct outcome *outcome)
{
	/* An earlier sample holds processes that have been reaped since. */
	const bool has_last_sample = usage->sampled_ns >= outcome->ended_ns;
	const struct value unknown_rest = { .status = STATUS_PARTIAL };
	struct verdict verdict = { .running = has_last_sample ? value_of((double)usage->running)
							      : value_missing(STATUS_PENDING) };

	for (enum used used = 0; used < USED_COUNT; used++)
		verdict.totals[used] =
			value_plus(outcome->totals[used],
				   has_last_sample ? usage->unreaped[used] : unknown_rest);
	judge_memory(&verdict, usage, outcome->largest_rss);
	judge_cpus(&verdict, usage, outcome->elapsed_ns);
	return verdict;
}
