/* The collector that skips idle processes, beside one that reads everything, on real processes. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/procfs/task_files.h"
#include "rig.h"
#include "support/random.h"
#include "support/test.h"

#define FILES                                                                               \
	(ORIGIN(FROM_STATM) | ORIGIN(FROM_STATUS) | ORIGIN(FROM_CGROUP) | ORIGIN(FROM_IO) | \
	 ORIGIN(FROM_CMDLINE))

enum {
	SAMPLES = 150,
	MOST_PUPPETS = 48,
	IN_SIGHT = 6,
	ANSWER_FD = 100,
	LONGEST_LAG_S = 30,
};

enum order {
	ORDER_WAKE = SIGUSR1,
	ORDER_FORK = SIGUSR2,
	ORDER_EXEC = SIGHUP,
};

struct puppet {
	pid_t pid;
	int agreed_in; /* the last sample in which both collectors said the same of it */
};

struct troupe {
	int answers;
	uint64_t seed;
	int sample;
	size_t count;
	struct puppet puppets[MOST_PUPPETS];
	int lags; /* rows that were behind */
};

static sigset_t orders(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, ORDER_WAKE);
	sigaddset(&set, ORDER_FORK);
	sigaddset(&set, ORDER_EXEC);
	return set;
}

static _Noreturn void become_puppet(void)
{
	char mark[32];

	execl("/proc/self/exe", "puppet",
	      string_printf(mark, sizeof mark, "%lld", (long long)clock_now_ns()), (char *)NULL);
	_exit(1);
}

/* Answers each order with the PID of whoever has carried it out. */
static _Noreturn void obey(void)
{
	const sigset_t set = orders();
	const struct timespec patience = { .tv_sec =
						   120 }; /* so that none outlives a failed test */

	(void)signal(SIGCHLD, SIG_IGN);
	for (pid_t pid = getpid(); write(ANSWER_FD, &pid, sizeof pid) > 0; pid = getpid()) {
		int order = sigtimedwait(&set, NULL, &patience);

		while (order == ORDER_FORK && fork() > 0)
			order = sigtimedwait(&set, NULL, &patience);
		if (order == ORDER_EXEC)
			become_puppet();
		if (order < 0 ||
		    mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
			break;
	}
	_exit(0);
}

/* 'X' once it is gone. */
static char state_of(pid_t pid)
{
	char path[32];
	struct buffer text = { 0 };
	struct task_stat stat = { .state = 'X' };

	if (file_read(AT_FDCWD, string_printf(path, sizeof path, "/proc/%d/stat", pid), 4096,
		      &text) == 0)
		stat_parse(buffer_span(&text), &stat);
	buffer_free(&text);
	return stat.state;
}

static void await_state(pid_t pid, char state)
{
	for (int waited_ms = 0; state_of(pid) != state; waited_ms++) {
		assert_true(waited_ms < 60000);
		waitpid(pid, NULL, WNOHANG);
		poll(NULL, 0, 1);
	}
}

static pid_t answer(const struct troupe *troupe)
{
	pid_t pid = 0;

	assert_int_equal(read(troupe->answers, &pid, sizeof pid), sizeof pid);
	return pid;
}

static void enlist(struct troupe *troupe)
{
	troupe->puppets[troupe->count++] = (struct puppet){ answer(troupe), troupe->sample };
}

static void start_puppet(struct troupe *troupe)
{
	const sigset_t set = orders();

	if (fork() == 0) {
		sigprocmask(SIG_BLOCK, &set, NULL);
		become_puppet();
	}
	enlist(troupe);
}

static void end_puppet(struct troupe *troupe, size_t index)
{
	kill(troupe->puppets[index].pid, SIGKILL);
	await_state(troupe->puppets[index].pid, 'X');
	troupe->puppets[index] = troupe->puppets[--troupe->count];
}

static void pin(pid_t pid)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	assert_int_equal(sched_setaffinity(pid, sizeof cpus, &cpus), 0);
}

/* Renicing, pinning and the end of a parent change a process that does not run. */
static void stir(struct troupe *troupe)
{
	const size_t index = random_below(&troupe->seed, (unsigned)troupe->count);
	const pid_t pid = troupe->puppets[index].pid;
	const unsigned deed = random_below(&troupe->seed, 7);

	if (deed < 2) {
		kill(pid, deed ? ORDER_WAKE : ORDER_EXEC);
		assert_int_equal(answer(troupe), pid);
	} else if (deed == 2 && troupe->count < MOST_PUPPETS) {
		kill(pid, ORDER_FORK);
		enlist(troupe);
	} else if (deed == 3 && troupe->count > IN_SIGHT + IN_SIGHT) {
		end_puppet(troupe, index);
	} else if (deed == 4) {
		pin(pid);
	} else {
		setpriority(PRIO_PROCESS, (id_t)pid, getpriority(PRIO_PROCESS, (id_t)pid) + 1);
	}
}

static bool agree(const struct task *a, const struct task *b)
{
	static const enum field fields[] = { FIELD_PPID,      FIELD_STATE,	FIELD_NICE,
					     FIELD_THREADS,   FIELD_UID,	FIELD_RSS,
					     FIELD_VSIZE,     FIELD_NOSHARE,	FIELD_MINOR_FAULTS,
					     FIELD_USER_TIME, FIELD_WRITE_TOTAL };
	static const enum task_text texts[] = { TEXT_NAME, TEXT_COMMAND, TEXT_CGROUP,
						TEXT_CPUS_ALLOWED };
	bool is_same = task_id_equal(a->id, b->id);

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		is_same &= task_status(a, fields[i]) == task_status(b, fields[i]) &&
			   task_field(a, fields[i]) == task_field(b, fields[i]);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		is_same &=
			strcmp(text_chars(a->texts[texts[i]]), text_chars(b->texts[texts[i]])) == 0;
	return is_same;
}

static void compare(struct troupe *troupe, const struct rig *skipping, const struct rig *thorough)
{
	for (size_t i = 0; i < troupe->count; i++) {
		struct puppet *puppet = &troupe->puppets[i];
		const struct task *quick = rig_task(skipping, puppet->pid);
		const struct task *truth = rig_task(thorough, puppet->pid);

		assert_true(quick->exact_cpu && !truth->exact_cpu);
		assert_int_equal(quick->fields[FIELD_PPID], truth->fields[FIELD_PPID]);
		if (agree(quick, truth))
			puppet->agreed_in = troupe->sample;
		troupe->lags += puppet->agreed_in != troupe->sample;
		assert_in_range(troupe->sample - puppet->agreed_in, 0,
				demand_find(&skipping->demand, puppet->pid, 0) ? 0
									       : LONGEST_LAG_S - 1);
	}
}

static void take_both(struct troupe *troupe, struct rig *skipping, struct rig *thorough)
{
	const struct troupe before = *troupe;

	for (int deeds = 0; deeds < 3; deeds++)
		stir(troupe);
	for (size_t i = 0; i < troupe->count; i++)
		await_state(troupe->puppets[i].pid, 'S');
	skipping->demand.wants.count = 0;
	for (size_t i = 0; i < IN_SIGHT; i++)
		rig_focus(skipping, troupe->puppets[i].pid, FILES);
	rig_sample(skipping, NS_PER_S);
	rig_sample(thorough, 0);
	for (size_t i = 0; i < before.count; i++)
		assert_int_equal(
			!task_list_find(skipping->now->processes, before.puppets[i].pid, 0),
			!task_list_find(thorough->now->processes, before.puppets[i].pid, 0));
}

static void rows_in_sight_agree_at_once_and_the_rest_within_30_s(void **state)
{
	struct rig *skipping = *state;
	struct rig thorough = { .tree = skipping->tree };
	struct troupe troupe = { .seed = 8 };
	char root[PATH_MAX];
	int ends[2];

	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	assert_int_equal(dup2(ends[1], ANSWER_FD), ANSWER_FD);
	troupe.answers = ends[0];
	while (troupe.count < MOST_PUPPETS / 2)
		start_puppet(&troupe);

	/* Below another root the CPU clocks are not asked. */
	tree_symlink(skipping->tree, "/proc", "mirror/proc");
	rig_open(&thorough, string_printf(root, sizeof root, "%s/mirror", skipping->tree->root),
		 FILES);
	rig_open(skipping, NULL, FILES);
	for (; troupe.sample < SAMPLES; troupe.sample++) {
		take_both(&troupe, skipping, &thorough);
		compare(&troupe, skipping, &thorough);
	}
	rig_close(&thorough);
	while (troupe.count)
		end_puppet(&troupe, 0);
	assert_true(troupe.lags > 0); /* or nothing was skipped */
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(rows_in_sight_agree_at_once_and_the_rest_within_30_s),
	};

	if (argc == 2 && strcmp(argv[0], "puppet") == 0)
		obey();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
