/* Concludes an account: its period, totals and peaks, and what it could not see. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "parts.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"
#include "proctop/model/job.h"

/* A total is partial where more than this share of the run may be missing from it. */
#define TOLERANCE 0.01
/* Slurm's times are whole seconds, and take in its prolog. */
#define SLURM_SLACK_S 5.0

#define ADD_NOTE(result, ...)                                                   \
	((result)->note_count < ACCOUNT_NOTE_LIMIT                              \
		 ? (void)string_printf((result)->notes[(result)->note_count++], \
				       sizeof(result)->notes[0], __VA_ARGS__)   \
		 : (void)0)

/* What the closing summary calls the same totals. */
static const struct {
	enum flow flow;
	enum used used;
} shared_totals[] = { { FLOW_CPU, USED_CPU },
		      { FLOW_READ, USED_READ },
		      { FLOW_WRITE, USED_WRITE },
		      { FLOW_DISK_READ, USED_DISK_READ },
		      { FLOW_DISK_WRITE, USED_DISK_WRITE } };

static bool is_run(const struct account_result *result)
{
	return result->subject == ACCOUNT_OF_JOB || result->subject == ACCOUNT_OF_COMMAND;
}

static bool has_worked(const struct account_node *node)
{
	return node->row->processes > 0;
}

/* By more than the interval that a start can take to show. */
static bool began_earlier(const struct account *account)
{
	return seconds(account->first_ns - account->first_start_ns) > account->longest_interval_s;
}

static enum account_subject subject_of(const struct account *account,
				       const struct account_context *context)
{
	if (account->command_usage)
		return ACCOUNT_OF_COMMAND;
	if (account_only_job(account) || (context->record.is_known && !account->last_seen_ns))
		return ACCOUNT_OF_JOB;
	return account->is_of_node ? ACCOUNT_OF_NODE : ACCOUNT_OF_SELECTION;
}

static void name_hosts(const struct account *account, struct account_result *result)
{
	const tally_row_array *rows = &account->tallies[TALLY_NODES].rows;
	size_t count = 0;

	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i]->processes == 0 && account->last_seen_ns)
			continue;
		if (count++ < 3)
			string_append(result->hosts, sizeof result->hosts, "%s%.40s",
				      count > 1 ? ", " : "", text_chars(rows->items[i]->name));
	}
	result->node_count = count;
	if (count > 3)
		string_append(result->hosts, sizeof result->hosts, " and %zu more", count - 3);
}

static void describe_selection(const struct selection *selection, char *out, size_t size)
{
	const struct {
		const char *words;
		const char *value;
	} parts[] = { { "of jobs", selection->jobs },
		      { "of user", selection->has_user ? selection->user : "" },
		      { "in cgroup", selection->cgroup },
		      { "that match", selection->filter } };

	string_printf(out, size, "%s",
		      selection_narrows(selection) ? "Processes" : "The recorded processes");
	for (size_t i = 0; i < selection->pids.count; i++)
		string_append(out, size, "%s%d", i ? "," : " ", selection->pids.items[i]);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].value[0])
			string_append(out, size, " %s %s", parts[i].words, parts[i].value);
}

static void set_title(const struct account *account, const struct account_context *context,
		      struct account_result *result)
{
	const struct tally_row *job = account_only_job(account);
	const tally_row_array *users = &account->tallies[TALLY_USERS].rows;
	char title[2 * sizeof result->title];

	name_hosts(account, result);
	if (result->subject == ACCOUNT_OF_JOB) {
		result->job = job ? text_chars(job->name) : account->spec->selection.jobs;
		string_printf(
			title, sizeof title, "%s %.64s%s%s",
			!job || job_kind_is_batch((enum job_kind)job->number) ? "Job" : "Container",
			result->job, context->record.name[0] ? ": " : "", context->record.name);
	} else if (result->subject == ACCOUNT_OF_COMMAND) {
		string_printf(title, sizeof title, "%s", context->command_line);
	} else if (result->subject == ACCOUNT_OF_NODE) {
		string_printf(title, sizeof title, "Node%s %s", account->nodes.count > 1 ? "s" : "",
			      result->hosts);
	} else {
		describe_selection(&account->spec->selection, title, sizeof title);
	}
	utf8_clean(span_of(title), result->title, sizeof result->title);
	if (is_run(result) && users->count && users->items[0]->name)
		result->user = users->items[0]->name->chars;
}

static void set_period(const struct account *account, const struct account_context *context,
		       struct account_result *result)
{
	const struct job_record *record = &context->record;
	const bool is_of_jobs = is_run(result) || account->spec->selection.job_list;

	result->begin_ns = account->first_ns;
	result->end_ns = account->last_ns;
	if (is_of_jobs && account->last_seen_ns) {
		result->begin_ns = account->counts_past
					   ? account->first_start_ns
					   : MAX(account->first_start_ns, account->first_ns);
		result->end_ns = MAX(account->last_seen_ns, result->begin_ns);
	}
	if (context->outcome) {
		result->end_ns = clock_read_ns(CLOCK_REALTIME) -
				 (clock_now_ns() - context->outcome->ended_ns);
		result->begin_ns = result->end_ns - context->outcome->elapsed_ns;
	} else if (result->subject == ACCOUNT_OF_JOB && job_record_has_ended(record)) {
		/* Only where the samples were there to show that nothing else ran. */
		if (!account->last_seen_ns ||
		    (record->start_wall_ns >= account->first_ns &&
		     record->start_wall_ns < result->begin_ns - 2 * NS_PER_S))
			result->begin_ns = record->start_wall_ns;
		if (!account->last_seen_ns || (record->end_wall_ns <= account->last_ns &&
					       record->end_wall_ns > result->end_ns + 2 * NS_PER_S))
			result->end_ns = record->end_wall_ns;
	}
	result->interval_s = account->longest_interval_s;
	result->elapsed = value_of(seconds(result->end_ns - result->begin_ns));
	result->time_limit = record->time_limit_s ? value_of((double)record->time_limit_s)
			     : record->is_known || !is_run(result) || !account->job_id
				     ? value_missing(STATUS_NONE)
				     : value_missing(STATUS_UNSUPPORTED);
}

bool account_lacks_nodes(const struct account *account)
{
	for (size_t i = 0; i < account->nodes.count; i++) {
		const struct account_node *node = account->nodes.items[i];

		if (node->has_living && account->nodes.count > 1 &&
		    seconds(account->last_seen_ns - node->wall_ns) >
			    3 * account->longest_interval_s)
			return true;
	}
	return false;
}

/* With -A, Slurm ends the samples along with the job. */
static double unseen_end_s(const struct account *account, const struct account_context *context)
{
	const bool is_cut_off = account->has_processes && job_record_has_ended(&context->record) &&
				context->record.end_wall_ns <= account->last_ns + NS_PER_S;

	return MAX(account->unseen_s, is_cut_off ? account->longest_interval_s : 0);
}

bool account_spans_run(const struct account *account, const struct account_context *context,
		       const struct account_result *result)
{
	const struct job_record *record = &context->record;
	const double slack_s = MAX(result->interval_s, TOLERANCE * result->elapsed.number);

	if (seconds(account->first_ns - account->first_start_ns) > slack_s)
		return false;
	return !record->is_known ||
	       (seconds(result->begin_ns - record->start_wall_ns) <= slack_s + SLURM_SLACK_S &&
		seconds(record->end_wall_ns - result->end_ns) <= slack_s + SLURM_SLACK_S);
}

/* What the kernel has counted beyond the samples goes to the only row, or else to the rest. */
static void add_remainder(struct account *account, struct tally_row *node, enum flow flow,
			  double total)
{
	const double amount = total - node->flows[flow].number;
	struct tally_row *rows[] = { node, NULL, NULL, NULL };

	if (amount <= 0)
		return;
	for (enum tally_id id = TALLY_USERS; id <= TALLY_JOBS; id++)
		if (account->tallies[id].rows.count == 1)
			rows[1 + id] = account->tallies[id].rows.items[0];
	if (!rows[1 + TALLY_USERS])
		rows[1 + TALLY_USERS] = tally_rest(&account->tallies[TALLY_USERS]);
	rows[1 + TALLY_PROGRAMS] = tally_rest(&account->tallies[TALLY_PROGRAMS]);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (rows[i])
			gathered_add(&rows[i]->flows[flow], value_of(amount));
}

static struct value sum_over_nodes(const struct account *account, enum flow flow)
{
	struct gathered sum = { 0 };

	for (size_t i = 0; i < account->nodes.count; i++)
		gathered_add(&sum, gathered_value(account->nodes.items[i]->row->flows[flow]));
	return gathered_value(sum);
}

static void take_kernel_totals(struct account *account, const struct account_context *context,
			       const struct account_result *result)
{
	const bool has_whole_job = result->subject == ACCOUNT_OF_JOB && !context->is_interim &&
				   (account->counts_past || !began_earlier(account));

	if (context->verdict && !account->tallies[TALLY_USERS].rows.count)
		tally_row(&account->tallies[TALLY_USERS], account->own_user, account->own_uid);
	for (size_t n = 0; n < account->nodes.count; n++) {
		struct account_node *node = account->nodes.items[n];

		for (size_t i = 0; context->verdict && i < ARRAY_SIZE(shared_totals); i++)
			add_remainder(account, node->row, shared_totals[i].flow,
				      context->verdict->totals[shared_totals[i].used].number);
		if (has_whole_job)
			add_remainder(account, node->row, FLOW_CPU, node->cgroup_cpu_s);
	}
}

static struct value as_past(const struct account *account, struct value value)
{
	return account->is_past && value.status == STATUS_PENDING ? value_missing(STATUS_UNRECORDED)
								  : value;
}

static void set_totals(struct account *account, const struct account_context *context,
		       struct account_result *result)
{
	const bool lacks_part = account->gaps || account_lacks_nodes(account) ||
				unseen_end_s(account, context) > TOLERANCE * result->elapsed.number;

	take_kernel_totals(account, context, result);
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
		result->flows[flow] = as_past(account, sum_over_nodes(account, flow));
		if (lacks_part)
			result->flows[flow].status =
				status_worse(result->flows[flow].status, STATUS_PARTIAL);
	}
	for (size_t i = 0; context->verdict && i < ARRAY_SIZE(shared_totals); i++)
		result->flows[shared_totals[i].flow] =
			context->verdict->totals[shared_totals[i].used];
	result->cpus_mean = result->flows[FLOW_CPU];
	result->cpus_mean.number /= MAX(result->elapsed.number, 1e-9);
	if (result->elapsed.number <= 0)
		result->cpus_mean = value_missing(STATUS_NONE);
	result->ended_count =
		account->is_past && !account->has_exit_records && account->ended_count == 0
			? value_missing(STATUS_UNRECORDED)
			: value_of(account->ended_count);
	if (!account->has_exit_records || account->exits_lost > 0)
		result->ended_count.status =
			status_worse(result->ended_count.status, STATUS_PARTIAL);
}

struct verdict account_node_verdict(const struct account *account, const struct account_node *node,
				    const struct account_context *context, double elapsed_s)
{
	struct outcome outcome = { .elapsed_ns = (int64_t)(elapsed_s * (double)NS_PER_S),
				   .ended_ns = INT64_MAX,
				   .largest_rss = node->largest_rss };

	if (context->verdict)
		return *context->verdict;
	for (size_t i = 0; i < ARRAY_SIZE(shared_totals); i++)
		outcome.totals[shared_totals[i].used] =
			gathered_value(node->row->flows[shared_totals[i].flow]);
	return usage_judge(account_node_usage(account, node), &outcome);
}

/* What counts against the limit: the charge, or else PSS, or what the site sums. */
static struct value memory_needed(const struct account_node *node, const struct verdict *verdict,
				  struct site_rules site)
{
	struct value needed = site.measure == MEASURE_RSS ? verdict->rss_peak : verdict->pss_peak;
	const double charged = node->usage.memory.cgroup_used_peak;

	if (charged > needed.number && site.measure != MEASURE_RSS)
		return (struct value){ .number = charged, .status = verdict->rss_peak.status };
	return needed;
}

static void take_node(const struct account *account, const struct account_context *context,
		      struct account_node *node, struct account_result *result)
{
	const struct verdict verdict =
		account_node_verdict(account, node, context, result->elapsed.number);
	const struct value needed = memory_needed(node, &verdict, context->site);
	const struct value limit = gathered_value(node->mem_limit);
	const bool is_fullest = value_is_known(limit) == value_is_known(result->mem_limit)
					? needed.number * MAX(result->mem_limit.number, 1) >=
						  result->mem_needed.number * MAX(limit.number, 1)
					: value_is_known(limit);

	if (is_fullest) {
		result->mem_needed = needed;
		result->mem_limit = value_is_known(limit) ? limit : value_missing(STATUS_NONE);
	}
	gpu_verdict_add(&result->gpus, verdict.gpus);
	result->rss_largest = value_of(MAX(result->rss_largest.number, verdict.largest_rss));
	/* The peak of a sum over nodes is at least that of each. */
	if (verdict.rss_peak.number >= result->rss_peak.number || account->nodes.count == 1)
		result->rss_peak = verdict.rss_peak;
	if (verdict.pss_peak.number >= result->pss_peak.number || account->nodes.count == 1)
		result->pss_peak = as_past(account, verdict.pss_peak);
	if (verdict.rss_peak.status == STATUS_PARTIAL)
		result->rss_peak.status = status_worse(result->rss_peak.status, STATUS_PARTIAL);
	if (verdict.pss_peak.status == STATUS_PARTIAL)
		result->pss_peak.status = status_worse(result->pss_peak.status, STATUS_PARTIAL);
	if (context->verdict)
		result->cpus_peak = verdict.cpus_peak;
}

static void set_peaks(const struct account *account, const struct account_context *context,
		      struct account_result *result)
{
	struct gathered cpu_alloc = { 0 };

	result->rss_peak = series_peak(&account->series[SERIES_RSS]);
	result->pss_peak = series_peak(&account->series[SERIES_PSS]);
	result->cpus_peak = series_peak(&account->series[SERIES_CPUS]);
	if (value_is_known(result->cpus_peak))
		result->cpus_peak.number = MAX(result->cpus_peak.number, result->cpus_mean.number);
	/* The kernel's peak of an ended process can lie between two samples. */
	for (size_t i = 0; value_is_known(result->rss_peak) && i < account->nodes.count; i++)
		result->rss_peak.number =
			MAX(result->rss_peak.number, account->nodes.items[i]->largest_rss);
	result->rss_largest = result->mem_needed = result->mem_limit = value_missing(STATUS_NONE);
	for (size_t i = 0; !account->is_of_node && i < account->nodes.count; i++) {
		struct account_node *node = account->nodes.items[i];

		if (!has_worked(node) && !context->verdict)
			continue;
		take_node(account, context, node, result);
		gathered_add(&cpu_alloc, gathered_value(node->cpu_alloc));
	}
	result->cpu_alloc =
		cpu_alloc.is_known ? value_of(cpu_alloc.number) : value_missing(STATUS_NONE);
	if (result->pss_peak.status == STATUS_NONE || result->pss_peak.status == STATUS_PENDING)
		result->pss_peak = as_past(account, value_missing(STATUS_PENDING));
	if (result->rss_peak.status == STATUS_NONE)
		result->rss_peak = as_past(account, value_missing(STATUS_PENDING));
}

static void set_time_shares(const struct account *account, struct account_result *result)
{
	double *shares = result->time_shares;
	double sum = 0;

	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		sum += shares[kind] = account->wait_ns[kind];
	if (sum <= 0) {
		result->time_status = STATUS_PARTIAL;
		sum += shares[WAIT_NONE] = result->flows[FLOW_CPU].number;
		sum += shares[WAIT_CPU] = result->flows[FLOW_CPU_WAIT].number;
		sum += shares[WAIT_UNKNOWN] = account->asleep_s;
	}
	if (sum <= 0 || account->is_of_node)
		result->time_status = STATUS_NONE;
	for (enum wait_kind kind = 0; sum > 0 && kind < WAIT_KIND_COUNT; kind++)
		shares[kind] *= 100 / sum;
}

/* A usage takes back a forecast of growth that the rest of the run has disproved. */
static bool still_stands(const struct account *account, const struct finding *finding)
{
	if (finding->kind != FINDING_MEMORY_GROWTH || account->is_of_node)
		return true;
	for (size_t n = 0; n < account->nodes.count; n++) {
		const finding_array *kept =
			&account_node_usage(account, account->nodes.items[n])->findings;

		for (size_t i = 0; i < kept->count; i++)
			if (kept->items[i].key == finding->key)
				return true;
	}
	return false;
}

static int compare_since(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;

	return a->since_wall_ns != b->since_wall_ns ? COMPARE(a->since_wall_ns, b->since_wall_ns)
						    : COMPARE(a->key, b->key);
}

static int set_findings(struct account *account, struct account_result *result)
{
	for (size_t i = 0; result->ending.kind == ENDING_SUCCEEDED && i < account->nodes.count; i++)
		usage_conclude(&account->nodes.items[i]->usage, &(struct outcome){ 0 });
	for (size_t i = 0; i < account->findings.count; i++)
		if (still_stands(account, &account->findings.items[i]) &&
		    !ARRAY_PUSH(&result->findings, account->findings.items[i]))
			return -ENOMEM;
	ARRAY_SORT(&result->findings, compare_since);
	return 0;
}

static void add_notes(const struct account *account, const struct account_context *context,
		      struct account_result *result)
{
	const bool is_job = result->subject == ACCOUNT_OF_JOB;

	if (is_job && !account->last_seen_ns)
		ADD_NOTE(result,
			 "No sample has a process of this job: it was too short, or idle here.");
	else if (is_job && began_earlier(account))
		ADD_NOTE(result, "The job began at %s, before the first sample. %s",
			 timestamp_label(account->first_start_ns, TIMESTAMP_IN_FULL).text,
			 account->counts_past ? "The totals include what its processes had used by "
						"then; the peaks and charts do not."
					      : "All figures are of this period alone.");
	if (is_job && context->record.nodes > account->nodes.count)
		ADD_NOTE(result, "The job had %u nodes, and this report covers %zu.",
			 context->record.nodes, account->nodes.count);
	if (account->gaps)
		ADD_NOTE(result, "The samples have %zu gap%s, whose use is in no total.",
			 account->gaps, account->gaps > 1 ? "s" : "");
	if (account_lacks_nodes(account))
		ADD_NOTE(result, "Some nodes have no samples for a part of the time.");
	if (!context->verdict &&
	    unseen_end_s(account, context) > TOLERANCE * result->elapsed.number)
		ADD_NOTE(result, "The totals may lack up to the last %s before processes ended.",
			 units_duration(unseen_end_s(account, context)).text);
	if (account->is_past && !account->has_exit_records)
		ADD_NOTE(result, "How processes ended is unrecorded. Those too short for a sample "
				 "count for their parents.");
	if (account->exits_lost > 0)
		ADD_NOTE(result,
			 "The ends of %.0f processes were lost. They count for their parents.",
			 account->exits_lost);
}

int account_conclude(struct account *account, const struct account_context *context,
		     struct account_result *result)
{
	*result = (struct account_result){ .subject = subject_of(account, context),
					   .spec = account->spec,
					   .verdict = context->verdict,
					   .profile = context->profile,
					   .series = account->series,
					   .tallies = account->tallies,
					   .ended = &account->ended,
					   .site = context->site,
					   .died_count = account->died_count,
					   .has_exit_records = account->has_exit_records,
					   .is_past = account->is_past };
	set_period(account, context, result);
	set_totals(account, context, result);
	for (enum tally_id id = 0; id < TALLY_COUNT; id++)
		tally_sort(&account->tallies[id], id == TALLY_NODES || id == TALLY_RANKS);
	account_sort_ended(account);
	set_title(account, context, result);
	set_peaks(account, context, result);
	set_time_shares(account, result);
	add_notes(account, context, result);
	if (is_run(result))
		ending_judge(account, context, result);
	if (is_run(result))
		fit_advise(account, context, result);
	return set_findings(account, result);
}

void account_result_free(struct account_result *result)
{
	free(result->findings.items);
}
