/* What tests on the real kernel share. They watch only processes of their own. */
#pragma once

#include "proctop/perf/access.h"
#include "support/test.h"

/* A child process that waits for its cue. */
struct child {
	pid_t pid; /* 0 if there is none */
	int socket;
};

struct live {
	struct perf_host *host;
	struct child child;
};

/* As cmocka fixtures: *state is a struct live. The teardown ends the child. */
int live_setup(void **state);
int live_teardown(void **state);
#define LIVE_TEST(name) cmocka_unit_test_setup_teardown(name, live_setup, live_teardown)

/* These skip the test where the need is not met. */
void live_need(const struct live *live, enum access_subject subject);
void live_need_root(void);

/* Returns once `run` has called child_pause(). The child ends when `run` returns. */
pid_t child_begin(struct live *live, void (*run)(int socket));
/* In the child: reports, and waits for the cue. */
void child_pause(int socket);
/* Gives the cue, and waits until the child pauses again or ends. */
void child_resume(const struct live *live);
/* Waits for the child's end, but leaves it a zombie. */
void child_await_end(const struct live *live);

/* Takes exactly that many page faults, and a few more the first time that a thread calls it. */
void touch_pages(size_t count);
