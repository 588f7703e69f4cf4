#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "parts.h"
#include "proctop/base/clock.h"
#include "proctop/model/job.h"
#include "proctop/query/ended.h"
#include "proctop/query/job_list.h"
#include "query/table/build.h"

/* Slurm's times are whole seconds, by another machine's clock. */
#define CLOCK_SLACK_NS (60 * NS_PER_S)
/* Memory that has grown by this factor is worth a new report. */
#define NOTABLE_GROWTH 1.1

const struct figure_label *series_label(enum series_id id)
{
	static const struct figure_label labels[] = {
#define AS_LABEL(id, name, title, unit, ...) { name, title, unit },
		ACCOUNT_SERIES(AS_LABEL)
	};

	return &labels[id];
}

const struct figure_label *flow_label(enum flow flow)
{
	static const struct figure_label labels[] = { FLOWS(AS_LABEL) };
#undef AS_LABEL

	return &labels[flow];
}

/* A replay has all that it will ever have, so it is spared the rows of processes. */
void account_shape_spec(struct spec *spec, bool is_replay)
{
	struct layout *layout = &spec->layouts[VIEW_PROCESSES];

	spec->view = is_replay ? VIEW_NODE : VIEW_PROCESSES;
	spec->totals_cgroup = false;
	string_printf(
		layout->columns, sizeof layout->columns, "%s%s",
		"cpu_with_children,cpu_wait,rss,pss,swap,read_total,user,command,job,mem_limit,"
		"rank,rss_peak,tcp_in,exit_status",
		selection_picks_processes(&spec->selection) ? ",wait_bar" : "");
}

struct account *account_new(const struct spec *spec, const struct usage *usage)
{
	struct account *account = calloc(1, sizeof *account);

	if (!account)
		return NULL;
	account->spec = spec;
	account->command_usage = usage;
	account->tallies[TALLY_USERS].is_keyed_by_number = true;
	return account;
}

void account_free(struct account *account)
{
	if (!account)
		return;
	for (size_t i = 0; i < account->nodes.count; i++)
		account_node_free(account->nodes.items[i]);
	for (enum tally_id id = 0; id < TALLY_COUNT; id++)
		tally_free(&account->tallies[id]);
	for (size_t i = 0; i < account->ended.count; i++)
		ended_process_clear(&account->ended.items[i]);
	ended_process_clear(&account->leader);
	text_drop(account->job_id);
	text_drop(account->own_user);
	free((void *)account->nodes.items);
	free((void *)account->changed.items);
	free(account->just_ended.items);
	free(account->findings.items);
	free(account->ended.items);
	free(account);
}

static void begin(struct account *account, const struct query *query)
{
	for (size_t i = 0; i < query->hosts.count; i++)
		account->is_filtered |=
			query->hosts.items[i].interval.now &&
			query->hosts.items[i].interval.now->restrictions.is_filtered;
	account->is_past = query->interval.is_past;
	account->is_of_node =
		!selection_picks_processes(&account->spec->selection) && !account->is_filtered;
	account->counts_past = !account->is_past;
	account->first_ns = account->last_ns = account->rates_until_ns =
		MAX(bounded_ns(query->interval.before->wall_ns), 1);
	for (enum series_id id = 0; id < SERIES_COUNT; id++)
		account->series_columns[id] =
			query_column(query, SUBJECT_TASK, series_label(id)->name);
	account->tcp_columns[0] = account->series_columns[SERIES_TCP_IN];
	account->tcp_columns[1] = account->series_columns[SERIES_TCP_OUT];
	account->rank_column = query_column(query, SUBJECT_TASK, "rank");
}

static struct account_node *add_node(struct account *account, const struct interval *interval)
{
	struct text *name = interval->host ? text_hold(interval->host->name)
					   : text_new(span_of(interval->now->host));
	struct tally_row *row = name ? tally_row(&account->tallies[TALLY_NODES], name, 0) : NULL;
	struct account_node *node = row ? calloc(1, sizeof *node) : NULL;

	text_drop(name);
	if (!node || !ARRAY_PUSH(&account->nodes, node)) {
		free(node);
		return NULL;
	}
	node->host_id = interval->host_id;
	node->row = row;
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
		node->rates[flow] = value_missing(STATUS_NONE);
	return node;
}

/* Nodes mostly keep their places. */
static struct account_node *node_of(struct account *account, const struct interval *interval)
{
	for (size_t i = 0; i < account->nodes.count; i++) {
		struct account_node *node =
			account->nodes.items[(interval->host_index + i) % account->nodes.count];

		if (node->host_id == interval->host_id)
			return node;
	}
	return add_node(account, interval);
}

static void raise_peaks(struct account *account)
{
	for (size_t i = 0; i < account->changed.count; i++) {
		struct tally_row *row = account->changed.items[i];

		gathered_raise(&row->rss_peak, value_of(row->rss));
		if (!row->lacking_pss || row->pss > 0)
			gathered_raise(&row->pss_peak, value_of(row->pss));
		row->has_changed = false;
	}
	account->changed.count = 0;
	for (enum tally_id id = 0; id < TALLY_COUNT; id++)
		if (id != TALLY_NODES)
			tally_fold(&account->tallies[id]);
}

static bool is_rate(enum series_id id)
{
	static const char *const sources[] = {
#define AS_SOURCE(id, name, title, unit, of, argument) #of,
		ACCOUNT_SERIES(AS_SOURCE)
#undef AS_SOURCE
	};

	return strcmp(sources[id], "flow_rate") == 0;
}

/* The sums over the nodes at one sample. */
struct sample_sums {
	struct gathered values[SERIES_COUNT];
	bool has_new_rates;
	int64_t interval_ns;
};

/* A job's charts begin with the job, and not with the interval in which it started. */
static void add_to_series(struct account *account, const struct sample_sums *sums, int64_t wall_ns)
{
	const int64_t interval_ns = sums->interval_ns;
	/* Where the clock was set back, time goes on from where it was. */
	const int64_t to_ns =
		wall_ns > account->last_ns ? wall_ns : bounded_ns(account->last_ns + interval_ns);
	const bool follows_gap = to_ns - account->last_ns > 2 * interval_ns;
	const int64_t from_ns = follows_gap ? to_ns - interval_ns : account->last_ns;

	account->rates_until_ns = follows_gap ? from_ns : account->rates_until_ns;
	for (enum series_id id = 0; id < SERIES_COUNT; id++) {
		const struct gathered sum = sums->values[id];

		if ((sum.is_known || sum.missing) && (!is_rate(id) || sums->has_new_rates))
			series_add(&account->series[id],
				   is_rate(id) ? account->rates_until_ns : from_ns, to_ns,
				   gathered_value(sum));
	}
	account->rates_until_ns = sums->has_new_rates ? to_ns : account->rates_until_ns;
	account->last_ns = to_ns;
}

static void observe_host(const struct node_sample *sample, struct sample_sums *sums)
{
	struct account *account = sample->account;
	const struct snapshot *now = sample->interval->now;
	const finding_array *findings = &sample->query->findings;

	if (now->time_ns != sample->node->sampled_ns) {
		sums->has_new_rates |= account_node_observe(sample);
		sums->interval_ns = MAX(sums->interval_ns, sample->node->interval_ns);
		account->exits_lost += now->restrictions.exits_lost;
		account->has_exit_records |= now->restrictions.exit_sources != 0;
		for (enum series_id id = 0; id < SERIES_COUNT; id++)
			sample->node->values[id] = account_node_value(sample, id);
	}
	for (enum series_id id = 0; id < SERIES_COUNT; id++)
		gathered_add(&sums->values[id], sample->node->values[id]);
	for (size_t i = 0; i < findings->count; i++)
		if (account_takes_finding(sample, &findings->items[i]))
			account_keep_finding(sample, &findings->items[i]);
}

/* A command may end before any sample has had it. */
static void note_own_user(struct account *account, const struct snapshot *now)
{
	const struct task *parent =
		task_list_find(now->processes, account->spec->selection.ancestor, 0);

	if (!parent)
		return;
	account->own_uid = (uid_t)task_field(parent, FIELD_UID);
	text_assign(&account->own_user, user_name_of(now, parent));
}

int account_observe(struct account *account, const struct query *query)
{
	struct sample_sums sums = { 0 };
	bool has_seen_any = false;

	if (!account->first_ns)
		begin(account, query);
	account->just_ended.count = 0;
	account->has_failed = query_list_ended(query, &account->just_ended) < 0;
	account->has_processes = false;
	for (size_t i = 0; i < query->hosts.count; i++) {
		const struct query_host *host = &query->hosts.items[i];
		const bool is_sampled = host->interval.now && host->interval.before;
		struct account_node *node = is_sampled ? node_of(account, &host->interval) : NULL;

		account->has_failed |= is_sampled && !node;
		if (!node)
			continue;
		observe_host(&(struct node_sample){ account, node, query, host, &host->interval },
			     &sums);
		has_seen_any |= node->has_living;
	}
	for (size_t i = 0; i < account->nodes.count; i++)
		account->has_processes |= account->nodes.items[i]->has_living;
	raise_peaks(account);
	if (account->command_usage)
		note_own_user(account, query->now);
	if (sums.interval_ns > 0)
		add_to_series(account, &sums, bounded_ns(query->now->wall_ns));
	if (has_seen_any)
		account->last_seen_ns = account->last_ns;
	return account->has_failed ? -ENOMEM : 0;
}

uint64_t account_news(const struct account *account)
{
	return account->news +
	       (uint64_t)(log1p(account->series[SERIES_RSS].peak) / log(NOTABLE_GROWTH));
}

bool account_has_seen_processes(const struct account *account)
{
	return account->last_seen_ns != 0;
}

bool account_has_processes(const struct account *account)
{
	return account->has_processes;
}

const struct tally_row *account_only_job(const struct account *account)
{
	const struct selection *selection = &account->spec->selection;
	const tally_row_array *jobs = &account->tallies[TALLY_JOBS].rows;
	const bool is_whole = !selection->pids.count && !selection->filter[0] &&
			      !selection->cgroup[0] && !selection->ancestor;

	if (jobs->count != 1 || account->has_process_outside_jobs || !is_whole)
		return NULL;
	if (!selection->job_list)
		return account->is_filtered && !selection->has_user ? jobs->items[0] : NULL;
	return jobs->items[0]->number == JOB_SLURM && strchr(selection->jobs, '.') ? NULL
										   : jobs->items[0];
}

const char *account_slurm_job(const struct account *account)
{
	const struct tally_row *job = account_only_job(account);
	const char *typed = account->spec->selection.jobs;

	if (job)
		return job->number == JOB_SLURM ? text_chars(account->job_id) : NULL;
	return !account->last_seen_ns && typed[0] && !typed[strspn(typed, "0123456789_+")] ? typed
											   : NULL;
}

bool account_matches_record(const struct account *account, const struct job_record *record)
{
	const int64_t end_ns = job_record_has_ended(record) ? record->end_wall_ns : INT64_MAX / 2;
	const tally_row_array *users = &account->tallies[TALLY_USERS].rows;
	bool is_of_owner = false;

	if (!record->is_known || !record->start_wall_ns)
		return false;
	if (!account->last_seen_ns)
		return account->is_past && record->start_wall_ns >= account->first_ns - NS_PER_S &&
		       end_ns <= account->last_ns;
	for (size_t i = 0; i < users->count; i++)
		is_of_owner |= !users->items[i]->is_rest && users->items[i]->number == record->uid;
	return is_of_owner && account->last_seen_ns >= record->start_wall_ns - CLOCK_SLACK_NS &&
	       account->first_start_ns <= end_ns + CLOCK_SLACK_NS;
}
