/* One node's part of an account: its rates, its limits, and the figures that the charts follow. */
#include <stdlib.h>
#include <string.h>

#include "parts.h"
#include "proctop/base/clock.h"
#include "proctop/model/ended.h"
#include "proctop/model/job.h"
#include "proctop/model/memory_limit.h"

#define DEMAND_STRETCH_S 2.0
#define DYING_NS (5 * NS_PER_S)

#define SOURCE(name) \
	static struct value name(const struct node_sample *sample, enum series_id id, int argument)

const struct usage *account_node_usage(const struct account *account,
				       const struct account_node *node)
{
	return account->command_usage ? account->command_usage : &node->usage;
}

SOURCE(node_figure)
{
	(void)id;
	return sample->account->is_of_node ? sample->host->summary.figures[argument]
					   : value_missing(STATUS_NONE);
}

SOURCE(busy_cpus)
{
	struct value busy = node_figure(sample, id, FIGURE_CPU);

	(void)argument;
	busy.number *= node_figure(sample, id, FIGURE_CPUS).number / 100;
	return busy;
}

SOURCE(flow_rate)
{
	(void)id;
	return sample->node->rates[argument];
}

/* A command has the limits of its step or its cgroup, whose charge is not all its own. */
SOURCE(job_column)
{
	const member_array *listed = &sample->node->listed;
	const bool is_command = sample->account->command_usage;
	const struct row row = { is_command ? ROW_PROCESS : ROW_GROUP, listed->items,
				 is_command ? 1 : listed->count,
				 .label_column = sample->account->series_columns[id] };

	(void)argument;
	if (!listed->count || (is_command && id == SERIES_MEM_CHARGED))
		return value_missing(STATUS_NONE);
	return column_value(sample->account->series_columns[id], sample->interval, &row);
}

SOURCE(gpu_figure)
{
	const struct gpu_load load =
		sample->account->is_of_node
			? gpu_load_of_node(sample->interval)
			: account_node_usage(sample->account, sample->node)->gpus.last;

	(void)argument;
	if (!sample->node->slots.count)
		return value_missing(STATUS_NONE);
	return id == SERIES_GPUS_BUSY ? load.busy
	       : id == SERIES_GPU_MEM ? load.mem
				      : load.allocated;
}

SOURCE(summed_rss)
{
	const struct tally_row *row = sample->node->row;

	(void)id;
	(void)argument;
	return sample->node->slots.count ? value_of(row->rss) : value_missing(STATUS_NONE);
}

/* Bounds on the PSS of all a node's processes would cost more than the rest of its account. */
SOURCE(summed_pss)
{
	const struct account_node *node = sample->node;
	const struct pss_bounds *bounds = &account_node_usage(sample->account, node)->memory.bounds;

	(void)id;
	(void)argument;
	if (!node->slots.count)
		return value_missing(STATUS_NONE);
	if (!sample->account->is_of_node)
		return (struct value){ .number = bounds->low, .status = bounds->status };
	if (node->row->lacking_pss && node->row->pss == 0)
		return value_missing(status_worse(node->row->pss_peak.missing, STATUS_PENDING));
	return (struct value){ .number = node->row->pss,
			       .status = node->row->pss_peak.missing ? STATUS_PARTIAL : STATUS_OK };
}

struct value account_node_value(const struct node_sample *sample, enum series_id id)
{
	static const struct {
		struct value (*of)(const struct node_sample *sample, enum series_id id,
				   int argument);
		int argument;
	} sources[] = {
#define AS_SOURCE(id, name, title, unit, of, argument) { of, argument },
		ACCOUNT_SERIES(AS_SOURCE)
#undef AS_SOURCE
	};

	return sources[id].of(sample, id, sources[id].argument);
}

/* The job's cgroup has the spikes between samples, and the CPU time of what no sample saw. */
static void observe_cgroup(const struct node_sample *sample)
{
	struct account_node *node = sample->node;
	const struct entity *job = snapshot_job(sample->interval->now, node->listed.items[0].task);

	if (!job || !sample->account->spec->selection.job_list ||
	    !account_slurm_job(sample->account))
		return;
	node->cgroup_cpu_s = MAX(node->cgroup_cpu_s, seconds((int64_t)job->fields[ALLOC_CPU_TIME]));
	footprint_poll(&node->usage.memory,
		       (struct kernel_memory){ .is_of_cgroup = true,
					       .used = entity_memory_used(job).number,
					       .cache = (double)job->fields[ALLOC_MEM_CACHE],
					       .peak = (double)job->fields[ALLOC_MEM_PEAK],
					       .oom_kills = (double)job->fields[ALLOC_OOM_KILLS] });
}

/* A usage is that of one node, so it gets a query that has no other. */
static void observe_usage(const struct node_sample *sample)
{
	struct query part = { .spec = sample->query->spec,
			      .interval = *sample->interval,
			      .summary = sample->host->summary,
			      .table.listed = sample->node->listed };

	for (size_t i = 0; i < sample->query->findings.count; i++)
		if (account_takes_finding(sample, &sample->query->findings.items[i]))
			sample->account->has_failed |=
				!ARRAY_PUSH(&part.findings, sample->query->findings.items[i]);
	sample->account->has_failed |= usage_observe(&sample->node->usage, &part) < 0;
	free(part.findings.items);
}

static void observe_steps(const struct node_sample *sample)
{
	const member_array *listed = &sample->node->listed;
	const char *first = NULL;
	size_t ranks = 0;

	for (size_t i = 0; i < listed->count; i++) {
		const char *step = text_chars(listed->items[i].task->texts[TEXT_STEP]);
		struct tally_row *rank = sample->node->slots.items[i].process->rows[TALLY_RANKS];

		if (rank && rank->counted_ns != sample->node->sampled_ns) {
			rank->counted_ns = sample->node->sampled_ns;
			ranks++;
		}
		if (step[0] < '0' || step[0] > '9')
			continue;
		first = first ? first : step;
		sample->account->has_parallel_steps |= strcmp(first, step) != 0;
	}
	sample->node->ranks = MAX(sample->node->ranks, ranks);
}

/* Idlers weigh next to nothing beside workers, but where all idle, that is where the time went. */
static void observe_waits(const struct node_sample *sample)
{
	struct account_node *node = sample->node;
	double sum_ns = 0;

	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		sum_ns += node->wait_ns[kind];
	for (enum wait_kind kind = 0; sum_ns > 0 && kind < WAIT_KIND_COUNT; kind++) {
		sample->account->wait_ns[kind] +=
			node->wait_ns[kind] * MAX(node->watched_ns / sum_ns, 1);
		node->wait_ns[kind] = 0;
	}
	node->watched_ns = 0;
}

/* A killed job's processes end one by one, so its last sample may have only a few of them. */
static void observe_memory(const struct node_sample *sample)
{
	struct account_node *node = sample->node;
	const struct memory_sample now = { node->row->rss,
					   account_node_value(sample, SERIES_PSS).number,
					   sample->interval->now->time_ns };

	if (now.time_ns - node->recent_memory.time_ns > DYING_NS)
		node->recent_memory = node->last_memory;
	if (now.rss >= node->recent_memory.rss)
		node->recent_memory = now;
	node->last_memory = now;
}

static void observe_selection(const struct node_sample *sample)
{
	struct account_node *node = sample->node;
	const bool is_command = sample->account->command_usage;

	if (node->listed.count && !is_command)
		observe_cgroup(sample);
	if (!is_command && (node->listed.count || node->usage.running))
		observe_usage(sample);
	if (!node->listed.count)
		return;
	observe_steps(sample);
	observe_waits(sample);
	gathered_raise(&node->cpu_alloc, account_node_value(sample, SERIES_CPU_ALLOC));
	gathered_raise(&node->mem_limit, account_node_value(sample, SERIES_MEM_LIMIT));
	if (node->row->rss > 0)
		observe_memory(sample);
}

/* A process that has not changed adds nothing, and is as well known as it was. */
static struct value rate_of(const struct account_node *node, enum flow flow)
{
	const struct gathered stretch = node->stretch[flow];
	struct value rate = gathered_value(stretch.is_known ? stretch : node->row->flows[flow]);

	if (!node->slots.count && !stretch.is_known)
		return value_missing(STATUS_NONE);
	rate.number = stretch.number / node->stretch_s;
	return rate;
}

static void add_demand(struct account_node *node)
{
	node->demand_cpu_s += node->stretch[FLOW_CPU].number + node->stretch[FLOW_CPU_WAIT].number;
	node->demand_s += node->stretch_s;
	node->demand_peak =
		MAX(node->demand_peak, node->demand_cpu_s / MAX(node->demand_s, DEMAND_STRETCH_S));
	if (node->demand_s >= DEMAND_STRETCH_S)
		node->demand_cpu_s = node->demand_s = 0;
}

static void close_stretch(const struct node_sample *sample)
{
	struct account_node *node = sample->node;
	const struct value cpus = sample->host->summary.figures[FIGURE_CPUS];
	/* Each rank could be at work; of a program that has none, at least one thread. */
	const double workers = node->slots.count ? (double)MAX(node->ranks, 1) : 0;

	sample->account->asleep_s +=
		MAX(workers * node->stretch_s - node->stretch[FLOW_CPU].number -
			    node->stretch[FLOW_CPU_WAIT].number,
		    0);
	add_demand(node);
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
		node->rates[flow] = rate_of(node, flow);
		node->stretch[flow] = (struct gathered){ 0 };
	}
	for (size_t i = 0; i < node->listed.count; i++) {
		struct tally_row *rank = node->slots.items[i].process->rows[TALLY_RANKS];

		if (!rank)
			continue;
		rank->cpus_peak = MAX(rank->cpus_peak, rank->stretch_cpu_s / node->stretch_s);
		rank->stretch_cpu_s = 0;
	}
	/* A child's CPU time can reach its parent an interval late. */
	if (value_is_known(cpus))
		node->rates[FLOW_CPU].number = MIN(node->rates[FLOW_CPU].number, cpus.number);
	node->stretch_s = 0;
}

/* A name can be found long after the user's processes last changed. */
static void name_users(const struct node_sample *sample)
{
	const tally_row_array *rows = &sample->account->tallies[TALLY_USERS].rows;

	for (size_t i = 0; i < rows->count; i++) {
		struct tally_row *row = rows->items[i];
		const struct user *user =
			row->is_rest
				? NULL
				: user_list_find(sample->interval->now->users, (uid_t)row->number);

		if (user && (user->settled || !row->name))
			text_assign(&row->name, user->name);
	}
}

static void observe_ended(const struct node_sample *sample)
{
	const member_array *all = &sample->account->just_ended;
	member_array own = { 0 };

	for (size_t i = 0; i < all->count; i++) {
		if (member_host_id(&all->items[i]) != sample->node->host_id)
			continue;
		own.items = own.count++ ? own.items : &all->items[i];
		account_count_ended(sample, &all->items[i]);
	}
	account_note_ended(sample, &own);
}

static bool has_living(const struct account_node *node)
{
	for (size_t i = 0; i < node->slots.count; i++)
		if (node->slots.items[i].task->fields[FIELD_STATE] != 'Z' ||
		    node->slots.items[i].task->fields[FIELD_THREADS] > 1)
			return true;
	return false;
}

bool account_node_observe(const struct node_sample *sample)
{
	struct account *account = sample->account;
	struct account_node *node = sample->node;
	const struct snapshot *before = sample->interval->before;
	const struct snapshot *now = sample->interval->now;

	if (!node->sampled_ns) {
		node->first_boot_ns = before->boot_ns;
	} else if (node->sampled_ns != before->time_ns) {
		account->gaps += account->is_of_node || node->slots.count;
		node->first_boot_ns = MIN(node->first_boot_ns, before->boot_ns);
	}
	node->sampled_ns = now->time_ns;
	node->wall_ns = bounded_ns(sample->query->now->wall_ns);
	node->interval_ns = bounded_ns(now->time_ns - before->time_ns);
	observe_ended(sample);
	account_count_living(sample);
	node->has_living = has_living(node);
	name_users(sample);
	if (!account->is_of_node)
		observe_selection(sample);
	if (node->has_living || sample->account->just_ended.count)
		account->longest_interval_s =
			MAX(account->longest_interval_s, seconds(node->interval_ns));
	node->stretch_s += seconds(node->interval_ns);
	if (node->stretch_s < CPU_STRETCH_S)
		return false;
	close_stretch(sample);
	return true;
}

void account_node_free(struct account_node *node)
{
	account_release_processes(node);
	usage_free(&node->usage);
	free(node->slots.items);
	free(node->spare.items);
	free(node->listed.items);
	free(node);
}
