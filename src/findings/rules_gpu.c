/* Rules about GPUs: their health, their memory, and what jobs make of those that they are given. */
#include <math.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/derive/gpus.h"
#include "proctop/derive/rates.h"
#include "rules.h"

#define FAULTY_THROTTLING \
	(THROTTLE_HARDWARE | THROTTLE_HEAT | THROTTLE_HARDWARE_HEAT | THROTTLE_POWER_BRAKE)
#define LEAST_STRAY_MEMORY (64 * MIB)
/* A model that is loaded grows in a few seconds, and then rests. */
#define GROWING_NS (60 * NS_PER_S)
#define RESTING_NS (30 * NS_PER_S)
#define FULL_WITHIN_S 3600.0

enum {
	LEAST_RISES = 5
};

/* All in per cent. */
static const struct hysteresis nearly_full = { 97, 95 };
static const struct hysteresis starved = { 50, 60 };
static const struct hysteresis cpus_used_up = { 90, 80 };
static const struct hysteresis io_pressure = { 20, 10 };

static const struct task *largest_client(const struct interval *interval,
					 const struct snapshot *listing, const struct entity *gpu)
{
	const struct entity_list *clients = listing->lists[LIST_GPU_CLIENTS];
	const struct task *largest = NULL;
	uint64_t most = 0;

	for (size_t i = 0; clients && i < clients->all.count; i++) {
		const struct entity *client = &clients->all.items[i];
		const struct task *process = gpu_client_process(interval->now, client);

		if (process && client->fields[GPU_CLIENT_MEM] >= most &&
		    strcmp(text_chars(client->name), text_chars(gpu->name)) == 0) {
			most = client->fields[GPU_CLIENT_MEM];
			largest = process;
		}
	}
	return largest;
}

typedef void gpu_examiner(struct rule_context *context, const struct member *gpu,
			  struct finding_subject subject);

static void examine_gpus(struct rule_context *context, gpu_examiner *examine)
{
	const struct interval *interval = context->interval;

	for (size_t i = 0; i < snapshot_gpu_count(interval->now); i++) {
		const struct member gpu = entity_member(interval, LIST_GPUS, i);

		examine(context, &gpu,
			(struct finding_subject){
				.process = largest_client(interval, interval->now, gpu.entity),
				.allocation = gpu.entity });
	}
}

/* A lost GPU lists no clients, so it concerns the process that it had last. */
static void examine_loss(struct rule_context *context, const struct member *gpu,
			 struct finding_subject subject)
{
	const struct interval *interval = context->interval;

	if (!gpu_has_flag(gpu->entity, GPU_IS_LOST))
		return;

	const struct pending_finding *earlier = rule_context_recall(context, subject);
	subject.process =
		earlier && earlier->process
			? task_list_find_id(interval->now->processes, earlier->process->id)
			: largest_client(interval, interval->before, gpu->entity);
	rule_context_report(context, subject,
			    "its work has failed, and an administrator has to reset it or the node",
			    "the driver has lost it (%.48s)", text_chars(gpu->entity->name));
}

void rule_gpu_lost(struct rule_context *context)
{
	examine_gpus(context, examine_loss);
}

static void set_memory_numbers(struct pending_finding *pending, const struct entity *gpu)
{
	pending_finding_set(pending, NUMBER_GPU_MEM, (double)gpu->fields[GPU_MEM_USED]);
	pending_finding_set(pending, NUMBER_GPU_MEM_TOTAL, (double)gpu->fields[GPU_MEM_TOTAL]);
}

static bool has_own_memory(const struct entity *gpu)
{
	return entity_has(gpu, GPU_MEM_USED) && gpu->fields[GPU_MEM_TOTAL] &&
	       !gpu_has_flag(gpu, GPU_IS_SPLIT);
}

static struct name largest_words(struct finding_subject subject)
{
	struct name words = { "" };

	if (subject.process)
		string_printf(words.text, sizeof words.text, ", the most by %.80s",
			      name_of_process(subject.process).text);
	return words;
}

static void examine_fullness(struct rule_context *context, const struct member *gpu,
			     struct finding_subject subject)
{
	const double used = (double)gpu->entity->fields[GPU_MEM_USED];
	const double total = (double)gpu->entity->fields[GPU_MEM_TOTAL];

	if (has_own_memory(gpu->entity) && subject.process &&
	    100 * used >= total * rule_context_threshold(context, subject, nearly_full))
		set_memory_numbers(
			rule_context_report(context, subject,
					    "unless the program reserves it all on purpose, use "
					    "smaller batches or a larger GPU",
					    "%s of its %s of memory is in use%s", bytes(used).text,
					    bytes(total).text, largest_words(subject).text),
			gpu->entity);
}

void rule_gpu_memory_full(struct rule_context *context)
{
	examine_gpus(context, examine_fullness);
}

/* The sign keeps the memory at its start in `tally`, its rises in `tid`, and the last in
 * `event_ns`. */
static void examine_growth(struct rule_context *context, const struct member *gpu,
			   struct finding_subject subject)
{
	const struct pending_finding *earlier = rule_context_recall(context, subject);
	const int64_t now_ns = context->interval->now->time_ns;
	const double used = (double)gpu->entity->fields[GPU_MEM_USED];
	const bool has_risen = entity_growth(gpu, GPU_MEM_USED).number > 0;

	if (!has_own_memory(gpu->entity) || !subject.process ||
	    !(has_risen || (earlier && now_ns - earlier->event_ns < RESTING_NS)))
		return;

	/* The first rise, which may be all of a model, is no part of the pace. */
	const bool goes_on = earlier && used >= earlier->tally &&
			     value_is_known(entity_growth(gpu, GPU_MEM_USED));
	const int64_t lasted_ns = goes_on ? now_ns - earlier->first_ns : 0;
	const double pace = lasted_ns > 0 ? (used - earlier->tally) / seconds(lasted_ns) : 0;
	const double left_s =
		pace > 0 ? fmax((double)gpu->entity->fields[GPU_MEM_TOTAL] - used, 0) / pace : 0;
	struct pending_finding *pending = rule_context_report(
		context, subject, "look for data that the program keeps from step to step",
		"its memory in use grows by %s/s%s, and is full in %s at this pace",
		bytes(pace).text, largest_words(subject).text,
		units_duration(fmax(left_s, 1)).text);
	if (!pending)
		return;
	if (!goes_on) {
		rule_context_restart(context, pending);
		pending->tally = used;
		pending->tid = 0;
	}
	pending->tid += has_risen;
	pending->event_ns = has_risen ? now_ns : pending->event_ns;
	pending->is_raised = lasted_ns >= GROWING_NS && pending->tid >= LEAST_RISES && pace > 0 &&
			     left_s <= FULL_WITHIN_S;
	set_memory_numbers(pending, gpu->entity);
	pending_finding_set(pending, NUMBER_MEM_GROWTH, pace);
	pending_finding_set(pending, NUMBER_TIME_TO_LIMIT, left_s);
}

void rule_gpu_memory_growth(struct rule_context *context)
{
	examine_gpus(context, examine_growth);
}

static void examine_throttling(struct rule_context *context, const struct member *gpu,
			       struct finding_subject subject)
{
	const uint64_t reasons = gpu->entity->fields[GPU_THROTTLE] & FAULTY_THROTTLING;
	const bool is_hot = reasons & (THROTTLE_HEAT | THROTTLE_HARDWARE_HEAT);
	const struct value celsius = gpu_gauge(gpu->entity, GPU_CELSIUS);
	char at[32] = "";

	if (!reasons)
		return;
	if (value_is_known(celsius))
		string_printf(at, sizeof at, ", at %.0f C", celsius.number);

	struct pending_finding *pending = rule_context_report(
		context, subject,
		is_hot ? "have an administrator check its cooling"
		       : "have an administrator check its power supply and cooling",
		"slowed down by %s%s",
		is_hot				 ? "heat"
		: reasons & THROTTLE_POWER_BRAKE ? "the power brake"
						 : "its hardware",
		at);
	if (value_is_known(celsius))
		pending_finding_set(pending, NUMBER_TEMPERATURE, celsius.number);
}

void rule_gpu_throttled(struct rule_context *context)
{
	examine_gpus(context, examine_throttling);
}

/* One finding for a process, whose clients follow each other in the list. */
void rule_gpu_stray(struct rule_context *context)
{
	const struct snapshot *now = context->interval->now;
	const struct task *last = NULL;
	struct gpu_tally tally;

	for (size_t i = 0; snapshot_gpu_count(now) && i < now->lists[LIST_GPU_CLIENTS]->all.count;
	     i++) {
		const struct task *process =
			gpu_client_process(now, &now->lists[LIST_GPU_CLIENTS]->all.items[i]);

		if (!process || process == last || task_job_kind(process) != JOB_STRAY)
			continue;
		last = process;
		gpu_tally_begin(&tally, context->interval);
		gpu_tally_add(&tally, process);

		const double mem = gpu_tally_sum(&tally).mem.number;
		if (mem >= LEAST_STRAY_MEMORY)
			pending_finding_set(
				rule_context_report(context, subject_of(process),
						    "a job may need that memory: ask its owner "
						    "whether it is left over",
						    "holds %s of GPU memory outside any job",
						    bytes(mem).text),
				NUMBER_GPU_MEM, mem);
	}
}

/* A job that has GPUs. */
struct gpu_job {
	const struct cgroup_totals *totals;
	struct finding_subject subject;
	struct gpu_tally tally;
	struct gpu_use use;
	double gpus;
};

static void examine_jobs(struct rule_context *context,
			 void (*examine)(struct rule_context *, const struct gpu_job *))
{
	const size_t count =
		snapshot_gpu_count(context->interval->now) ? context->totals_list.all.count : 0;
	struct gpu_job job;

	for (size_t i = 0; i < count; i++) {
		const struct cgroup_totals *totals = job.totals =
			&context->totals_list.all.items[i];
		const struct entity *entity = totals->allocation.entity;
		size_t cursor = totals->first_member;

		/* A suspended job is stopped. */
		if (entity->kind != ENTITY_JOB || !entity->fields[ALLOC_GPUS] || !totals->largest ||
		    totals->largest->fields[FIELD_STATE] == 'T')
			continue;
		gpu_tally_begin(&job.tally, context->interval);
		for (const struct task *next;
		     (next = totals_list_next(&context->totals_list, &cursor));)
			gpu_tally_add(&job.tally, next);
		job.subject =
			(struct finding_subject){ .process = totals->busiest ? totals->busiest
									     : totals->largest,
						  .allocation = entity };
		job.use = gpu_tally_sum(&job.tally);
		job.gpus = gpu_allocation(entity, job.use.held).number;
		examine(context, &job);
	}
}

static void set_job_numbers(struct pending_finding *pending, const struct gpu_job *job)
{
	pending_finding_set(pending, NUMBER_GPUS, job->gpus);
	pending_finding_set(pending, NUMBER_GPUS_USED, job->use.working);
}

static void examine_supply(struct rule_context *context, const struct gpu_job *job)
{
	const struct entity *entity = job->subject.allocation;
	const double cpus = (double)entity->fields[ALLOC_CPUS] / 1000;
	const double busy = job->use.busy.number / MAX(job->use.working, 1);
	const bool lacks_cpus =
		cpus > 0 && job->totals->cpu >= cpus * rule_context_threshold(context, job->subject,
									      cpus_used_up);
	const bool lacks_input = job->totals->has_state_d ||
				 (double)entity->fields[ALLOC_PRESSURE_IO] / 100 >=
					 rule_context_threshold(context, job->subject, io_pressure);
	char cause[64] = "it waits for I/O";

	if (job->use.busy.status == STATUS_PENDING)
		rule_context_repeat(context, job->subject);
	if (job->use.busy.status != STATUS_OK || busy < GPU_LEAST_WORK ||
	    busy >= rule_context_threshold(context, job->subject, starved) ||
	    !(lacks_cpus || lacks_input))
		return;
	if (lacks_cpus)
		string_printf(cause, sizeof cause, "it uses all of its %.0f CPU%s", cpus,
			      plural(cpus, "s"));

	struct pending_finding *pending = rule_context_report(
		context, job->subject,
		lacks_cpus
			? "if they prepare the GPU's input, ask for more CPUs and use them for that"
			: "read ahead, or keep the input on a faster disk",
		"its GPU%s only %.0f%% busy while %s", job->use.working > 1 ? "s are" : " is", busy,
		cause);
	set_job_numbers(pending, job);
	pending_finding_set(pending, NUMBER_GPU, busy);
}

void rule_gpu_starved(struct rule_context *context)
{
	examine_jobs(context, examine_supply);
}

static void examine_idleness(struct rule_context *context, const struct gpu_job *job)
{
	if (!gpu_tally_is_whole(&job->tally)) {
		if (job->use.busy.status == STATUS_PENDING)
			rule_context_repeat(context, job->subject);
		return;
	}
	if (job->use.working >= job->gpus)
		return;
	if (job->use.working)
		set_job_numbers(rule_context_report(
					context, job->subject,
					"if that lasts, ask for fewer GPUs, or have the "
					"program use them all",
					"uses %u of its %.0f GPUs", job->use.working, job->gpus),
				job);
	else
		set_job_numbers(rule_context_report(
					context, job->subject,
					job->use.held ? "it has memory there, so see what it waits "
							"for (--view waits)"
						      : "if that lasts, check that the program "
							"finds the GPU, or ask for none",
					"leaves its %.0f GPU%s idle", job->gpus,
					plural(job->gpus, "s")),
				job);
}

void rule_gpu_idle(struct rule_context *context)
{
	examine_jobs(context, examine_idleness);
}
