#include "cgroups.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/mountinfo.h"
#include "proctop/model/memory_limit.h"

enum {
	/* A user can nest cgroups without end; what is deeper than this counts as its ancestor. */
	DEEPEST_CGROUP = 24
};

static void add_usual_mount(const struct cgroups *cgroups, enum hierarchy hierarchy,
			    struct cgroup_line line, struct buffer *out)
{
	const bool is_hybrid = hierarchy == HIERARCHY_UNIFIED && cgroups->host->has_hybrid_cgroups;

	buffer_printf(out, "./sys/fs/cgroup/%s%.*s%.*s", is_hybrid ? "unified" : "",
		      SPAN_ARG(line.controllers), SPAN_ARG(line.path));
}

/* Leaves `out` empty for a cgroup outside our mounts or our cgroup namespace. */
static void locate(const struct cgroups *cgroups, enum hierarchy hierarchy, struct cgroup_line line,
		   struct buffer *out)
{
	char located[PATH_MAX];
	bool is_mounted = false;

	for (struct span rest = line.path; rest.length;)
		if (span_is(span_cut(&rest, '/'), ".."))
			return;
	for (struct span rest = buffer_span(&cgroups->host->mountinfo); rest.length;) {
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
		add_usual_mount(cgroups, hierarchy, line, out);
}

static int compare_cgroups(const void *left, const void *right)
{
	const struct cgroup *a = left;
	const struct cgroup *b = right;

	if (a->hash != b->hash)
		return COMPARE(a->hash, b->hash);
	return a->hierarchy != b->hierarchy ? COMPARE(a->hierarchy, b->hierarchy)
					    : COMPARE((uintptr_t)a->parent, (uintptr_t)b->parent);
}

static void free_cgroup(struct cgroups *cgroups, struct cgroup *cgroup)
{
	tdelete(cgroup, &cgroups->tree, compare_cgroups);
	text_drop(cgroup->path);
	text_drop(cgroup->figures.note);
	free(cgroup->kills_seen.items);
	free(cgroup->directory);
	free(cgroup);
}

static struct cgroup *add(struct cgroups *cgroups, struct cgroup model, struct cgroup_line line)
{
	struct cgroup *cgroup = malloc(sizeof *cgroup);
	struct buffer directory = { 0 };

	if (!cgroup)
		return NULL;
	*cgroup = model;
	cgroup->host_kills = value_missing(STATUS_PENDING);
	cgroup->found_ns = cgroups->context->sample_ns;
	cgroup->needed_ns = cgroups->context->sample_ns;
	cgroup->path = text_new(line.path);
	locate(cgroups, model.hierarchy, line, &directory);
	if (directory.length)
		cgroup->directory = strdup(buffer_string(&directory));

	const bool is_whole = cgroup->path && !directory.failed &&
			      !context_has_failed(cgroups->context) &&
			      (cgroup->directory || !directory.length);
	buffer_free(&directory);
	if (is_whole && tsearch(cgroup, &cgroups->tree, compare_cgroups) &&
	    ARRAY_PUSH(&cgroups->all, cgroup))
		return cgroup;
	free_cgroup(cgroups, cgroup);
	return NULL;
}

static struct cgroup *get_one(struct cgroups *cgroups, enum hierarchy hierarchy,
			      struct cgroup_line line, struct cgroup *parent)
{
	const struct cgroup wanted = { .hierarchy = hierarchy,
				       .hash = span_hash(line.path),
				       .parent = parent };
	struct cgroup *const *found = tfind(&wanted, &cgroups->tree, compare_cgroups);

	return found ? *found : add(cgroups, wanted, line);
}

struct cgroup *cgroups_get(struct cgroups *cgroups, enum hierarchy hierarchy,
			   struct cgroup_line line)
{
	const struct span path = line.path;
	size_t depth = 0;

	line.path.length = 1;
	struct cgroup *cgroup = get_one(cgroups, hierarchy, line, NULL);
	for (size_t end = 2; cgroup && end <= path.length && depth < DEEPEST_CGROUP; end++) {
		if (end < path.length && path.at[end] != '/')
			continue;
		line.path.length = end;
		cgroup = get_one(cgroups, hierarchy, line, cgroup);
		depth++;
	}
	return cgroup;
}

size_t path_depth(struct span path)
{
	size_t depth = 0;

	for (size_t i = 0; i < path.length; i++)
		depth += path.at[i] == '/';
	return path.length > 1 ? depth : 0;
}

struct cgroup *cgroup_at_depth(struct cgroup *cgroup, size_t depth)
{
	while (cgroup->parent && path_depth(span_of(cgroup->path->chars)) > depth)
		cgroup = cgroup->parent;
	return cgroup;
}

const struct cgroup *cgroup_above(const struct cgroup *cgroup)
{
	return cgroup->parent && !cgroup->parent->is_flat ? cgroup->parent : NULL;
}

const struct cgroup *cgroups_binding_memory(struct cgroup *const leaves[HIERARCHY_COUNT],
					    struct value host_memory)
{
	const struct cgroup *best = NULL;

	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		for (const struct cgroup *at = leaves[h]; at; at = cgroup_above(at))
			if (entity_memory_binds_before(&at->figures,
						       best ? &best->figures : NULL) &&
			    (!value_is_known(host_memory) ||
			     entity_memory_limit(&at->figures).bytes <= host_memory.number))
				best = at;
	return best;
}

bool cgroup_has_limit(const struct entity *figures)
{
	return entity_has(figures, ALLOC_MEM_LIMIT) || entity_has(figures, ALLOC_MEM_HIGH) ||
	       entity_has(figures, ALLOC_QUOTA);
}

bool cgroup_is_blocked(const struct cgroup *cgroup)
{
	while (cgroup && !cgroup->is_hung)
		cgroup = cgroup->parent;
	return cgroup != NULL;
}

void cgroup_mark(struct cgroup *cgroup, const struct provider_context *context, int64_t run_ns)
{
	for (; cgroup; cgroup = cgroup->parent) {
		cgroup->needed_ns = context->sample_ns;
		cgroup->run_ns += run_ns;
		if (cgroup->run_ns < BRIEF_RUN_NS)
			continue;
		cgroup->run_ns = 0;
		cgroup->active_in = context->sample;
	}
}

void cgroups_sweep(struct cgroups *cgroups, int64_t before_ns)
{
	size_t kept = 0;

	if (cgroups->reading) /* a worker is using their names */
		return;
	/* Children come after their parents, and must go no later. */
	for (size_t i = cgroups->all.count; i--;) {
		struct cgroup *cgroup = cgroups->all.items[i];

		if (cgroup->is_hung)
			cgroup->needed_ns = before_ns;
		if (cgroup->parent)
			cgroup->parent->needed_ns =
				MAX(cgroup->parent->needed_ns, cgroup->needed_ns);
	}
	for (size_t i = 0; i < cgroups->all.count; i++) {
		if (cgroups->all.items[i]->needed_ns < before_ns)
			free_cgroup(cgroups, cgroups->all.items[i]);
		else
			cgroups->all.items[kept++] = cgroups->all.items[i];
	}
	cgroups->all.count = kept;
}

void cgroups_free(struct cgroups *cgroups)
{
	for (size_t i = 0; i < cgroups->all.count; i++)
		free_cgroup(cgroups, cgroups->all.items[i]);
	free(cgroups->all.items);
}
