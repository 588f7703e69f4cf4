/* Every parser gets every file, damaged at random. Sanitizers see the rest of what can go wrong. */
#include "all_parsers.h"
#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "support/random.h"
#include "support/test.h"

static void mangle(uint64_t *seed, const char *sample, struct buffer *out)
{
	static const char *const intruders[] = {
		"9223372036854775807",
		"99999999999999999999999",
		"999999999999999999",
		"-",
		" ",
		"\n",
		":",
		")",
		"(",
		".",
		"e999",
		"\xff",
		"\\",
	};

	for (const char *next = sample; *next; next++) {
		const unsigned fate = random_below(seed, 100);

		if (fate == 0)
			return;
		if (fate < 4)
			buffer_add(out, intruders[random_below(seed, ARRAY_SIZE(intruders))]);
		if (fate == 4)
			buffer_repeat(out, (char)random_below(seed, 256), 1);
		else if (fate != 5)
			buffer_repeat(out, *next, 1);
	}
}

static void damaged_files_give_sane_values_or_none(void **state)
{
	struct buffer mangled = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (size_t i = 0; all_parsers_sample(i); i++) {
		for (int round = 0; round < 800; round++) {
			buffer_clear(&mangled);
			mangle(&seed, all_parsers_sample(i), &mangled);
			all_parsers_take(buffer_span(&mangled));
		}
	}
	buffer_free(&mangled);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_files_give_sane_values_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
