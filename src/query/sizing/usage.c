#include "proctop/query/usage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/query/cell.h"

/* A process that is left running, but has not run for so long, is a helper and not the work. */
#define IDLE_NS (3 * NS_PER_S)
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

struct label run_time_label(struct value time, const struct spec *spec)
{
	struct label label = value_label(time, UNIT_SECONDS, spec);

	if (value_is_known(time) && time.number >= 1 && time.number < 60)
		string_printf(label.text, sizeof label.text, "%.2fs%s", time.number,
			      time.status == STATUS_PARTIAL ? "+" : "");
	return label;
}

void usage_choose_columns(struct spec *spec)
{
	struct layout *layout = &spec->layouts[spec->view];

	span_copy(span_of("cpu_with_children,rss,pss,swap,read_total"), layout->columns,
		  sizeof layout->columns);
}

void usage_note_program(struct usage *usage, const char *name, const char *parent)
{
	if (!usage->launcher[0] && program_is_launcher(name, parent, usage->has_other_nodes))
		span_copy(span_of(name), usage->launcher, sizeof usage->launcher);
}

void usage_init(struct usage *usage, pid_t command)
{
	*usage = (struct usage){ .command = command };
}

void usage_free(struct usage *usage)
{
	footprint_free(&usage->memory);
	free(usage->findings.items);
}

static void observe_launchers(struct usage *usage, const struct query *query)
{
	const member_array *listed = &query->table.listed;

	for (size_t i = 0; i < listed->count; i++) {
		const struct task *process = listed->items[i].task;
		const struct task *parent = task_list_find(query->interval.now->processes,
							   (pid_t)process->fields[FIELD_PPID], 0);

		usage_note_program(usage, text_chars(process->texts[TEXT_NAME]),
				   parent ? text_chars(parent->texts[TEXT_NAME]) : "");
	}
}

/* Until its exec, the command is a copy of proctop. */
static pid_t waiting_command(const struct usage *usage, const struct snapshot *now)
{
	const struct task *command = task_list_find(now->processes, usage->command, 0);

	return command && task_is_fork(command) ? usage->command : 0;
}

static void observe_cpu(struct usage *usage, const struct query *query)
{
	const struct interval *interval = &query->interval;
	const member_array *listed = &query->table.listed;
	const double interval_s = seconds(interval->now->time_ns - interval->before->time_ns);
	const struct value cpus = query->summary.figures[FIGURE_CPUS];

	for (size_t i = 0; i < listed->count; i++)
		usage->stretch_cpu_s +=
			task_cpu_with_children(interval, &listed->items[i]) / 100 * interval_s;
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
	usage->is_working = false;
	for (enum used used = 0; used < USED_COUNT; used++)
		usage->unreaped[used] = value_of(0);
	for (size_t i = 0; i < listed->count; i++) {
		add_unreaped(usage->unreaped, listed->items[i].task);
		usage->running += task_has_memory(listed->items[i].task);
		usage->is_working |=
			task_has_memory(listed->items[i].task) &&
			usage->sampled_ns - listed->items[i].task->read_ns[FROM_CLOCK] < IDLE_NS;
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
	const struct snapshot *now = query->interval.now;
	bool is_kept = true;

	usage->sampled_ns = now->time_ns;
	usage->longest_gap_ns =
		MAX(usage->longest_gap_ns, now->time_ns - query->interval.before->time_ns);
	observe_launchers(usage, query);
	observe_cpu(usage, query);
	gpu_usage_observe(&usage->gpus, &query->interval, &query->table.listed);
	observe_unreaped(usage, &query->table.listed);
	for (size_t i = 0; i < query->findings.count; i++)
		is_kept &= keep_finding(&usage->findings, &query->findings.items[i]);
	drop_harmless_growth(&usage->findings, now, false);
	return is_kept ? footprint_observe(&usage->memory, query, waiting_command(usage, now))
		       : -ENOMEM;
}

static void judge_memory(struct verdict *verdict, const struct usage *usage, double largest_rss)
{
	const struct value *totals = verdict->totals;
	const double faults = totals[USED_MINOR_FAULTS].number + totals[USED_MAJOR_FAULTS].number;
	const struct reaped_use reaped = { largest_rss,
					   totals[USED_WRITE].number + faults * getpagesize(),
					   totals[USED_SYSTEM].number };

	verdict->rss_peak = value_of(MAX(usage->memory.summed.rss, largest_rss));
	verdict->pss_peak = footprint_pss_peak(&usage->memory, largest_rss);
	verdict->pss_peak_bound = footprint_pss_bound(&usage->memory, largest_rss);
	verdict->largest_rss = MAX(usage->memory.largest_rss, largest_rss);
	verdict->need.memory = footprint_result(&usage->memory, reaped);
	if (usage->longest_gap_ns > LONGEST_GAP_NS) {
		verdict->rss_peak.status = STATUS_PARTIAL;
		verdict->pss_peak.status = status_worse(verdict->pss_peak.status, STATUS_PARTIAL);
	}
}

static enum doubt judge_run(const struct usage *usage, const struct outcome *outcome,
			    struct value running)
{
	bool has_oom_kill = footprint_saw_oom_kill(&usage->memory);

	for (size_t i = 0; i < usage->findings.count; i++)
		has_oom_kill |= usage->findings.items[i].kind == FINDING_OOM_KILL;
	if (has_oom_kill)
		return DOUBT_OOM_KILL;
	if (outcome->status)
		return DOUBT_FAILED;
	if (usage->launcher[0])
		return DOUBT_LAUNCHER;
	if (!value_is_known(running) || usage->longest_gap_ns > LONGEST_GAP_NS)
		return DOUBT_UNSAMPLED;
	return usage->is_working ? DOUBT_LEFT_RUNNING : DOUBT_NONE;
}

static void judge_cpus(struct verdict *verdict, const struct usage *usage, int64_t elapsed_ns)
{
	verdict->cpus_mean = verdict->totals[USED_CPU];
	verdict->cpus_mean.number /= seconds(MAX(elapsed_ns, 1));

	const double most = MAX(usage->cpus_peak, verdict->cpus_mean.number);
	verdict->cpus_peak = usage->cpus_peak > 0 ? value_of(most) : value_missing(STATUS_PENDING);
	verdict->need.cpus = cpus_to_ask_for(most);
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
	verdict.gpus = gpu_usage_judge(&usage->gpus);
	verdict.need.doubt = judge_run(usage, outcome, verdict.running);
	return verdict;
}
