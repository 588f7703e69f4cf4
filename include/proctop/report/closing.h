/* The summary with which a wrapped command ends. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/query/usage.h"

struct closing {
	const char *command; /* its first word, as typed */
	const struct outcome *outcome;
	const struct usage *usage;
	const struct event_list *events;  /* NULL where counters are off */
	const struct event_count *counts; /* one for each event */
	const struct spec *spec;
};

void closing_write_text(const struct closing *closing, struct buffer *out);
void closing_write_json(const struct closing *closing, struct buffer *out);
