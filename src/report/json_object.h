/* The pieces from which JSON is written. */
#pragma once

#include "writers.h"

enum {
	JSON_SCHEMA = 1
};

/* An object being written; `status` lists the exceptions among its values. */
struct object {
	struct buffer *out;
	bool has_members;
	struct buffer statuses;
};

struct object open_object(struct buffer *out);
/* The caller then writes its value to `out`. */
void put_key(struct object *object, const char *key);
void put_value(struct object *object, const char *key, struct value value, enum unit unit);
void put_text(struct object *object, const char *key, const char *text);
void put_time(struct object *object, const char *key, int64_t wall_ns);
void close_object(struct object *object);

/* The text must be clean. */
void write_string(struct buffer *out, const char *text);
