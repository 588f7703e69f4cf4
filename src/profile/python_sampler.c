#include "python_sampler.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"
#include "proctop/base/thread.h"
#include "python_counts.h"
#include "python_target.h"

#define SHORTEST_PERIOD_NS (10 * NS_PER_MS)
#define SURVEY_EVERY_NS (100 * NS_PER_MS)
/* Long enough to see which of several processes are the busy ones. */
#define TRIAL_NS (200 * NS_PER_MS)
#define LEFT_BEHIND_AFTER_NS (300 * NS_PER_MS)
#define SAID_TO_HANG_AFTER_NS NS_PER_S

enum {
	/* The period is at least so many times the cost of a round: 7% of a CPU. */
	PERIOD_PER_COST = 14,
	/* And that cost is the mean of about so many rounds. */
	COST_MEMORY = 16,
	THREAD_LIMIT = 64,
	FEW_TARGETS = 256,
	NOTED_OTHER_PERCENT = 20,
};

struct sampled_process {
	struct python_target target; /* only for its visitor, but for the pid */
	bool takes_all_threads;
	int64_t visited_since_ns; /* 0 between visits */
};

struct cpu_times {
	int64_t all_ns;
	int64_t python_processes_ns;
	int64_t python_threads_ns;
};

struct python_sampler {
	struct refcount refs;
	int proc_fd;

	pthread_mutex_t lock; /* for the rest; never held during a read */
	uint64_t generation;  /* a thread of an earlier one leaves */
	unsigned thread_count;
	int64_t read_since_ns; /* of the present thread; 0 between reads */
	struct profile_demand demand;
	ARRAY_OF(struct sampled_process *) processes; /* in rising order of pid */
	int_array tids;				      /* that the demand names, likewise */
	int64_t period_ns;
	int64_t surveyed_ns;
	uint64_t last_pid;

	enum python_verdict verdict;
	bool has_made_round;
	bool has_found_python;
	bool was_short;
	struct error refusal; /* the first */
	size_t refused_count;

	int64_t began_ns;
	struct cpu_times cpu;
	struct python_counts counts;
};

struct sampler_visit {
	struct target_visit base;
	struct python_sampler *sampler;
	const struct sampled_process *process;
};

static void free_process(struct sampled_process *process)
{
	python_target_clear(&process->target);
	free(process);
}

static void drop(struct python_sampler *sampler)
{
	if (!refcount_drop(&sampler->refs))
		return;
	for (size_t i = 0; i < sampler->processes.count; i++)
		free_process(sampler->processes.items[i]);
	free(sampler->processes.items);
	free(sampler->tids.items);
	profile_demand_free(&sampler->demand);
	python_counts_free(&sampler->counts);
	file_close(sampler->proc_fd);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}

/* The processes */

static bool is_before(const void *process, const void *pid)
{
	return (*(struct sampled_process *const *)process)->target.pid < *(const pid_t *)pid;
}

static void add_process(struct python_sampler *sampler, pid_t pid, bool takes_all_threads)
{
	const size_t place = ARRAY_BISECT(&sampler->processes, &pid, is_before);

	if (place == sampler->processes.count ||
	    sampler->processes.items[place]->target.pid != pid) {
		struct sampled_process *process = calloc(1, sizeof *process);

		if (!process || !ARRAY_RESERVE(&sampler->processes, sampler->processes.count + 1)) {
			free(process);
			sampler->was_short = true;
			return;
		}
		process->target.pid = pid;
		memmove(sampler->processes.items + place + 1, sampler->processes.items + place,
			(sampler->processes.count++ - place) * sizeof(struct sampled_process *));
		sampler->processes.items[place] = process;
	}
	sampler->processes.items[place]->takes_all_threads |= takes_all_threads;
}

static void add_processes(struct python_sampler *sampler, int_array *pids)
{
	for (size_t i = 0; i < pids->count; i++)
		add_process(sampler, pids->items[i], true);
	free(pids->items);
}

static void forget_ended(struct python_sampler *sampler)
{
	size_t kept = 0;

	for (size_t i = 0; i < sampler->processes.count; i++) {
		struct sampled_process *process = sampler->processes.items[i];

		if (!process->visited_since_ns && process->target.has_ended)
			free_process(process);
		else
			sampler->processes.items[kept++] = process;
	}
	sampler->processes.count = kept;
}

/* The last word of loadavg is the PID that was handed out last. */
static void survey(struct python_sampler *sampler, int64_t now_ns)
{
	const bool takes_all = sampler->demand.takes_all_tasks;
	const uint64_t before = sampler->last_pid;
	uint64_t last_pid = 0;
	int_array pids = { 0 };
	char text[128];

	sampler->surveyed_ns = now_ns;
	pthread_mutex_unlock(&sampler->lock);
	if (file_read_value(sampler->proc_fd, "loadavg", text, sizeof text) >= 0 &&
	    strrchr(text, ' '))
		span_to_u64(span_of(strrchr(text, ' ') + 1), &last_pid);
	if (takes_all && last_pid != before)
		dir_list_numbers(sampler->proc_fd, ".", &pids);
	pthread_mutex_lock(&sampler->lock);
	sampler->last_pid = last_pid;
	add_processes(sampler, &pids);
}

/* A round */

static struct sampler_visit *visit_of(struct target_visit *base)
{
	return CONTAINER_OF(base, struct sampler_visit, base);
}

static bool wants_thread(struct target_visit *base, pid_t tid, int cpu)
{
	struct python_sampler *sampler = visit_of(base)->sampler;
	const int_array *cpus = &sampler->demand.cpus;

	pthread_mutex_lock(&sampler->lock);

	const bool wants = (visit_of(base)->process->takes_all_threads ||
			    number_list_has(&sampler->tids, tid)) &&
			   (!cpus->count || number_list_has(cpus, cpu));
	pthread_mutex_unlock(&sampler->lock);
	return wants;
}

static void take_stack(struct target_visit *base, struct profile_thread thread,
		       const struct python_stack *stack)
{
	struct python_sampler *sampler = visit_of(base)->sampler;

	pthread_mutex_lock(&sampler->lock);
	if (stack)
		sampler->was_short |= python_counts_add(&sampler->counts, thread,
							(uint64_t)sampler->period_ns, stack) < 0;
	else
		sampler->counts.histogram.profile->lost++;
	pthread_mutex_unlock(&sampler->lock);
}

static void note_visit(struct python_sampler *sampler, const struct python_target *target,
		       struct target_visit *visit)
{
	sampler->has_found_python |= target->process != NULL;
	sampler->was_short |= visit->was_short;
	sampler->cpu.all_ns += visit->cpu_ns;
	sampler->cpu.python_processes_ns += target->process ? visit->cpu_ns : 0;
	sampler->cpu.python_threads_ns += visit->python_cpu_ns;
	if (visit->refusal.text[0] && !sampler->refused_count++)
		error_set(&sampler->refusal, "%s (PID %d)", visit->refusal.text, target->pid);
	add_processes(sampler, &visit->children);
}

static void visit_process(struct python_sampler *sampler, struct sampled_process *process,
			  uint64_t generation)
{
	const struct profile_demand *demand = &sampler->demand;
	const bool lists_children = demand->takes_children && !demand->takes_all_tasks;
	struct sampler_visit visit = {
		{ sampler->proc_fd, clock_now_ns(), sampler->processes.count > FEW_TARGETS,
		  lists_children ? sampler->last_pid : 0, wants_thread, .take = take_stack },
		sampler,
		process,
	};

	sampler->read_since_ns = process->visited_since_ns = visit.base.now_ns;
	pthread_mutex_unlock(&sampler->lock);
	python_target_visit(&process->target, &visit.base);
	pthread_mutex_lock(&sampler->lock);
	process->visited_since_ns = 0;
	if (sampler->generation == generation)
		sampler->read_since_ns = 0;
	note_visit(sampler, &process->target, &visit.base);
}

/* The list can change during a visit, so the next process is found by its pid. */
static void make_round(struct python_sampler *sampler, uint64_t generation)
{
	const int64_t now_ns = clock_now_ns();

	if (now_ns - sampler->surveyed_ns >= SURVEY_EVERY_NS &&
	    (sampler->demand.takes_children || sampler->demand.takes_all_tasks))
		survey(sampler, now_ns);
	for (pid_t pid = 0; sampler->generation == generation;) {
		const size_t place = ARRAY_BISECT(&sampler->processes, &pid, is_before);

		if (place == sampler->processes.count) {
			sampler->has_made_round = true;
			forget_ended(sampler);
			return;
		}

		struct sampled_process *process = sampler->processes.items[place];
		pid = process->target.pid + 1;
		if (!process->visited_since_ns && python_target_is_due(&process->target, now_ns))
			visit_process(sampler, process, generation);
	}
}

static void *run(void *argument)
{
	struct python_sampler *sampler = argument;
	int64_t due_ns = clock_now_ns();
	int64_t spent_ns = 0;

	pthread_mutex_lock(&sampler->lock);
	for (const uint64_t generation = ++sampler->generation;
	     sampler->generation == generation && sampler->verdict != VERDICT_NATIVE;) {
		make_round(sampler, generation);

		const int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns;
		const int64_t period_ns =
			sampler->period_ns +
			(cost_ns * PERIOD_PER_COST - sampler->period_ns) / COST_MEMORY;
		sampler->period_ns = MAX(period_ns, SHORTEST_PERIOD_NS);
		spent_ns += cost_ns;
		/* The pauses vary by half, so as not to fall in step with the program's timers. */
		due_ns = MAX(due_ns, clock_now_ns() - sampler->period_ns) + sampler->period_ns / 2 +
			 (int64_t)(hash_mix(0, (uint64_t)spent_ns) % (uint64_t)sampler->period_ns);
		pthread_mutex_unlock(&sampler->lock);

		const struct timespec due = clock_timespec(due_ns);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		pthread_mutex_lock(&sampler->lock);
	}
	sampler->thread_count--;
	pthread_mutex_unlock(&sampler->lock);
	drop(sampler);
	return NULL;
}

/* The interface */

struct python_sampler *python_sampler_start(const char *proc_path)
{
	struct python_sampler *sampler = calloc(1, sizeof *sampler);

	if (!sampler)
		return NULL;
	refcount_init(&sampler->refs);
	pthread_mutex_init(&sampler->lock, NULL);
	sampler->proc_fd = file_open_dir(AT_FDCWD, proc_path);
	sampler->period_ns = SHORTEST_PERIOD_NS;
	sampler->began_ns = clock_now_ns();
	if (python_counts_init(&sampler->counts) == 0 && sampler->proc_fd >= 0)
		return sampler;
	drop(sampler);
	return NULL;
}

void python_sampler_stop(struct python_sampler *sampler)
{
	if (!sampler)
		return;
	pthread_mutex_lock(&sampler->lock);
	sampler->verdict = VERDICT_NATIVE;
	sampler->generation++;
	pthread_mutex_unlock(&sampler->lock);
	drop(sampler);
}

void python_sampler_follow(struct python_sampler *sampler, const struct profile_demand *demand)
{
	pthread_mutex_lock(&sampler->lock);
	if (!sampler->demand.run)
		sampler->was_short |= profile_demand_copy(&sampler->demand, demand) < 0;
	sampler->tids.count = 0;
	for (size_t i = 0; i < demand->tasks.count && sampler->verdict != VERDICT_NATIVE; i++) {
		const struct task_id task = demand->tasks.items[i];

		add_process(sampler, task.pid, !task.tid);
		sampler->was_short |= task.tid && !ARRAY_PUSH(&sampler->tids, task.tid);
	}
	ARRAY_SORT(&sampler->tids, array_compare_ints);
	pthread_mutex_unlock(&sampler->lock);
}

static enum python_verdict judge(const struct python_sampler *sampler, int64_t now_ns)
{
	if (!sampler->has_made_round || sampler->verdict == VERDICT_NATIVE)
		return sampler->verdict;
	if (sampler->demand.insists_on_python)
		return sampler->refused_count && !sampler->has_found_python ? VERDICT_NATIVE
									    : VERDICT_PYTHON;
	if (sampler->verdict != VERDICT_PENDING ||
	    (sampler->processes.count > 1 && now_ns - sampler->began_ns < TRIAL_NS))
		return sampler->verdict;
	return sampler->has_found_python &&
			       2 * sampler->cpu.python_processes_ns >= sampler->cpu.all_ns
		       ? VERDICT_PYTHON
		       : VERDICT_NATIVE;
}

enum python_verdict python_sampler_tend(struct python_sampler *sampler)
{
	const int64_t now_ns = clock_now_ns();

	pthread_mutex_lock(&sampler->lock);

	const bool hangs =
		sampler->read_since_ns && now_ns - sampler->read_since_ns > LEFT_BEHIND_AFTER_NS;
	sampler->verdict = judge(sampler, now_ns);
	if (sampler->verdict != VERDICT_NATIVE && (hangs || !sampler->thread_count)) {
		if (sampler->thread_count < THREAD_LIMIT &&
		    thread_start_holding(run, sampler, &sampler->refs) == 0) {
			sampler->thread_count++;
			sampler->generation++;
			sampler->read_since_ns = 0;
		} else { /* there is no round to wait for */
			sampler->was_short |= !hangs;
			sampler->has_made_round = true;
		}
	}

	const enum python_verdict verdict = sampler->verdict;
	pthread_mutex_unlock(&sampler->lock);
	return verdict;
}

/* Returns whether any hangs. */
static bool warn_of_hangs(const struct python_sampler *sampler, struct profile *profile)
{
	const int64_t before_ns = clock_now_ns() - SAID_TO_HANG_AFTER_NS;
	char text[128];

	for (size_t i = 0; i < sampler->processes.count; i++) {
		const struct sampled_process *process = sampler->processes.items[i];

		if (!process->visited_since_ns || process->visited_since_ns > before_ns)
			continue;
		profile_warn(profile,
			     string_printf(text, sizeof text,
					   "no Python functions of PID %d while its memory "
					   "does not answer",
					   process->target.pid));
		return true;
	}
	return false;
}

static void warn_of_other_code(const struct python_sampler *sampler, struct profile *profile)
{
	const struct cpu_times *cpu = &sampler->cpu;
	const int64_t percent =
		100 * (cpu->all_ns - cpu->python_threads_ns) / MAX(cpu->all_ns, INT64_C(1));
	char text[128];

	if (!sampler->has_found_python)
		profile_warn(profile, "no Python runs here: the native profile shows other code");
	else if (percent >= NOTED_OTHER_PERCENT && cpu->all_ns > NS_PER_S / 2 &&
		 !sampler->tids.count && !sampler->demand.cpus.count)
		profile_warn(profile, string_printf(text, sizeof text,
						    "%d%% of the CPU time is in threads without "
						    "Python: see the native profile",
						    (int)MIN(percent, 100)));
}

struct profile *python_sampler_read(struct python_sampler *sampler, bool restarts)
{
	const int64_t now_ns = clock_now_ns();
	struct python_counts fresh;

	pthread_mutex_lock(&sampler->lock);

	struct profile *profile = python_counts_profile(&sampler->counts);
	if (profile) {
		profile->duration_ns = now_ns - sampler->began_ns;
		if (sampler->was_short)
			profile_warn(profile,
				     "out of memory or descriptors: some samples are left out");
		if (!warn_of_hangs(sampler, profile))
			warn_of_other_code(sampler, profile);
	}
	if (profile && restarts) {
		const bool is_ready = python_counts_init(&fresh) == 0;

		python_counts_free(is_ready ? &sampler->counts : &fresh);
		if (is_ready) {
			sampler->counts = fresh;
			sampler->began_ns = now_ns;
			sampler->cpu = (struct cpu_times){ 0 };
			sampler->was_short = false;
		}
	}
	pthread_mutex_unlock(&sampler->lock);
	return profile;
}

void python_sampler_warn(struct python_sampler *sampler, struct profile *profile)
{
	char text[96];

	pthread_mutex_lock(&sampler->lock);
	if (sampler->refused_count)
		profile_warn(profile, sampler->refusal.text);
	if (sampler->refused_count > 1)
		profile_warn(profile, string_printf(text, sizeof text,
						    "%zu Python processes in all cannot be read",
						    sampler->refused_count));
	pthread_mutex_unlock(&sampler->lock);
}
