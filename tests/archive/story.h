/* Random snapshots, each made from the one before, and a comparison that knows no schema. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"

enum {
	STORY_LIMIT = 200
};

struct story {
	size_t count;
	struct snapshot *snapshots[STORY_LIMIT];
	struct buffer recording;
	size_t ends[STORY_LIMIT]; /* of the frames */
};

/* Records it too, with a full frame at least every `full_every`. */
void story_make(struct story *story, uint64_t seed, size_t count, int pids, size_t full_every);
void story_free(struct story *story);

enum fidelity {
	EXACTLY,
	AS_RECORDED, /* but for the read times that no rate uses */
};

void assert_same_snapshot(const struct snapshot *made, const struct snapshot *original,
			  enum fidelity fidelity);
