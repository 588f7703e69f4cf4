/* The node in a few figures: the screen's header, and `system` in JSON. */
#pragma once

#include "proctop/derive/row.h"

/* The names are those of JSON. CPU figures are in per cent of the whole machine. */
#define SUMMARY_FIGURES(X)                    \
	X(CPUS, "cpus")                       \
	X(CPU, "cpu")                         \
	X(CPU_USER, "cpu_user")               \
	X(CPU_SYSTEM, "cpu_system")           \
	X(CPU_IOWAIT, "cpu_iowait")           \
	X(CPU_STEAL, "cpu_steal")             \
	X(CPU_UNACCOUNTED, "cpu_unaccounted") \
	X(UPTIME, "uptime")                   \
	X(LOAD_1, "load_1")                   \
	X(LOAD_5, "load_5")                   \
	X(LOAD_15, "load_15")                 \
	X(PROCESSES, "processes")             \
	X(THREADS, "threads")                 \
	X(RUNNING, "running")                 \
	X(UNINTERRUPTIBLE, "uninterruptible") \
	X(ZOMBIES, "zombies")                 \
	X(MEM_TOTAL, "mem_total")             \
	X(MEM_AVAILABLE, "mem_available")     \
	X(MEM_USED, "mem_used")               \
	X(MEM_FREE, "mem_free")               \
	X(SWAP_TOTAL, "swap_total")           \
	X(SWAP_USED, "swap_used")             \
	X(HUGETLB_TOTAL, "hugetlb_total")     \
	X(HUGETLB_USED, "hugetlb_used")       \
	X(DISK_READ, "disk_read")             \
	X(DISK_WRITE, "disk_write")           \
	X(NET_IN, "net_in")                   \
	X(NET_OUT, "net_out")                 \
	X(PRESSURE_CPU, "pressure_cpu")       \
	X(PRESSURE_MEMORY, "pressure_memory") \
	X(PRESSURE_IO, "pressure_io")

enum figure {
#define AS_ENUM(id, name) FIGURE_##id,
	SUMMARY_FIGURES(AS_ENUM)
#undef AS_ENUM
	FIGURE_COUNT
};

struct summary {
	struct value figures[FIGURE_COUNT];
	double cpus_in_mean; /* over several nodes: those that the CPU figures cover */
};

/* The per cent of one CPU's time. */
struct cpu_load {
	int number;
	struct value busy;
	struct value user;
	struct value system;
	struct value iowait;
	struct value steal;
};

void summary_init(struct summary *summary);
void summary_update(struct summary *summary, const struct interval *interval,
		    const member_array *processes);
/* Takes one more node into the summary of several. */
void summary_add(struct summary *all, const struct summary *node, bool is_first);
const char *figure_name(enum figure figure);

size_t summary_cpu_count(const struct interval *interval);
struct cpu_load summary_cpu_load(const struct interval *interval, size_t index);
/* The per cent of their time that some CPUs have spent in one state. */
struct value summary_cpu_state(const struct interval *interval, size_t first, size_t count,
			       enum cpu_field state);
