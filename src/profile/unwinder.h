/* From a sample to its frames: by unwind tables where it has a copy of the stack, else by its
 * chain. */
#pragma once

#include "proctop/symbols/frame_rule.h"
#include "tracker.h"

enum {
	/* Of deeper stacks the innermost part is kept. The kernel's own limit is 127 by default. */
	UNWINDER_DEPTH_LIMIT = 1024,
	UNWINDER_SITES = 1 << 14,
};

struct unwound_frame {
	struct stack_frame at; /* in the instruction that ran or called, and not after it */
	bool is_gap;	       /* it stands for callers that were not found */
};

/* What is known of an address in one version of a process's mappings. */
struct code_site {
	struct lookup_key key;
	bool is_mapped;
	enum {
		ROLE_NOT_ASKED,
		ROLE_ORDINARY,
		ROLE_STARTER,
		ROLE_LIKELY_STARTER
	} role;
	struct frame_rule rule;
};

/* All zeros but for the first two is a new one. */
struct unwinder {
	struct tracker *tracker;
	uint16_t machine; /* as ELF numbers them */
	size_t depth;
	struct unwound_frame frames[UNWINDER_DEPTH_LIMIT]; /* the innermost first */
	struct code_site sites[UNWINDER_SITES];
};

/* Fills in the frames. `space` may be NULL. It blocks on symbols. */
void unwinder_walk(struct unwinder *unwinder, const struct address_space *space,
		   const struct record *record);
