/* Profiles on their way from the agents' frames to the viewer's sum. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "archive/format/profile_body.h"
#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "proctop/profile/merger.h"
#include "proctop/remote/protocol.h"
#include "remote/profiles.h"
#include "support/made_profile.h"
#include "support/test.h"

enum {
	NODE_COUNT = 3
};

struct rig {
	struct link_terms terms;
	struct link links[NODE_COUNT];
	struct profile_gathering gathering;
	struct profile *sum;
};

static int set_up(void **state)
{
	static const struct remote_target targets[] = { { .name = "n1" },
							{ .name = "n2" },
							{ .name = "n3" } };
	struct rig *rig = *state = calloc(1, sizeof *rig);

	rig->terms.timeout_ns = 3600 * NS_PER_S;
	rig->terms.demand.profile.run = 1;
	for (unsigned i = 0; i < NODE_COUNT; i++) {
		assert_int_equal(link_init(&rig->links[i], &targets[i], i), 0);
		rig->links[i].profile_run = 1;
		rig->links[i].host.state = HOST_UP;
	}
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < NODE_COUNT; i++)
		link_free(&rig->links[i]);
	profile_gathering_free(&rig->gathering);
	profile_drop(rig->sum);
	free(rig);
	return 0;
}

/* Drops the profile. */
static void send_part(struct rig *rig, size_t node, struct profile *part)
{
	struct encoder *encoder = encoder_new(1, 0);
	struct buffer frame = { 0 };

	assert_int_equal(encoder_add_profile(encoder, part, &frame), 0);
	link_take_output(&rig->links[node], &rig->terms, buffer_span(&frame), 1);
	buffer_free(&frame);
	encoder_free(encoder);
	profile_drop(part);
}

static struct profile *one_stack(const char *letters, uint64_t weight)
{
	struct histogram histogram;

	made_profile_init(&histogram);
	made_profile_add(&histogram, letters, weight);

	struct profile *profile = made_profile_read(&histogram);
	histogram_free(&histogram);
	return profile;
}

static void publish(struct rig *rig, uint64_t sample)
{
	const struct snapshot snapshot = { .sample = sample, .time_ns = clock_now_ns() };
	const struct profile_occasion occasion = { rig->links, NODE_COUNT, &rig->terms, &snapshot,
						   false };

	profile_drop(rig->sum);
	rig->sum = NULL;
	assert_int_equal(profile_gathering_update(&rig->gathering, &occasion, &rig->sum), 0);
}

/* Each count is "host:stack=weight", with the innermost function first. */
static void assert_counts(const struct profile *profile, const char *expected)
{
	char text[256] = "";

	for (size_t i = 0; i < profile->counts.count; i++) {
		const struct profile_count *count = &profile->counts.items[i];

		string_append(text, sizeof text, "%s%s:", i ? " " : "",
			      text_chars(profile->threads.items[count->thread].host));
		for (uint32_t call = count->call; call; call = profile->calls.items[call].caller)
			string_append(text, sizeof text, "%s",
				      profile->functions.items[profile->calls.items[call].function]
					      .name->chars);
		string_append(text, sizeof text, "=%d", (int)count->weight);
	}
	assert_string_equal(text, expected);
}

static void a_gain_has_only_what_is_new(void **state)
{
	struct histogram histogram;

	(void)state;
	made_profile_init(&histogram);
	made_profile_add(&histogram, "mab", 5);
	made_profile_add(&histogram, "mcd", 7);

	struct profile *before = made_profile_read(&histogram);
	made_profile_add(&histogram, "mcd", 11);
	made_profile_add(&histogram, "me", 13);

	struct profile *gain = profile_gain(histogram.profile, before, 0);
	assert_counts(gain, ":dcm=11 :em=13");
	assert_int_equal(gain->functions.count, 4);
	assert_int_equal(gain->events.items[0].samples, 2);
	profile_drop(gain);
	profile_drop(before);
	histogram_free(&histogram);
}

static void on_screen_samples_add_up_and_outlast_their_node(void **state)
{
	struct rig *rig = *state;

	rig->terms.demand.profile.is_cumulative = true;
	rig->links[2].profile_run = 0;
	send_part(rig, 0, one_stack("ma", 5));
	send_part(rig, 1, one_stack("ma", 7));
	send_part(rig, 2, one_stack("unasked", 1));
	publish(rig, 1);
	link_fail(&rig->links[1], &(struct error){ "gone" }, 1);
	send_part(rig, 0, one_stack("ma", 10));
	publish(rig, 4);
	assert_counts(rig->sum, "n1:am=15 n2:am=7");
	assert_int_equal(rig->sum->calls.count, 3);
	assert_int_equal(rig->sum->warnings.count, 1);
	assert_string_equal(rig->sum->warnings.items[0]->chars,
			    "on n2, samples are missing: the node does not answer");

	rig->terms.demand.profile.run = rig->links[0].profile_run = 2;
	send_part(rig, 0, one_stack("ma", 1));
	publish(rig, 4);
	assert_counts(rig->sum, "");
}

static void in_batch_a_late_part_goes_into_the_next_report(void **state)
{
	struct rig *rig = *state;

	publish(rig, 1);
	send_part(rig, 0, one_stack("a", 5));
	publish(rig, 2);
	send_part(rig, 1, one_stack("b", 7));
	publish(rig, 2);
	assert_counts(rig->sum, "n1:a=5");
	assert_string_equal(rig->sum->warnings.items[0]->chars,
			    "on n2 and 1 more, samples are missing: its proctop may be too old");
	send_part(rig, 0, one_stack("a", 1));
	publish(rig, 3);
	assert_counts(rig->sum, "n1:a=1 n2:b=7");
}

static void send_refusal(struct rig *rig, size_t node)
{
	struct profile *part = profile_new();

	part->run = 1;
	part->refusal = REFUSAL_PARANOID_TASK;
	send_part(rig, node, part);
}

static void a_refusal_names_its_nodes_unless_it_is_of_all(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < NODE_COUNT; i++)
		send_refusal(rig, i);
	publish(rig, 1);
	assert_int_equal(rig->sum->refusal, REFUSAL_PARANOID_TASK);
	assert_int_equal(rig->sum->warnings.count, 0);

	send_part(rig, 0, one_stack("a", 5));
	send_refusal(rig, 1);
	send_refusal(rig, 2);
	publish(rig, 2);
	assert_int_equal(rig->sum->refusal, REFUSAL_NONE);
	assert_non_null(strstr(rig->sum->warnings.items[0]->chars, "on n2 and 1 more, nothing is"));
}

static void only_events_of_one_unit_are_added_up(void **state)
{
	static const char *const names[NODE_COUNT] = { "cycles", "cpu-clock", "cycles:u" };
	struct rig *rig = *state;

	for (size_t i = 0; i < NODE_COUNT; i++) {
		struct profile *part = one_stack("a", 1);

		assert_int_equal(text_update(&part->events.items[0].name, span_of(names[i])), 0);
		send_part(rig, i, part);
	}
	publish(rig, 1);
	assert_int_equal(rig->sum->events.count, 2);
	assert_int_equal(rig->sum->events.items[0].samples, 2);
}

static void a_bad_part_costs_only_its_own_node(void **state)
{
	struct rig *rig = *state;
	char letters[PROFILE_DEPTH_LIMIT + 2] = "";
	struct profile *stray = one_stack("ab", 1);

	stray->counts.items[0].thread = 1;
	send_part(rig, 0, stray);
	memset(letters, 'r', PROFILE_DEPTH_LIMIT + 1);
	send_part(rig, 1, one_stack(letters, 1));
	send_part(rig, 2, one_stack("\033", 1));
	publish(rig, 1);
	assert_counts(rig->sum, "n3:\uFFFD=1");
	assert_string_equal(text_chars(rig->links[0].host.cause), "sends a damaged profile");
	assert_int_equal(rig->links[1].host.state, HOST_DOWN);
}

static void a_body_that_is_cut_anywhere_is_refused(void **state)
{
	struct profile *whole = one_stack("maL", 300);
	struct profile *read = NULL;
	struct buffer body = { 0 };

	(void)state;
	profile_body_write(whole, &body);
	for (size_t length = 0; length < body.length; length++)
		assert_int_equal(profile_body_read((struct span){ body.bytes, length }, &read),
				 -EBADMSG);
	assert_int_equal(profile_body_read(buffer_span(&body), &read), 0);
	assert_counts(read, ":Lam=300");
	profile_drop(read);
	profile_drop(whole);
	buffer_free(&body);
}

static void endless_new_binaries_take_bounded_room(void **state)
{
	struct profile_merger *merger = profile_merger_new();
	struct profile *part = one_stack("a", 1);
	const size_t parts = HISTOGRAM_FUNCTION_LIMIT + 50;
	char path[32];

	(void)state;
	for (size_t i = 0; i < parts; i++) {
		text_update(&part->functions.items[0].path,
			    span_of(string_printf(path, sizeof path, "/%zu", i)));
		profile_drop(profile_merger_add(merger, part, NULL));
	}

	struct profile *sum = profile_merger_sum(merger);
	assert_int_equal(sum->functions.count, HISTOGRAM_FUNCTION_LIMIT + 1);
	assert_int_equal(sum->events.items[0].samples, parts);
	profile_drop(sum);
	profile_drop(part);
	profile_merger_free(merger);
}

static void an_agent_gets_its_own_part_of_the_demand(void **state)
{
	struct profile_remote_task tasks[] = { { { 7, 0, 70 }, 0 }, { { 8, 9, 80 }, 2 } };
	int cpus[] = { 3 };
	struct profile_demand sent = { .run = 4,
				       .lines_of = UINT64_MAX,
				       .is_cumulative = true,
				       .insists_on_python = true,
				       .takes_children = true,
				       .cpus = { cpus, 1, 1 },
				       .remote_tasks = { tasks, 2, 2 } };
	struct protocol_reader reader = { .serial = 0 };
	struct buffer orders = { 0 };

	(void)state;
	assert_false(protocol_profile_reaches(&sent, 1));
	assert_true(protocol_profile_reaches(&sent, 2));
	protocol_write_profile(&sent, 2, &orders);
	for (struct span rest = buffer_span(&orders); rest.length;)
		assert_int_equal(protocol_read(&reader, span_cut(&rest, '\n')), ORDER_NONE);
	sent.remote_tasks.count = 0;
	sent.tasks.items = &tasks[1].id;
	sent.tasks.count = 1;
	assert_true(profile_demand_equal(&reader.demand.profile, &sent));
	demand_free(&reader.demand);
	buffer_free(&orders);
}

#define WITH_NODES(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gain_has_only_what_is_new),
		WITH_NODES(on_screen_samples_add_up_and_outlast_their_node),
		WITH_NODES(in_batch_a_late_part_goes_into_the_next_report),
		WITH_NODES(a_refusal_names_its_nodes_unless_it_is_of_all),
		WITH_NODES(only_events_of_one_unit_are_added_up),
		WITH_NODES(a_bad_part_costs_only_its_own_node),
		cmocka_unit_test(a_body_that_is_cut_anywhere_is_refused),
		cmocka_unit_test(endless_new_binaries_take_bounded_room),
		cmocka_unit_test(an_agent_gets_its_own_part_of_the_demand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
