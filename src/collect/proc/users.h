/* User names. A look-up can wait for a directory server, so the number stands in until it ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/model/snapshot.h"

struct collector;

struct known_user {
	struct user user;
	bool is_asking;
	int64_t ask_at_ns;
};

struct users {
	ARRAY_OF(struct known_user) all; /* in rising order of uid */
	struct user_list *published;	 /* NULL after a change */
};

/* Makes sure that the task's owner is known, if only by number. */
void users_note(struct collector *collector, const struct task *task);
void users_dispatch(struct collector *collector);
int users_publish(struct users *users, struct snapshot *snapshot);
void users_free(struct users *users);
