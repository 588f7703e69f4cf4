/*
 * Counts samples by event, thread and stack, in bounded memory. Past a bound it keeps less of each
 * sample, but never fewer samples. Whatever returns a place may return -ENOMEM instead.
 */
#pragma once

#include "lookup.h"
#include "proctop/model/profile.h"

/* Each leaves a lookup just short of its next doubling. */
enum {
	HISTOGRAM_FUNCTION_LIMIT = 90000,
	HISTOGRAM_THREAD_LIMIT = 45000,
	HISTOGRAM_STACK_LIMIT = 300000,
};

enum {
	HISTOGRAM_SHORTCUTS = 2048
};

/* The count that a sample without callers went to last, among those with its hash. */
struct shortcut {
	uint32_t function;
	uint32_t thread;
	uint32_t event;
	uint32_t place; /* plus one; 0 in an unused entry */
};

struct histogram {
	struct profile *profile;
	struct lookup functions;
	struct lookup threads;
	struct lookup calls;
	struct lookup counts;
	struct shortcut shortcuts[HISTOGRAM_SHORTCUTS];
};

struct histogram_sample {
	uint32_t event;
	uint32_t thread;
	uint64_t weight;
	const uint32_t *functions; /* the innermost first */
	size_t depth;		   /* at least 1 */
};

struct function_name {
	const char *name;
	const char *binary;
	struct text *path;
	bool is_offset; /* there are far more of these, so they may take only half of the room */
};

/* It must be freed even if this fails. */
int histogram_init(struct histogram *histogram);
void histogram_free(struct histogram *histogram);

/* The place of a function in the profile. Past the bound, a binary has one for all the rest. */
int histogram_function(struct histogram *histogram, struct function_name function);
bool histogram_has_function(const struct histogram *histogram, struct function_name function);
/* Likewise. It holds the names. */
int histogram_thread(struct histogram *histogram, struct profile_thread thread);
int histogram_add(struct histogram *histogram, const struct histogram_sample *sample);

/* For samples that have been counted elsewhere. The place of a stack, or -ENOSPC past the bound. */
int histogram_call(struct histogram *histogram, struct profile_call call);
/* `function` is the innermost, and all that is kept if the count's call is PROFILE_ROOT. */
int histogram_add_count(struct histogram *histogram, struct profile_count count, uint32_t function);
