#include <string.h>

#include "perf/sampling/ring.h"
#include "support/random.h"
#include "support/test.h"

enum {
	SIZE = 256
};

struct rig {
	struct perf_event_mmap_page control;
	char bytes[SIZE];
	char spare[RING_RECORD_MOST];
	struct ring ring;
};

static void start(struct rig *rig, uint64_t position)
{
	rig->control.data_head = rig->control.data_tail = position;
	rig->ring = (struct ring){ &rig->control, rig->bytes, SIZE, position, position };
}

static void make_record(char *record, uint16_t size, uint32_t serial)
{
	memset(record, (int)(serial % 251), size);
	memcpy(record, &(struct perf_event_header){ .type = serial, .size = size },
	       sizeof(struct perf_event_header));
}

/* As the kernel does; false where it would count a loss. */
static bool produce(struct rig *rig, uint16_t size, uint32_t serial)
{
	char record[SIZE];

	if (rig->control.data_head - rig->control.data_tail + size > SIZE)
		return false;
	make_record(record, size, serial);
	for (size_t i = 0; i < size; i++)
		rig->bytes[rig->control.data_head++ % SIZE] = record[i];
	return true;
}

static void test_records_come_whole_and_in_order_wherever_they_wrap(void **state)
{
	static struct rig rig;
	uint64_t seed = 1;
	uint32_t written = 0;
	uint32_t read = 0;
	unsigned wrapped = 0;
	char expected[SIZE];
	struct span record;

	(void)state;
	start(&rig, UINT64_MAX - 8 * SIZE + 1);
	while (written < 5000) {
		while (produce(&rig, (uint16_t)(8 + 8 * random_below(&seed, 20)), written))
			written++;
		ring_look(&rig.ring);
		while (ring_next(&rig.ring, rig.spare, &record)) {
			make_record(expected, (uint16_t)record.length, read++);
			assert_memory_equal(record.at, expected, record.length);
			wrapped += record.at == rig.spare;
		}
		assert_int_equal(read, written);
		assert_int_equal(rig.control.data_tail, rig.control.data_head);
	}
	assert_true(wrapped > 100);
}

static void test_room_is_given_back_only_after_the_last_record(void **state)
{
	static struct rig rig;
	struct span record;

	(void)state;
	start(&rig, 0);
	assert_true(produce(&rig, 16, 1));
	ring_look(&rig.ring);
	assert_true(produce(&rig, 16, 2));
	assert_true(ring_next(&rig.ring, rig.spare, &record));
	assert_int_equal(rig.control.data_tail, 0);
	assert_false(ring_next(&rig.ring, rig.spare, &record));
	assert_int_equal(rig.control.data_tail, 16);
}

static void test_a_size_that_cannot_be_ends_the_round(void **state)
{
	static const uint16_t sizes[] = { 0, 4, 24, UINT16_MAX };
	static struct rig rig;
	struct span record;

	(void)state;
	for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
		start(&rig, 0);
		assert_true(produce(&rig, 16, 1));
		memcpy(rig.bytes + offsetof(struct perf_event_header, size), &sizes[i],
		       sizeof sizes[i]);
		ring_look(&rig.ring);
		assert_false(ring_next(&rig.ring, rig.spare, &record));
		assert_int_equal(rig.control.data_tail, 16);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_records_come_whole_and_in_order_wherever_they_wrap),
		cmocka_unit_test(test_room_is_given_back_only_after_the_last_record),
		cmocka_unit_test(test_a_size_that_cannot_be_ends_the_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
