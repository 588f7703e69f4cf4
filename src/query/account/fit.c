/* The sbatch line for the next run. It errs on the large side, and leaves alone what it cannot
 * know. */
#include <math.h>

#include "parts.h"
#include "proctop/base/clock.h"
#include "proctop/model/job.h"

/* Neighbours and file systems slow a run far more than they raise its memory. */
#define TIME_MARGIN 1.5
#define LEAST_TIME_MARGIN 1.2
#define SPARE_TIME_S 300.0

struct sizing {
	const struct account *account;
	const struct account_context *context;
	struct account_result *result;
	struct fit *fit;
	double node_cpus; /* the most that a node needed */
	bool has_fewer_cpus;
};

#define REFUSE(sizing, ...) \
	(string_printf((sizing)->fit->no_advice, sizeof(sizing)->fit->no_advice, __VA_ARGS__), true)
#define REMARK(sizing, ...) \
	string_append((sizing)->fit->remarks, sizeof(sizing)->fit->remarks, __VA_ARGS__)

static bool refuses_ending(const struct sizing *sizing)
{
	const enum ending_kind kind = sizing->result->ending.kind;

	if (kind == ENDING_RUNNING)
		return REFUSE(sizing, "it had not finished");
	if (kind == ENDING_UNKNOWN)
		return REFUSE(sizing, "it is not known whether it finished");
	if (kind != ENDING_SUCCEEDED)
		return REFUSE(sizing, "it did not finish, so it may need more than it got to use");
	if (ending_casualty(sizing->result))
		return REFUSE(sizing, "one of its processes did not finish, and may need more");
	return false;
}

static bool refuses_command(const struct sizing *sizing)
{
	const struct account_context *context = sizing->context;
	const enum doubt own = context->verdict->need.doubt;
	const enum doubt doubt = own || !context->node_need ? own : context->node_need->doubt;

	if (doubt)
		return REFUSE(sizing, "%s%s",
			      doubt == DOUBT_LAUNCHER ? context->usage->launcher : "",
			      doubt_reason(doubt));
	return !context->node_need &&
	       REFUSE(sizing, "the last of this node's %u tasks to end gives the advice for all",
		      context->place.tasks_on_node);
}

static bool has_every_node(const struct sizing *sizing)
{
	const struct account *account = sizing->account;
	const struct account_context *context = sizing->context;
	size_t worked = 0;

	for (size_t i = 0; i < account->nodes.count; i++)
		worked += account->nodes.items[i]->row->processes > 0;
	if (account->has_batch_step && !account->has_step_launcher)
		return true;
	return context->record.nodes && worked >= context->record.nodes;
}

static bool refuses_job(const struct sizing *sizing)
{
	const struct account *account = sizing->account;

	for (size_t i = 0; i < account->nodes.count; i++)
		if (account_node_verdict(account, account->nodes.items[i], sizing->context, 1)
			    .need.doubt == DOUBT_OOM_KILL)
			return REFUSE(sizing, "%s", doubt_reason(DOUBT_OOM_KILL));
	if (!account->last_seen_ns || account->gaps || account_lacks_nodes(account) ||
	    !account_spans_run(account, sizing->context, sizing->result))
		return REFUSE(sizing, "the samples do not cover the whole run");
	if (account->launcher[0])
		return REFUSE(sizing, "%s starts work that proctop cannot follow",
			      account->launcher);
	return !has_every_node(sizing) &&
	       REFUSE(sizing, "it may have run on nodes that this report does not cover");
}

/*
 * Between samples that are far apart only the kernel's peaks tell: that of the cgroup up to the
 * last sample, and that of each process. False where they are not all known.
 */
static bool bound_by_peaks(const struct account_node *node, struct footprint *memory)
{
	const double summed = node->summed_peaks + node->brief_peaks;

	memory->rss = MAX(memory->rss, summed);
	memory->noshare = MAX(memory->noshare, summed);
	memory->charged = node->usage.memory.newest.peak > 0
				  ? memory->charged + node->last_interval_rise
				  : MAX(memory->charged, summed);
	return !node->lacks_peaks && !node->has_living && node->summed_peaks > 0;
}

static void size_memory(struct sizing *sizing, const struct need *need)
{
	const struct site_rules site = sizing->context->site;
	const double by_rss = need_rss_limit(need, site);

	if (need_memory_limit(need, site) <= sizing->fit->mem)
		return;
	sizing->fit->mem = need_memory_limit(need, site);
	sizing->fit->mem_by_rss = by_rss;
}

static void size_nodes(struct sizing *sizing)
{
	const struct account *account = sizing->account;
	const struct value limit = sizing->result->mem_limit;
	const bool is_coarse = account->longest_interval_s > seconds(LONGEST_GAP_NS);
	bool is_bounded = !is_coarse || sizing->context->site.vsize_factor <= 0;

	for (size_t i = 0; i < account->nodes.count; i++) {
		const struct account_node *node = account->nodes.items[i];
		struct need need = account_node_verdict(account, node, sizing->context,
							sizing->result->elapsed.number)
					   .need;

		if (node->row->processes == 0)
			continue;
		is_bounded &= !is_coarse || bound_by_peaks(node, &need.memory);
		/* Threads that waited for a CPU would have used one, but never more than it had. */
		need.cpus =
			MAX(need.cpus,
			    cpus_to_ask_for(node->cpu_alloc.is_known
						    ? MIN(node->demand_peak, node->cpu_alloc.number)
						    : node->demand_peak));
		/* A rank that idles still needs its place. */
		sizing->node_cpus = MAX(sizing->node_cpus, MAX(need.cpus, (double)node->ranks));
		size_memory(sizing, &need);
	}
	/* Such a bound can be loose, and what the job had was enough. */
	if (is_bounded && !(is_coarse && value_is_known(limit) && sizing->fit->mem > limit.number))
		return;
	sizing->fit->mem = sizing->fit->mem_by_rss = 0;
	REMARK(sizing,
	       "Keep its memory as it was: a peak could have passed between samples %s apart. ",
	       units_duration(account->longest_interval_s).text);
}

/* Without ranks to tell, any one task may be the one that needed all the node's CPUs. */
static double cpus_of_busiest_task(const struct sizing *sizing, unsigned tasks_on_node)
{
	const tally_row_array *ranks = &sizing->account->tallies[TALLY_RANKS].rows;
	double most = ceil(sizing->node_cpus / tasks_on_node);

	if (ranks->count < sizing->context->record.tasks)
		return sizing->node_cpus;
	for (size_t i = 0; i < ranks->count; i++)
		most = MAX(most, cpus_to_ask_for(ranks->items[i]->cpus_peak));
	return most;
}

/* CPUs are asked for by task, and Slurm alone knows how many tasks the script asked for. */
static void size_tasks(struct sizing *sizing)
{
	const struct job_record *record = &sizing->context->record;
	const unsigned nodes = MAX(record->nodes, 1);
	const unsigned tasks_on_node = MAX(record->tasks / nodes, 1);

	if (!record->cpus_per_task || !record->tasks || sizing->account->has_parallel_steps) {
		REMARK(sizing, "Keep its CPUs as they were, or ask for %.0f on each node. ",
		       sizing->node_cpus);
		return;
	}
	sizing->fit->cpus_per_task =
		MIN(cpus_of_busiest_task(sizing, tasks_on_node), record->cpus_per_task);
	sizing->has_fewer_cpus = sizing->fit->cpus_per_task < record->cpus_per_task;
}

/* On fewer CPUs, bursts that the samples have averaged out take longer: at worst, all the work. */
static void size_time(const struct sizing *sizing)
{
	const struct account_result *result = sizing->result;
	const struct job_record *record = &sizing->context->record;
	const double by_slurm_s = result->subject == ACCOUNT_OF_JOB && record->is_known
					  ? seconds(record->end_wall_ns - record->start_wall_ns)
					  : 0;
	const double elapsed_s = round(MAX(result->elapsed.number, by_slurm_s));
	const bool may_slow =
		sizing->has_fewer_cpus && result->interval_s > seconds(LONGEST_GAP_NS);
	const double least_s = LEAST_TIME_MARGIN * elapsed_s * (may_slow ? 2 : 1);
	const double wanted_s =
		MAX(MAX(TIME_MARGIN * elapsed_s, elapsed_s + SPARE_TIME_S), least_s);
	const double step_s = wanted_s <= 600 ? 60 : wanted_s <= 6 * 3600 ? 300 : 1800;

	sizing->fit->time_s = ceil(wanted_s / step_s) * step_s;
	/* The partition may allow no more than the job had. */
	if ((double)record->time_limit_s >= least_s)
		sizing->fit->time_s = MIN(sizing->fit->time_s, (double)record->time_limit_s);
}

static void size_gpus(const struct sizing *sizing)
{
	const struct gpu_verdict *gpus = &sizing->result->gpus;

	if (!gpus->is_relevant)
		return;
	if (value_is_known(gpus->to_ask_for) && sizing->context->place.tasks_on_node <= 1)
		sizing->fit->gpus = gpus->to_ask_for;
	if (!value_is_known(sizing->fit->gpus))
		REMARK(sizing, "Keep its GPUs as they were: not all their work could be seen. ");
	else if (sizing->fit->gpus.number == 0)
		REMARK(sizing,
		       "It used no GPU: if it was meant to, see why the program found none. ");
	else
		REMARK(sizing, "--gres takes the place of its request for GPUs; add their type if "
			       "it had one. ");
}

static void write_line(const struct sizing *sizing)
{
	struct fit *fit = sizing->fit;
	const long long minutes = llround(ceil(fit->time_s / 60));

	string_printf(fit->line, sizeof fit->line, "sbatch");
	if (fit->cpus_per_task > 0)
		string_append(fit->line, sizeof fit->line, " --cpus-per-task=%.0f",
			      fit->cpus_per_task);
	if (fit->mem > 0)
		string_append(fit->line, sizeof fit->line, " --mem=%s",
			      memory_limit_label(fit->mem).text);
	if (value_is_known(fit->gpus))
		string_append(fit->line, sizeof fit->line, " --gres=gpu:%.0f", fit->gpus.number);
	string_append(fit->line, sizeof fit->line, " --time=");
	if (minutes >= 24 * 60)
		string_append(fit->line, sizeof fit->line, "%lld-", minutes / (24 * 60));
	string_append(fit->line, sizeof fit->line, "%02lld:%02lld:00", minutes / 60 % 24,
		      minutes % 60);
	if (fit->mem_by_rss > 0)
		REMARK(sizing,
		       "Where Slurm kills by summed RSS (OverMemoryKill), ask for --mem=%s. ",
		       memory_limit_label(fit->mem_by_rss).text);
}

static void size_command(struct sizing *sizing)
{
	const struct account_context *context = sizing->context;

	size_memory(sizing, context->node_need);
	sizing->fit->cpus_per_task = context->node_need->cpus;
	REMARK(sizing, "This is for a job that runs nothing but this command. ");
	if (context->place.tasks > context->place.tasks_on_node)
		REMARK(sizing, "Each node of the step has such a line: take the largest. ");
}

void fit_advise(const struct account *account, const struct account_context *context,
		struct account_result *result)
{
	struct sizing sizing = { account, context, result, .fit = &result->fit };
	const struct tally_row *job = account_only_job(account);
	const bool is_command = result->subject == ACCOUNT_OF_COMMAND;

	result->fit.gpus = value_missing(STATUS_UNSUPPORTED);
	if ((job && job->number != JOB_SLURM && REFUSE(&sizing, "it is not a Slurm job")) ||
	    refuses_ending(&sizing) || (is_command ? refuses_command : refuses_job)(&sizing))
		return;
	if (is_command) {
		size_command(&sizing);
	} else {
		size_nodes(&sizing);
		size_tasks(&sizing);
	}
	size_gpus(&sizing);
	size_time(&sizing);
	write_line(&sizing);
	result->fit.remarks[span_trim(span_of(result->fit.remarks)).length] = '\0';
}
