#include "folders.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "proctop/base/mountinfo.h"
#include "proctop/model/memory_limit.h"

enum {
	/* A user can nest cgroups without end; what is deeper than this counts as its ancestor. */
	DEEPEST_FOLDER = 24
};

static void add_usual_mount(const struct collector *collector, enum hierarchy hierarchy,
			    struct cgroup_line line, struct buffer *out)
{
	const bool is_hybrid = hierarchy == HIERARCHY_UNIFIED && collector->node.has_hybrid_cgroups;

	buffer_printf(out, "./sys/fs/cgroup/%s%.*s%.*s", is_hybrid ? "unified" : "",
		      SPAN_ARG(line.controllers), SPAN_ARG(line.path));
}

/* Leaves `out` empty for a folder outside our mounts or our cgroup namespace. */
static void locate(const struct collector *collector, enum hierarchy hierarchy,
		   struct cgroup_line line, struct buffer *out)
{
	char located[PATH_MAX];
	bool is_mounted = false;

	for (struct span rest = line.path; rest.length;)
		if (span_is(span_cut(&rest, '/'), ".."))
			return;
	for (struct span rest = buffer_span(&collector->node.mountinfo); rest.length;) {
		struct mount mount;

		if (!mountinfo_line_parse(span_cut(&rest, '\n'), &mount) ||
		    !mount_is_of_hierarchy(&mount, hierarchy))
			continue;
		is_mounted = true;
		if (mount_locate(&mount, line.path, located)) {
			buffer_printf(out, ".%s", located);
			return;
		}
	}
	if (!is_mounted)
		add_usual_mount(collector, hierarchy, line, out);
}

static int compare_folders(const void *left, const void *right)
{
	const struct folder *a = left;
	const struct folder *b = right;

	if (a->hash != b->hash)
		return COMPARE(a->hash, b->hash);
	return a->hierarchy != b->hierarchy ? COMPARE(a->hierarchy, b->hierarchy)
					    : COMPARE((uintptr_t)a->parent, (uintptr_t)b->parent);
}

static void free_folder(struct folders *folders, struct folder *folder)
{
	tdelete(folder, &folders->tree, compare_folders);
	text_drop(folder->path);
	text_drop(folder->figures.note);
	free(folder->kills_seen.items);
	free(folder->directory);
	free(folder);
}

static struct folder *add(struct collector *collector, struct folder model, struct cgroup_line line)
{
	struct folders *folders = &collector->jobs.folders;
	struct folder *folder = malloc(sizeof *folder);
	struct buffer directory = { 0 };

	if (!folder)
		return NULL;
	*folder = model;
	folder->node_kills = value_missing(STATUS_PENDING);
	folder->found_ns = collector->sample_ns;
	folder->needed_ns = collector->sample_ns;
	folder->path = text_new(line.path);
	locate(collector, model.hierarchy, line, &directory);
	if (directory.length)
		folder->directory = strdup(buffer_string(&directory));

	const bool is_whole = folder->path && !directory.failed && !collector->failure &&
			      (folder->directory || !directory.length);
	buffer_free(&directory);
	if (is_whole && tsearch(folder, &folders->tree, compare_folders) &&
	    ARRAY_PUSH(&folders->all, folder))
		return folder;
	free_folder(folders, folder);
	return NULL;
}

static struct folder *get_one(struct collector *collector, enum hierarchy hierarchy,
			      struct cgroup_line line, struct folder *parent)
{
	const struct folder wanted = { .hierarchy = hierarchy,
				       .hash = span_hash(line.path),
				       .parent = parent };
	struct folder *const *found =
		tfind(&wanted, &collector->jobs.folders.tree, compare_folders);

	return found ? *found : add(collector, wanted, line);
}

struct folder *folders_get(struct collector *collector, enum hierarchy hierarchy,
			   struct cgroup_line line)
{
	const struct span path = line.path;
	size_t depth = 0;

	line.path.length = 1;
	struct folder *folder = get_one(collector, hierarchy, line, NULL);
	for (size_t end = 2; folder && end <= path.length && depth < DEEPEST_FOLDER; end++) {
		if (end < path.length && path.at[end] != '/')
			continue;
		line.path.length = end;
		folder = get_one(collector, hierarchy, line, folder);
		depth++;
	}
	return folder;
}

size_t path_depth(struct span path)
{
	size_t depth = 0;

	for (size_t i = 0; i < path.length; i++)
		depth += path.at[i] == '/';
	return path.length > 1 ? depth : 0;
}

struct folder *folder_at_depth(struct folder *folder, size_t depth)
{
	while (folder->parent && path_depth(span_of(folder->path->chars)) > depth)
		folder = folder->parent;
	return folder;
}

const struct folder *folder_above(const struct folder *folder)
{
	return folder->parent && !folder->parent->is_flat ? folder->parent : NULL;
}

const struct folder *folders_binding_memory(struct folder *const leaves[HIERARCHY_COUNT],
					    struct value node_memory)
{
	const struct folder *best = NULL;

	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		for (const struct folder *at = leaves[h]; at; at = folder_above(at))
			if (item_memory_binds_before(&at->figures, best ? &best->figures : NULL) &&
			    (!value_is_known(node_memory) ||
			     item_memory_limit(&at->figures).bytes <= node_memory.number))
				best = at;
	return best;
}

bool folder_is_limited(const struct folder *folder)
{
	return item_has(&folder->figures, ALLOC_MEM_LIMIT) ||
	       item_has(&folder->figures, ALLOC_MEM_HIGH) ||
	       item_has(&folder->figures, ALLOC_QUOTA);
}

bool folder_is_blocked(const struct folder *folder)
{
	while (folder && !folder->is_hung)
		folder = folder->parent;
	return folder != NULL;
}

void folder_mark(struct folder *folder, const struct collector *collector, bool is_active)
{
	for (; folder; folder = folder->parent) {
		folder->needed_ns = collector->sample_ns;
		if (is_active)
			folder->active_in = collector->sample;
	}
}

void folders_sweep(struct folders *folders, int64_t before_ns)
{
	size_t kept = 0;

	if (folders->reading) /* a worker is using their names */
		return;
	/* Children come after their parents, and must go no later. */
	for (size_t i = folders->all.count; i--;) {
		struct folder *folder = folders->all.items[i];

		if (folder->is_hung)
			folder->needed_ns = before_ns;
		if (folder->parent)
			folder->parent->needed_ns =
				MAX(folder->parent->needed_ns, folder->needed_ns);
	}
	for (size_t i = 0; i < folders->all.count; i++) {
		if (folders->all.items[i]->needed_ns < before_ns)
			free_folder(folders, folders->all.items[i]);
		else
			folders->all.items[kept++] = folders->all.items[i];
	}
	folders->all.count = kept;
}

void folders_free(struct folders *folders)
{
	for (size_t i = 0; i < folders->all.count; i++)
		free_folder(folders, folders->all.items[i]);
	free(folders->all.items);
}
