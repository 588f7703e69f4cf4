/* NVIDIA's GPUs through their driver's library. */
#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include "nvml_backend.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"

/* GPM's samples must be further apart than this. */
#define LEAST_GPM_NS (105 * NS_PER_MS)

enum {
	WHOLE_GPU_LIMIT = 64,
	MIG_SLOT_LIMIT = 8,
	SAMPLE_ROOM = 256,
	EVENTS_PER_POLL = 4096,
};

/* What is remembered of a GPU, or of the instance in one of its slots. */
struct nvml_part {
	char uuid[ID_SIZE];
	char model[ID_SIZE];
	struct nvml_clients clients;
	struct nvml_gpm_sample *gpm[2]; /* the older first */
	int64_t gpm_ns;			/* of the newer; 0 for none */
};

struct nvml_gpu {
	struct nvml_device *handle; /* NULL if it was lost before we began */
	unsigned index;
	bool has_gpm;
	bool has_events;
	unsigned long long sampled_us;
	uint64_t xid_count;
	uint64_t last_xid;
	struct nvml_part whole;
	struct nvml_part slots[MIG_SLOT_LIMIT];
};

struct nvml_backend {
	struct gpu_backend backend;
	struct nvml_library nvml;
	struct nvml_events *events;
	struct nvml_gpm_query gpm_query;
	size_t count;
	struct nvml_gpu gpus[WHOLE_GPU_LIMIT];
};

static bool says_lost(unsigned result)
{
	return result == RESULT_LOST || result == RESULT_NEEDS_RESET;
}

static void store(struct gpu_device *device, enum gpu_field field, unsigned result, uint64_t number)
{
	if (result == RESULT_SUCCESS)
		figures_set(&device->figures, field, number);
	if (says_lost(result))
		gpu_device_flag(device, GPU_IS_LOST);
}

/* For a function whose last parameter takes the figure. */
#define READ(type, field, function, ...)                                                  \
	do {                                                                              \
		type number = 0;                                                          \
		const unsigned outcome = NVML_CALL(nvml, function, __VA_ARGS__, &number); \
		store(device, field, outcome, number);                                    \
	} while (0)

static void read_memory(const struct nvml_library *nvml, struct nvml_device *handle,
			struct gpu_device *device)
{
	struct nvml_memory_v2 memory = { .version = MEMORY_V2_VERSION };
	struct nvml_memory old = { 0 };
	unsigned result = NVML_CALL(nvml, memory_v2, handle, &memory);

	if (result != RESULT_SUCCESS) {
		result = NVML_CALL(nvml, memory, handle, &old);
		memory = (struct nvml_memory_v2){ .total = old.total, .used = old.used };
	}
	if (result == RESULT_SUCCESS && memory.used > memory.total)
		return;
	store(device, GPU_MEM_USED, result, memory.used);
	store(device, GPU_MEM_TOTAL, result, memory.total);
}

static void read_sensors(const struct nvml_library *nvml, struct nvml_device *handle,
			 struct gpu_device *device)
{
	READ(unsigned, GPU_POWER, power, handle);
	READ(unsigned, GPU_POWER_LIMIT, power_limit, handle);
	READ(unsigned long long, GPU_ENERGY, energy, handle);
	READ(unsigned, GPU_CELSIUS, temperature, handle, SENSOR_OF_GPU);
	READ(unsigned, GPU_CLOCK, clock, handle, CLOCK_OF_SMS);
	READ(unsigned, GPU_MEM_CLOCK, clock, handle, CLOCK_OF_MEMORY);
	READ(unsigned long long, GPU_THROTTLE, reasons, handle);
	READ(unsigned long long, GPU_ECC_CORRECTED, ecc_errors, handle, ERRORS_CORRECTED,
	     ERRORS_SINCE_LOAD);
	READ(unsigned long long, GPU_ECC_UNCORRECTED, ecc_errors, handle, ERRORS_UNCORRECTED,
	     ERRORS_SINCE_LOAD);
}

/* The driver's samples since the last poll cover all of that time; its gauge, only the end. */
static void read_load(const struct nvml_library *nvml, struct nvml_gpu *gpu,
		      struct gpu_device *device)
{
	struct nvml_sample samples[SAMPLE_ROOM];
	struct nvml_load load = { 0 };
	const unsigned long long since_us = gpu->sampled_us;
	unsigned count = SAMPLE_ROOM;
	unsigned type = 0;
	uint64_t sum = 0;
	uint64_t taken = 0;

	if (NVML_CALL(nvml, samples, gpu->handle, SAMPLES_OF_LOAD, since_us, &type, &count,
		      samples) ||
	    type != VALUE_IS_UNSIGNED)
		count = 0;
	for (size_t i = 0; i < MIN(count, SAMPLE_ROOM); i++) {
		if (samples[i].value.number > 100 ||
		    !nvml_time_is_new(samples[i].time_us, since_us))
			continue;
		sum += samples[i].value.number;
		taken++;
		gpu->sampled_us = MAX(gpu->sampled_us, samples[i].time_us);
	}
	if (taken) {
		store(device, GPU_BUSY, RESULT_SUCCESS, sum * (GPU_SHARE_WHOLE / 100) / taken);
		return;
	}

	const unsigned result = NVML_CALL(nvml, load, gpu->handle, &load);
	gpu->sampled_us = nvml_now_us();
	if (load.gpu <= 100)
		store(device, GPU_BUSY, result, (uint64_t)load.gpu * (GPU_SHARE_WHOLE / 100));
}

static void compare_gpm_samples(struct nvml_backend *self, const struct nvml_part *part,
				struct gpu_device *device)
{
	struct nvml_gpm_query *query = &self->gpm_query;

	query->version = GPM_VERSION;
	query->count = 2;
	query->first = part->gpm[0];
	query->second = part->gpm[1];
	query->metrics[0] = (struct nvml_gpm_metric){ .id = GPM_OF_SMS };
	query->metrics[1] = (struct nvml_gpm_metric){ .id = GPM_OF_TENSORS };
	if (NVML_CALL(&self->nvml, gpm_metrics, query) != RESULT_SUCCESS)
		return;
	for (unsigned i = 0; i < 2; i++)
		if (query->metrics[i].value >= 0 && query->metrics[i].value < 101)
			store(device, GPU_SM_BUSY + i, query->metrics[i].result,
			      (uint64_t)llround(query->metrics[i].value *
						(GPU_SHARE_WHOLE / 100.0)));
}

/* `instance` is NULL for the whole GPU. */
static void read_gpm(struct nvml_backend *self, const struct nvml_gpu *gpu, struct nvml_part *part,
		     struct nvml_device *instance, struct gpu_device *device)
{
	const struct nvml_library *nvml = &self->nvml;
	const bool is_first = !part->gpm_ns;
	unsigned id = 0;

	if (!gpu->has_gpm || clock_now_ns() - part->gpm_ns < LEAST_GPM_NS ||
	    (!part->gpm[0] && NVML_CALL(nvml, gpm_new, &part->gpm[0])) ||
	    (instance && NVML_CALL(nvml, instance_id, instance, &id)))
		return;

	struct nvml_gpm_sample *sample = part->gpm[0];
	if (instance ? NVML_CALL(nvml, gpm_sample_mig, gpu->handle, id, sample)
		     : NVML_CALL(nvml, gpm_sample, gpu->handle, sample))
		return;
	part->gpm[0] = part->gpm[1];
	part->gpm[1] = sample;
	part->gpm_ns = clock_now_ns();
	if (!is_first) {
		compare_gpm_samples(self, part, device);
		return;
	}
	store(device, GPU_SM_BUSY, RESULT_SUCCESS, 0); /* the counters start here */
	store(device, GPU_TENSOR_BUSY, RESULT_SUCCESS, 0);
}

/* False if it has no UUID. A slot may have passed to another instance. */
static bool identify(const struct nvml_library *nvml, struct nvml_device *handle,
		     struct nvml_part *part)
{
	char uuid[ID_SIZE] = "";

	if (NVML_CALL(nvml, uuid, handle, uuid, ID_SIZE - 1) || !uuid[0])
		return false;
	if (strcmp(uuid, part->uuid) == 0)
		return true;
	*part = (struct nvml_part){ .gpm = { part->gpm[0], part->gpm[1] } };
	memcpy(part->uuid, uuid, sizeof uuid);
	NVML_CALL(nvml, name, handle, part->model, ID_SIZE - 1);
	return true;
}

static struct gpu_device *add_device(struct gpu_reading *reading, const struct nvml_gpu *gpu,
				     const struct nvml_part *part)
{
	struct gpu_device *device = gpu_reading_add(reading, span_of(part->uuid));

	if (device) {
		span_copy(span_of(part->model), device->model, sizeof device->model);
		figures_set(&device->figures, GPU_INDEX, gpu->index);
	}
	return device;
}

/* Handles of instances go stale, so they are taken anew. */
static void add_instances(struct nvml_backend *self, struct nvml_gpu *gpu,
			  struct gpu_reading *reading)
{
	const struct nvml_library *nvml = &self->nvml;
	unsigned slots = 0;

	NVML_CALL(nvml, mig_slots, gpu->handle, &slots);
	for (unsigned slot = 0; slot < MIN(slots, MIG_SLOT_LIMIT); slot++) {
		struct nvml_part *part = &gpu->slots[slot];
		struct nvml_device *handle;
		struct gpu_device *device;

		if (NVML_CALL(nvml, mig_handle, gpu->handle, slot, &handle) ||
		    !identify(nvml, handle, part) || !(device = add_device(reading, gpu, part)))
			continue;
		figures_set(&device->figures, GPU_INSTANCE, slot);
		read_memory(nvml, handle, device);
		read_gpm(self, gpu, part, handle, device);
		nvml_add_clients(nvml, handle, &part->clients, reading);
	}
}

static void add_gpu(struct nvml_backend *self, struct nvml_gpu *gpu, struct gpu_reading *reading)
{
	const struct nvml_library *nvml = &self->nvml;
	struct gpu_device *device = add_device(reading, gpu, &gpu->whole);
	unsigned mode = 0;
	unsigned next_mode;

	if (!device)
		return;
	if (gpu->has_events) {
		figures_set(&device->figures, GPU_XID_COUNT, gpu->xid_count);
		figures_set(&device->figures, GPU_XID_LAST, gpu->last_xid);
	}
	gpu_device_flag(device, gpu->handle ? 0 : GPU_IS_LOST);
	if (gpu->handle) {
		read_memory(nvml, gpu->handle, device);
		read_sensors(nvml, gpu->handle, device);
	}
	if (device->figures.of[GPU_FLAGS] & GPU_IS_LOST)
		return;
	if (NVML_CALL(nvml, mig_mode, gpu->handle, &mode, &next_mode) == 0 && mode == MIG_IS_ON) {
		gpu_device_flag(device, GPU_IS_SPLIT);
		add_instances(self, gpu, reading);
		return;
	}
	read_load(nvml, gpu, device);
	read_gpm(self, gpu, &gpu->whole, NULL, device);
	nvml_add_clients(nvml, gpu->handle, &gpu->whole.clients, reading);
}

static void take_events(struct nvml_backend *self)
{
	struct nvml_event event;

	for (int n = 0; n < EVENTS_PER_POLL && self->events &&
			NVML_CALL(&self->nvml, events_wait, self->events, &event, 0) == 0;
	     n++) {
		for (struct nvml_gpu *gpu = self->gpus; gpu < self->gpus + self->count; gpu++) {
			if (gpu->handle != event.device || event.type != EVENT_OF_XID)
				continue;
			gpu->xid_count++;
			gpu->last_xid = event.xid;
		}
	}
}

static void poll_nvml(struct gpu_backend *backend, struct gpu_reading *reading)
{
	struct nvml_backend *self = CONTAINER_OF(backend, struct nvml_backend, backend);

	take_events(self);
	for (size_t i = 0; i < self->count; i++)
		add_gpu(self, &self->gpus[i], reading);
}

/* One that is denied is left out, as those of other jobs are. */
static void open_gpu(struct nvml_backend *self, unsigned index)
{
	const struct nvml_library *nvml = &self->nvml;
	struct nvml_gpu *gpu = &self->gpus[self->count];
	struct nvml_gpm_support gpm = { .version = GPM_VERSION };
	const unsigned result = nvml->handle(index, &gpu->handle);

	if (result != RESULT_SUCCESS && !says_lost(result))
		return;
	self->count++;
	gpu->index = index;
	gpu->sampled_us = nvml_now_us();
	gpu->handle = result == RESULT_SUCCESS ? gpu->handle : NULL;
	if (!gpu->handle || !identify(nvml, gpu->handle, &gpu->whole))
		string_printf(gpu->whole.uuid, ID_SIZE, "unidentified-%u", index);
	if (!gpu->handle)
		return;
	gpu->has_gpm = NVML_CALL(nvml, gpm_support, gpu->handle, &gpm) == 0 && gpm.is_supported;
	gpu->has_events = self->events && nvml->events_wait &&
			  NVML_CALL(nvml, events_add, gpu->handle, EVENT_OF_XID, self->events) == 0;
}

/* ISO C has no cast from a pointer to a function. */
static bool find_symbol(void *library, const char *name, const char *suffix, void *function)
{
	char symbol[96];
	void *address = dlsym(library, string_printf(symbol, sizeof symbol, "%s%s", name, suffix));

	memcpy(function, (const void *)&address, sizeof address);
	return address;
}

static void find_symbols(void *library, struct nvml_library *nvml)
{
#define AS_NAME(symbol) #symbol,
	static const char *const lists[PROCESS_LIST_COUNT] = { NVML_PROCESS_LISTS(AS_NAME) };

#define AS_LOOK_UP(name, symbol, ...) find_symbol(library, #symbol, "", (void *)&nvml->name);
	NVML_FUNCTIONS(AS_LOOK_UP)
	nvml->reasons = nvml->reasons ? nvml->reasons : nvml->old_reasons;
	for (size_t i = 0; i < PROCESS_LIST_COUNT; i++) {
		void *get = (void *)&nvml->lists[i].get;

		nvml->lists[i].record_size = sizeof(struct nvml_process);
		if (!find_symbol(library, lists[i], "_v3", get) &&
		    !find_symbol(library, lists[i], "_v2", get) &&
		    find_symbol(library, lists[i], "", get))
			nvml->lists[i].record_size = sizeof(struct nvml_process_v1);
	}
}

static enum gpu_trouble trouble_of(unsigned result)
{
	if (result == RESULT_NO_PERMISSION || result == RESULT_BLOCKED)
		return GPU_TROUBLE_DENIED;
	if (result == RESULT_MISMATCH)
		return GPU_TROUBLE_MISMATCH;
	return result == RESULT_NO_DRIVER ? GPU_TROUBLE_NO_DRIVER : GPU_TROUBLE_FAILED;
}

struct gpu_backend *nvml_open(enum gpu_trouble *trouble)
{
	static struct nvml_backend self; /* only the helper touches its pages */
	void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
	unsigned count = 0;

	*trouble = GPU_TROUBLE_NO_LIBRARY;
	if (!library)
		return NULL;
	find_symbols(library, &self.nvml);

	unsigned result =
		self.nvml.init && self.nvml.handle ? self.nvml.init() : RESULT_NOT_SUPPORTED;
	if (result == RESULT_SUCCESS)
		result = NVML_CALL(&self.nvml, count, &count);
	*trouble = trouble_of(result);
	if (result != RESULT_SUCCESS)
		return NULL;
	if (NVML_CALL(&self.nvml, events_new, &self.events))
		self.events = NULL;
	for (unsigned index = 0; index < MIN(count, WHOLE_GPU_LIMIT); index++)
		open_gpu(&self, index);
	self.backend.poll = poll_nvml;
	return &self.backend;
}
