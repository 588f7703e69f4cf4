/* The columns of GPUs, and of their clients. */
#include <string.h>

#include "columns.h"
#include "proctop/base/buffer.h"
#include "proctop/derive/gpus.h"
#include "proctop/derive/rates.h"
#include "proctop/model/job.h"

struct value value_of_text(const struct interval *interval, const char *text)
{
	const char *kept = text[0] ? text_set_keep(interval->made_texts, text) : NULL;

	return kept ? (struct value){ .text = kept }
		    : value_missing(text[0] ? STATUS_PENDING : STATUS_NONE);
}

/* The row's own GPU, or that of its client; NULL if that is not listed. */
static const struct entity *gpu_of(const struct interval *interval, const struct member *member)
{
	const size_t place = snapshot_gpu_of(interval->now, member->entity);

	return place < snapshot_gpu_count(interval->now)
		       ? &interval->now->lists[LIST_GPUS]->all.items[place]
		       : NULL;
}

MEASURE(id)
{
	const struct entity *gpu = gpu_of(interval, member);

	return value_of_text(interval, gpu ? gpu_label(gpu).text : "");
}

MEASURE(order)
{
	return value_of((double)(member_host_index(member) * (size_t)GPU_LIMIT +
				 snapshot_gpu_of(interval->now, member->entity)));
}

MEASURE(uuid)
{
	return (struct value){ .text = text_chars(member->entity->name) };
}

MEASURE(model)
{
	return member->entity->note ? (struct value){ .text = member->entity->note->chars }
				    : value_missing(STATUS_UNSUPPORTED);
}

MEASURE(state)
{
	static const struct {
		enum gpu_flag flag;
		const char *word;
	} states[] = { { GPU_IS_LOST, "lost" },
		       { GPU_IS_SILENT, "silent" },
		       { GPU_IS_DENIED, "denied" },
		       { GPU_IS_ASLEEP, "asleep" },
		       { GPU_IS_SPLIT, "mig" } };

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (gpu_has_flag(member->entity, states[i].flag))
			return (struct value){ .text = states[i].word };
	return (struct value){ .text = "ok" };
}

MEASURE(share)
{
	return gpu_share(member, (enum gpu_field)argument);
}

MEASURE(gauge)
{
	return gpu_gauge(member->entity, (enum gpu_field)argument);
}

MEASURE(in_thousands)
{
	struct value value = gauge(interval, member, argument);

	value.number /= 1000;
	return value;
}

MEASURE(power)
{
	return gpu_watts(member);
}

MEASURE(throttle)
{
	const struct value reasons = gauge(interval, member, GPU_THROTTLE);
	char words[64];

	gpu_throttle_words(member->entity->fields[GPU_THROTTLE], words, sizeof words);
	return value_is_known(reasons) ? value_of_text(interval, words) : reasons;
}

MEASURE(last_xid)
{
	const struct value count = gauge(interval, member, GPU_XID_COUNT);

	return value_is_known(count) && count.number == 0 ? value_missing(STATUS_NONE)
							  : gauge(interval, member, GPU_XID_LAST);
}

/* What the clients of one GPU have in common. */
struct client_sums {
	struct value count;
	struct value hidden_mem;
	char jobs[256];
};

static struct client_sums sum_clients(const struct interval *interval, const struct entity *gpu)
{
	const struct entity_list *clients = interval->now->lists[LIST_GPU_CLIENTS];
	struct client_sums sums = { 0 };

	for (size_t i = 0; clients && i < clients->all.count; i++) {
		const struct entity *client = &clients->all.items[i];
		const struct task *process = gpu_client_process(interval->now, client);

		if (strcmp(text_chars(client->name), text_chars(gpu->name)) != 0)
			continue;
		sums.count.number += client->number != 0;
		if (client->fields[GPU_CLIENT_FLAGS] & GPU_CLIENT_IS_HIDDEN)
			sums.hidden_mem.number += (double)client->fields[GPU_CLIENT_MEM];
		if (!process || task_job_kind(process) == JOB_NONE)
			continue;

		const char *job = process->texts[TEXT_JOB] ? process->texts[TEXT_JOB]->chars
							   : job_kind_name(JOB_STRAY);
		if (!span_lists(span_of(sums.jobs), job))
			string_append(sums.jobs, sizeof sums.jobs, "%s%s", sums.jobs[0] ? "," : "",
				      job);
	}
	if (gpu_has_flag(gpu, GPU_IS_LOST | GPU_IS_SILENT | GPU_HIDES_CLIENTS))
		sums.count = sums.hidden_mem = gpu_why_absent(gpu);
	else if (gpu_has_flag(gpu, GPU_IS_SPLIT))
		sums.count = sums.hidden_mem = value_missing(STATUS_NONE);
	else if (gpu_has_flag(gpu, GPU_LACKS_SOME_CLIENTS))
		sums.count.status = STATUS_PARTIAL;
	return sums;
}

MEASURE(client_count)
{
	return sum_clients(interval, member->entity).count;
}

MEASURE(hidden_mem)
{
	return sum_clients(interval, member->entity).hidden_mem;
}

MEASURE(jobs)
{
	const struct client_sums sums = sum_clients(interval, member->entity);

	return value_is_known(sums.count) ? value_of_text(interval, sums.jobs) : sums.count;
}

MEASURE(client_pid)
{
	return member->entity->number ? value_of(member->entity->number)
				      : value_missing(STATUS_NONE);
}

MEASURE(client_name)
{
	if (member->process)
		return (struct value){ .text = text_chars(member->process->texts[TEXT_NAME]) };
	return (struct value){ .text = member->entity->number ? "(process not visible)"
							      : "(no known process)" };
}

MEASURE(client_user)
{
	return holder_value(task_columns(), "user", interval, member);
}

MEASURE(client_job)
{
	return holder_value(job_columns(), "job", interval, member);
}

MEASURE(client_busy)
{
	return gpu_client_busy(interval, member->entity);
}

MEASURE(client_mem)
{
	return entity_has(member->entity, GPU_CLIENT_MEM)
		       ? value_of((double)member->entity->fields[GPU_CLIENT_MEM])
		       : value_missing(STATUS_UNSUPPORTED);
}

#define GPU(name, title, unit, width, of, field, text)                                    \
	{                                                                                 \
		name, title, unit, width, TOTAL_NONE, 0, 0, { of, field }, .help = (text) \
	}
#define ID_COLUMN                                 \
	GPU("gpu_id", "GPU", UNIT_TEXT, 3, id, 0, \
	    "Its number here, as in nvidia-smi; 0:1 for a MIG instance")
#define UUID_COLUMN GPU("uuid", "UUID", UNIT_TEXT, 12, uuid, 0, "Its UUID, or else its PCI address")

/* clang-format off */
static const struct column of_gpus[] = {
	HOST_COLUMN,
	ID_COLUMN,
	UUID_COLUMN,
	{ "order", "ORDER", UNIT_INTEGER, 5, TOTAL_NONE, COLUMN_RISING | COLUMN_IS_RANKING, 0, { order, 0 },
	  .help = "Its place in the list: by node and gpu_id" },
	{ "model", "MODEL", UNIT_TEXT, 12, TOTAL_NONE, COLUMN_WIDE, 0, { model, 0 },
	  .help = "Its model, or else its driver" },
	GPU("state", "STATE", UNIT_TEXT, 5, state, 0,
	    "ok, lost, asleep, denied, silent if the driver does not answer, or mig"),
	GPU("gpu", "GPU%", UNIT_PERCENT, 5, share, GPU_BUSY,
	    "Share of the interval in which it had any work, however little of it that filled"),
	GPU("gpu_bar", "BUSY", UNIT_SHARE, 10, share, GPU_BUSY, "The same, as a bar on screen"),
	GPU("gpu_sm", "SM%", UNIT_PERCENT, 5, share, GPU_SM_BUSY,
	    "Share of its SMs that were busy; NVIDIA's Hopper and later"),
	GPU("gpu_tensor", "TENSOR%", UNIT_PERCENT, 5, share, GPU_TENSOR_BUSY,
	    "Share of the time in which its tensor cores worked; likewise"),
	GPU("gpu_mem", "GMEM", UNIT_MEMORY, 5, gauge, GPU_MEM_USED, "Its memory in use"),
	GPU("gpu_mem_total", "TOTAL", UNIT_MEMORY, 5, gauge, GPU_MEM_TOTAL, "All its memory"),
	GPU("gpu_mem_hidden", "HIDDEN", UNIT_MEMORY, 5, hidden_mem, 0,
	    "The part of gpu_mem that belongs to no visible process"),
	GPU("power", "WATTS", UNIT_INTEGER, 4, power, 0, "Its mean power in the interval, in watts"),
	GPU("power_limit", "CAP", UNIT_INTEGER, 4, in_thousands, GPU_POWER_LIMIT,
	    "The power at which it is throttled, in watts"),
	GPU("energy", "JOULES", UNIT_COUNT, 5, in_thousands, GPU_ENERGY,
	    "What it has drawn since proctop began to watch it, in joules"),
	GPU("temperature", "TEMP", UNIT_INTEGER, 3, gauge, GPU_CELSIUS, "In degrees Celsius"),
	GPU("clock", "MHZ", UNIT_INTEGER, 4, gauge, GPU_CLOCK, "The clock of its cores, in MHz"),
	GPU("mem_clock", "MEMMHZ", UNIT_INTEGER, 4, gauge, GPU_MEM_CLOCK, "That of its memory"),
	GPU("throttle", "THROTTLE", UNIT_TEXT, 5, throttle, 0,
	    "What held its clock down in the interval: heat, brake, hardware, power or setting"),
	GPU("ecc_corrected", "ECC-OK", UNIT_INTEGER, 3, gauge, GPU_ECC_CORRECTED,
	    "Memory errors that were corrected, since the driver was loaded"),
	GPU("ecc_uncorrected", "ECC", UNIT_INTEGER, 3, gauge, GPU_ECC_UNCORRECTED,
	    "Those that were not"),
	GPU("xid_errors", "XIDS", UNIT_INTEGER, 3, gauge, GPU_XID_COUNT,
	    "Errors that NVIDIA's driver has raised since proctop began to watch it"),
	GPU("xid", "XID", UNIT_INTEGER, 3, last_xid, 0, "The number of the last of those"),
	GPU("count", "PROCS", UNIT_INTEGER, 3, client_count, 0, "Processes that have it in use"),
	{ "jobs", "JOBS", UNIT_TEXT, 5, TOTAL_NONE, 0, PROC_FILE(FROM_JOB), { jobs, 0 },
	  .help = "Their jobs; stray for a user's process outside jobs" },
};

static const struct column of_clients[] = {
	HOST_COLUMN,
	{ "pid", "PID", UNIT_INTEGER, 6, TOTAL_NONE, COLUMN_RISING, 0, { client_pid, 0 },
	  .help = "The process that has the GPU in use" },
	{ "name", "NAME", UNIT_TEXT, 21, TOTAL_NONE, COLUMN_WIDE, 0, { client_name, 0 },
	  .help = "That process's name, or why it has none" },
	{ "user", "USER", UNIT_TEXT, 8, TOTAL_NONE, 0, PROC_FILE(FROM_USER_NAMES), { client_user, 0 },
	  .help = "That process's user" },
	{ "job", "JOB", UNIT_TEXT, 5, TOTAL_NONE, COLUMN_NAMES_JOB, PROC_FILE(FROM_JOB), { client_job, 0 },
	  .help = "That process's job" },
	ID_COLUMN,
	UUID_COLUMN,
	GPU("gpu", "GPU%", UNIT_PERCENT, 5, client_busy, 0,
	    "Share of the interval in which the process had work on this GPU"),
	GPU("gpu_mem", "GMEM", UNIT_MEMORY, 5, client_mem, 0, "Its memory on this GPU"),
};
/* clang-format on */

struct column_table gpu_columns(void)
{
	return (struct column_table){ of_gpus, ARRAY_SIZE(of_gpus) };
}

struct column_table gpu_client_columns(void)
{
	return (struct column_table){ of_clients, ARRAY_SIZE(of_clients) };
}
