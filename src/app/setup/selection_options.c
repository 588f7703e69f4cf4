/* The values of the options that choose tasks and CPUs. */
#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "proctop/base/number_list.h"
#include "proctop/query/job_list.h"

enum {
	HIGHEST_PID = 1 << 22
};

/* As in top, 0 is proctop itself. */
int selection_parse_pids(struct settings *settings, const char *value, struct error *error)
{
	int_array *pids = &settings->spec.selection.pids;

	if (number_list_parse(span_of(value), HIGHEST_PID, pids) < 0)
		return error_set(error, "'%.80s' is not a list of PIDs, such as 1,812", value);
	if (pids->items[0] == 0) {
		pids->items[0] = getpid();
		ARRAY_SORT(pids, array_compare_ints);
	}
	return 0;
}

int selection_parse_cpus(struct settings *settings, const char *value, struct error *error)
{
	if (number_list_parse(span_of(value), HIGHEST_CPU, &settings->spec.selection.cpus) < 0)
		return error_set(error, "'%.80s' is not a list of CPUs, such as 0,2-5", value);
	return 0;
}

/* A number needs no directory server, so it comes first. */
static bool find_uid(struct span user, uid_t *uid)
{
	char name[SPEC_TEXT_SIZE];
	char bytes[16384];
	struct passwd *entry = NULL;
	struct passwd storage;
	uint64_t number;

	if (span_to_u64(user, &number) && number <= UINT32_MAX) {
		*uid = (uid_t)number;
		return true;
	}
	if (!span_copy(user, name, sizeof name) ||
	    getpwnam_r(name, &storage, bytes, sizeof bytes, &entry) || !entry)
		return false;
	*uid = entry->pw_uid;
	return true;
}

/* Blanks separate users, as in ps, unless they are part of a name. */
static int add_users(struct selection *selection, struct span typed, struct error *error)
{
	struct span name = typed;
	const bool is_excluded = span_strip_prefix(&name, "!");
	uid_t uid;

	if (!find_uid(name, &uid)) {
		const struct span first = span_word(&typed);

		if (!typed.length)
			return error_set(error, "no user '%.*s'; give a login name or a number",
					 (int)MIN(name.length, 80), name.at);
		return add_users(selection, first, error) < 0
			       ? -EINVAL
			       : add_users(selection, span_trim(typed), error);
	}
	if (selection->has_user && is_excluded != selection->excludes_user)
		return error_set(error, "put ! before every user, or before none");
	selection->excludes_user = is_excluded;
	return selection_add_user(selection, name, uid) ? 0
							: error_set(error, "the list is too long");
}

/* On the command line the lists add up, and replace a saved one. An empty one is everyone. */
int selection_parse_user(struct settings *settings, const char *value, struct error *error)
{
	struct selection *selection = &settings->spec.selection;

	if (!settings->is_repeat || !value[0])
		selection_clear_users(selection);
	for (struct span rest = span_of(value); rest.length;) {
		const struct span typed = span_trim_typed(span_cut(&rest, ','));

		if (typed.length && add_users(selection, typed, error) < 0)
			return -EINVAL;
	}
	if (value[0] && !selection->has_user)
		return error_set(error, "'%.80s' names no user", value);
	return 0;
}

int selection_parse_filter(struct settings *settings, const char *value, struct error *error)
{
	struct selection *selection = &settings->spec.selection;

	/* It is matched against cleaned text. */
	if (utf8_clean(span_of(value), selection->filter, sizeof selection->filter) >=
	    sizeof selection->filter)
		return error_set(error, "the text is longer than %zu bytes",
				 sizeof selection->filter - 1);
	return 0;
}

/* Takes the path as /proc/PID/cgroup, perf or the mounted directory have it. */
int selection_parse_cgroup(struct settings *settings, const char *value, struct error *error)
{
	char *cgroup = settings->spec.selection.cgroup;
	struct span path = span_trim_typed(span_of(value));
	struct span line = path;
	uint64_t hierarchy;

	if (!path.length || path.length >= sizeof settings->spec.selection.cgroup - 1)
		return error_set(error, "'%.80s' is not a cgroup's path, such as /system.slice",
				 value);
	if (span_to_u64(span_cut(&line, ':'), &hierarchy) && span_has(line, ':')) {
		span_cut(&line, ':'); /* the controllers of "4:memory:/path" */
		path = line;
	}
	settings->cgroup_is_directory = span_strip_prefix(&path, CGROUP_DIRECTORY);
	cgroup[0] = '\0';
	while (path.length) {
		const struct span name = span_cut(&path, '/');

		if (name.length && !span_is(name, "."))
			string_append(cgroup, sizeof settings->spec.selection.cgroup, "/%.*s",
				      SPAN_ARG(name));
	}
	if (!cgroup[0])
		memcpy(cgroup, "/", 2);
	return 0;
}

/* As with -p, the lists add up. */
int selection_parse_jobs(struct settings *settings, const char *value, struct error *error)
{
	struct selection *selection = &settings->spec.selection;
	const size_t known = job_list_count(selection->job_list);

	if (job_list_add(&selection->job_list, value, error) < 0)
		return -EINVAL;
	for (size_t i = known; i < job_list_count(selection->job_list); i++)
		string_append(selection->jobs, sizeof selection->jobs, "%s%s", i ? "," : "",
			      job_list_id(selection->job_list, i));
	return 0;
}
