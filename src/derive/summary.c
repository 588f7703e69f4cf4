#include "proctop/derive/summary.h"

#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"

static const struct {
	const char *name;
	enum metric_type type;
	enum system_field field; /* SYSTEM_FIELD_COUNT for a derived metric */
} metrics[] = {
#define AS_READ(id, name, title, type, ...) { name, METRIC_##type, SYSTEM_##id },
#define AS_DERIVED(id, name, title, type, ...) { name, METRIC_##type, SYSTEM_FIELD_COUNT },
	HOST_METRICS(AS_READ, AS_READ, AS_DERIVED)
};

const char *figure_name(enum figure figure)
{
	return metrics[figure].name;
}

enum metric_type figure_type(enum figure figure)
{
	return metrics[figure].type;
}

void summary_init(struct summary *summary)
{
	for (size_t i = 0; i < FIGURE_COUNT; i++)
		summary->figures[i] = value_missing(STATUS_PENDING);
}

size_t summary_cpu_count(const struct interval *interval)
{
	return interval->now && interval->now->lists[LIST_CPUS]
		       ? interval->now->lists[LIST_CPUS]->all.count
		       : 0;
}

static enum status why_no_cpus(const struct interval *interval)
{
	const struct entity_list *cpus = interval->now ? interval->now->lists[LIST_CPUS] : NULL;

	return cpus && cpus->status == STATUS_BLOCKED ? STATUS_BLOCKED : STATUS_UNSUPPORTED;
}

/* The mean over some CPUs; those that have only just come online are left out. */
static struct value cpu_share(const struct interval *interval, size_t first, size_t count,
			      int states)
{
	enum status missing = why_no_cpus(interval);
	double shares = 0;
	size_t known = 0;

	for (size_t i = first; i < first + count; i++) {
		const struct member cpu = entity_member(interval, LIST_CPUS, i);
		const struct value part = cpu_ticks(interval, &cpu, states);

		if (value_is_known(part)) {
			shares += 100 * part.number / cpu_ticks(interval, &cpu, CPU_IN_ANY).number;
			known++;
		} else {
			missing = part.status;
		}
	}
	return known ? value_of(shares / (double)known) : value_missing(missing);
}

struct value summary_cpu_state(const struct interval *interval, size_t first, size_t count,
			       enum cpu_field state)
{
	return cpu_share(interval, first, count, CPU_STATE(state));
}

static struct cpu_load load_of(const struct interval *interval, size_t first, size_t count)
{
	struct cpu_load load = {
		.user = cpu_share(interval, first, count, CPU_IN_USER),
		.system = cpu_share(interval, first, count, CPU_IN_SYSTEM),
		.iowait = cpu_share(interval, first, count, CPU_STATE(CPU_IOWAIT)),
		.steal = cpu_share(interval, first, count, CPU_STATE(CPU_STEAL)),
	};

	load.busy = value_plus(load.user, load.system);
	return load;
}

struct cpu_load summary_cpu_load(const struct interval *interval, size_t index)
{
	struct cpu_load load = load_of(interval, index, 1);

	load.number = interval->now->lists[LIST_CPUS]->all.items[index].number;
	return load;
}

static struct value less(struct value whole, struct value part)
{
	part.number = -part.number;
	return value_plus(whole, part);
}

static double cpu_of_processes(const struct interval *interval,
			       const struct process_index *processes)
{
	double percent = 0;

	for (const struct member *process = NULL;
	     (process = process_index_next(processes, process, TRAIT_CHANGED));)
		percent += task_cpu_with_children(interval, process);
	return percent;
}

static void add_cpus(struct value *figures, const struct interval *interval,
		     const struct process_index *processes)
{
	const size_t count = summary_cpu_count(interval);
	const struct cpu_load load = load_of(interval, 0, count);
	struct value unaccounted = interval->now->restrictions.is_filtered
					   ? value_missing(STATUS_UNRECORDED)
					   : load.busy;

	figures[FIGURE_CPUS] =
		count ? value_of((double)count) : value_missing(why_no_cpus(interval));
	figures[FIGURE_CPU] = load.busy;
	figures[FIGURE_CPU_USER] = load.user;
	figures[FIGURE_CPU_SYSTEM] = load.system;
	figures[FIGURE_CPU_IOWAIT] = load.iowait;
	figures[FIGURE_CPU_STEAL] = load.steal;
	if (value_is_known(unaccounted))
		unaccounted.number = MAX(
			unaccounted.number - cpu_of_processes(interval, processes) / (double)count,
			0);
	figures[FIGURE_CPU_UNACCOUNTED] = unaccounted;
}

static void add_tasks(struct value *figures, const struct interval *interval,
		      const struct process_index *processes)
{
	const struct restrictions *restrictions = &interval->now->restrictions;
	const enum status status = restrictions->hides_others || restrictions->is_filtered
					   ? STATUS_PARTIAL
					   : STATUS_OK;

	figures[FIGURE_PROCESSES] = figures[FIGURE_THREADS] = figures[FIGURE_RUNNING] =
		figures[FIGURE_UNINTERRUPTIBLE] = figures[FIGURE_ZOMBIES] =
			(struct value){ .status = status };
	figures[FIGURE_PROCESSES].number = (double)processes->members.count;
	figures[FIGURE_THREADS].number = (double)processes->threads;
	figures[FIGURE_RUNNING].number = (double)process_index_count(processes, TRAIT_RUNNING);
	figures[FIGURE_UNINTERRUPTIBLE].number =
		(double)process_index_count(processes, TRAIT_UNINTERRUPTIBLE);
	figures[FIGURE_ZOMBIES].number = (double)process_index_count(processes, TRAIT_ZOMBIE);
}

static struct value device_total(const struct interval *interval, enum list_id id, unsigned field)
{
	const struct entity_list *list = interval->now->lists[id];
	uint64_t rank = RANK_VIRTUAL;
	struct value total = value_of(0);
	enum status missing = STATUS_UNSUPPORTED;
	bool has_any = false;

	if (!list || list->status != STATUS_OK || !list->all.count)
		return value_missing(list && list->status ? list->status : STATUS_UNSUPPORTED);
	for (size_t i = 0; i < list->all.count; i++)
		rank = MAX(rank, list->all.items[i].fields[DEVICE_RANK]);
	for (size_t i = 0; i < list->all.count; i++) {
		if (list->all.items[i].fields[DEVICE_RANK] != rank)
			continue;

		const struct member device = entity_member(interval, id, i);
		const struct value rate = entity_rate(&device, field);
		if (value_is_known(rate)) {
			total.number += rate.number;
			has_any = true;
		} else {
			total.status = STATUS_PARTIAL;
			missing = MIN(missing, rate.status);
		}
	}
	return total.status == STATUS_PARTIAL && !has_any ? value_missing(missing) : total;
}

static int64_t read_time(const struct snapshot *snapshot, enum system_field field)
{
	return MAX(snapshot->system_ns[system_sources[field].file], snapshot->time_ns);
}

/* A counter that falls has wrapped, as on a 32-bit kernel; that interval gets no rate. */
static struct value system_figure(const struct interval *interval, enum system_field field)
{
	const struct value now = interval->now->system[field];

	if (now.status == STATUS_PENDING && interval->is_past)
		return value_missing(STATUS_UNRECORDED);
	if (!value_is_known(now) || system_sources[field].type < METRIC_EVENTS)
		return now;
	if (!interval->before || !value_is_known(interval->before->system[field]))
		return value_missing(STATUS_PENDING);

	const double growth = now.number - interval->before->system[field].number;
	const double elapsed = seconds(read_time(interval->now, field)) -
			       seconds(read_time(interval->before, field));
	return growth >= 0 && elapsed > 0 ? value_of(growth / elapsed)
					  : value_missing(STATUS_PENDING);
}

static void set_reclaim_efficiency(struct value *figures)
{
	const struct value scanned = figures[FIGURE_PAGES_SCANNED];
	const struct value reclaimed = figures[FIGURE_PAGES_RECLAIMED];
	struct value efficiency = value_plus(scanned, reclaimed);

	if (value_is_known(efficiency) && scanned.number > 0)
		efficiency.number = 100 * reclaimed.number / scanned.number;
	else if (value_is_known(efficiency))
		efficiency = value_missing(STATUS_NONE);
	figures[FIGURE_RECLAIM_EFFICIENCY] = efficiency;
}

void summary_update(struct summary *summary, const struct interval *interval,
		    const struct process_index *processes)
{
	const struct value *system = interval->now->system;
	struct value *figures = summary->figures;

	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		if (metrics[figure].field != SYSTEM_FIELD_COUNT)
			figures[figure] = system_figure(interval, metrics[figure].field);
	add_cpus(figures, interval, processes);
	add_tasks(figures, interval, processes);
	figures[FIGURE_MEM_USED] = less(system[SYSTEM_MEM_TOTAL], system[SYSTEM_MEM_AVAILABLE]);
	figures[FIGURE_SWAP_USED] = less(system[SYSTEM_SWAP_TOTAL], system[SYSTEM_SWAP_FREE]);
	figures[FIGURE_HUGETLB_USED] =
		less(system[SYSTEM_HUGETLB_TOTAL], system[SYSTEM_HUGETLB_FREE]);
	figures[FIGURE_DISK_READ] = device_total(interval, LIST_DISKS, DEVICE_READ);
	figures[FIGURE_DISK_WRITE] = device_total(interval, LIST_DISKS, DEVICE_WRITE);
	figures[FIGURE_NET_IN] = device_total(interval, LIST_INTERFACES, DEVICE_READ);
	figures[FIGURE_NET_OUT] = device_total(interval, LIST_INTERFACES, DEVICE_WRITE);
	set_reclaim_efficiency(figures);
}

/* `weight` is the share of the CPUs that the node has. */
static struct value combine(enum figure figure, struct value all, struct value node, double weight)
{
	if (!value_is_known(all) && !value_is_known(node))
		return status_worse(all.status, node.status) == all.status ? all : node;
	if (!value_is_known(all) || !value_is_known(node))
		return (struct value){ .number = value_is_known(all) ? all.number : node.number,
				       .status = STATUS_PARTIAL };

	struct value sum = value_plus(all, node);
	if (figure_type(figure) == METRIC_CPU_SHARE)
		sum.number = all.number + (node.number - all.number) * weight;
	else if (figure_type(figure) == METRIC_PRESSURE || figure_type(figure) == METRIC_HIGHEST)
		sum.number = MAX(all.number, node.number);
	else if (figure_type(figure) == METRIC_UPTIME || figure_type(figure) == METRIC_LOWEST)
		sum.number = MIN(all.number, node.number);
	return sum;
}

void summary_add(struct summary *all, const struct summary *node, bool is_first)
{
	const double cpus =
		value_is_known(node->figures[FIGURE_CPU]) ? node->figures[FIGURE_CPUS].number : 0;

	all->cpus_in_mean = cpus + (is_first ? 0 : all->cpus_in_mean);
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		all->figures[figure] =
			is_first ? node->figures[figure]
				 : combine(figure, all->figures[figure], node->figures[figure],
					   cpus / MAX(all->cpus_in_mean, 1));
	set_reclaim_efficiency(all->figures);
}
