/* A failure in words for the user: one line that names the cause and the remedy. */
#pragma once

#include "proctop/base/span.h"

struct error {
	char text[512];
};

/* The text is cleaned, as it quotes input. Returns -EINVAL, for the caller to pass on. */
__attribute__((format(printf, 2, 3))) int error_set(struct error *error, const char *format, ...);

/* Puts the place of the failure before the text. Returns -EINVAL. */
__attribute__((format(printf, 2, 3))) int error_prefix(struct error *error, const char *format,
						       ...);

/* The words for an errno of either sign; safe on any thread. */
const char *error_name(int code);
/* Sets the text to those words, and returns the errno, negated. */
int error_from(struct error *error, int code);
/* Writes the line "proctop: ...". */
__attribute__((format(printf, 2, 3))) void error_say(int fd, const char *format, ...);

/* Whether a negative errno says "not you", as opposed to "not that". */
bool error_is_denial(int code);
/* Whether it is a lack of memory or descriptors, which may pass. */
bool error_is_shortage(int code);

/* Finds the valid name that is closest to a misspelt one. */
struct nearest {
	struct span typed;
	char best[64];
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* "unknown KIND 'x'; did you mean 'y'?", or the `hint` where nothing is close. */
int nearest_error(const struct nearest *nearest, const char *kind, const char *hint,
		  struct error *error);

/* Looks for a word among a few, and lists them all if it is none of them. */
struct choice {
	struct nearest nearest;
	char offered[200];
};

/* True if that is the word, in any letter case. */
bool choice_offer(struct choice *choice, const char *name);
int choice_error(const struct choice *choice, const char *kind, struct error *error);
