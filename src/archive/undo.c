#include "undo.h"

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

struct host_undo {
	struct host host; /* without its snapshots */
	struct recipe now;
	struct recipe before;
};

struct undo {
	char *bytes;
	size_t length;
	size_t own_length; /* the first of them are for the snapshot itself */
	bool has_hosts;
	size_t host_count;
	struct host_undo hosts[];
};

static struct host same_host(const struct snapshot *snapshot, const struct text *name, size_t hint)
{
	const struct host_list *list = snapshot->hosts;

	for (size_t i = 0; list && i < list->count; i++) {
		const struct host *host = &list->hosts[(hint + i) % list->count];

		if (strcmp(text_chars(host->name), text_chars(name)) == 0)
			return *host;
	}
	return (struct host){ 0 };
}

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

static void add_host(struct undo *undo, const struct snapshot *newer, struct host older,
		     struct buffer *out)
{
	const struct host same = same_host(newer, older.name, undo->host_count);
	struct host_undo *added = &undo->hosts[undo->host_count++];

	added->now = write_recipe(same, same.now, older.now, out);
	added->before = write_recipe(same, older.now, older.before, out);
	older.now = older.before = NULL;
	text_hold(older.name);
	text_hold(older.cause);
	added->host = older;
}

struct undo *undo_new(const struct snapshot *newer, const struct snapshot *older)
{
	const size_t host_count = older->hosts ? older->hosts->count : 0;
	struct undo *undo = calloc(1, sizeof *undo + host_count * sizeof undo->hosts[0]);
	struct buffer out = { 0 };

	if (!undo)
		return NULL;
	out.failed |= changes_encode(newer, older, &out) < 0;
	undo->own_length = out.length;
	undo->has_hosts = older->hosts != NULL;
	for (size_t i = 0; i < host_count; i++)
		add_host(undo, newer, older->hosts->hosts[i], &out);
	undo->length = out.length;
	undo->bytes = out.failed ? NULL : malloc(out.length + 1);
	if (undo->bytes)
		memcpy(undo->bytes, buffer_span(&out).at, out.length);
	buffer_free(&out);
	if (undo->bytes)
		return undo;
	undo_free(undo);
	return NULL;
}

void undo_free(struct undo *undo)
{
	if (!undo)
		return;
	for (size_t i = 0; i < undo->host_count; i++) {
		text_drop(undo->hosts[i].host.name);
		text_drop(undo->hosts[i].host.cause);
	}
	free(undo->bytes);
	free(undo);
}

size_t undo_size(const struct undo *undo)
{
	return undo ? sizeof *undo + undo->host_count * sizeof undo->hosts[0] + undo->length : 0;
}

static int follow_recipe(const struct undo *undo, struct recipe recipe, struct host newer,
			 const struct snapshot *base, struct snapshot **made)
{
	struct snapshot *kept = recipe.kind == RECIPE_NEWER_NOW ? newer.now : newer.before;

	if (recipe.kind == RECIPE_CHANGES)
		return changes_apply(
			base, (struct span){ undo->bytes + recipe.offset, recipe.length }, made);
	*made = recipe.kind != RECIPE_NONE && kept ? snapshot_hold(kept) : NULL;
	return 0;
}

static int restore_hosts(const struct undo *undo, const struct snapshot *newer,
			 struct snapshot *older)
{
	int result = 0;

	if (!(older->hosts = host_list_new(undo->host_count)))
		return -ENOMEM;
	for (size_t i = 0; i < undo->host_count && result == 0; i++) {
		struct host host = undo->hosts[i].host;
		const struct host same = same_host(newer, host.name, i);

		result = follow_recipe(undo, undo->hosts[i].now, same, same.now, &host.now);
		if (result == 0)
			result = follow_recipe(undo, undo->hosts[i].before, same, host.now,
					       &host.before);
		snapshot_add_host(older, &host);
		snapshot_drop(host.now);
		snapshot_drop(host.before);
	}
	return result;
}

struct snapshot *undo_apply(const struct undo *undo, const struct snapshot *newer)
{
	struct snapshot *older = NULL;

	if (changes_apply(newer, (struct span){ undo->bytes, undo->own_length }, &older) < 0)
		return NULL;
	if (!undo->has_hosts || restore_hosts(undo, newer, older) == 0)
		return older;
	snapshot_drop(older);
	return NULL;
}
