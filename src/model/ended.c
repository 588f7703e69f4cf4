#include "proctop/model/ended.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "proctop/base/clock.h"
#include "proctop/model/hosts.h"
#include "proctop/model/job.h"

enum {
	SHELL_SIGNAL_BASE = 128
};

void ended_init(struct task *draft, struct task_id id, int64_t wall_ns, int64_t elapsed_ns)
{
	static const enum proc_file files[] = { FROM_CLOCK,  FROM_STATUS,  FROM_IO,  FROM_OWNER,
						FROM_CGROUP, FROM_CMDLINE, FROM_JOB, FROM_EXIT };

	/* The other files hold nothing of it, and so cost a recording nothing. */
	*draft = (struct task){ .id = id };
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		draft->status[files[i]] = STATUS_UNSUPPORTED;
	task_set(draft, FIELD_STATE, 'X');
	task_set(draft, FIELD_END_TIME, wall_ns / NS_PER_MS);
	task_set(draft, FIELD_ELAPSED, MAX(elapsed_ns, 0) / NS_PER_US);
}

static void take_field(struct task *draft, const struct task *other, enum field field)
{
	if (status_is_known(task_status(other, field)))
		task_set(draft, field, other->fields[field]);
}

/* What has not been read by now never will be. A known value becomes `known` at best. */
static void take_file(struct task *draft, const struct task *other, enum proc_file file,
		      enum status known)
{
	const enum status status = other->status[file];

	if (status == STATUS_PENDING || status == STATUS_BLOCKED)
		draft->status[file] = STATUS_UNRECORDED;
	else
		draft->status[file] = (uint8_t)status_worse(status, known);
	for (enum task_text text = 0; text < TEXT_COUNT && status_is_known(status); text++)
		if (task_text_proc_file(text) == file && file != FROM_STATUS)
			text_assign(&draft->texts[text], other->texts[text]);
}

void ended_take_owner(struct task *draft, const struct task *other)
{
	if (!status_is_known(draft->status[FROM_OWNER])) {
		take_file(draft, other, FROM_OWNER, STATUS_OK);
		take_field(draft, other, FIELD_UID);
	}
	if (!status_is_known(draft->status[FROM_JOB])) {
		take_file(draft, other, FROM_JOB, STATUS_OK);
		take_field(draft, other, FIELD_JOB_KIND);
	}
	if (!status_is_known(draft->status[FROM_CGROUP]))
		take_file(draft, other, FROM_CGROUP, STATUS_OK);
}

static void take_use(struct task *draft, const struct task *last)
{
	const int64_t peak = MAX(task_field(last, FIELD_RSS_PEAK), task_field(last, FIELD_RSS));

	take_file(draft, last, FROM_CLOCK, STATUS_PARTIAL);
	take_field(draft, last, FIELD_CPU_TIME);
	take_file(draft, last, FROM_IO, STATUS_PARTIAL);
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++)
		if (status_is_known(task_status(last, FIELD_READ + i)))
			task_set(draft, FIELD_READ_TOTAL + i, last->fields[FIELD_READ + i]);
	if (peak > 0) {
		draft->status[FROM_STATUS] = STATUS_PARTIAL;
		task_set(draft, FIELD_RSS_PEAK, peak);
	}
}

static void take_last_sample(struct task *draft, const struct task *last,
			     const struct snapshot *seen, const struct snapshot *missed)
{
	/* One that was only ever seen as a zombie was alive when it started. */
	const int64_t elapsed_ns = MAX(seen->boot_ns - last->id.start_ns, 0);
	const int64_t ahead_ns = seen->boot_ns ? MAX(last->id.start_ns - seen->boot_ns, 0) : 0;
	const int64_t slack_ns = MAX(missed->time_ns - seen->time_ns, 0);
	const int64_t alive_ns = MIN(ahead_ns, MIN(slack_ns, INT64_MAX - seen->wall_ns));

	ended_init(draft, last->id, seen->wall_ns + alive_ns, elapsed_ns);
	task_set(draft, FIELD_END_SLACK, MAX((slack_ns - alive_ns) / NS_PER_MS, 1));
	text_assign(&draft->texts[TEXT_NAME], last->texts[TEXT_NAME]);
	take_field(draft, last, FIELD_PPID);
	take_field(draft, last, FIELD_FLAGS);
	task_set(draft, FIELD_ANCESTOR, task_field(last, FIELD_PPID));
	take_file(draft, last, FROM_CMDLINE, STATUS_OK);
	ended_take_owner(draft, last);
	take_use(draft, last);
}

/* A zombie has lost its memory and its command line, but its name and CPU time are final. */
void ended_from_samples(struct task *draft, const struct task *last, const struct task *zombie,
			const struct snapshot *seen, const struct snapshot *missed)
{
	take_last_sample(draft, last ? last : zombie, seen, missed);
	if (!zombie)
		return;
	if (!last ||
	    strcmp(text_chars(last->texts[TEXT_NAME]), text_chars(zombie->texts[TEXT_NAME])) != 0) {
		text_assign(&draft->texts[TEXT_NAME], zombie->texts[TEXT_NAME]);
		text_assign(&draft->texts[TEXT_COMMAND], NULL);
		draft->status[FROM_CMDLINE] = STATUS_UNSUPPORTED;
	}
	take_file(draft, zombie, FROM_CLOCK, STATUS_OK);
	take_field(draft, zombie, FIELD_CPU_TIME);
}

int ended_each(const struct task_list *before, const struct task_list *now, ended_visitor *visit,
	       void *data)
{
	int result = 0;

	for (size_t i = 0, k = 0; result == 0 && (i < before->count || k < now->count);) {
		struct task *old = i < before->count ? before->tasks[i] : NULL;
		struct task *task = k < now->count ? now->tasks[k] : NULL;

		if (old && task && old != task && !task_id_equal(old->id, task->id)) {
			if (old->id.pid <= task->id.pid)
				task = NULL;
			else
				old = NULL;
		}
		i += old != NULL;
		k += task != NULL;
		if (old != task && (!task || process_is_dead(task)) &&
		    !(old && process_is_dead(old)))
			result = visit(data, old, task);
	}
	return result;
}

struct sample_pair {
	const struct snapshot *before;
	const struct snapshot *now;
	ARRAY_OF(struct task *) ended;
};

static int add_from_sample(void *data, struct task *last, struct task *zombie)
{
	struct sample_pair *pair = data;
	struct task *record = NULL;
	struct task draft;

	if (!ARRAY_RESERVE(&pair->ended, pair->ended.count + 1))
		return -ENOMEM;
	ended_from_samples(&draft, last, zombie, pair->before, pair->now);
	draft.status[FROM_EXIT] = STATUS_UNRECORDED;

	const int result = task_commit(&record, &draft);
	if (result == 0)
		pair->ended.items[pair->ended.count++] = record;
	task_clear(&draft);
	return result;
}

struct task_list *ended_between(const struct snapshot *before, const struct snapshot *now)
{
	struct sample_pair pair = { before, now, { 0 } };
	const int result = ended_each(before->processes, now->processes, add_from_sample, &pair);
	struct task_list *list = result == 0 ? task_list_new(pair.ended.count) : NULL;

	for (size_t i = 0; i < pair.ended.count; i++) {
		if (list)
			list->tasks[list->count++] = pair.ended.items[i];
		else
			task_drop(pair.ended.items[i]);
	}
	free(pair.ended.items);
	return list;
}

int64_t ended_wall_ns(const struct task *ended)
{
	return CLAMP(task_field(ended, FIELD_END_TIME), 0, INT64_MAX / NS_PER_MS) * NS_PER_MS;
}

static struct value timing(const struct task *ended, double number)
{
	return (struct value){ .number = number,
			       .status = task_field(ended, FIELD_END_SLACK) ? STATUS_PARTIAL
									    : STATUS_OK };
}

struct value ended_time(const struct task *ended)
{
	return timing(ended, seconds(ended_wall_ns(ended)));
}

struct value ended_elapsed(const struct task *ended)
{
	if (ended_count(ended) > 1)
		return value_missing(STATUS_NONE);
	return timing(ended, (double)MAX(task_field(ended, FIELD_ELAPSED), 0) / 1e6);
}

struct value ended_exit_signal(const struct task *ended)
{
	const enum status status = task_status(ended, FIELD_WAIT_STATUS);
	const int wait_status = (int)(task_field(ended, FIELD_WAIT_STATUS) & UINT16_MAX);

	if (!status_is_known(status))
		return value_missing(status);
	return WIFSIGNALED(wait_status) ? value_of(WTERMSIG(wait_status))
					: value_missing(STATUS_NONE);
}

struct value ended_exit_status(const struct task *ended)
{
	const enum status status = task_status(ended, FIELD_WAIT_STATUS);
	const struct value signal = ended_exit_signal(ended);

	if (!status_is_known(status))
		return value_missing(status);
	if (value_is_known(signal))
		return value_of(SHELL_SIGNAL_BASE + signal.number);
	return value_of(WEXITSTATUS((int)(task_field(ended, FIELD_WAIT_STATUS) & UINT16_MAX)));
}

static bool share_job(const struct task *a, const struct task *b)
{
	return task_job_kind(a) == task_job_kind(b) &&
	       strcmp(text_chars(a->texts[TEXT_JOB]), text_chars(b->texts[TEXT_JOB])) == 0;
}

bool ended_closes_job(const struct snapshot *snapshot, const struct task *ended)
{
	const struct task_list *living = snapshot->processes;

	if (!job_kind_is_batch(task_job_kind(ended)))
		return false;
	/* Jobs are mostly among the newest processes. */
	for (size_t i = living->count; i-- > 0;)
		if (share_job(living->tasks[i], ended) && task_has_memory(living->tasks[i]))
			return false;
	return true;
}

static bool host_closes_job(const struct snapshot *host)
{
	const struct task_list *ended = host ? host->ended : NULL;

	for (size_t i = 0; ended && i < ended->count; i++)
		if (!(i && share_job(ended->tasks[i], ended->tasks[i - 1])) &&
		    ended_closes_job(host, ended->tasks[i]))
			return true;
	return false;
}

bool snapshot_closes_job(const struct snapshot *snapshot)
{
	const struct host_list *hosts = snapshot->hosts;

	for (size_t i = 0; hosts && i < hosts->count; i++)
		if (hosts->hosts[i].state == HOST_UP && host_closes_job(hosts->hosts[i].now))
			return true;
	return host_closes_job(snapshot);
}

const char *signal_name(int number)
{
#define NAMED(name) [SIG##name] = #name
	static const char *const names[] = {
		NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),  NAMED(TRAP), NAMED(ABRT),
		NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1), NAMED(SEGV), NAMED(USR2),
		NAMED(PIPE), NAMED(ALRM),   NAMED(TERM), NAMED(XCPU), NAMED(XFSZ), NAMED(PROF),
		NAMED(IO),   NAMED(VTALRM), NAMED(PWR),	 NAMED(SYS),
	};
#undef NAMED

	return (size_t)number < ARRAY_SIZE(names) ? names[number] : NULL;
}
