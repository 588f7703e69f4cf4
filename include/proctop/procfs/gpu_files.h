/* What a GPU's driver tells at one moment, and the parsers of DRM fdinfo and nvidia-smi. */
#pragma once

#include <sys/types.h>

#include "proctop/model/gpu.h"

enum {
	GPU_CLIENT_LIMIT = 16384,
	GPU_SHARE_WHOLE = 10000, /* a busy share of all the time */
	PCI_ADDRESS_SIZE = 20,
	DRM_ENGINE_LIMIT = 16,
};

/* By enum gpu_field, or gpu_client_field. */
struct gpu_figures {
	uint32_t known;
	uint64_t of[ENTITY_FIELD_COUNT];
};

struct gpu_device {
	char name[96];
	char model[96];
	char nodes[48];		 /* with DRM: "card0,renderD128" */
	uint64_t energy_counter; /* the driver's last */
	struct gpu_figures figures;
};

struct gpu_client {
	pid_t pid;
	unsigned device; /* its place in the reading */
	struct gpu_figures figures;
};

/* All zeros is an empty one. */
struct gpu_reading {
	enum gpu_trouble trouble;
	ARRAY_OF(struct gpu_device) devices;
	ARRAY_OF(struct gpu_client) clients;
};

static inline bool figures_have(const struct gpu_figures *figures, unsigned field)
{
	return figures->known >> field & 1;
}

static inline void figures_set(struct gpu_figures *figures, unsigned field, uint64_t number)
{
	figures->of[field] = number;
	figures->known |= 1U << field;
}

static inline void figures_unset(struct gpu_figures *figures, unsigned field)
{
	figures->known &= ~(1U << field);
}

static inline void figures_add(struct gpu_figures *figures, unsigned field, uint64_t number)
{
	figures_set(figures, field, figures->of[field] + number);
}

static inline void gpu_device_flag(struct gpu_device *device, unsigned flags)
{
	figures_set(&device->figures, GPU_FLAGS, device->figures.of[GPU_FLAGS] | flags);
}

/* These two give NULL at the limit, or when memory runs out. They last until the next is added. */
struct gpu_device *gpu_reading_add(struct gpu_reading *reading, struct span name);
/* Finds or adds it. */
struct gpu_client *gpu_reading_client(struct gpu_reading *reading, size_t device, pid_t pid);
/* NULL if there is none. */
struct gpu_client *gpu_reading_find_client(const struct gpu_reading *reading, size_t device,
					   pid_t pid);
/* The place of the device with that name; the count of devices if there is none. */
size_t gpu_reading_place(const struct gpu_reading *reading, const char *name);
bool gpu_reading_copy(struct gpu_reading *to, const struct gpu_reading *from);
void gpu_reading_free(struct gpu_reading *reading);

struct drm_engine {
	uint64_t name_hash;
	uint64_t busy;	       /* in ns, or in cycles where there is a total */
	uint64_t total_cycles; /* 0 for none */
	uint64_t capacity;     /* engines of this kind; 0 for one */
};

struct drm_fdinfo {
	char address[PCI_ADDRESS_SIZE];
	uint64_t client_id;
	bool has_mem;
	uint64_t mem; /* in the GPU's own memory; or in the node's, if it has none */
	size_t engine_count;
	struct drm_engine engines[DRM_ENGINE_LIMIT];
};

/* False where the driver keeps no figures there. */
bool drm_fdinfo_parse(struct span text, struct drm_fdinfo *info);
/* The time of its busiest engine. Engines that have stepped back keep their earlier counts. */
double drm_fdinfo_busy_ns(struct drm_fdinfo *now, const struct drm_fdinfo *before,
			  double elapsed_ns);

/* Reads `nvidia-smi -q -x`, which has one element in a line. All zeros is the start. */
struct smi_parser {
	struct gpu_reading reading;
	size_t depth;
	char open[8][48];
	size_t gpu; /* the place of the whole GPU at hand, plus one */
	unsigned gpu_count;
	char instance[48]; /* of the process at hand: "/3/0" */
	pid_t pid;
};

/* True where the line ends a report, which is in `reading` until the next begins. */
bool smi_parse_line(struct smi_parser *parser, struct span line);

struct smi_load {
	uint64_t gpu;
	uint64_t pid;
	uint64_t percent; /* 0 where it has no sample */
};

/* A line of `nvidia-smi pmon -s u`. False unless it is of a process. */
bool smi_parse_load(struct span line, struct smi_load *load);
