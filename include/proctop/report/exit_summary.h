/* The summary with which a wrapped command ends. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/query/usage.h"

struct exit_summary {
	const char *command; /* its first word, as typed */
	const struct outcome *outcome;
	const struct usage *usage;
	const struct event_list *events;  /* NULL where counters are off */
	const struct event_count *counts; /* one for each event */
	const struct spec *spec;
	struct verdict verdict;

	struct site_rules site;
	struct task_place place;
	bool has_node_need; /* false while other tasks of its step run on the node */
	struct need node_need;
};

void exit_summary_write_text(const struct exit_summary *run, struct buffer *out);
void exit_summary_write_json(const struct exit_summary *run, struct buffer *out);
