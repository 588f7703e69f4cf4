#include "proctop/model/job.h"

#include <string.h>

#include "proctop/base/buffer.h"

struct entity_key {
	enum entity_kind kind;
	int number;
	struct span name;
};

const char *job_kind_name(enum job_kind kind)
{
	static const char *const names[JOB_KIND_COUNT] = {
		[JOB_NONE] = "",
		[JOB_STRAY] = "stray",
		[JOB_SLURM] = "slurm",
		[JOB_PBS] = "pbs",
		[JOB_TORQUE] = "torque",
		[JOB_LSF] = "lsf",
		[JOB_HTCONDOR] = "htcondor",
		[JOB_GRIDENGINE] = "gridengine",
		[JOB_FLUX] = "flux",
		[JOB_KUBERNETES] = "kubernetes",
		[JOB_DOCKER] = "docker",
		[JOB_PODMAN] = "podman",
	};

	return (unsigned)kind < JOB_KIND_COUNT ? names[kind] : "";
}

bool job_kind_is_batch(enum job_kind kind)
{
	return kind >= JOB_SLURM && kind <= JOB_FLUX;
}

enum job_kind task_job_kind(const struct task *process)
{
	const int64_t kind = process->fields[FIELD_JOB_KIND];

	if (!status_is_known(process->status[FROM_JOB]) || kind < 0 || kind >= JOB_KIND_COUNT)
		return JOB_NONE;
	return (enum job_kind)kind;
}

/* Crockford's base 32, which takes either case, and letters that look like 0 and 1 for those. */
bool sluid_parse(struct span text, char out[SLUID_SIZE])
{
	static const char typed[] = "0123456789abcdefghijklmnopqrstvwxyz";
	static const char spelt[] = "0123456789ABCDEFGH1JK1MN0PQRSTVWXYZ";
	char sluid[SLUID_SIZE] = "s";

	if (text.length != SLUID_SIZE - 1 || lower_case(text.at[0]) != 's')
		return false;
	for (size_t i = 1; i < text.length; i++) {
		const char *digit = memchr(typed, lower_case(text.at[i]), sizeof typed - 1);

		if (!digit)
			return false;
		sluid[i] = spelt[digit - typed];
	}
	memcpy(out, sluid, SLUID_SIZE);
	return true;
}

static int compare_to_entity(const void *wanted, const void *entry)
{
	const struct entity_key *key = wanted;
	const struct entity *entity = entry;
	const char *name = text_chars(entity->name);

	if (key->kind != entity->kind)
		return COMPARE(key->kind, entity->kind);
	if (key->number != entity->number)
		return COMPARE(key->number, entity->number);

	const int order = strncmp(key->name.at, name, key->name.length);
	return order ? order : -(strlen(name) > key->name.length);
}

int entity_compare(const void *left, const void *right)
{
	const struct entity *a = left;
	const struct entity *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->number != b->number)
		return COMPARE(a->number, b->number);
	return strcmp(text_chars(a->name), text_chars(b->name));
}

const struct entity *entity_list_search(const struct entity_list *list, enum entity_kind kind,
					int number, struct span name)
{
	const struct entity_key key = { kind, number, name };

	return list ? ARRAY_FIND(&list->all, &key, compare_to_entity) : NULL;
}

bool snapshot_has_jobs(const struct snapshot *snapshot)
{
	return snapshot && snapshot->lists[LIST_JOBS] && snapshot->lists[LIST_JOBS]->all.count;
}

const struct entity *snapshot_job(const struct snapshot *snapshot, const struct task *process)
{
	if (!process->texts[TEXT_JOB])
		return NULL;
	return entity_list_search(snapshot->lists[LIST_JOBS], ENTITY_JOB,
				  (int)task_job_kind(process),
				  span_of(process->texts[TEXT_JOB]->chars));
}

const struct entity *snapshot_step(const struct snapshot *snapshot, const struct task *process)
{
	char name[1024];

	if (!process->texts[TEXT_JOB] || !process->texts[TEXT_STEP])
		return NULL;
	string_printf(name, sizeof name, "%s.%s", process->texts[TEXT_JOB]->chars,
		      process->texts[TEXT_STEP]->chars);
	return entity_list_search(snapshot->lists[LIST_JOBS], ENTITY_STEP,
				  (int)task_job_kind(process), span_of(name));
}

const struct entity *snapshot_container(const struct snapshot *snapshot)
{
	return entity_list_search(snapshot->lists[LIST_CGROUPS], ENTITY_CONTAINER, 0, span_of(""));
}

bool limited_by_lists(const char *paths, const char *path)
{
	const size_t length = strlen(path);

	for (const char *at = paths; length && (at = strstr(at, path)); at++)
		if ((at == paths || at[-1] == '/') && strncmp(at + length, "//", 2) == 0)
			return true;
	return false;
}

const struct entity *snapshot_next_limit(const struct snapshot *snapshot,
					 const struct task *process, size_t *cursor)
{
	const char *paths = text_chars(process->texts[TEXT_LIMITED_BY]);
	const struct entity *found = NULL;

	while (!found && paths[*cursor]) {
		const char *start = paths + *cursor;
		/* The search starts after the first byte, for the sake of the root: "///". */
		const char *end = strstr(start + 1, "//");
		const size_t length = end ? (size_t)(end - start) : strlen(start);

		*cursor += length + (end ? 2 : 0);
		found = entity_list_search(snapshot->lists[LIST_CGROUPS], ENTITY_CGROUP, 0,
					   (struct span){ start, length });
	}
	return found;
}
