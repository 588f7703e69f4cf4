/* The state of the back end for NVIDIA's library. */
#pragma once

#include "backend.h"
#include "nvml_api.h"

enum process_list {
	PROCESSES_COMPUTE,
	PROCESSES_GRAPHICS,
	PROCESSES_MPS,
	PROCESS_LIST_COUNT,
};

struct nvml_library {
#define AS_MEMBER(name, symbol, ...) \
	unsigned (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
	NVML_FUNCTIONS(AS_MEMBER)
#undef AS_MEMBER
	struct {
		unsigned (*get)(struct nvml_device *device, unsigned *count, void *records);
		size_t record_size;
	} lists[PROCESS_LIST_COUNT];
};

/* An old library lacks many functions. */
#define NVML_CALL(nvml, function, ...) \
	((nvml)->function ? (nvml)->function(__VA_ARGS__) : (unsigned)RESULT_NOT_SUPPORTED)

/* What is remembered of the processes on a GPU or an instance. */
struct nvml_clients {
	unsigned long long sampled_us; /* the newest of their loads */
	uint64_t mem_used;	       /* of the GPU, at the last poll */
	unsigned polls;
	bool was_empty[PROCESS_LIST_COUNT];
};

/* Adds the clients of the reading's last device, which has its own figures. */
void nvml_add_clients(const struct nvml_library *nvml, struct nvml_device *handle,
		      struct nvml_clients *state, struct gpu_reading *reading);
/* By the wall clock, as NVML's samples are. */
unsigned long long nvml_now_us(void);
/* Whether a sample is later than `since_us`, and not from the future. */
bool nvml_time_is_new(unsigned long long time_us, unsigned long long since_us);
