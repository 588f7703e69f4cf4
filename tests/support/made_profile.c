#include "made_profile.h"

#include <string.h>

#include "test.h"

void made_profile_init(struct histogram *histogram)
{
	const struct profile_event event = { text_new(span_of("cycles")), .has_stacks = true };

	assert_int_equal(histogram_init(histogram), 0);
	assert_true(ARRAY_PUSH(&histogram->profile->events, event));
}

void made_profile_add(struct histogram *histogram, const char *letters, uint64_t weight)
{
	struct text *name = text_new(span_of("thread"));
	const size_t depth = strlen(letters);
	uint32_t functions[PROFILE_DEPTH_LIMIT + 1];

	for (size_t i = 0; i < depth; i++) {
		const char function[] = { letters[depth - 1 - i], '\0' };
		struct text *path = text_new(span_of(function[0] < 'a' ? "library" : "program"));

		functions[i] = (uint32_t)histogram_function(
			histogram, (struct function_name){ function, path->chars, path, false });
		text_drop(path);
	}

	const int thread =
		histogram_thread(histogram, (struct profile_thread){ 1, 1, name, name, NULL });
	const struct histogram_sample sample = { 0, (uint32_t)thread, weight, functions, depth };
	assert_int_equal(histogram_add(histogram, &sample), 0);
	text_drop(name);
}

struct profile *made_profile_read(const struct histogram *histogram)
{
	struct profile *profile = profile_copy(histogram->profile);

	profile->run = 1;
	return profile;
}
