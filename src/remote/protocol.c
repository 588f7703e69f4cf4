#include "proctop/remote/protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

/* More than any node has tasks; it bounds what a reader allocates. */
#define ENTRY_LIMIT ((size_t)1 << 20)
/* In one line, which must fit an agent's buffer. */
#define ALIKE_LIMIT ((size_t)1000)

/* Sets travel by their members' names, since the two ends may be of different versions. */
#define AS_WORD(id, word, ...) word,
static const char *const file_words[] = { PROC_FILES(AS_WORD) OTHER_DEMANDS(AS_WORD) NULL };
static const char *const list_words[] = { LISTS(AS_WORD) NULL };

enum profile_flag {
	PROFILE_CUMULATIVE,
	PROFILE_PYTHON,
	PROFILE_ONLY_PYTHON,
	PROFILE_ALL,
	PROFILE_CHILDREN,
};

static const char *const profile_words[] = { "cumulative", "python",   "only-python",
					     "all",	   "children", NULL };

/* Ends the line too. */
static void write_set(struct buffer *out, const char *const *words, proc_file_set set)
{
	for (size_t bit = 0; words[bit]; bit++) {
		if (set >> bit & 1) {
			buffer_add(out, " ");
			buffer_add(out, words[bit]);
		}
	}
	buffer_add(out, "\n");
}

static proc_file_set read_set(struct span rest, const char *const *words)
{
	proc_file_set set = 0;

	for (struct span word; (word = span_word(&rest)).length;)
		for (size_t bit = 0; words[bit]; bit++)
			if (span_is(word, words[bit]))
				set |= PROC_FILE(bit);
	return set;
}

static void write_task(struct buffer *out, const char *word, struct task_id id)
{
	buffer_printf(out, "%s %d %d %" PRId64 "\n", word, id.pid, id.tid, id.start_ns);
}

static bool is_of_earlier_host(const void *want, const void *host)
{
	return ((const struct want *)want)->host < *(const unsigned *)host;
}

static void write_counted(const struct demand *demand, unsigned host, struct buffer *out)
{
	if (demand->events)
		buffer_printf(out, "event %s\n", demand->events->spelling);
	for (size_t i = 0; i < demand->counted_cpus.count; i++)
		buffer_printf(out, "count-on %d\n", demand->counted_cpus.items[i]);
	for (size_t i = 0; i < demand->counted.count; i++) {
		const struct counted *what = &demand->counted.items[i];

		if (what->host == host && what->kind == COUNTED_TASK)
			write_task(out, "count-task", what->task);
		else if (what->host == host && what->kind == COUNTED_CPU)
			buffer_printf(out, "count-cpu %d\n", what->cpu);
	}
}

/* Writes the wants that are like the one before `first`, and returns the index after them. */
static size_t write_alike(const struct demand *demand, size_t first, struct buffer *out)
{
	const struct want *wants = demand->wants.items;
	size_t i = first;

	for (; i < MIN(demand->wants.count, first + ALIKE_LIMIT) &&
	       wants_are_alike(&wants[i], &wants[i - 1]);
	     i++)
		buffer_printf(out, "%s %d", i == first ? "also" : "",
			      wants[i].pid - wants[i - 1].pid);
	if (i > first)
		buffer_add(out, "\n");
	return i;
}

static void write_demand(const struct demand *demand, unsigned host, bool is_brief,
			 struct buffer *out)
{
	buffer_printf(out, "demand %" PRId64 "\nall", demand->delay_ns);
	write_set(out, file_words, demand->of_all);
	buffer_add(out, "threads");
	write_set(out, file_words, demand->of_threads);
	buffer_add(out, "lists");
	write_set(out, list_words,
		  demand->lists & (demand->detail_host == host ? ~0U : ~(1U << LIST_MAPPINGS)));
	if (demand->detail.pid && demand->detail_host == host)
		write_task(out, "detail", demand->detail);
	for (size_t i = ARRAY_BISECT(&demand->wants, &host, is_of_earlier_host);
	     i < demand->wants.count && demand->wants.items[i].host == host;) {
		const struct want *want = &demand->wants.items[i++];

		buffer_printf(out, "want %d %d %d", want->pid, want->tid, (int)want->urgency);
		write_set(out, file_words, want->proc_files);
		if (is_brief)
			i = write_alike(demand, i, out);
	}
	write_counted(demand, host, out);
}

void protocol_write_demand(const struct demand *demand, unsigned host, struct buffer *out)
{
	write_demand(demand, host, false, out);
}

void protocol_write_brief_demand(const struct demand *demand, unsigned host, struct buffer *out)
{
	write_demand(demand, host, true, out);
}

static bool is_on_earlier_host(const void *task, const void *host)
{
	return ((const struct profile_remote_task *)task)->host < *(const unsigned *)host;
}

static size_t first_task_of(const struct profile_demand *demand, unsigned host)
{
	return ARRAY_BISECT(&demand->remote_tasks, &host, is_on_earlier_host);
}

bool protocol_profile_reaches(const struct profile_demand *demand, unsigned host)
{
	return first_task_of(demand, host) < first_task_of(demand, host + 1);
}

void protocol_write_profile(const struct profile_demand *demand, unsigned host, struct buffer *out)
{
	const size_t end = first_task_of(demand, host + 1);

	buffer_printf(out, "profile %" PRIu64 " %" PRIu64, demand->run, demand->lines_of);
	write_set(out, profile_words,
		  (unsigned)demand->is_cumulative << PROFILE_CUMULATIVE |
			  (unsigned)demand->wants_python << PROFILE_PYTHON |
			  (unsigned)demand->insists_on_python << PROFILE_ONLY_PYTHON |
			  (unsigned)demand->takes_all_tasks << PROFILE_ALL |
			  (unsigned)demand->takes_children << PROFILE_CHILDREN);
	for (size_t i = 0; i < demand->cpus.count; i++)
		buffer_printf(out, "profile-on %d\n", demand->cpus.items[i]);
	for (size_t i = first_task_of(demand, host); i < end; i++)
		if (demand->remote_tasks.items[i].id.pid)
			write_task(out, "profile-task", demand->remote_tasks.items[i].id);
}

void protocol_close_demand(uint64_t serial, struct buffer *out)
{
	buffer_printf(out, "end %" PRIu64 "\n", serial);
}

void protocol_write_address(size_t first, size_t last, struct buffer *out)
{
	buffer_printf(out, "for %zu-%zu\n", first, last);
}

void protocol_write_stop(size_t task, struct buffer *out)
{
	protocol_write_address(task, task, out);
	buffer_add(out, "stop\n");
}

static int to_int(uint64_t number)
{
	return (int)MIN(number, INT_MAX);
}

static int64_t to_ns(uint64_t number)
{
	return (int64_t)MIN(number, INT64_MAX / 1024);
}

static void read_profile(struct profile_demand *demand, struct span rest)
{
	uint64_t numbers[2];

	if (span_numbers(&rest, numbers, ARRAY_SIZE(numbers)) < ARRAY_SIZE(numbers))
		return;

	const proc_file_set flags = read_set(rest, profile_words);
	demand->run = numbers[0];
	demand->lines_of = numbers[1];
	demand->is_cumulative = flags >> PROFILE_CUMULATIVE & 1;
	demand->wants_python = flags >> PROFILE_PYTHON & 1;
	demand->insists_on_python = flags >> PROFILE_ONLY_PYTHON & 1;
	demand->takes_all_tasks = flags >> PROFILE_ALL & 1;
	demand->takes_children = flags >> PROFILE_CHILDREN & 1;
}

/* These two give false when memory runs out. */

static bool read_alike(struct demand *demand, struct span rest)
{
	for (uint64_t distance; demand->wants.count && demand->wants.count < ENTRY_LIMIT &&
				span_to_u64(span_word(&rest), &distance);) {
		struct want want = demand->wants.items[demand->wants.count - 1];

		want.pid = to_int((uint64_t)want.pid + distance);
		if (!ARRAY_PUSH(&demand->wants, want))
			return false;
	}
	return true;
}

static bool read_entry(struct demand *demand, struct span word, struct span rest)
{
	uint64_t numbers[3] = { 0 };
	const size_t count = span_numbers(&rest, numbers, ARRAY_SIZE(numbers));
	const struct task_id task = { to_int(numbers[0]), to_int(numbers[1]),
				      (int64_t)MIN(numbers[2], INT64_MAX) };

	if (demand->wants.count + demand->counted.count + demand->counted_cpus.count +
		    demand->profile.tasks.count + demand->profile.cpus.count >=
	    ENTRY_LIMIT)
		return true;
	if (count == 3 && span_is(word, "want"))
		return ARRAY_PUSH(&demand->wants,
				  ((struct want){ .pid = task.pid,
						  .tid = task.tid,
						  .proc_files = read_set(rest, file_words),
						  .urgency = (enum urgency)MIN(numbers[2],
									       URGENCY_FOCUSED) }));
	if (count == 3 && span_is(word, "count-task"))
		return !demand_add_counted(demand,
					   (struct counted){ .kind = COUNTED_TASK, .task = task });
	if (count == 1 && span_is(word, "count-cpu"))
		return !demand_add_counted(
			demand, (struct counted){ .kind = COUNTED_CPU, .cpu = to_int(numbers[0]) });
	if (count == 1 && span_is(word, "count-on"))
		return ARRAY_PUSH(&demand->counted_cpus, to_int(numbers[0]));
	if (count == 3 && span_is(word, "profile-task"))
		return ARRAY_PUSH(&demand->profile.tasks, task);
	if (count == 1 && span_is(word, "profile-on"))
		return ARRAY_PUSH(&demand->profile.cpus, to_int(numbers[0]));
	if (count == 3 && span_is(word, "detail"))
		demand->detail = task;
	return true;
}

int protocol_read(struct protocol_reader *reader, struct span line)
{
	struct demand *demand = &reader->demand;
	const struct span word = span_word(&line);
	uint64_t number;
	uint64_t last;

	if (span_is(word, "for") && span_to_range(span_trim(line), &number, &last))
		reader->is_for_others = reader->task < number || reader->task > last;
	if (reader->is_for_others)
		return ORDER_NONE;
	if (span_is(word, "stop"))
		return ORDER_STOP;
	if (span_is(word, "sample"))
		return ORDER_SAMPLE;
	if (span_is(word, "end") && span_to_u64(span_trim(line), &reader->serial)) {
		demand_seal(demand);
		return ORDER_DEMAND;
	}
	if (span_is(word, "demand") && span_to_u64(span_trim(line), &number)) {
		demand_clear(demand);
		demand->delay_ns = to_ns(number);
		reader->events[0] = '\0';
	} else if (span_is(word, "all")) {
		demand->of_all = read_set(line, file_words);
	} else if (span_is(word, "threads")) {
		demand->of_threads = read_set(line, file_words);
	} else if (span_is(word, "lists")) {
		demand->lists = (unsigned)read_set(line, list_words);
	} else if (span_is(word, "profile")) {
		read_profile(&demand->profile, line);
	} else if (span_is(word, "event")) {
		string_append(reader->events, sizeof reader->events, "%s%.*s",
			      reader->events[0] ? "," : "", SPAN_ARG(span_trim(line)));
	} else if (!(span_is(word, "also") ? read_alike(demand, line)
					   : read_entry(demand, word, line))) {
		return -ENOMEM;
	}
	return ORDER_NONE;
}
