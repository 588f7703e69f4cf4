#include "profiles.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/profile/merger.h"

enum {
	/* On screen, a node may be silent for so many samples before a note names it. */
	SILENT_SAMPLES = 2,
	REMARK_LIMIT = 32,
	LINE_LIMIT = 190000,
};

/* What one or more nodes say. */
struct remark {
	const char *lead;
	const char *words;
	const struct text *first_host;
	size_t hosts;
};

struct remarks {
	size_t count;
	struct remark items[REMARK_LIMIT];
};

static void forget_samples(struct profile_gathering *gathering)
{
	profile_merger_free(gathering->merger);
	gathering->merger = NULL;
	for (size_t i = 0; i < gathering->nodes.count; i++) {
		profile_drop(gathering->nodes.items[i].state);
		gathering->nodes.items[i].state = NULL;
		gathering->nodes.items[i].duration_ns = 0;
	}
}

void profile_gathering_free(struct profile_gathering *gathering)
{
	forget_samples(gathering);
	free(gathering->nodes.items);
	memset(gathering, 0, sizeof *gathering);
}

static int prepare(struct profile_gathering *gathering, const struct profile_occasion *occasion)
{
	const struct profile_demand *demand = &occasion->terms->demand.profile;
	const struct snapshot *snapshot = occasion->snapshot;

	if (gathering->sample != snapshot->sample && !demand->is_cumulative)
		forget_samples(gathering);
	if (gathering->sample != snapshot->sample || demand->is_cumulative)
		gathering->is_closed = false;
	else if (clock_now_ns() - snapshot->time_ns >= occasion->terms->timeout_ns)
		gathering->is_closed = true;
	gathering->sample = snapshot->sample;
	gathering->run = demand->run;
	while (gathering->nodes.count < occasion->count)
		if (!ARRAY_PUSH(&gathering->nodes, (struct profile_node){ 0 }))
			return -ENOMEM;
	if (!gathering->merger)
		gathering->merger = profile_merger_new();
	return gathering->merger ? 0 : -ENOMEM;
}

static int add_part(struct profile_gathering *gathering, const struct link *link,
		    const struct profile *part)
{
	struct profile_node *node = &gathering->nodes.items[link->place];
	struct profile *state = profile_merger_add(gathering->merger, part, link->host.name);

	if (!state)
		return -ENOMEM;
	profile_drop(node->state);
	node->state = state;
	node->heard_in = gathering->sample;
	node->duration_ns = MIN(node->duration_ns + state->duration_ns, INT64_MAX / 2);
	return 0;
}

/* Parts that were not asked for, as those of the last run, are dropped. */
static int take_parts(struct profile_gathering *gathering, struct link *link)
{
	const bool is_asked = gathering->run && link->profile_run == gathering->run;
	struct profile *part = NULL;
	int result = 0;

	if (is_asked && !gathering->nodes.items[link->place].asked_in)
		gathering->nodes.items[link->place].asked_in = gathering->sample;
	while (!gathering->is_closed && result >= 0 &&
	       (result = decoder_take_profile(link->decoder, &part)) > 0) {
		if (is_asked && part->run == gathering->run)
			result = add_part(gathering, link, part);
		profile_drop(part);
	}
	if (result == -EBADMSG)
		link_fail(link, &(struct error){ "sends a damaged profile" }, clock_now_ns());
	return result == -EBADMSG ? 0 : result;
}

static void add_remark(struct remarks *remarks, const struct link *link, const char *lead,
		       const char *words)
{
	size_t i = 0;

	while (i < remarks->count && strcmp(remarks->items[i].words, words) != 0)
		i++;
	if (i == REMARK_LIMIT)
		return;
	if (i == remarks->count)
		remarks->items[remarks->count++] =
			(struct remark){ lead, words, link->host.name, 0 };
	remarks->items[i].hosts++;
}

static void write_remarks(const struct remarks *remarks, struct profile *sum)
{
	char text[600];

	for (const struct remark *at = remarks->items; at < remarks->items + remarks->count; at++) {
		string_printf(text, sizeof text, "on %s", at->first_host->chars);
		if (at->hosts > 1)
			string_append(text, sizeof text, " and %zu more", at->hosts - 1);
		profile_warn(sum, string_append(text, sizeof text, ", %s%s", at->lead, at->words));
	}
}

/* Why the sum lacks the node's latest samples; NULL if it does not. */
static const char *silence_of(const struct profile_gathering *gathering, const struct link *link,
			      bool is_cumulative)
{
	const struct profile_node *node = &gathering->nodes.items[link->place];

	if (!node->asked_in || gathering->sample - MAX(node->asked_in, node->heard_in) <=
				       (is_cumulative ? SILENT_SAMPLES : 0))
		return NULL;
	if (link->host.state != HOST_UP)
		return "the node does not answer";
	return node->heard_in ? "a file system may be stalled" : "its proctop may be too old";
}

static bool add_lines(const struct profile *state, struct profile *sum)
{
	const size_t count = MIN(state->lines.count, LINE_LIMIT - sum->lines.count);

	if (count < state->lines.count)
		profile_warn(sum, PROFILE_LACKS_LINES);
	for (size_t i = 0; i < count; i++) {
		if (!ARRAY_PUSH(&sum->lines, state->lines.items[i]))
			return false;
		text_hold(state->lines.items[i].place);
	}
	return true;
}

/* REFUSAL_NONE unless every node that takes part gives the same one. */
static enum refusal common_refusal(const struct profile_gathering *gathering)
{
	enum refusal common = REFUSAL_NONE;

	for (size_t i = 0; i < gathering->nodes.count; i++) {
		const struct profile_node *node = &gathering->nodes.items[i];

		if (!node->asked_in)
			continue;
		if (!node->state || !node->state->refusal ||
		    (common && common != node->state->refusal))
			return REFUSAL_NONE;
		common = node->state->refusal;
	}
	return common;
}

/* Missing nodes come first, since only a few warnings are shown. */
static bool add_states(const struct profile_gathering *gathering,
		       const struct profile_occasion *occasion, struct profile *sum)
{
	struct remarks lacks = { 0 };
	struct remarks warnings = { 0 };

	sum->run = gathering->run;
	sum->refusal = common_refusal(gathering);
	for (size_t i = 0; i < occasion->count; i++) {
		const struct link *link = &occasion->links[i];
		const struct profile *state = gathering->nodes.items[i].state;
		const char *silence =
			silence_of(gathering, link, occasion->terms->demand.profile.is_cumulative);

		if (silence)
			add_remark(&lacks, link, "samples are missing: ", silence);
		if (!state)
			continue;
		if (state->refusal && !sum->refusal)
			add_remark(&lacks, link,
				   "nothing is sampled: ", refusal_text(state->refusal));
		for (size_t j = 0; j < state->warnings.count; j++)
			add_remark(&warnings, link, "", state->warnings.items[j]->chars);
		sum->gaps |= state->gaps;
		sum->duration_ns = MAX(sum->duration_ns, gathering->nodes.items[i].duration_ns);
		if (!add_lines(state, sum))
			return false;
	}
	write_remarks(&lacks, sum);
	write_remarks(&warnings, sum);
	return true;
}

static int make_sum(const struct profile_gathering *gathering,
		    const struct profile_occasion *occasion, struct profile **profile)
{
	struct profile *sum = profile_merger_sum(gathering->merger);

	if (!sum || !add_states(gathering, occasion, sum)) {
		profile_drop(sum);
		return -ENOMEM;
	}
	if (sum->events.count || sum->refusal || sum->warnings.count ||
	    !occasion->terms->demand.profile.remote_tasks.count)
		*profile = sum;
	else
		profile_drop(sum);
	return 0;
}

int profile_gathering_update(struct profile_gathering *gathering,
			     const struct profile_occasion *occasion, struct profile **profile)
{
	const struct profile_demand *demand = &occasion->terms->demand.profile;

	if (gathering->run != demand->run)
		profile_gathering_free(gathering);

	int result = demand->run ? prepare(gathering, occasion) : 0;
	for (size_t i = 0; i < occasion->count && result == 0; i++)
		result = take_parts(gathering, &occasion->links[i]);
	if (result < 0 || !demand->run)
		return result;
	gathering->is_closed |= !occasion->is_awaited && !occasion->snapshot->unfinished_ns;
	return make_sum(gathering, occasion, profile);
}
