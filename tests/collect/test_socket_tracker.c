/* Made-up tables of sockets, a second apart: each byte must be counted once. */
#include <stdlib.h>

#include "collect/net/socket_tracker.h"
#include "proctop/base/clock.h"
#include "support/test.h"

struct scene {
	struct socket_tracker tracker;
	struct socket_table tables[2];
	struct close_events closed;
	int64_t seconds;
	unsigned cut_short;
};

static struct socket_table *next_table(struct scene *scene)
{
	return &scene->tables[scene->seconds % 2];
}

static struct socket_info connection(uint32_t cookie, uint64_t received)
{
	return (struct socket_info){ .cookie = cookie,
				     .inode = cookie,
				     .state = SOCKET_ESTABLISHED,
				     .has_uid = true,
				     .has_rtt = true,
				     .has_counters = true,
				     .counters.received = received };
}

static void list(struct scene *scene, struct socket_info socket)
{
	assert_true(ARRAY_PUSH(&next_table(scene)->all, socket));
}

static void announce_close(struct scene *scene, struct socket_info socket)
{
	socket.inode = 0;
	assert_true(ARRAY_PUSH(&scene->closed.all, socket));
}

/* The bytes received since the last call. */
static uint64_t advance(struct scene *scene)
{
	struct socket_table *table = next_table(scene);

	assert_int_equal(socket_table_index(table, false), 0);
	assert_true(socket_tracker_advance(&scene->tracker, table, &scene->closed,
					   ++scene->seconds * NS_PER_S));
	next_table(scene)->all.count = scene->closed.all.count = scene->cut_short = 0;

	struct tcp_traffic sum = scene->tracker.unseen;
	for (size_t i = 0; i < scene->tracker.all.count; i++) {
		traffic_add(&sum, &scene->tracker.all.items[i]);
		scene->cut_short += socket_is_cut_short(&scene->tracker.all.items[i]);
	}
	return sum.figures[TRAFFIC_IN];
}

/* Socket 1 has received 1,000 bytes before the first table. */
static int set_up(void **state)
{
	struct scene *scene = *state = calloc(1, sizeof *scene);

	assert_non_null(scene);
	list(scene, connection(1, 1000));
	announce_close(scene, connection(9, 500));
	assert_int_equal(advance(scene), 0);
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	socket_tracker_free(&scene->tracker);
	socket_table_free(&scene->tables[0]);
	socket_table_free(&scene->tables[1]);
	free(scene->closed.all.items);
	free(scene);
	return 0;
}

static void a_later_socket_began_at_zero_and_counts_once_if_listed_twice(void **state)
{
	list(*state, connection(2, 30));
	list(*state, connection(1, 1005));
	list(*state, connection(2, 30));
	assert_int_equal(advance(*state), 35);
}

static void a_socket_that_one_table_missed_does_not_count_anew(void **state)
{
	assert_int_equal(advance(*state), 0);
	list(*state, connection(1, 1007));
	assert_int_equal(advance(*state), 7);
}

static void a_close_adds_only_the_last_bytes(void **state)
{
	struct scene *scene = *state;

	list(scene, connection(1, 1010));
	announce_close(scene, connection(1, 1015));
	announce_close(scene, connection(2, 100));
	assert_int_equal(advance(scene), 115);
	assert_int_equal(scene->tracker.unseen.figures[TRAFFIC_IN], 100);
	assert_int_equal(advance(scene), 0);
	assert_int_equal(scene->cut_short, 0);
	assert_int_equal(scene->tracker.all.count, 0);
}

static void a_socket_falls_short_until_its_close_comes(void **state)
{
	struct scene *scene = *state;

	list(scene, (struct socket_info){ .cookie = 1, .state = SOCKET_FIN_WAIT_2 });
	assert_int_equal(advance(scene), 0);
	assert_int_equal(scene->cut_short, 1);
	announce_close(scene, connection(1, 1020));
	assert_int_equal(advance(scene), 20);
	assert_int_equal(scene->cut_short, 0);
}

/* After a reset it is in no table, and it is freed only when its process closes it. */
static void a_long_dead_connection_brings_no_bytes_when_it_is_freed(void **state)
{
	struct scene *scene = *state;
	struct socket_info dead = connection(1, 1000);

	while (scene->tracker.all.count) {
		assert_int_equal(advance(scene), 0);
		dead.idle_ms += 1000;
	}
	announce_close(scene, dead);
	assert_int_equal(advance(scene), 0);
}

static void counters_that_start_again_never_go_negative(void **state)
{
	list(*state, connection(1, 0));
	assert_int_equal(advance(*state), 0);
	list(*state, connection(1, 40));
	assert_int_equal(advance(*state), 40);
}

static void an_old_kernel_is_known_by_its_short_tcp_info(void **state)
{
	struct scene *scene = *state;
	struct socket_info old = connection(2, 0);

	assert_false(scene->tracker.lacks_counters);
	old.has_counters = false;
	list(scene, old);
	advance(scene);
	assert_true(scene->tracker.lacks_counters);
}

static void a_connection_between_two_own_addresses_is_loopback(void **state)
{
	struct scene *scene = *state;
	const struct endpoint ends[] = { { { .s6_addr = { 0xfd, 1 } }, 80 },
					 { { .s6_addr = { 0xfd, 2 } }, 4000 },
					 { { .s6_addr = { 0xfd, 3 } }, 4000 } };
	const unsigned local[] = { 0, 1, 0 };
	const unsigned peer[] = { 1, 0, 2 };

	for (unsigned i = 0; i < 3; i++) {
		struct socket_info socket = connection(1 + i, 0);

		socket.local = ends[local[i]];
		socket.peer = ends[peer[i]];
		list(scene, socket);
	}
	advance(scene);
	for (unsigned i = 0; i < 3; i++)
		assert_int_equal(scene->tracker.all.items[i].is_loopback, i < 2);
}

#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCENE(a_later_socket_began_at_zero_and_counts_once_if_listed_twice),
		IN_SCENE(a_socket_that_one_table_missed_does_not_count_anew),
		IN_SCENE(a_close_adds_only_the_last_bytes),
		IN_SCENE(a_socket_falls_short_until_its_close_comes),
		IN_SCENE(a_long_dead_connection_brings_no_bytes_when_it_is_freed),
		IN_SCENE(counters_that_start_again_never_go_negative),
		IN_SCENE(a_connection_between_two_own_addresses_is_loopback),
		IN_SCENE(an_old_kernel_is_known_by_its_short_tcp_info),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
