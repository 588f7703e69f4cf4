/*
 * Each allocation of the screen fails in turn, and so does each start of a thread. The real loop
 * runs on a real terminal; only its keys, its clock and its threads are played.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "app/reporting.h"
#include "proctop/archive/history_ring.h"
#include "proctop/base/clock.h"
#include "proctop/base/thread.h"
#include "proctop/model/hosts.h"
#include "proctop/ui/ui.h"
#include "profile/histogram.h"
#include "support/alloc_fail.h"
#include "support/made_node.h"
#include "support/test.h"
#include "ui/terminal/keyboard.h"

/* In a script, beside the keys. */
#define SAMPLE "@"
#define WAIT "."
#define ALLOC_FAIL "|"
#define RATES SAMPLE SAMPLE

enum {
	SAMPLES = 3,
	WIDTH = 80,
	HEIGHT = 24,
	MOST_STEPS = 12,
	/* Above this many on several nodes, tables are built on a thread. */
	MANY_PROCESSES = 8001,
};

struct scene {
	const char *options;
	const char *script;
	const char *shows; /* in its last frame */
};

struct film {
	size_t count;
	char frames[MOST_STEPS][HEIGHT * (WIDTH + 1) + 1];
};

/* The wrappers have no other way to find it. */
static struct {
	int terminal_fd;
	struct source source;
	struct snapshot *samples[SAMPLES];
	size_t given;
	bool has_sample;
	const char *script;
	bool owes_frame;
	int doomed;
	struct film *film;
} stage;

int64_t __wrap_clock_now_ns(void)
{
	return 2000 * NS_PER_S;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
			  void *argument)
{
	*thread = pthread_self();
	(void)attributes;
	if (alloc_fail_strikes())
		return ENOMEM;
	run(argument);
	return 0;
}

static void take_frame(void)
{
	char *frame = stage.film->frames[stage.film->count++];
	char drawn[4096];

	for (int y = 0; y < HEIGHT; y++, frame += WIDTH + 1) {
		mvinnstr(y, 0, frame, WIDTH);
		frame[WIDTH] = '\n';
	}
	*frame = '\0';
	while (read(stage.terminal_fd, drawn, sizeof drawn) > 0)
		continue;
}

static int take_step(char step)
{
	stage.has_sample = step == SAMPLE[0];
	stage.owes_frame = step != SAMPLE[0] && step != WAIT[0];
	return stage.owes_frame ? step : 0;
}

/* One step between two frames. */
int __wrap_keyboard_key(void)
{
	if (stage.owes_frame || stage.has_sample) {
		stage.owes_frame = false;
		return 0;
	}
	if (stage.film->count || *stage.script == ALLOC_FAIL[0])
		take_frame();
	if (*stage.script == ALLOC_FAIL[0]) {
		alloc_fail_allocations = 0;
		alloc_fail_doomed = stage.doomed;
		stage.script++;
	}
	if (*stage.script)
		return take_step(*stage.script++);
	(void)raise(SIGINT); /* a key could go to a dialog */
	return 0;
}

static void advance(struct source *source)
{
	(void)source;
}

static int demand(struct source *source, const struct demand *wanted, uint64_t serial)
{
	(void)source;
	(void)wanted;
	(void)serial;
	return alloc_fail_strikes() ? -ENOMEM : 0;
}

static int take(struct source *source, struct snapshot **snapshot)
{
	(void)source;
	if (!stage.has_sample)
		return -EAGAIN;
	stage.has_sample = false;
	*snapshot = snapshot_hold(stage.samples[stage.given++]);
	return 0;
}

static int act(struct task_id task, struct action action)
{
	(void)task;
	(void)action;
	return 0;
}

static int list_events(struct ui_services *services, struct buffer *listing)
{
	(void)services;
	buffer_add(listing, "cycles\tOf the CPU\npage-faults\tOf any kind\n");
	return listing->failed ? -ENOMEM : 0;
}

static int parse_events(struct ui_services *services, const char *text, struct event_list **events,
			struct error *error)
{
	(void)services;
	(void)text;
	*events = event_list_new();
	return *events ? 0 : error_set(error, "out of memory");
}

static void run_screen(struct reporting *reporting)
{
	struct ui_services services = { .list_events = list_events, .parse_events = parse_events };
	const struct ui_options options = { &services, .notice = "", .row_limit = SIZE_MAX };
	struct source *recent = history_ring_open(&stage.source);
	const int terminal_fd = dup(STDIN_FILENO);
	const int report_fd = dup(STDOUT_FILENO);
	struct error error;

	(void)fflush(stdout);
	dup2(terminal_fd, STDOUT_FILENO);
	const int result = ui_run(&reporting->query, recent, &options, &error);
	alloc_fail_doomed = -1;
	dup2(report_fd, STDOUT_FILENO);
	close(report_fd);
	close(terminal_fd);
	recent->ops->close(recent);
	assert_int_equal(result, 0);
}

/* Returns whether an allocation failed. */
static bool play(const struct scene *scene, int doomed, struct film *film)
{
	struct reporting reporting;
	struct termios before = { 0 };
	struct termios after = { 0 };

	film->count = stage.given = 0;
	stage.film = film;
	stage.script = scene->script;
	stage.doomed = doomed;
	stage.owes_frame = false;
	assert_int_equal(reporting_open(&reporting, scene->options, NULL), 0);
	reporting.query.audience = AUDIENCE_SCREEN;
	tcgetattr(STDIN_FILENO, &before);
	/* It is never read, so the loop never waits. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	assert_int_equal(write(stage.terminal_fd, "\n", 1), 1);
	run_screen(&reporting);
	tcgetattr(STDIN_FILENO, &after);
	assert_memory_equal(&before, &after, sizeof before);
	reporting_close(&reporting);
	return alloc_fail_allocations > doomed;
}

/* Letters and digits; graphs may have gaps. */
static struct span next_word(const char **at)
{
	struct span word = { 0 };

	while (**at && !isalnum((unsigned char)**at))
		++*at;
	for (word.at = *at; isalnum((unsigned char)**at) || **at == '.'; ++*at)
		word.length++;
	return word;
}

static bool have_same_words(const char *a, const char *b)
{
	for (struct span word; (word = next_word(&a)).length;) {
		const struct span other = next_word(&b);

		if (word.length != other.length || memcmp(word.at, other.at, word.length) != 0)
			return false;
	}
	return !next_word(&b).length;
}

/* It may be early: without its builder, the screen has a table at once. */
static bool is_true(const char *frame, const struct film *truth, size_t step)
{
	while (step < truth->count && !have_same_words(frame, truth->frames[step]))
		step++;
	return step < truth->count;
}

static size_t marks_in(const char *frame)
{
	size_t count = 0;

	for (const char *at = frame; *at; at++)
		count += *at == '+' || strncmp(at, " ...", 4) == 0;
	return count;
}

static bool film_has(const struct film *film, struct span word)
{
	for (size_t i = 0; i < film->count; i++)
		if (memmem(film->frames[i], sizeof film->frames[i], word.at, word.length))
			return true;
	return false;
}

/* What is wrong with the first frame that differs; NULL if nothing. Later keys may go astray. */
static const char *fault_of(const char *frame, const struct film *truth, size_t step)
{
	if (!strstr(frame, "of memory") && !strstr(frame, "allocate memory") &&
	    marks_in(frame) <= marks_in(truth->frames[step]))
		return "nothing marks the gap";
	if (strstr(frame, "Nothing to list") || strstr(frame, "No job") ||
	    strstr(frame, "has ended"))
		return "it claims that there is nothing";
	for (struct span word; (word = next_word(&frame)).length;)
		if (isdigit((unsigned char)word.at[0]) && !film_has(truth, word))
			return "a number is wrong";
	return NULL;
}

static void judge(const struct scene *scene, int turn, const struct film *film,
		  const struct film *truth)
{
	size_t step = 0;

	while (step < truth->count && is_true(film->frames[step], truth, step))
		step++;

	const char *fault = step < truth->count ? fault_of(film->frames[step], truth, step) : NULL;
	if (!fault)
		return;
	(void)fprintf(stderr, "%sin place of\n%s", film->frames[step], truth->frames[step]);
	fail_msg("%s '%s', allocation %d: %s", scene->options, scene->script, turn, fault);
}

static void starve(const struct scene *scene, bool lasts)
{
	static struct film truth;
	static struct film film;
	int turn = 0;

	play(scene, -1, &truth);
	if (!strstr(truth.frames[truth.count - 1], scene->shows)) {
		(void)fputs(truth.frames[truth.count - 1], stderr);
		fail_msg("'%s' does not show %s", scene->script, scene->shows);
	}
	for (alloc_fail_lasts = lasts; play(scene, turn, &film); turn++)
		judge(scene, turn, &film, &truth);
	assert_true(turn > 0);
}

static struct profile *make_profile(void)
{
	struct text *name = text_new(span_of("solver"));
	const struct profile_event event = { text_new(span_of("cycles")), .has_stacks = true };
	struct histogram histogram;
	uint32_t stack[2];

	assert_int_equal(histogram_init(&histogram), 0);
	assert_true(ARRAY_PUSH(&histogram.profile->events, event));
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = (uint32_t)histogram_function(
			&histogram,
			(struct function_name){ i ? "main" : "relax", name->chars, name, false });

	const int thread =
		histogram_thread(&histogram, (struct profile_thread){ 1, 1, name, name, NULL });
	histogram_add(&histogram, &(struct histogram_sample){ 0, (uint32_t)thread, 50, stack, 2 });

	struct profile *profile = profile_copy(histogram.profile);
	profile->run = 1;
	histogram_free(&histogram);
	text_drop(name);
	return profile;
}

/* Each rank has one thread, on a CPU of its own. */
static void add_threads(struct snapshot *sample)
{
	for (size_t cpu = 0; cpu < MADE_CPUS; cpu++) {
		struct task *rank = sample->processes->tasks[cpu + 1];
		struct task *thread = NULL;
		struct task draft;

		task_init(&draft, rank->id);
		task_copy(&draft, rank);
		draft.id.tid = rank->id.pid;
		task_set(&draft, FIELD_LAST_CPU, (int64_t)cpu);
		assert_int_equal(task_commit(&thread, &draft), 0);
		task_clear(&draft);
		rank->threads = task_list_new(1);
		rank->threads->tasks[rank->threads->count++] = thread;
	}
}

static void make_samples(size_t processes)
{
	const struct made_node node = { "n1", processes, 50, 1000, 0, NULL };

	for (size_t i = 0; i < SAMPLES; i++) {
		struct snapshot *sample =
			made_node_sample(&node, (1000 + 10 * (int64_t)i) * NS_PER_S,
					 i ? stage.samples[i - 1] : NULL);

		sample->wall_ns = sample->time_ns;
		sample->is_local = true;
		stage.samples[i] = sample;
	}
}

static int drop_samples(void **state)
{
	(void)state;
	for (size_t i = 0; i < SAMPLES; i++)
		snapshot_drop(stage.samples[i]);
	return 0;
}

static void test_views_and_dialogs(void **state)
{
	static const struct scene scenes[] = {
		{ "--view processes", ALLOC_FAIL RATES, "solver" },
		{ "--view cpus", RATES ALLOC_FAIL "i", "[I/O]" },
		{ "--view memory", RATES ALLOC_FAIL "t-", "daemon2" },
		{ "--view jobs --no-panes", RATES ALLOC_FAIL "v", "16 running and" },
		{ "--view processes", RATES SAMPLE ALLOC_FAIL "[", "Play" },
		{ "--view processes", RATES ALLOC_FAIL "h", "Help" },
		{ "--view processes", RATES ALLOC_FAIL "a", "Nice value" },
		{ "--view processes", RATES ALLOC_FAIL "f", "Columns of" },
		{ "--view processes", RATES ALLOC_FAIL "u", "(everyone)" },
		{ "--view processes", RATES ALLOC_FAIL " k\ny" WAIT, "Sent" },
		{ "--view processes", RATES ALLOC_FAIL "E" WAIT "c\n" WAIT, "Counting cycles" },
		{ "--view profile", RATES ALLOC_FAIL "F", "main" },
	};

	(void)state;
	make_samples(MADE_CPUS + 2);
	for (size_t i = 0; i < SAMPLES; i++) {
		add_threads(stage.samples[i]);
		stage.samples[i]->profile = make_profile();
	}
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++)
		starve(&scenes[i], false);
	starve(&(struct scene){ "--view processes", RATES ALLOC_FAIL "th", "Help" }, true);
}

static void test_tables_that_are_built_aside(void **state)
{
	struct text *name = text_new(span_of("n1"));

	(void)state;
	make_samples(MANY_PROCESSES);
	for (size_t i = SAMPLES; i--;) {
		struct snapshot *own = stage.samples[i];
		struct snapshot *all = stage.samples[i] = snapshot_of_hosts(1);

		snapshot_add_host(all, &(struct host){ name, HOST_UP, .now = own,
						       .before = i ? stage.samples[i - 1] : NULL });
		all->sample = own->sample;
		all->time_ns = all->wall_ns = own->time_ns;
		snapshot_drop(own);
	}
	text_drop(name);
	starve(&(struct scene){ "--view hosts", ALLOC_FAIL SAMPLE WAIT, "1 node" }, false);
}

static int open_terminal(void **state)
{
	static const struct source_ops ops = { advance, demand, take, .act = act };

	(void)state;
	stage.source = (struct source){ .ops = &ops, .ready_fd = wakeup_open() };
	wakeup_signal(stage.source.ready_fd); /* for good */
	stage.terminal_fd = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
	if (stage.terminal_fd < 0 || unlockpt(stage.terminal_fd))
		return -1;
	(void)signal(SIGINT, SIG_DFL);
	setenv("TERM", "vt100", 1);
	unsetenv("LINES");
	unsetenv("COLUMNS");
	return MIN(dup2(open(ptsname(stage.terminal_fd), O_RDWR | O_NOCTTY), STDIN_FILENO), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(test_views_and_dialogs, drop_samples),
		cmocka_unit_test_teardown(test_tables_that_are_built_aside, drop_samples),
	};

	return cmocka_run_group_tests(tests, open_terminal, NULL);
}
