/* The target that takes the body of a node's profile frame, and shows what two nodes add up to. */
#include <stdlib.h>

#include "archive/format/profile_body.h"
#include "fuzz.h"
#include "proctop/profile/merger.h"
#include "proctop/query/profile.h"
#include "support/made_profile.h"

static bool seed_sent_profile(size_t index, struct buffer *out)
{
	struct histogram histogram;

	if (index)
		return false;
	made_profile_init(&histogram);
	made_profile_add(&histogram, "mrrL", 30);
	made_profile_add(&histogram, "maL", 15);
	profile_warn(histogram.profile, "no symbols");
	histogram.profile->gaps = REFUSAL_BIT(REFUSAL_PARANOID_KERNEL);

	const struct profile_line line = { histogram.profile->counts.items[0], 0,
					   text_new(span_of("a.c:7")) };
	assert_true(ARRAY_PUSH(&histogram.profile->lines, line));
	profile_body_write(histogram.profile, out);
	histogram_free(&histogram);
	return true;
}

static struct profile *add_up(const struct profile *part)
{
	struct profile_merger *merger = profile_merger_new();
	struct text *host = text_new(span_of("n1"));

	profile_drop(profile_merger_add(merger, part, NULL));

	struct profile *state = profile_merger_add(merger, part, host);
	struct profile *sum = profile_merger_sum(merger);
	for (size_t i = 0; i < state->warnings.count; i++)
		if (state->warnings.items[i]->chars[0])
			fuzz_check_message(state->warnings.items[i]->chars);
	for (; state->lines.count; state->lines.count--)
		assert_true(ARRAY_PUSH(&sum->lines, state->lines.items[state->lines.count - 1]));
	sum->run = 1;
	profile_drop(state);
	text_drop(host);
	profile_merger_free(merger);
	return sum;
}

static void show(struct profile *profile)
{
	static struct spec spec;
	struct event_list *events = event_list_new();
	struct snapshot *snapshot = snapshot_new_empty();
	flame_array flames = { 0 };
	struct query query;

	spec = (struct spec){ .view = VIEW_PROFILE };
	snapshot->profile = profile;
	assert_int_equal(query_init(&query, &spec, AUDIENCE_MACHINE, events), 0);
	assert_int_equal(query_accept(&query, snapshot), 1);
	assert_int_equal(query_run(&query), 0);
	assert_int_equal(query_flames(&query, &flames), 0);
	if (profile->functions.count) {
		spec.profile.function =
			(struct profile_focus){ true,
						profile_function_hash(profile->functions.items) };
		assert_int_equal(query_run(&query), 0);
	}
	spec.profile.grouping = GROUP_THREAD;
	assert_int_equal(query_run(&query), 0);
	free(flames.items);
	query_free(&query);
	event_list_drop(events);
}

static void take_sent_profile(const struct fuzz_bench *bench, struct span input)
{
	struct profile *part = NULL;

	(void)bench;
	if (profile_body_read(input, &part) == 0)
		show(add_up(part));
	profile_drop(part);
}

const struct fuzz_target fuzz_sent_profile = { "sent_profile", seed_sent_profile,
					       take_sent_profile };
