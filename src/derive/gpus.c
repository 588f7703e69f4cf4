#include "proctop/derive/gpus.h"

#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/model/job.h"

/* The energy counter moves in steps, which blur the mean of anything shorter. */
#define LEAST_ENERGY_NS 5e8

struct value gpu_why_absent(const struct entity *gpu)
{
	if (gpu_has_flag(gpu, GPU_IS_SILENT))
		return value_missing(STATUS_PENDING);
	return value_missing(gpu_has_flag(gpu, GPU_IS_DENIED) ? STATUS_DENIED : STATUS_UNSUPPORTED);
}

static struct value marked(const struct entity *gpu, enum gpu_field field, double number)
{
	const bool falls_short = (field == GPU_BUSY || field == GPU_MEM_USED) &&
				 gpu_has_flag(gpu, GPU_SUMS_CLIENTS) &&
				 gpu_has_flag(gpu, GPU_LACKS_SOME_CLIENTS);

	return (struct value){ .number = number,
			       .status = falls_short ? STATUS_PARTIAL : STATUS_OK };
}

struct value gpu_gauge(const struct entity *gpu, enum gpu_field field)
{
	return entity_has(gpu, field) ? marked(gpu, field, (double)gpu->fields[field])
				      : gpu_why_absent(gpu);
}

static struct value share_of_watched(const struct member *gpu, struct value busy_ns)
{
	const double watched_ns = entity_growth(gpu, GPU_WATCHED).number;

	if (!value_is_known(busy_ns))
		return busy_ns;
	return watched_ns > 0 ? value_of(MIN(100 * busy_ns.number / watched_ns, 100))
			      : value_missing(STATUS_PENDING);
}

struct value gpu_share(const struct member *gpu, enum gpu_field field)
{
	if (!entity_has(gpu->entity, field))
		return gpu_why_absent(gpu->entity);

	const struct value share = share_of_watched(gpu, entity_growth(gpu, field));
	return value_is_known(share) ? marked(gpu->entity, field, share.number) : share;
}

struct value gpu_watts(const struct member *gpu)
{
	const double watched_ns = entity_growth(gpu, GPU_WATCHED).number;
	const struct value energy = entity_growth(gpu, GPU_ENERGY);
	struct value power = gpu_gauge(gpu->entity, GPU_POWER);

	if (value_is_known(energy) && watched_ns >= (value_is_known(power) ? LEAST_ENERGY_NS : 1))
		power = value_of(energy.number / watched_ns * (double)NS_PER_S);
	power.number /= 1000;
	return power;
}

const struct task *gpu_client_process(const struct snapshot *now, const struct entity *client)
{
	return client->fields[GPU_CLIENT_FLAGS] & GPU_CLIENT_IS_HIDDEN
		       ? NULL
		       : task_list_find(now->processes, client->number, 0);
}

/* How many clients a GPU has, and how many of them are hidden. */
struct client_count {
	size_t all;
	size_t hidden;
};

static struct client_count count_clients(const struct snapshot *snapshot, const struct entity *gpu)
{
	const struct entity_list *clients = snapshot ? snapshot->lists[LIST_GPU_CLIENTS] : NULL;
	struct client_count count = { 0 };

	for (size_t i = 0; clients && i < clients->all.count; i++) {
		const struct entity *client = &clients->all.items[i];

		if (strcmp(text_chars(client->name), text_chars(gpu->name)) != 0)
			continue;
		count.all++;
		count.hidden += (client->fields[GPU_CLIENT_FLAGS] & GPU_CLIENT_IS_HIDDEN) != 0;
	}
	return count;
}

/* As the driver tells it. A new client began at zero. */
static struct value own_busy(const struct interval *interval, const struct entity *client,
			     const struct member *gpu)
{
	const struct entity *first = interval->now->lists[LIST_GPU_CLIENTS]->all.items;
	const struct member member =
		entity_member(interval, LIST_GPU_CLIENTS, (size_t)(client - first));
	const bool is_new = !member.entity_before && entity_has(client, GPU_CLIENT_BUSY) &&
			    !(client->fields[GPU_CLIENT_FLAGS] & GPU_CLIENT_IS_LATE);

	return share_of_watched(gpu, is_new ? value_of((double)client->fields[GPU_CLIENT_BUSY])
					    : entity_growth(&member, GPU_CLIENT_BUSY));
}

/* A GPU's figure is that of its clients if they are all among `clients`, and 0 if it is idle. */
static struct value busy_or_that_of_gpu(const struct interval *interval, const struct member *gpu,
					struct value busy, size_t clients)
{
	if (busy.status == STATUS_OK || gpu_has_flag(gpu->entity, GPU_SUMS_CLIENTS))
		return busy;

	const struct value whole = gpu_share(gpu, GPU_BUSY);
	if (whole.status == STATUS_PENDING)
		return whole;
	return whole.status == STATUS_OK &&
			       (whole.number == 0 ||
				(clients == count_clients(interval->now, gpu->entity).all &&
				 clients >= count_clients(interval->before, gpu->entity).all))
		       ? whole
		       : busy;
}

struct value gpu_client_busy(const struct interval *interval, const struct entity *client)
{
	const size_t place = snapshot_gpu_of(interval->now, client);

	if (place == snapshot_gpu_count(interval->now))
		return value_missing(STATUS_UNSUPPORTED);

	const struct member gpu = entity_member(interval, LIST_GPUS, place);
	return busy_or_that_of_gpu(interval, &gpu, own_busy(interval, client, &gpu), 1);
}

void value_add_part(struct value *sum, struct value part, bool is_first)
{
	if (is_first)
		*sum = part;
	else if (value_is_known(*sum) == value_is_known(part))
		*sum = value_plus(*sum, part);
	else
		*sum = (struct value){ .number = sum->number + part.number,
				       .status = STATUS_PARTIAL };
}

void gpu_tally_begin(struct gpu_tally *tally, const struct interval *interval)
{
	tally->interval = interval;
	tally->gpu_count = snapshot_gpu_count(interval->now);
	tally->processes = tally->unread = 0;
	tally->why_unread = STATUS_OK;
	memset(tally->of, 0, tally->gpu_count * sizeof tally->of[0]);
}

static bool has_lower_pid(const void *client, const void *pid)
{
	return ((const struct entity *)client)->number < *(const pid_t *)pid;
}

static void add_client(struct gpu_tally *tally, const struct entity *client)
{
	const size_t place = snapshot_gpu_of(tally->interval->now, client);

	if (place == tally->gpu_count)
		return;

	const struct member gpu = entity_member(tally->interval, LIST_GPUS, place);
	struct gpu_holding *holding = &tally->of[place];
	value_add_part(&holding->busy, own_busy(tally->interval, client, &gpu), !holding->clients);
	value_add_part(&holding->mem,
		       entity_has(client, GPU_CLIENT_MEM)
			       ? value_of((double)client->fields[GPU_CLIENT_MEM])
			       : value_missing(STATUS_UNSUPPORTED),
		       !holding->clients);
	holding->clients++;
}

/* Why a process that is not listed as a client may be one; STATUS_OK if it cannot. */
static enum status doubt_about(const struct gpu_tally *tally, const struct task *process)
{
	for (size_t i = 0; i < tally->gpu_count && task_has_memory(process); i++) {
		const struct entity *gpu = &tally->interval->now->lists[LIST_GPUS]->all.items[i];

		if (gpu_has_flag(gpu, GPU_HIDES_CLIENTS))
			return gpu_why_absent(gpu).status;
		if (gpu_has_flag(gpu, GPU_HAS_FDINFO) &&
		    !status_is_known(process->status[FROM_GPUS]))
			return process->status[FROM_GPUS];
	}
	return STATUS_OK;
}

void gpu_tally_add(struct gpu_tally *tally, const struct task *process)
{
	if (!tally->gpu_count)
		return;

	const struct entity_list *clients = tally->interval->now->lists[LIST_GPU_CLIENTS];
	const size_t first = ARRAY_BISECT(&clients->all, &process->id.pid, has_lower_pid);
	size_t end = first;

	for (; end < clients->all.count && clients->all.items[end].number == process->id.pid; end++)
		add_client(tally, &clients->all.items[end]);

	const enum status doubt = end > first ? STATUS_OK : doubt_about(tally, process);
	tally->processes++;
	tally->unread += doubt != STATUS_OK;
	tally->why_unread = status_worse(tally->why_unread, doubt);
}

static bool is_idle(struct value busy)
{
	return busy.status == STATUS_OK && busy.number < GPU_LEAST_WORK;
}

/* The GPU's own figure is the surer one: the driver's samples of a process can be missing. */
bool gpu_tally_is_working(const struct gpu_tally *tally, size_t place)
{
	const struct member gpu = entity_member(tally->interval, LIST_GPUS, place);

	return tally->of[place].clients &&
	       !is_idle(gpu_has_flag(gpu.entity, GPU_SUMS_CLIENTS) ? tally->of[place].busy
								   : gpu_share(&gpu, GPU_BUSY));
}

/* Whether its work, if any, is that of visible processes. Others may be brief, or in a container.
 */
static bool is_accounted_for(const struct interval *interval, const struct member *gpu)
{
	const struct value busy = gpu_share(gpu, GPU_BUSY);
	const struct client_count now = count_clients(interval->now, gpu->entity);

	if (gpu_has_flag(gpu->entity, GPU_IS_LOST) || busy.status == STATUS_PENDING)
		return false;
	if (is_idle(busy))
		return true;
	if (now.hidden && !interval->now->restrictions.hides_others)
		return false;
	return busy.status != STATUS_OK || now.all ||
	       count_clients(interval->before, gpu->entity).all;
}

static enum status status_of_node(const struct interval *interval)
{
	const struct entity_list *gpus = interval->now->lists[LIST_GPUS];

	if (!gpus)
		return interval->is_past ? STATUS_UNRECORDED : STATUS_UNSUPPORTED;
	if (!status_is_known(gpus->status))
		return gpus->status;
	return snapshot_gpu_count(interval->now) ? STATUS_OK : STATUS_UNSUPPORTED;
}

struct gpu_use gpu_tally_sum(const struct gpu_tally *tally)
{
	const struct interval *interval = tally->interval;
	enum status status = status_of_node(interval);
	struct gpu_use use = { 0 };

	if (status == STATUS_OK && tally->unread)
		status = tally->unread == tally->processes ? tally->why_unread : STATUS_PARTIAL;
	if (!status_is_known(status))
		return (struct gpu_use){ .busy.status = status, .mem.status = status };
	for (size_t i = 0; i < tally->gpu_count; i++) {
		const struct gpu_holding *holding = &tally->of[i];

		if (!holding->clients)
			continue;

		const struct member gpu = entity_member(interval, LIST_GPUS, i);
		struct value busy =
			busy_or_that_of_gpu(interval, &gpu, holding->busy, holding->clients);
		busy.number = MIN(busy.number, 100);
		value_add_part(&use.busy, busy, !use.held);
		value_add_part(&use.mem, holding->mem, !use.held);
		use.held++;
		use.working += gpu_tally_is_working(tally, i);
	}
	use.busy.status = status_worse(use.busy.status, status);
	use.mem.status = status_worse(use.mem.status, status);
	return use;
}

bool gpu_tally_is_whole(const struct gpu_tally *tally)
{
	bool holds_any = false;

	for (size_t i = 0; i < tally->gpu_count; i++) {
		const struct member gpu = entity_member(tally->interval, LIST_GPUS, i);

		holds_any |= tally->of[i].clients > 0;
		if (!tally->of[i].clients && !is_accounted_for(tally->interval, &gpu))
			return false;
		if (gpu_share(&gpu, GPU_BUSY).status == STATUS_PENDING)
			return false;
	}
	/* From inside one job, NVML lists none of another job's GPUs. */
	return status_of_node(tally->interval) == STATUS_OK && !tally->unread &&
	       (holds_any || !tally->interval->now->restrictions.gpus_unseen);
}

struct value gpu_allocation(const struct entity *job, unsigned held)
{
	if (!job || !job_kind_is_batch((enum job_kind)job->number))
		return value_missing(STATUS_NONE);
	if (!entity_has(job, ALLOC_GPUS))
		return value_missing(job->number == JOB_SLURM ? STATUS_DENIED : STATUS_UNSUPPORTED);
	/* Away from the batch script, each step tells only its own. */
	if (job->fields[ALLOC_GPUS] && held > job->fields[ALLOC_GPUS])
		return (struct value){ .number = held, .status = STATUS_PARTIAL };
	return value_of((double)job->fields[ALLOC_GPUS]);
}
