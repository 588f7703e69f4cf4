#include <stdlib.h>
#include <sys/sysmacros.h>

#include "profile/address_spaces.h"
#include "profile/proc_maps.h"
#include "support/random.h"
#include "support/test.h"

enum {
	ADDRESSES = 200
};

/* What is at one address, kept the plain way. Image 0 is nothing. */
struct cell {
	uint32_t image;
	uint64_t file_offset;
};

static void assert_alike(const struct address_space *space, const struct cell *cells)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct area *area = address_space_area_at(space, address);

		assert_int_equal(area ? area->image : 0, cells[address].image);
		if (area)
			assert_int_equal(address - area->start + area->file_offset,
					 cells[address].file_offset);
	}
}

static void test_a_mapping_replaces_what_it_overlaps(void **state)
{
	struct address_spaces *spaces = calloc(1, sizeof *spaces);
	struct address_space *space = address_spaces_thread(spaces, 1, 1)->space;
	struct cell cells[ADDRESSES] = { 0 };
	uint64_t seed = 7;

	(void)state;
	for (uint32_t image = 1; image < 2000; image++) {
		const uint64_t start = random_below(&seed, ADDRESSES - 40);
		const struct area area = { start, start + 1 + random_below(&seed, 40),
					   random_below(&seed, 1000), image };
		const uint64_t version = space->version;

		assert_int_equal(address_spaces_map(spaces, space, area), 0);
		for (uint64_t address = start; address < area.end; address++)
			cells[address] = (struct cell){ image, address - start + area.file_offset };
		assert_alike(space, cells);
		assert_int_not_equal(space->version, version);
		assert_int_equal(spaces->area_count, space->areas.count);
	}
	address_spaces_free(spaces);
	free(spaces);
}

static void test_ended_threads_are_forgotten_but_not_at_once(void **state)
{
	struct address_spaces *spaces = calloc(1, sizeof *spaces);
	struct address_space *lasting = address_spaces_thread(spaces, 1, 2)->space;
	const pid_t last = 10 * ADDRESS_SPACES_ENDED_KEPT;

	(void)state;
	assert_int_equal(address_spaces_map(spaces, lasting, (struct area){ 1, 2, 0, 1 }), 0);
	assert_non_null(address_spaces_thread(spaces, 1, 1));
	address_spaces_end_thread(spaces, 1);
	for (pid_t pid = 3; pid <= last; pid++) {
		assert_int_equal(address_spaces_copy(spaces,
						     address_spaces_thread(spaces, pid, pid)->space,
						     lasting),
				 0);
		address_spaces_end_thread(spaces, pid);
	}
	assert_int_equal(spaces->thread_count, ADDRESS_SPACES_ENDED_KEPT + 1);
	assert_int_equal(spaces->area_count, ADDRESS_SPACES_ENDED_KEPT + 1);
	assert_null(address_spaces_find(spaces, 3));
	assert_non_null(address_space_area_at(address_spaces_find(spaces, last), 1));
	assert_ptr_equal(address_spaces_find(spaces, 1), lasting); /* it outlives its main thread */
	address_spaces_free(spaces);
	free(spaces);
}

static void test_lines_of_maps(void **state)
{
	struct mapping mapping;

	(void)state;
	assert_true(maps_parse_line(span_of("1000-3000 r-xp 00002000 103:02 77   /a b (deleted)"),
				    &mapping));
	assert_true(mapping.start == 0x1000 && mapping.length == 0x2000);
	assert_true(mapping.file_offset == 0x2000 && mapping.inode == 77);
	assert_int_equal(mapping.device, makedev(0x103, 2));
	assert_span_equal(mapping.path, "/a b (deleted)");
	assert_true(maps_parse_line(span_of("1000-3000 rwxp 00000000 00:00 0 "), &mapping));
	assert_span_equal(mapping.path, "");
	assert_false(maps_parse_line(span_of("1000-3000 rw-p 00000000 00:00 0 [heap]"), &mapping));
	assert_false(maps_parse_line(span_of("3000-1000 r-xp 00000000 00:00 0"), &mapping));
	assert_false(maps_parse_line(span_of("1000-3000 r-xp"), &mapping));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_mapping_replaces_what_it_overlaps),
		cmocka_unit_test(test_ended_threads_are_forgotten_but_not_at_once),
		cmocka_unit_test(test_lines_of_maps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
