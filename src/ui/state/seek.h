/* Moving in time: in a recording, and in the live screen's recent past. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ui;

enum move_kind {
	MOVE_NONE,
	MOVE_SAMPLE_BACK,
	MOVE_SAMPLE_ON,
	MOVE_MINUTE_BACK,
	MOVE_MINUTE_ON,
	MOVE_TO_TYPED,
	MOVE_TO_CLICKED,
	MOVE_TO_NOW,
};

struct seek_move {
	enum move_kind kind;
	int64_t wall_ns; /* where it aims */
};

struct seek_state {
	/* Each move starts from where the one before it has ended, so they wait their turn. */
	size_t waiting_count;
	struct seek_move waiting[16];
	struct seek_move under_way;
	int64_t from_ns;
	bool is_left_behind; /* a live source has gone on without the screen */
	bool is_at_end;	     /* of a recording, which may yet grow */
};

bool seek_is_possible(const struct ui *ui);
/* Whether the timeline and the time keys are on show. */
bool seek_is_on(const struct ui *ui);
bool seek_is_in_live_past(const struct ui *ui);

/* Whether a live source has to go on sampling for its history alone. */
bool seek_is_behind(const struct ui *ui);

/* These queue a move; `kind` is a move_kind. */
void seek_move(struct ui *ui, int kind);
void seek_to(struct ui *ui, enum move_kind kind, int64_t wall_ns);

/* Starts the next move that waits, if its turn has come; says whether it did. */
bool seek_go_on(struct ui *ui);
/*
 * Gives the query the source's next snapshot, after any lead-in. Returns as query_accept(), or
 * -EINPROGRESS where the builder has it.
 */
int seek_receive(struct ui *ui);
/* Once the table has been built from that snapshot. */
void seek_conclude(struct ui *ui, int received);
