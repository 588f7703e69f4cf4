/* The processes on an NVIDIA GPU, and their loads. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "nvml_backend.h"
#include "proctop/base/clock.h"

#define US_PER_S 1000000ULL

enum {
	/* Drivers of the early 535 series write this much through "_v3", where others write 24. */
	WIDEST_RECORD = 32,
	UNWRITTEN = 0xA5,
	USUAL_ROOM = 128,
	TRIES = 3,
	POLLS_PER_EMPTY_LIST = 5,
};

unsigned long long nvml_now_us(void)
{
	return (unsigned long long)(clock_read_ns(CLOCK_REALTIME) / NS_PER_US);
}

bool nvml_time_is_new(unsigned long long time_us, unsigned long long since_us)
{
	return time_us > since_us && time_us <= nvml_now_us() + US_PER_S;
}

/* By what was written beyond `count` usual records. A library may also have zeroed all the room. */
static bool has_wide_records(const unsigned char *records, size_t count)
{
	const size_t end = count * WIDEST_RECORD;
	const bool is_zeroed = records[end] != UNWRITTEN;

	for (size_t i = count * sizeof(struct nvml_process); i < end; i++)
		if (records[i] != UNWRITTEN && (records[i] || !is_zeroed))
			return true;
	return false;
}

static void add_records(const unsigned char *records, size_t count, size_t size,
			struct gpu_reading *reading)
{
	if (size == sizeof(struct nvml_process) && has_wide_records(records, count))
		size = WIDEST_RECORD;
	for (size_t i = 0; i < count; i++) {
		struct nvml_process_v1 process;

		memcpy(&process, records + i * size, sizeof process);

		/* One process can be in several lists, with the same memory. */
		struct gpu_client *client =
			gpu_reading_client(reading, reading->devices.count - 1,
					   process.pid > INT_MAX ? 0 : (pid_t)process.pid);
		if (client && process.memory != ULLONG_MAX)
			figures_set(
				&client->figures, GPU_CLIENT_MEM,
				client->pid
					? MAX(process.memory, client->figures.of[GPU_CLIENT_MEM])
					: process.memory + client->figures.of[GPU_CLIENT_MEM]);
	}
}

/* Sets *count to its length. */
static unsigned add_list(const struct nvml_library *nvml, struct nvml_device *handle,
			 enum process_list list, struct gpu_reading *reading, unsigned *count)
{
	unsigned result = nvml->lists[list].get ? RESULT_TOO_SMALL : RESULT_NOT_SUPPORTED;

	*count = 0;
	for (int try = 0; try < TRIES && result == RESULT_TOO_SMALL; try++) {
		const unsigned room = 2 * MIN(*count, GPU_CLIENT_LIMIT) + USUAL_ROOM;
		unsigned char *records = malloc((room + 1) * (size_t)WIDEST_RECORD);

		if (!records)
			break;
		memset(records, UNWRITTEN, (room + 1) * (size_t)WIDEST_RECORD);
		*count = room;
		result = nvml->lists[list].get(handle, count, records);
		if (result == RESULT_SUCCESS)
			add_records(records, MIN(*count, room), nvml->lists[list].record_size,
				    reading);
		free(records);
	}
	*count = result == RESULT_SUCCESS ? *count : 0;
	return result;
}

typedef ARRAY_OF(struct nvml_process_load) load_array;

static unsigned read_loads(const struct nvml_library *nvml, struct nvml_device *handle,
			   unsigned long long since_us, load_array *loads)
{
	unsigned result = RESULT_TOO_SMALL;
	unsigned count = 0;

	for (int try = 0; try < TRIES && result == RESULT_TOO_SMALL; try++) {
		const unsigned room = count = MIN(count, GPU_CLIENT_LIMIT) + USUAL_ROOM;

		if (!ARRAY_RESERVE(loads, room))
			break;
		memset(loads->items, 0, room * sizeof *loads->items);
		result = NVML_CALL(nvml, process_loads, handle, loads->items, &count, since_us);
		loads->count = result == RESULT_SUCCESS ? MIN(count, room) : 0;
	}
	return result;
}

/* The mean of its samples, without rubbish. Returns the time of the newest; 0 if it has none. */
static unsigned long long take_loads(struct gpu_client *client, const load_array *loads,
				     unsigned long long since_us)
{
	unsigned long long newest_us = 0;
	uint64_t sum = 0;
	uint64_t count = 0;

	for (size_t i = 0; i < loads->count && client->pid; i++) {
		const struct nvml_process_load *load = &loads->items[i];

		if (load->pid != (unsigned)client->pid || MAX(load->sm, load->memory) > 100 ||
		    MAX(load->encoder, load->decoder) > 100 ||
		    !nvml_time_is_new(load->time_us, since_us))
			continue;
		sum += load->sm;
		count++;
		newest_us = MAX(newest_us, load->time_us);
	}
	if (count)
		figures_set(&client->figures, GPU_CLIENT_BUSY,
			    sum * (GPU_SHARE_WHOLE / 100) / count);
	return newest_us;
}

/*
 * A process without a sample is idle, unless the GPU is busy and no process has one. The work of
 * MPS clients may be counted for their server.
 */
static void add_loads(const struct nvml_library *nvml, struct nvml_device *handle,
		      struct nvml_clients *state, struct gpu_reading *reading, size_t first)
{
	const struct gpu_figures *gpu = &reading->devices.items[reading->devices.count - 1].figures;
	const unsigned long long now_us = nvml_now_us();
	/* An earlier time would give the mean of the driver's whole buffer. */
	const unsigned long long since_us = state->sampled_us > now_us + US_PER_S
						    ? now_us - US_PER_S
						    : MAX(state->sampled_us, now_us - 2 * US_PER_S);
	load_array loads = { 0 };
	const unsigned result = read_loads(nvml, handle, since_us, &loads);
	unsigned long long newest_us = 0;

	for (size_t i = first; i < reading->clients.count; i++) {
		const unsigned long long time_us =
			take_loads(&reading->clients.items[i], &loads, since_us);

		newest_us = MAX(newest_us, time_us);
	}
	free(loads.items);
	state->sampled_us = newest_us ? newest_us : since_us;
	if ((result != RESULT_SUCCESS && result != RESULT_NOT_FOUND) ||
	    (gpu->of[GPU_BUSY] && (!newest_us || !state->was_empty[PROCESSES_MPS])))
		return;
	for (size_t i = first; i < reading->clients.count; i++)
		figures_add(&reading->clients.items[i].figures, GPU_CLIENT_BUSY, 0);
}

/* A list takes milliseconds under the driver's lock, and a new process shows in the memory. */
void nvml_add_clients(const struct nvml_library *nvml, struct nvml_device *handle,
		      struct nvml_clients *state, struct gpu_reading *reading)
{
	struct gpu_device *device = &reading->devices.items[reading->devices.count - 1];
	const size_t first = reading->clients.count;
	const bool skips_empty = state->polls++ % POLLS_PER_EMPTY_LIST &&
				 figures_have(&device->figures, GPU_MEM_USED) &&
				 device->figures.of[GPU_MEM_USED] == state->mem_used;

	state->mem_used = device->figures.of[GPU_MEM_USED];
	for (enum process_list list = 0; list < PROCESS_LIST_COUNT; list++) {
		unsigned count = 0;
		const unsigned result = skips_empty && state->was_empty[list]
						? RESULT_SUCCESS
						: add_list(nvml, handle, list, reading, &count);
		const bool is_hidden = list == PROCESSES_COMPUTE && result != RESULT_SUCCESS;

		state->was_empty[list] = !count && !is_hidden;
		if (is_hidden)
			gpu_device_flag(device, GPU_HIDES_CLIENTS | (result == RESULT_NO_PERMISSION
									     ? GPU_IS_DENIED
									     : 0));
	}
	if (reading->clients.count > first && !figures_have(&device->figures, GPU_INSTANCE))
		add_loads(nvml, handle, state, reading, first);
}
