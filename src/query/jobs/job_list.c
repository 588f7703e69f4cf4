#include "proctop/query/job_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/model/job.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define BASE58 "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
#define SEPARATORS ", \t\r\n"

enum {
	LEAST_PREFIX = 6, /* of a container's id */
	NAME_SIZE = 128,
};

/* One thing that an id stands for; "200_[1,4-5]" makes two. */
struct job_pattern {
	struct text *job;
	struct text *step; /* NULL for all */
	/* The elements of the array `job`, unless the stride is 0. */
	uint64_t first;
	uint64_t last;
	uint64_t stride;
	bool is_guess; /* 43 for "42+1": only for a job whose name is not known */
	size_t id;
};

struct job_list {
	ARRAY_OF(struct text *) ids;
	ARRAY_OF(struct job_pattern) patterns; /* in the order of `job` */
	bool has_sluid;
};

static size_t run_of(struct span text, const char *bytes)
{
	size_t length = 0;

	while (length < text.length && strchr(bytes, text.at[length]))
		length++;
	return length;
}

static bool is_all(struct span text, const char *bytes)
{
	return text.length && run_of(text, bytes) == text.length;
}

static bool take_number(struct span *rest, uint64_t *number)
{
	const struct span digits = { rest->at, run_of(*rest, DIGITS) };

	*rest = span_after(*rest, digits.length);
	return span_to_u64(digits, number) && *number <= UINT32_MAX;
}

static int add_pattern(struct job_list *list, struct job_pattern pattern, const char *job)
{
	pattern.job = text_new(span_of(job));
	if (!pattern.job || !ARRAY_PUSH(&list->patterns, pattern)) {
		text_drop(pattern.job);
		return -ENOMEM;
	}
	text_hold(pattern.step);
	return 0;
}

/* "4", "1-9" or "1-9:2". One element goes by its name, so that a long list stays quick. */
static int add_range(struct job_list *list, struct job_pattern pattern, uint64_t array,
		     bool is_slurm, struct span range)
{
	struct job_pattern elements = pattern;
	char name[NAME_SIZE];

	elements.stride = 1;
	if (!take_number(&range, &elements.first))
		return -EINVAL;
	if (!range.length)
		return add_pattern(list, pattern,
				   string_printf(name, sizeof name,
						 is_slurm ? "%ju_%ju" : "%ju[%ju]",
						 (uintmax_t)array, (uintmax_t)elements.first));
	if (!span_strip_prefix(&range, "-") || !take_number(&range, &elements.last) ||
	    (span_strip_prefix(&range, ":") && !take_number(&range, &elements.stride)) ||
	    range.length || elements.last < elements.first || !elements.stride)
		return -ERANGE;
	return add_pattern(list, elements,
			   string_printf(name, sizeof name, "%ju", (uintmax_t)array));
}

/* What follows an array's id: "_4", "_[1,4-9%2]", "[4]", or "[]" and "_*" for all of it. */
static int add_elements(struct job_list *list, struct job_pattern pattern, uint64_t array,
			struct span rest)
{
	const bool is_slurm = span_strip_prefix(&rest, "_");
	char name[NAME_SIZE];
	int result = 0;

	if (span_is(rest, "[]") || span_is(rest, "*"))
		return add_pattern(list, pattern,
				   string_printf(name, sizeof name, "%ju", (uintmax_t)array));
	if (span_strip_prefix(&rest, "[") && !span_strip_suffix(&rest, "]"))
		return -EINVAL;

	/* After "%" stands how many may run at once. */
	struct span ranges = span_cut(&rest, '%');
	if (!ranges.length || (rest.length && !is_all(rest, DIGITS)))
		return -EINVAL;
	while (ranges.length && result == 0)
		result = add_range(list, pattern, array, is_slurm,
				   span_trim(span_cut(&ranges, ',')));
	return result;
}

/* Slurm numbers the components of a heterogeneous job one after the other. */
static int add_component(struct job_list *list, struct job_pattern pattern, uint64_t leader,
			 struct span rest)
{
	char name[NAME_SIZE];
	uint64_t offset;

	if (!take_number(&rest, &offset) || rest.length)
		return -EINVAL;
	string_printf(name, sizeof name, "%ju+%ju", (uintmax_t)leader, (uintmax_t)offset);
	if (add_pattern(list, pattern, name) < 0)
		return -ENOMEM;
	pattern.is_guess = true;
	return add_pattern(list, pattern,
			   string_printf(name, sizeof name, "%ju", (uintmax_t)(leader + offset)));
}

/* The start of a container's id, or of a pod's UUID; "4711-4715" is neither. */
static bool is_container(struct span job)
{
	static const char uuid[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
	bool is_uuid = job.length < sizeof uuid && is_all(job, HEX_DIGITS "-");

	for (size_t i = 0; is_uuid && i < job.length; i++)
		is_uuid = (job.at[i] == '-') == (uuid[i] == '-');
	return job.length >= LEAST_PREFIX && (is_uuid || is_all(job, HEX_DIGITS));
}

/* Writes an id that has no parts as the node knows it. False if no system has such ids. */
static bool spell(struct span job, char name[NAME_SIZE])
{
	struct span rest = job;

	if (!span_copy(job, name, NAME_SIZE))
		return false;
	if (is_all(job, DIGITS) || is_container(job) || span_is(job, job_kind_name(JOB_STRAY)))
		return true;
	if (span_strip_prefix(&rest, "slot"))
		return is_all(rest, DIGITS "_");
	if (!span_strip_prefix(&rest, "f") && !span_strip_prefix(&rest, "ƒ"))
		return false;
	string_printf(name, NAME_SIZE, "f%.*s", SPAN_ARG(rest)); /* Flux's */
	return is_all(rest, BASE58);
}

static int add_job(struct job_list *list, struct job_pattern pattern, struct span job)
{
	struct span rest = job;
	char name[NAME_SIZE];
	uint64_t number;
	const bool is_sluid = sluid_parse(job, name);

	list->has_sluid |= is_sluid;
	if (is_sluid || spell(job, name))
		return add_pattern(list, pattern, name);
	if (!take_number(&rest, &number) || !run_of(rest, "_[+"))
		return -EINVAL;
	return span_strip_prefix(&rest, "+") ? add_component(list, pattern, number, rest)
					     : add_elements(list, pattern, number, rest);
}

static int add_id(struct job_list *list, struct span id)
{
	struct job_pattern pattern = { .id = list->ids.count };
	struct text *typed = text_new(id);

	if (!typed || !ARRAY_PUSH(&list->ids, typed)) {
		text_drop(typed);
		return -ENOMEM;
	}
	/* sbatch --parsable adds ";CLUSTER", and HTCondor and Torque "@HOST". */
	struct span rest = span_cut(&id, ';');
	struct span step = span_cut(&rest, '@');
	const bool has_step = span_has(step, '.');
	const struct span job = span_cut(&step, '.');

	if (has_step && !is_all(step, BASE58 "0IOl.-_+*"))
		return -EINVAL;
	if (has_step && !(pattern.step = text_new(step)))
		return -ENOMEM;

	const int result = add_job(list, pattern, job);
	text_drop(pattern.step);
	return result;
}

/* Separators between brackets belong to the id. */
static struct span next_id(struct span *rest)
{
	bool is_in_brackets = false;

	*rest = span_after(*rest, run_of(*rest, SEPARATORS));

	struct span id = { rest->at, 0 };
	for (; id.length < rest->length; id.length++) {
		const char byte = id.at[id.length];

		if (byte == '\n' || (!is_in_brackets && strchr(SEPARATORS, byte)))
			break;
		is_in_brackets = byte == '[' || (is_in_brackets && byte != ']');
	}
	*rest = span_after(*rest, id.length);
	return id;
}

/* What squeue and sacct print above the ids. */
static bool is_heading(struct span word)
{
	return span_is_any_case(word, "JOBID") || span_is_any_case(word, "JOBIDRAW") ||
	       span_is_any_case(word, "STEPID") || (word.length > 2 && is_all(word, "-"));
}

/* sacct ends what does not fit with "+"; squeue just stops, or writes "...". */
static bool is_cut_off(struct span id)
{
	return run_of(id, DIGITS) &&
	       (id.at[id.length - 1] == '+' || memmem(id.at, id.length, "...", 3) ||
		(span_has(id, '[') && !span_has(id, ']')));
}

static int refuse(struct span id, int cause, struct error *error)
{
	const char *words = "is not a job's id; give a list such as 4711,1_7,42.0";

	if (cause == -ENOMEM)
		return error_set(error, "out of memory");
	if (is_cut_off(id))
		words = "is cut off; squeue -ro %i and sacct -Po jobid print whole ids";
	else if (cause == -ERANGE)
		words = "has a range that is not FIRST-LAST or FIRST-LAST:STEP, in rising order";
	else if (is_all(id, HEX_DIGITS))
		words = "is too short for a container's id; give at least six characters";
	return error_set(error, "'%.*s' %s", (int)MIN(id.length, 80), id.at, words);
}

static int compare_patterns(const void *left, const void *right)
{
	return strcmp(((const struct job_pattern *)left)->job->chars,
		      ((const struct job_pattern *)right)->job->chars);
}

int job_list_add(struct job_list **list, const char *text, struct error *error)
{
	struct span rest = span_of(text);

	if (!*list && !(*list = calloc(1, sizeof **list)))
		return refuse(rest, -ENOMEM, error);

	const size_t before = (*list)->ids.count;
	for (struct span id; (id = next_id(&rest)).length;) {
		const int result = is_heading(id)   ? 0
				   : is_cut_off(id) ? -EINVAL
						    : add_id(*list, id);

		if (result < 0)
			return refuse(id, result, error);
	}
	ARRAY_SORT(&(*list)->patterns, compare_patterns);
	return (*list)->ids.count > before
		       ? 0
		       : error_set(error, "the list names no job; give one such as 4711,1_7,42.0");
}

void job_list_free(struct job_list *list)
{
	if (!list)
		return;
	for (size_t i = 0; i < list->ids.count; i++)
		text_drop(list->ids.items[i]);
	for (size_t i = 0; i < list->patterns.count; i++) {
		text_drop(list->patterns.items[i].job);
		text_drop(list->patterns.items[i].step);
	}
	free(list->ids.items);
	free(list->patterns.items);
	free(list);
}

size_t job_list_count(const struct job_list *list)
{
	return list ? list->ids.count : 0;
}

const char *job_list_id(const struct job_list *list, size_t index)
{
	return list->ids.items[index]->chars;
}

void job_list_print_jobs(const struct job_list *list, struct buffer *out)
{
	const char *last = NULL;

	for (size_t i = 0; i < list->patterns.count; i++) {
		const struct job_pattern *pattern = &list->patterns.items[i];

		if (pattern->is_guess || (last && strcmp(last, pattern->job->chars) == 0))
			continue;
		buffer_printf(out, "%s%s", last ? "," : "", pattern->job->chars);
		last = pattern->job->chars;
	}
}

/* One job on its way through the patterns that may take it in. */
struct job_search {
	const struct job_list *list;
	enum job_kind kind;
	const char *name;
	const char *step; /* NULL for any */
	bool *is_present; /* may be NULL */
	bool has_found;
};

static bool takes_element(const struct job_pattern *pattern, struct span name)
{
	uint64_t element;

	return span_strip_prefix(&name, pattern->job->chars) &&
	       (span_strip_prefix(&name, "_") || span_strip_prefix(&name, "[")) &&
	       take_number(&name, &element) && element >= pattern->first &&
	       element <= pattern->last && (element - pattern->first) % pattern->stride == 0;
}

static bool takes_step(const struct job_pattern *pattern, const struct job_search *search)
{
	/* PBS and Torque print their server's name there. */
	if (!pattern->step || !search->step || search->kind == JOB_PBS ||
	    search->kind == JOB_TORQUE)
		return true;

	/* "42.0" takes in the parts of a heterogeneous step, such as "0+1". */
	struct span rest = span_of(search->step);
	return span_strip_prefix(&rest, pattern->step->chars) &&
	       (!rest.length || rest.at[0] == '+' ||
		(search->kind == JOB_KUBERNETES && strlen(pattern->step->chars) >= LEAST_PREFIX));
}

static void try_pattern(struct job_search *search, const struct job_pattern *pattern)
{
	if ((pattern->is_guess && strcmp(search->name, pattern->job->chars) != 0) ||
	    (pattern->stride && !takes_element(pattern, span_of(search->name))) ||
	    !takes_step(pattern, search))
		return;
	search->has_found = true;
	if (search->is_present)
		search->is_present[pattern->id] = true;
}

static bool is_before(const void *pattern, const void *name)
{
	const struct span *start = name;

	return strncmp(((const struct job_pattern *)pattern)->job->chars, start->at,
		       start->length) < 0;
}

static void try_name(struct job_search *search, struct span name)
{
	const struct job_list *list = search->list;

	for (size_t i = ARRAY_BISECT(&list->patterns, &name, is_before);
	     i < list->patterns.count && span_is(name, list->patterns.items[i].job->chars); i++)
		try_pattern(search, &list->patterns.items[i]);
}

static void try_prefixes(struct job_search *search, const char *name)
{
	const struct job_list *list = search->list;
	const struct span start = { name, strnlen(name, LEAST_PREFIX) };

	for (size_t i = ARRAY_BISECT(&list->patterns, &start, is_before); i < list->patterns.count;
	     i++) {
		const char *prefix = list->patterns.items[i].job->chars;

		if (strncmp(prefix, name, LEAST_PREFIX) != 0)
			return;
		if (strncmp(prefix, name, strlen(prefix)) == 0)
			try_pattern(search, &list->patterns.items[i]);
	}
}

static void try_batch_job(struct job_search *search, const char *id)
{
	/* The id of an array or of a heterogeneous job takes in all its parts. */
	const size_t whole = strcspn(search->name, search->kind == JOB_SLURM ? "_+" : "[");

	try_name(search, span_of(search->name));
	try_name(search, (struct span){ search->name, whole });
	try_name(search, span_of(id));
}

static bool try_process(struct job_search *search, const struct task *process)
{
	search->kind = task_job_kind(process);
	search->name = text_chars(process->texts[TEXT_JOB]);
	search->step = text_chars(process->texts[TEXT_STEP]);
	if (search->kind == JOB_STRAY) {
		try_name(search, span_of(job_kind_name(JOB_STRAY)));
	} else if (job_kind_is_batch(search->kind)) {
		try_batch_job(search, text_chars(process->texts[TEXT_JOB_ID]));
		try_name(search, span_of(text_chars(process->texts[TEXT_JOB_SLUID])));
	} else if (search->kind != JOB_NONE) {
		try_prefixes(search, search->name);
		try_prefixes(search, search->step);
	}
	return search->has_found;
}

bool job_list_has(const struct job_list *list, const struct task *process)
{
	return try_process(&(struct job_search){ .list = list }, process);
}

void job_list_mark(const struct job_list *list, const struct task *process, bool *is_present)
{
	try_process(&(struct job_search){ .list = list, .is_present = is_present }, process);
}

bool job_list_may_name(const struct job_list *list, const char *name, const char *id)
{
	struct job_search search = { .list = list, .kind = JOB_SLURM, .name = name };

	try_batch_job(&search, id);
	return search.has_found || list->has_sluid;
}
