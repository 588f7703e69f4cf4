/* What is wrong on a node, in plain words. query_run() leaves the list in `query.findings`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/model/task.h"

/* The most pressing first. The names are those of JSON. */
#define FINDING_KINDS(X)                          \
	X(OOM_KILL, "oom_kill")                   \
	X(MEMORY_NEAR_LIMIT, "memory_near_limit") \
	X(STUCK, "stuck")                         \
	X(MEMORY_GROWTH, "memory_growth")         \
	X(SWAPPING, "swapping")                   \
	X(CPU_THROTTLED, "cpu_throttled")         \
	X(CPU_CONFINED, "cpu_confined")           \
	X(SMALL_IO, "small_io")                   \
	X(CPU_IDLE_ALLOCATION, "cpu_idle_allocation")

enum finding_kind {
#define AS_ENUM(id, name) FINDING_##id,
	FINDING_KINDS(AS_ENUM)
#undef AS_ENUM
	FINDING_KIND_COUNT
};

/* Plain data, which may be copied and kept. */
struct finding {
	enum finding_kind kind;
	uint64_t key;	     /* the same for as long as the finding lasts, and for no other */
	struct task_id task; /* the process most concerned; pid 0 where there is none */
	char job[72];	     /* empty where there is none */
	char host[128];
	uint64_t host_id;
	bool is_of_job;	       /* as a whole */
	int64_t since_wall_ns; /* when its first sign was seen */
	int64_t seen_wall_ns;  /* and its last */
	size_t fact_length;    /* of the text without its closing advice */
	char text[400];
};

typedef ARRAY_OF(struct finding) finding_array;

const char *finding_kind_name(enum finding_kind kind);
