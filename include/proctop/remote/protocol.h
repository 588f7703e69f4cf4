/* What a viewer tells its agent, as lines of text: doc/format.md. Unknown words are skipped. */
#pragma once

#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/model/demand.h"

#define ORDER_SAMPLE_LINE "sample\n"
#define ORDER_ALIVE_LINE "alive\n"

enum order {
	ORDER_NONE, /* a part of a demand, or a line that is not understood */
	ORDER_SAMPLE,
	ORDER_DEMAND, /* the reader now holds a whole demand */
	ORDER_STOP,
};

/* All zeros is a new one. */
struct protocol_reader {
	struct demand demand;		  /* without its events */
	char events[EVENT_SPELLING_SIZE]; /* as -e takes them */
	uint64_t serial;
	/* In a Slurm step, the reader heeds only what is addressed to its task. */
	uint64_t task;
	bool is_for_others;
};

/* Writes the part of a sealed demand that concerns one host, all but its closing line. */
void protocol_write_demand(const struct demand *demand, unsigned host, struct buffer *out);
/* For a step, where every node gets every demand. An agent behind ssh may be too old for it. */
void protocol_write_brief_demand(const struct demand *demand, unsigned host, struct buffer *out);
/* Whether the profile has anything to sample on that host. */
bool protocol_profile_reaches(const struct profile_demand *demand, unsigned host);
/* A further part of the demand, for a host that takes part in its profile. */
void protocol_write_profile(const struct profile_demand *demand, unsigned host, struct buffer *out);
void protocol_close_demand(uint64_t serial, struct buffer *out);
/* The orders that follow are for these tasks of a step. */
void protocol_write_address(size_t first, size_t last, struct buffer *out);
void protocol_write_stop(size_t task, struct buffer *out);

/* Returns an enum order, or -ENOMEM. */
int protocol_read(struct protocol_reader *reader, struct span line);
