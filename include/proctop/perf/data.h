/* Reads what `perf record` wrote, in order of time and in memory that does not grow with it. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/perf/record.h"

struct perf_data;

struct perf_data_event {
	char name[128]; /* clean text */
	struct record_format format;
	uint32_t core_pmu; /* on a hybrid processor, the type of a generic event's PMU; or 0 */
	bool is_dummy;	   /* it only carries mappings and names, and never has samples */
};

/* Where it was recorded: clean text, empty where the file does not say. */
struct perf_data_host {
	char name[72];
	char kernel_release[72];
	uint16_t machine; /* as ELF numbers them; this build's where the file does not say */
	bool is_this_one;
	int64_t written_ns; /* the file's last change, since the epoch; 0 for a pipe */
};

struct perf_data_progress {
	uint64_t done_bytes;
	uint64_t total_bytes; /* 0 for a pipe */
};

/* A file, a directory, or "-" for standard input. This and perf_data_next() may block. */
int perf_data_open(const char *path, struct perf_data **data, struct error *error);
/* The same for bytes, which must outlast the reader. */
int perf_data_open_bytes(struct span bytes, struct perf_data **data, struct error *error);
void perf_data_close(struct perf_data *data);

/*
 * 1 and the next record, which lasts until the next call; 0 at the end; or a negative errno, and
 * words that name the file, the offset and the cause. Mappings come with their build ids.
 */
int perf_data_next(struct perf_data *data, const struct record **record, struct error *error);

/* At least one, and the same from the open to the close. */
size_t perf_data_event_count(const struct perf_data *data);
const struct perf_data_event *perf_data_event(const struct perf_data *data, size_t index);

const struct perf_data_host *perf_data_host(const struct perf_data *data);
struct perf_data_progress perf_data_progress(const struct perf_data *data);

/* One line for each index from 0, then NULL: cut short, unfinished. Complete only at the end. */
const char *perf_data_warning(const struct perf_data *data, size_t index);
