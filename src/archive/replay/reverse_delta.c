#include "reverse_delta.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/archive/changes.h"
#include "proctop/model/hosts.h"

/* How one of a node's two older snapshots comes about. */
struct recipe {
	enum {
		RECIPE_NONE,
		RECIPE_NEWER_NOW,
		RECIPE_NEWER_BEFORE,
		RECIPE_CHANGES
	} kind;
	size_t offset;
	size_t length;
};

struct host_reverse_delta {
	struct host host; /* without its snapshots */
	struct recipe now;
	struct recipe before;
};

struct reverse_delta {
	char *bytes;
	size_t length;
	size_t own_length; /* the first of them are for the snapshot itself */
	bool has_hosts;
	size_t host_count;
	struct host_reverse_delta hosts[];
};

static struct recipe write_recipe(struct host newer, const struct snapshot *base,
				  const struct snapshot *target, struct buffer *out)
{
	const size_t offset = out->length;

	if (!target)
		return (struct recipe){ .kind = RECIPE_NONE };
	if (target == newer.now || target == newer.before)
		return (struct recipe){ .kind = target == newer.now ? RECIPE_NEWER_NOW
								    : RECIPE_NEWER_BEFORE };
	out->failed |= changes_encode(base, target, out) < 0;
	return (struct recipe){ RECIPE_CHANGES, offset, out->length - offset };
}

static void add_host(struct reverse_delta *delta, const struct snapshot *newer, struct host older,
		     struct buffer *out)
{
	const struct host same = host_list_find(newer->hosts, older.name, delta->host_count);
	struct host_reverse_delta *added = &delta->hosts[delta->host_count++];

	added->now = write_recipe(same, same.now, older.now, out);
	added->before = write_recipe(same, older.now, older.before, out);
	older.now = older.before = NULL;
	text_hold(older.name);
	text_hold(older.cause);
	added->host = older;
}

struct reverse_delta *reverse_delta_new(const struct snapshot *newer, const struct snapshot *older)
{
	const size_t host_count = older->hosts ? older->hosts->count : 0;
	struct reverse_delta *delta =
		calloc(1, sizeof *delta + host_count * sizeof delta->hosts[0]);
	struct buffer out = { 0 };

	if (!delta)
		return NULL;
	out.failed |= changes_encode(newer, older, &out) < 0;
	delta->own_length = out.length;
	delta->has_hosts = older->hosts != NULL;
	for (size_t i = 0; i < host_count; i++)
		add_host(delta, newer, older->hosts->hosts[i], &out);
	delta->length = out.length;
	delta->bytes = out.failed ? NULL : malloc(out.length + 1);
	if (delta->bytes)
		memcpy(delta->bytes, buffer_span(&out).at, out.length);
	buffer_free(&out);
	if (delta->bytes)
		return delta;
	reverse_delta_free(delta);
	return NULL;
}

void reverse_delta_free(struct reverse_delta *delta)
{
	if (!delta)
		return;
	for (size_t i = 0; i < delta->host_count; i++) {
		text_drop(delta->hosts[i].host.name);
		text_drop(delta->hosts[i].host.cause);
	}
	free(delta->bytes);
	free(delta);
}

size_t reverse_delta_size(const struct reverse_delta *delta)
{
	return delta ? sizeof *delta + delta->host_count * sizeof delta->hosts[0] + delta->length
		     : 0;
}

static int follow_recipe(const struct reverse_delta *delta, struct recipe recipe, struct host newer,
			 const struct snapshot *base, struct snapshot **made)
{
	struct snapshot *kept = recipe.kind == RECIPE_NEWER_NOW ? newer.now : newer.before;

	if (recipe.kind == RECIPE_CHANGES)
		return changes_apply(
			base, (struct span){ delta->bytes + recipe.offset, recipe.length }, made);
	*made = recipe.kind != RECIPE_NONE && kept ? snapshot_hold(kept) : NULL;
	return 0;
}

static int restore_hosts(const struct reverse_delta *delta, const struct snapshot *newer,
			 struct snapshot *older)
{
	int result = 0;

	if (!(older->hosts = host_list_new(delta->host_count)))
		return -ENOMEM;
	for (size_t i = 0; i < delta->host_count && result == 0; i++) {
		struct host host = delta->hosts[i].host;
		const struct host same = host_list_find(newer->hosts, host.name, i);

		result = follow_recipe(delta, delta->hosts[i].now, same, same.now, &host.now);
		if (result == 0)
			result = follow_recipe(delta, delta->hosts[i].before, same, host.now,
					       &host.before);
		snapshot_add_host(older, &host);
		snapshot_drop(host.now);
		snapshot_drop(host.before);
	}
	return result;
}

struct snapshot *reverse_delta_apply(const struct reverse_delta *delta,
				     const struct snapshot *newer)
{
	struct snapshot *older = NULL;

	if (changes_apply(newer, (struct span){ delta->bytes, delta->own_length }, &older) < 0)
		return NULL;
	if (!delta->has_hosts || restore_hosts(delta, newer, older) == 0)
		return older;
	snapshot_drop(older);
	return NULL;
}
