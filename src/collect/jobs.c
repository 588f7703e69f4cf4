#include "jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/model/hosts.h"

/* A process is moved to its cgroup just after it starts, and hardly ever later. */
#define YOUNG_NS (3 * NS_PER_S)
#define YOUNG_AGAIN_NS (900 * NS_PER_MS)
#define ACTIVE_NS (5 * NS_PER_S)

/* An empty cgroup is still read for a while: the OOM killer may be what emptied it. */
#define LINGER_NS (30 * NS_PER_S)

static bool is_asked(const struct collector *collector, enum origin origin)
{
	return collector->demand.of_all & ORIGIN(origin);
}

static bool is_young(const struct collector *collector, const struct task *task)
{
	return collector->node.boot_ns - task->id.start_ns < YOUNG_NS;
}

static bool has_run(const struct collector *collector, const struct task *task)
{
	return !task->exact_cpu || task->read_ns[FROM_CLOCK] >= collector->sample_ns;
}

static uint32_t name_hash(const struct task *task)
{
	return (uint32_t)span_hash(span_of(text_chars(task->texts[TEXT_NAME])));
}

/* Of a process whose `stat` has been read for this sample. */
static bool may_have_moved(const struct collector *collector, const struct watched *watched)
{
	const struct task *task = watched->task;
	const int64_t age_ns = collector->sample_ns - watched->affiliation.placed_ns;
	const struct want *want = demand_find(&collector->demand, watched->pid, 0);
	const bool is_in_sight = want && want->urgency >= URGENCY_VISIBLE;

	if (!age_ns || !task_has_memory(task))
		return false;
	if (is_in_sight && want->origins & ORIGIN(FROM_JOB))
		return true;
	if (!is_in_sight && !has_run(collector, task)) /* its turn has come */
		return age_ns >= YOUNG_AGAIN_NS;
	return age_ns >= ACTIVE_NS || is_asked(collector, FROM_JOB_DETAILS) ||
	       (age_ns >= YOUNG_AGAIN_NS && is_young(collector, task) &&
		has_run(collector, task)) ||
	       name_hash(task) != watched->affiliation.name_hash;
}

/* slurmstepd's child has its name and title until it has called exec. */
static void note_name(struct collector *collector, struct watched *watched)
{
	struct affiliation *own = &watched->affiliation;
	const struct span name = span_of(text_chars(watched->task->texts[TEXT_NAME]));
	const bool is_set_apart = own->place && own->place->is_keepers;
	const bool is_keeper = span_is(name, "slurmstepd") ||
			       (is_set_apart && own->place->step->job->kind == JOB_SLURM);
	const bool is_renamed = own->name_hash != name_hash(watched->task);

	if (own->is_keeper != is_keeper)
		own->lineage = NULL;
	own->is_keeper = is_keeper;
	own->is_overhead = is_keeper || is_set_apart || span_is(name, AGENT_NAME);
	own->is_daemon =
		is_keeper || span_is(name, "slurmd") ||
		(own->place && own->place->step && job_kind_is_batch(own->place->step->job->kind));
	own->name_hash = name_hash(watched->task);
	if (is_renamed || (own->found_nothing && is_young(collector, watched->task)))
		own->is_probed = false;
}

static void place_process(struct collector *collector, struct watched *watched)
{
	struct affiliation *own = &watched->affiliation;
	struct span text = span_of("");
	const int result =
		task_is_kernel_thread(watched->task)
			? -ENOENT
			: reader_read(collector->reader, watched, FROM_JOB,
				      proc_path(watched->pid, watched->live_tid, "cgroup"), &text);
	struct place *place = result < 0 ? own->place : places_get(collector, text);

	if (collector_check(collector, result == 0 && !place ? -ENOMEM : result) == -EWOULDBLOCK ||
	    collector->failure)
		return;
	own->place = place;
	own->placed_ns = collector->sample_ns;
	own->is_placed = true;
	own->is_judged = false;
	collector->jobs.has_unjudged = true;
	note_name(collector, watched);
}

struct watched *jobs_live_process(const struct collector *collector, int64_t pid)
{
	struct watched *watched = pid > 0 ? roster_find(&collector->roster, (pid_t)pid) : NULL;

	return watched && watched->task ? watched : NULL;
}

static void count(struct collector *collector, const struct watched *watched)
{
	const struct affiliation *own = &watched->affiliation;

	collector->jobs.has_batch_signs |= own->is_daemon;
	known_step_mark(own->lineage, collector->sample_ns);
	known_step_mark(own->declared, collector->sample_ns);
	known_step_mark(own->step, collector->sample_ns);
	if (!own->place)
		return;
	own->place->population++;
	own->place->has_run |= watched->looked_at == collector->sample && watched->task &&
			       has_run(collector, watched->task);
}

static void find_own_place(struct collector *collector)
{
	struct span text;

	if (node_read_own_cgroup(collector, &text) == -EWOULDBLOCK || collector->failure)
		return;
	collector->jobs.own_place = places_get(collector, text);
	collector_check(collector, collector->jobs.own_place ? 0 : -ENOMEM);
}

static void conclude(struct collector *collector)
{
	struct jobs *jobs = &collector->jobs;

	if (!jobs->own_place)
		find_own_place(collector);
	if (jobs->own_place) {
		jobs->own_place->population++;
		jobs->own_place->has_run = true;
	}
	places_conclude(collector);
	jobs->judges_all |= jobs->is_batch_node != jobs->has_batch_signs;
	jobs->is_batch_node = jobs->has_batch_signs;
	jobs->has_batch_signs = false;
	jobs->counted_in = collector->sample;
	/* Whatever is in use has just been marked. */
	places_sweep(&jobs->places, collector->sample_ns - LINGER_NS);
	job_book_sweep(&jobs->book, collector->sample_ns - LINGER_NS);
	folders_sweep(&jobs->folders, collector->sample_ns);
}

void jobs_scan(struct collector *collector)
{
	const watched_array *all = &collector->roster.all;
	struct pass *pass = &collector->pass;

	if (!is_asked(collector, FROM_JOB) || collector->jobs.counted_in == collector->sample ||
	    !collector->node.has_mounts)
		return;
	for (; pass->cursor < all->count; pass->cursor++) {
		struct watched *watched = all->items[pass->cursor];

		if (watched->task &&
		    (!watched->affiliation.is_placed || (watched->looked_at == collector->sample &&
							 may_have_moved(collector, watched))))
			place_process(collector, watched);
		count(collector, watched);
	}
	conclude(collector);
}

void jobs_dispatch(struct collector *collector)
{
	struct jobs *jobs = &collector->jobs;
	const bool wants_details = is_asked(collector, FROM_JOB_DETAILS);
	/* Under hidepid slurmstepd cannot be seen, and there are few processes to ask. */
	const bool searches = wants_details || jobs->is_batch_node || collector->node.hides_others;

	if (!is_asked(collector, FROM_JOB))
		return;
	jobs->judges_all |= searches && !jobs->searches;
	jobs->searches = searches;
	folders_dispatch(collector, wants_details);
	jobs_judge(collector);
}

void jobs_publish(struct collector *collector, struct snapshot *snapshot)
{
	struct jobs *jobs = &collector->jobs;

	if (!is_asked(collector, FROM_JOB))
		return;
	if (jobs->folders.has_news && collector_check(collector, job_lists_build(collector)) == 0)
		jobs->folders.has_news = false;
	snapshot->lists[LIST_JOBS] = item_list_hold(jobs->job_list);
	snapshot->lists[LIST_CGROUPS] = item_list_hold(jobs->cgroup_list);
}

void jobs_free(struct jobs *jobs)
{
	places_free(&jobs->places);
	job_book_free(&jobs->book);
	folders_free(&jobs->folders);
	free(jobs->keepers.items);
	item_list_drop(jobs->job_list);
	item_list_drop(jobs->cgroup_list);
}
