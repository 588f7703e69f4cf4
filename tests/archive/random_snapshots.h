/* Random snapshots, each made from the one before, and a comparison that knows no schema. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"

enum {
	RANDOM_SNAPSHOTS_LIMIT = 200
};

struct random_snapshots {
	size_t count;
	struct snapshot *snapshots[RANDOM_SNAPSHOTS_LIMIT];
	struct buffer recording;
	size_t ends[RANDOM_SNAPSHOTS_LIMIT]; /* of the frames */
};

/* Records it too, with a full frame at least every `full_every`. */
void random_snapshots_make(struct random_snapshots *random_snapshots, uint64_t seed, size_t count,
			   int pids, size_t full_every);
void random_snapshots_free(struct random_snapshots *random_snapshots);

enum fidelity {
	EXACTLY,
	AS_RECORDED, /* but for the read times that no rate uses */
};

void assert_same_snapshot(const struct snapshot *made, const struct snapshot *original,
			  enum fidelity fidelity);
