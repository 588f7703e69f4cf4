/* What is known of each mount, by the id that fdinfo gives. The pool's workers share it. */
#pragma once

#include <pthread.h>

#include "proctop/base/array.h"
#include "proctop/base/span.h"

/* How a file's size can be had without waiting for a server. */
enum stat_safety {
	STAT_UNSAFE,
	STAT_CACHED, /* through statx(), which can be told not to ask */
	STAT_LOCAL,
};

struct known_mount {
	int id;
	enum stat_safety safety;
	uint64_t device; /* 0 for a mount that no mountinfo lists */
};

typedef ARRAY_OF(struct known_mount) known_mount_array;

struct mount_cache {
	pthread_mutex_t lock;  /* never held during a read */
	known_mount_array all; /* in rising order of id */
};

void mount_cache_init(struct mount_cache *cache);
void mount_cache_free(struct mount_cache *cache);
/* The id of a mount that is gone is soon reused, so this is due now and then. */
void mount_cache_clear(struct mount_cache *cache);
/* Reads the process's mountinfo if the id is new. */
struct known_mount mount_cache_get(struct mount_cache *cache, int process_fd, int id);

enum stat_safety stat_safety_of(struct span type);
/* From mountinfo's "MAJOR:MINOR"; 0 if it is not that. */
uint64_t device_parse(struct span text);
