/* A value is a number or a reason. Nothing unknown is ever 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Here and in every table of the model, names appear in recordings: never change or reuse one. */
#define STATUSES(X)                                                                             \
	/* Beside a number, from the most trustworthy to the least. */                          \
	X(OK, "ok")                                                                             \
	X(STALE, "stale")	  /* read for an earlier sample */                              \
	X(USER_ONLY, "user_only") /* counted in user mode only */                               \
	X(PARTIAL, "partial")	  /* part of it could not be read */                            \
	/* In place of a number. */                                                             \
	X(PENDING, "pending")	      /* not read yet, or only once where a rate needs twice */ \
	X(BLOCKED, "blocked")	      /* pending, because the read hangs */                     \
	X(DENIED, "denied")	      /* the kernel does not tell this user */                  \
	X(UNSUPPORTED, "unsupported") /* the kernel does not know */                            \
	X(UNRECORDED, "unrecorded")   /* it is past, and was not read at the time */            \
	X(NONE, "none")		      /* means nothing for this row, as the PID of a group */

enum status {
#define AS_ENUM(id, ...) STATUS_##id,
	STATUSES(AS_ENUM)
#undef AS_ENUM
};

struct value {
	double number;
	const char *text; /* in place of the number; it lives as long as the snapshot */
	enum status status;
};

/* A counter as the kernel gave it, and when. */
struct reading {
	uint64_t count;
	int64_t time_ns;
	enum status status;
};

static inline bool status_is_known(enum status status)
{
	return status < STATUS_PENDING;
}

static inline enum status status_worse(enum status a, enum status b)
{
	return a > b ? a : b;
}

static inline struct value value_of(double number)
{
	return (struct value){ .number = number };
}

static inline struct value value_missing(enum status status)
{
	return (struct value){ .status = status };
}

static inline bool value_is_known(struct value value)
{
	return status_is_known(value.status);
}

/* Unknown if either is. */
static inline struct value value_plus(struct value a, struct value b)
{
	const enum status status = status_worse(a.status, b.status);

	return (struct value){ .number = status_is_known(status) ? a.number + b.number : 0,
			       .status = status };
}

/* The word that JSON and CSV carry; "" for STATUS_OK. */
const char *status_name(enum status status);

/* What a failed read means for the values that it should have given. */
enum status status_of_errno(int error);
