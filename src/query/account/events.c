/* What happens during a run: processes start and end, and findings come and go. */
#include <signal.h>
#include <string.h>

#include "parts.h"
#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/model/ended.h"

enum {
	ENDED_IN_ACCOUNT = 200,
	FINDINGS_KEPT = 100,
};

static bool is_of_batch_step(const struct task *process)
{
	return strcmp(text_chars(process->texts[TEXT_STEP]), "batch") == 0;
}

static int64_t start_wall_ns(const struct snapshot *now, const struct task *process)
{
	const int64_t age_ns =
		bounded_ns(bounded_ns(now->boot_ns) - bounded_ns(process->id.start_ns));

	return MAX(bounded_ns(now->wall_ns) - age_ns, 1);
}

static void ended_process_set(struct ended_process *kept, const struct node_sample *sample,
			      const struct task *task, int64_t wall_ns)
{
	struct task *held = hold_record(task);

	task_drop(kept->task);
	kept->task = held;
	kept->wall_ns = wall_ns;
	text_assign(&kept->user, user_name_of(sample->interval->now, task));
	text_assign(&kept->host, sample->node->row->name);
}

void ended_process_clear(struct ended_process *ended)
{
	task_drop(ended->task);
	text_drop(ended->user);
	text_drop(ended->host);
}

static void note_launcher(const struct node_sample *sample, const struct task *process)
{
	struct account *account = sample->account;
	const char *name = text_chars(process->texts[TEXT_NAME]);
	const struct task *parent = task_list_find(sample->interval->now->processes,
						   (pid_t)process->fields[FIELD_PPID], 0);
	const char *parent_name = parent ? text_chars(parent->texts[TEXT_NAME]) : "";

	if (!program_is_launcher(name, parent_name, true))
		return;
	if (strcmp(name, "srun") == 0 || !program_is_launcher(name, parent_name, false))
		account->has_step_launcher = true;
	else if (!account->launcher[0])
		span_copy(span_of(name), account->launcher, sizeof account->launcher);
}

void account_note_program(const struct node_sample *sample, const struct task *process)
{
	struct account *account = sample->account;
	const int64_t start_ns = start_wall_ns(sample->interval->now, process);
	const struct task *leader = account->leader.task;

	if (account->is_of_node || !process->id.pid)
		return;
	note_launcher(sample, process);
	account->has_batch_step |= is_of_batch_step(process);
	if (!account->first_start_ns || start_ns < account->first_start_ns)
		account->first_start_ns = start_ns;
	if (account->has_batch_step && !is_of_batch_step(process))
		return;
	/* Within a tick, a parent mostly has the lower PID, and so comes first. */
	if (!leader || is_of_batch_step(leader) != is_of_batch_step(process) ||
	    (account->leader.host == sample->node->row->name &&
	     (process->id.start_ns < leader->id.start_ns ||
	      leader->fields[FIELD_PPID] == process->id.pid)))
		ended_process_set(&account->leader, sample, process, 0);
}

/* A broken pipe is how a pipeline ends. */
static int gravity(const struct task *ended)
{
	const struct value signal = ended_exit_signal(ended);

	if (signal.number > 0 && signal.number != SIGPIPE)
		return signal.number == SIGTERM || signal.number == SIGHUP ||
				       signal.number == SIGINT
			       ? 1
			       : 2;
	return 0;
}

static int compare_ended(const void *left, const void *right)
{
	const struct ended_process *a = left;
	const struct ended_process *b = right;
	int order = COMPARE(gravity(b->task), gravity(a->task));

	if (!order)
		order = COMPARE(task_field(b->task, FIELD_CPU_TIME),
				task_field(a->task, FIELD_CPU_TIME));
	return order ? order : COMPARE(a->wall_ns, b->wall_ns);
}

void account_sort_ended(struct account *account)
{
	ended_process_array *ended = &account->ended;

	ARRAY_SORT(ended, compare_ended);
	while (ended->count > ENDED_IN_ACCOUNT)
		ended_process_clear(&ended->items[--ended->count]);
}

static void keep_ended(const struct node_sample *sample, const struct task *task)
{
	struct account *account = sample->account;
	ended_process_array *kept = &account->ended;
	const int64_t wall_ns = bounded_ns(ended_wall_ns(task));

	account->ended_count += ended_count(task);
	account->last_seen_ns = MAX(account->last_seen_ns, wall_ns);
	account->news += gravity(task) == 2 && !account->is_of_node;
	if (account->leader.task && account->leader.host == sample->node->row->name &&
	    task_id_equal(account->leader.task->id, task->id))
		ended_process_set(&account->leader, sample, task, wall_ns);
	if (!task->id.pid)
		return;
	account->died_count += gravity(task) > 0;
	if (kept->count == 2 * ENDED_IN_ACCOUNT)
		account_sort_ended(account);
	if (ARRAY_PUSH(kept, (struct ended_process){ 0 }))
		ended_process_set(&kept->items[kept->count - 1], sample, task, wall_ns);
	else
		account->has_failed = true;
}

/* What a process did after its last sample reaches its parent, if that is counted and lives on. */
static bool leaves_use_unseen(const struct node_sample *sample, const struct task *ended)
{
	const struct task_id parent = { (pid_t)ended->fields[FIELD_PPID], .start_ns = -1 };

	return task_status(ended, FIELD_CPU_TIME) != STATUS_OK &&
	       !account_find_process(sample->node, parent) && !sample->account->is_of_node;
}

void account_note_ended(const struct node_sample *sample, const member_array *ended)
{
	struct account_node *node = sample->node;
	bool has_unseen_use = false;
	double brief_peaks = 0;
	double rise = 0;

	for (size_t i = 0; i < ended->count; i++) {
		const struct task *task = ended->items[i].task;
		const struct counted_process *known = account_find_process(node, task->id);
		const struct value peak = task_gauge(task, FIELD_RSS_PEAK);

		keep_ended(sample, task);
		has_unseen_use |= leaves_use_unseen(sample, task);
		node->lacks_peaks |= peak.status != STATUS_OK;
		node->largest_rss = MAX(node->largest_rss, peak.number);
		node->summed_peaks += known ? peak.number : 0;
		brief_peaks += known ? 0 : peak.number * ended_count(task);
		rise += MAX(peak.number - (known ? known->rss : 0), 0);
	}
	node->brief_peaks = MAX(node->brief_peaks, brief_peaks);
	node->last_interval_rise = ended->count ? rise : node->last_interval_rise;
	sample->account->unseen_s =
		MAX(sample->account->unseen_s, has_unseen_use * seconds(node->interval_ns));
}

static bool has_ended_here(const struct node_sample *sample, struct task_id id)
{
	const ended_process_array *ended = &sample->account->ended;

	for (size_t i = 0; i < ended->count; i++)
		if (task_id_equal(ended->items[i].task->id, id))
			return true;
	return false;
}

/* A finding about a shared cgroup or the node may name another user's process. */
bool account_takes_finding(const struct node_sample *sample, const struct finding *finding)
{
	if (finding->host_id != sample->node->host_id)
		return false;
	return sample->account->is_of_node || finding->is_of_job || !finding->task.pid ||
	       account_find_process(sample->node, finding->task) ||
	       has_ended_here(sample, finding->task);
}

static bool names_other_user(const struct node_sample *sample, const struct finding *finding,
			     enum finding_number number)
{
	const struct task_list *all = sample->interval->now->processes;
	const struct task *own = task_list_find_id(all, finding->task);
	const struct task *named = task_list_find(all, (pid_t)finding->numbers[number], 0);

	return finding_has(finding, number) &&
	       !(own && named && task_field(own, FIELD_UID) == task_field(named, FIELD_UID));
}

static struct finding without_other_users(const struct node_sample *sample, struct finding finding)
{
	if (sample->account->is_of_node ||
	    !(names_other_user(sample, &finding, NUMBER_BLOCKER) ||
	      names_other_user(sample, &finding, NUMBER_ROOT_BLOCKER)))
		return finding;
	finding.known = 0;
	string_printf(finding.text, sizeof finding.text, "process %d %s a process of another user",
		      finding.task.pid,
		      finding.kind == FINDING_CPU_SHARED ? "has to share its CPUs with"
							 : "is held up by");
	finding.fact_length = strlen(finding.text);
	return finding;
}

static bool is_less_pressing(const struct finding *a, const struct finding *b)
{
	return a->kind != b->kind
		       ? a->kind > b->kind
		       : a->seen_wall_ns - a->since_wall_ns < b->seen_wall_ns - b->since_wall_ns;
}

void account_keep_finding(const struct node_sample *sample, const struct finding *raised)
{
	struct account *account = sample->account;
	const struct finding finding = without_other_users(sample, *raised);
	finding_array *kept = &account->findings;
	struct finding *least = kept->items;

	for (size_t i = 0; i < kept->count; i++) {
		if (kept->items[i].key == finding.key) {
			kept->items[i] = finding;
			return;
		}
		least = is_less_pressing(&kept->items[i], least) ? &kept->items[i] : least;
	}
	if (kept->count < FINDINGS_KEPT) {
		account->has_failed |= !ARRAY_PUSH(kept, finding);
		account->news++;
	} else if (is_less_pressing(least, &finding)) {
		*least = finding;
	}
}
