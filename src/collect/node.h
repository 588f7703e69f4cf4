/* The node as a whole: load, memory, CPUs and devices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"
#include "proctop/procfs/node_files.h"

struct collector;

struct node {
	struct buffer text;
	char host[sizeof((struct snapshot *)0)->host];
	char boot_id[sizeof((struct snapshot *)0)->boot_id];
	int64_t wall_ns;
	int64_t boot_ns;
	bool hides_others;
	uint32_t stuck; /* the files whose reads hang */
	struct births births;
	bool accounts_delays;
	uint64_t delays_asked_in; /* the sample */
	struct value system[SYSTEM_FIELD_COUNT];
	struct item_list *lists[LIST_COUNT];
};

void node_sample(struct collector *collector);

void node_publish(const struct node *node, struct snapshot *snapshot);
void node_free(struct node *node);

bool node_hides_others(int proc_fd, bool is_local, struct buffer *scratch);
bool node_accounts_delays(int proc_fd, struct buffer *scratch);
