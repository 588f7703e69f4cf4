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

#define FILES                                                                      \
	(PROC_FILE(FROM_STATM) | PROC_FILE(FROM_STATUS) | PROC_FILE(FROM_CGROUP) | \
	 PROC_FILE(FROM_IO) | PROC_FILE(FROM_CMDLINE))

enum {
	SAMPLES = 150,
	MOST_SCRIPTED_PROCS = 48,
	VISIBLE = 6,
	ANSWER_FD = 100,
	LONGEST_LAG_S = 30,
};

enum order {
	ORDER_WAKE = SIGUSR1,
	ORDER_FORK = SIGUSR2,
	ORDER_EXEC = SIGHUP,
	ORDER_TICK = SIGURG,
};

struct scripted_proc {
	pid_t pid;
	int agreed_in; /* the last sample in which both collectors said the same of it */
};

struct proc_set {
	int answers;
	uint64_t seed;
	int sample;
	size_t count;
	struct scripted_proc scripted_procs[MOST_SCRIPTED_PROCS];
	int lags; /* rows that were behind */
};

static sigset_t orders(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, ORDER_WAKE);
	sigaddset(&set, ORDER_FORK);
	sigaddset(&set, ORDER_TICK);
	sigaddset(&set, ORDER_EXEC);
	return set;
}

static _Noreturn void become_scripted_proc(void)
{
	char mark[32];

	execl("/proc/self/exe", "scripted_proc",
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
			become_scripted_proc();
		if (order == ORDER_TICK || (order < 0 && errno == EINTR))
			continue;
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

static void open_answers(struct proc_set *proc_set)
{
	int ends[2];

	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	assert_int_equal(dup2(ends[1], ANSWER_FD), ANSWER_FD);
	proc_set->answers = ends[0];
}

static pid_t answer(const struct proc_set *proc_set)
{
	pid_t pid = 0;

	assert_int_equal(read(proc_set->answers, &pid, sizeof pid), sizeof pid);
	return pid;
}

static void enlist(struct proc_set *proc_set)
{
	proc_set->scripted_procs[proc_set->count++] =
		(struct scripted_proc){ answer(proc_set), proc_set->sample };
}

static void start_scripted_proc(struct proc_set *proc_set)
{
	const sigset_t set = orders();

	if (fork() == 0) {
		sigprocmask(SIG_BLOCK, &set, NULL);
		become_scripted_proc();
	}
	enlist(proc_set);
}

static void end_scripted_proc(struct proc_set *proc_set, size_t index)
{
	kill(proc_set->scripted_procs[index].pid, SIGKILL);
	await_state(proc_set->scripted_procs[index].pid, 'X');
	proc_set->scripted_procs[index] = proc_set->scripted_procs[--proc_set->count];
}

static void pin(pid_t pid)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	assert_int_equal(sched_setaffinity(pid, sizeof cpus, &cpus), 0);
}

/* Renicing, pinning and the end of a parent change a process that does not run. */
static void stir(struct proc_set *proc_set)
{
	const size_t index = random_below(&proc_set->seed, (unsigned)proc_set->count);
	const pid_t pid = proc_set->scripted_procs[index].pid;
	const unsigned deed = random_below(&proc_set->seed, 7);

	if (deed < 2) {
		kill(pid, deed ? ORDER_WAKE : ORDER_EXEC);
		assert_int_equal(answer(proc_set), pid);
	} else if (deed == 2 && proc_set->count < MOST_SCRIPTED_PROCS) {
		kill(pid, ORDER_FORK);
		enlist(proc_set);
	} else if (deed == 3 && proc_set->count > VISIBLE + VISIBLE) {
		end_scripted_proc(proc_set, index);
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

static void compare(struct proc_set *proc_set, const struct rig *skipping,
		    const struct rig *thorough)
{
	for (size_t i = 0; i < proc_set->count; i++) {
		struct scripted_proc *scripted_proc = &proc_set->scripted_procs[i];
		const struct task *quick = rig_task(skipping, scripted_proc->pid);
		const struct task *truth = rig_task(thorough, scripted_proc->pid);

		assert_true(quick->exact_cpu && !truth->exact_cpu);
		assert_int_equal(quick->fields[FIELD_PPID], truth->fields[FIELD_PPID]);
		/* The kernel may have reclaimed some of its pages between the two reads. */
		if (agree(quick, truth) ||
		    !agree(task_list_find(thorough->before->processes, scripted_proc->pid, 0),
			   truth))
			scripted_proc->agreed_in = proc_set->sample;
		proc_set->lags += scripted_proc->agreed_in != proc_set->sample;
		assert_in_range(proc_set->sample - scripted_proc->agreed_in, 0,
				demand_find(&skipping->demand, scripted_proc->pid, 0)
					? 0
					: LONGEST_LAG_S - 1);
	}
}

static void take_both(struct proc_set *proc_set, struct rig *skipping, struct rig *thorough)
{
	const struct proc_set before = *proc_set;

	for (int deeds = 0; deeds < 3; deeds++)
		stir(proc_set);
	for (size_t i = 0; i < proc_set->count; i++)
		await_state(proc_set->scripted_procs[i].pid, 'S');
	skipping->demand.wants.count = 0;
	for (size_t i = 0; i < VISIBLE; i++)
		rig_focus(skipping, proc_set->scripted_procs[i].pid, FILES);
	rig_sample(thorough, 1);
	rig_sample(skipping, NS_PER_S - 1);
	rig_sample(thorough, 0);
	for (size_t i = 0; i < before.count; i++)
		assert_int_equal(
			!task_list_find(skipping->now->processes, before.scripted_procs[i].pid, 0),
			!task_list_find(thorough->now->processes, before.scripted_procs[i].pid, 0));
}

static void rows_in_viewport_agree_at_once_and_the_rest_within_30_s(void **state)
{
	struct rig *skipping = *state;
	struct rig thorough = { .tree = skipping->tree };
	struct proc_set proc_set = { .seed = 8 };
	char root[PATH_MAX];

	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	open_answers(&proc_set);
	while (proc_set.count < MOST_SCRIPTED_PROCS / 2)
		start_scripted_proc(&proc_set);

	/* Below another root the CPU clocks are not asked. */
	tree_symlink(skipping->tree, "/proc", "mirror/proc");
	rig_open(&thorough, string_printf(root, sizeof root, "%s/mirror", skipping->tree->root),
		 FILES);
	rig_open(skipping, NULL, FILES);
	for (; proc_set.sample < SAMPLES; proc_set.sample++) {
		take_both(&proc_set, skipping, &thorough);
		compare(&proc_set, skipping, &thorough);
	}
	rig_close(&thorough);
	while (proc_set.count)
		end_scripted_proc(&proc_set, 0);
	assert_true(proc_set.lags > 0); /* or nothing was skipped */
}

/* Wakes it for a few microseconds, and takes a sample. */
static const struct task *after_a_tick(struct rig *rig, const struct proc_set *proc_set)
{
	const pid_t pid = proc_set->scripted_procs[0].pid;

	kill(pid, ORDER_TICK);
	assert_int_equal(answer(proc_set), pid);
	await_state(pid, 'S');
	rig_sample(rig, NS_PER_S);
	return rig_task(rig, pid);
}

/* On a busy machine a tick can cost more than the collector lets pass. */
static void tick_until_stat_lags(struct rig *rig, const struct proc_set *proc_set)
{
	for (int ticks = 0; !task_stat_lags(after_a_tick(rig, proc_set)); ticks++)
		assert_true(ticks < 1000);
}

static void start_poller(struct rig *rig, struct proc_set *proc_set)
{
	open_answers(proc_set);
	start_scripted_proc(proc_set);
	await_state(proc_set->scripted_procs[0].pid, 'S');
	rig_open(rig, NULL, PROC_FILE(FROM_CLOCKS_ONLY));
	tick_until_stat_lags(rig, proc_set);
}

static void a_poller_is_read_when_it_stops_or_is_needed(void **state)
{
	struct rig *rig = *state;
	struct proc_set proc_set = { 0 };

	start_poller(rig, &proc_set);

	const pid_t pid = proc_set.scripted_procs[0].pid;
	kill(pid, SIGSTOP);
	await_state(pid, 'T');
	rig_sample(rig, NS_PER_S);
	rig_sample(rig, NS_PER_S);
	assert_int_equal(rig_task(rig, pid)->fields[FIELD_STATE], 'T');
	assert_false(task_stat_lags(rig_task(rig, pid)));
	kill(pid, SIGCONT);
	assert_int_equal(answer(&proc_set), pid);

	tick_until_stat_lags(rig, &proc_set);
	rig_focus(rig, pid, 0);
	assert_false(task_stat_lags(after_a_tick(rig, &proc_set)));
	rig->demand.wants.count = 0;
	rig_focus(rig, getpid(), 0);

	tick_until_stat_lags(rig, &proc_set);
	rig->demand.of_all = 0;
	rig_focus(rig, getpid(), 0);
	assert_false(task_stat_lags(after_a_tick(rig, &proc_set)));
	end_scripted_proc(&proc_set, 0);
}

static void a_poller_whose_memory_has_changed_is_read_each_time(void **state)
{
	struct rig *rig = *state;
	struct proc_set proc_set = { 0 };

	start_poller(rig, &proc_set);

	const pid_t pid = proc_set.scripted_procs[0].pid;
	const int64_t vsize = rig_task(rig, pid)->fields[FIELD_VSIZE];
	kill(pid, ORDER_WAKE);
	assert_int_equal(answer(&proc_set), pid);
	for (int age_s = 0; after_a_tick(rig, &proc_set)->fields[FIELD_VSIZE] == vsize; age_s++)
		assert_true(age_s < LONGEST_LAG_S);
	for (int i = 0; i < LONGEST_LAG_S - 2; i++)
		assert_false(task_stat_lags(after_a_tick(rig, &proc_set)));
	end_scripted_proc(&proc_set, 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(rows_in_viewport_agree_at_once_and_the_rest_within_30_s),
		WITH_RIG(a_poller_is_read_when_it_stops_or_is_needed),
		WITH_RIG(a_poller_whose_memory_has_changed_is_read_each_time),
	};

	if (argc == 2 && strcmp(argv[0], "scripted_proc") == 0)
		obey();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
