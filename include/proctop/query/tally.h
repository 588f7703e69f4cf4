/* What each user, job, program, node or rank has used over a run. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/text.h"
#include "proctop/derive/unit.h"
#include "proctop/model/value.h"

/* What adds up over time: id, name in JSON, title and unit. */
#define FLOWS(X)                                                 \
	X(CPU, "cpu_time", "CPU time", UNIT_SECONDS)             \
	X(CPU_WAIT, "cpu_wait_time", "CPU wait", UNIT_SECONDS)   \
	X(READ, "read_total", "Read", UNIT_BYTES)                \
	X(WRITE, "write_total", "Written", UNIT_BYTES)           \
	X(DISK_READ, "disk_read_total", "From disk", UNIT_BYTES) \
	X(DISK_WRITE, "disk_write_total", "To disk", UNIT_BYTES) \
	X(TCP_IN, "tcp_in_total", "Received", UNIT_BYTES)        \
	X(TCP_OUT, "tcp_out_total", "Sent", UNIT_BYTES)

enum flow {
#define AS_ENUM(id, ...) FLOW_##id,
	FLOWS(AS_ENUM)
#undef AS_ENUM
	FLOW_COUNT
};

/* A sum or a peak of values, of which some may be unknown. All zeros is that of none. */
struct gathered {
	double number;
	bool is_known;
	enum status missing; /* the worst reason */
};

void gathered_add(struct gathered *sum, struct value value);
void gathered_raise(struct gathered *peak, struct value value);
struct value gathered_value(struct gathered gathered);

struct tally_row {
	struct text *name;  /* of a user: the number, until a name is found */
	int64_t number;	    /* a uid, a rank, or the kind of a job */
	bool is_rest;	    /* it stands for all that has no row */
	bool is_late;	    /* an earlier part of it may be in the rest */
	struct text *owner; /* of a job, its user; of a rank, its node */

	struct gathered flows[FLOW_COUNT];
	struct gathered rss_peak;
	struct gathered pss_peak;
	double processes;
	double cpus_peak; /* of a rank */
	double stretch_cpu_s;
	int64_t counted_ns; /* the last sample in which it was counted among its node's ranks */

	/* Of its living processes. */
	size_t members;
	double rss;
	double pss;
	size_t lacking_pss;
	bool has_changed;
};

typedef ARRAY_OF(struct tally_row *) tally_row_array;

enum {
	TALLY_ROW_LIMIT = 4096
};

/* All zeros is an empty one. Beyond the limit, the least of the rows without members go into one.
 */
struct tally {
	tally_row_array rows;
	void *by_key; /* for tsearch() */
	bool is_keyed_by_number;
	size_t folds_at;
	struct tally_row *rest; /* NULL until it is needed */
};

/* Finds or adds a row, which stays for as long as it has members. NULL when memory runs out. */
struct tally_row *tally_row(struct tally *tally, struct text *name, int64_t number);
struct tally_row *tally_rest(struct tally *tally);
/* Keeps the tally within its limit. Rows without members may be freed. */
void tally_fold(struct tally *tally);
/* The most CPU time first, or by rising number and name; the rest comes last. */
void tally_sort(struct tally *tally, bool is_by_key);
void tally_free(struct tally *tally);

/* Unknown for the rest, whose members' peaks were at different times. */
struct value tally_row_peak(const struct tally_row *row, struct gathered peak);
struct value tally_row_flow(const struct tally_row *row, enum flow flow);
