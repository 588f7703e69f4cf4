/* The target that takes a version, and then the memory of a Python process. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "proctop/base/file.h"
#include "profile/python_counts.h"
#include "profile/python_image.h"

enum {
	VERSION_COUNT = PYTHON_NEWEST - PYTHON_OLDEST + 1,
	THREADS_READ = 4,
};

static bool seed(size_t index, struct buffer *out)
{
	if (index == VERSION_COUNT)
		return false;

	struct python_image image = image_new(PYTHON_OLDEST + (unsigned)index);
	image_call(&image, image_code(&image, image_string(&image, "main", 4, 0), 1));
	image_call(&image, image_code(&image, image_string(&image, "\x08\x8a", 1, 2), 9));
	buffer_repeat(out, (char)index, 1);
	buffer_add_span(out, buffer_span(&image.bytes));
	buffer_free(&image.bytes);
	return true;
}

static void count(const struct python_stack *stack)
{
	struct text *name = text_new(span_of("python"));
	struct python_counts counts;

	assert_in_range(stack->frames.count, 1, PYTHON_DEPTH_LIMIT);
	assert_int_equal(python_counts_init(&counts), 0);
	assert_int_equal(python_counts_add(&counts,
					   (struct profile_thread){ 1, 1, name, name, NULL }, 1,
					   stack),
			 0);
	for (size_t i = 0; i < counts.histogram.profile->functions.count; i++)
		fuzz_check_message(counts.histogram.profile->functions.items[i].name->chars);
	python_counts_free(&counts);
	text_drop(name);
}

static void take(const struct fuzz_bench *bench, struct span input)
{
	const unsigned minor =
		PYTHON_OLDEST + (unsigned)(fuzz_take_number(&input, 1) % VERSION_COUNT);
	struct remote_memory memory;
	struct cpython interpreter;
	thread_state_array states = { 0 };
	struct python_stack stack = { 0 };
	struct error error;

	(void)bench;
	if (image_open(minor, input, &memory, &interpreter, &error) == 0)
		thread_states_read(&interpreter, &memory, &states);
	for (size_t i = 0; i < MIN(states.count, THREADS_READ); i++)
		if (stack_read(&interpreter, &memory, states.items[i].address, true, &stack) &&
		    stack.frames.count)
			count(&stack);
	file_close(memory.fd);
	free(states.items);
	stack_free(&stack);
}

const struct fuzz_target fuzz_python = { "python", seed, take };
