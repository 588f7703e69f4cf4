/* A back end reads one maker's GPUs. It may block: it runs in a process or thread of its own. */
#pragma once

#include "proctop/procfs/gpu_files.h"

/* The first member of a back end's state. */
struct gpu_backend {
	/*
	 * Fills an empty reading. A busy time is given as its share, of GPU_SHARE_WHOLE, since the
	 * last call; the energy as the driver counts it. With a trouble, it is not called again.
	 */
	void (*poll)(struct gpu_backend *backend, struct gpu_reading *reading);
};

/* These two are for the helper process, and last as long. NULL, and why, if it cannot start. */
struct gpu_backend *nvml_open(enum gpu_trouble *trouble);
struct gpu_backend *smi_open(enum gpu_trouble *trouble);

/* AMD and Intel. */
struct sysfs_backend {
	struct gpu_backend backend;
	int root_fd;
	bool has_host_pids; /* KFD knows no others */
};

void sysfs_poll(struct gpu_backend *backend, struct gpu_reading *reading);

/* What can be told without waking a GPU. */
struct gpu_drivers {
	unsigned nvidia_gpus;
	bool nvidia_sleeps;	      /* any of them */
	bool nvidia_pids_are_foreign; /* the host's, while proctop is in a container */
	bool has_drm;
};

bool is_in_host_pid_namespace(int root_fd);
struct gpu_drivers sysfs_find_drivers(int root_fd);

/*
 * server.c: polls at least every second or so, and answers each byte on the socket with a reading
 * in which the shares have been summed to times. Returns when the other end closes.
 */
void gpu_serve(struct gpu_backend *backend, int fd);
int gpu_answer(int fd, const struct gpu_reading *reading);
/* The other end's part. It may block for good. */
int gpu_ask(int fd, struct gpu_reading *reading);

/* helper.c: these two return the socket to ask. */
int gpu_helper_start(pid_t *pid);
int gpu_thread_start(int root_fd, bool is_local);
