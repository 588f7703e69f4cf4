/* The clients of AMD's and Intel's GPUs, from the fdinfo of the DRM files that they have open. */
#pragma once

#include "collect/core/provider.h"
#include "proctop/procfs/gpu_files.h"

struct drm_file {
	struct task_id process;
	pid_t live_tid;
	int fd;
	char node[16];	/* "renderD128" */
	bool uses_kfd;	/* its process does, and fdinfo lacks the time of that work */
	bool is_read;	/* `info` holds */
	bool is_closed; /* meanwhile */
	struct drm_fdinfo info;
};

/* The DRM files of all processes at one time. All zeros is an empty one. */
struct drm_files {
	ARRAY_OF(struct drm_file) all;
	bool lacks_some; /* processes whose descriptors could not be read */
	int64_t read_ns;
};

/* Asks for the walks over descriptors. False while a first walk is owed. */
bool drm_files_await(struct provider_context *context);
/* Also gives each process the status of its walk. */
void drm_files_list(struct provider_context *context, struct drm_files *files);
/* On the pool. It leaves the GPUs alone that sleep. */
void drm_files_read(struct drm_files *files, int proc_fd, const struct gpu_reading *reading);
/* Adds the clients to a reading of sysfs. `earlier` and `before` are those of the last call. */
void drm_files_count(struct drm_files *files, const struct drm_files *earlier,
		     struct gpu_reading *reading, const struct gpu_reading *before);
