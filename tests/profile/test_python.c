/* The reader of Python's stacks, on made-up memory: whole, torn and past its bounds. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/file.h"
#include "profile/python/line_table.h"
#include "python_image.h"
#include "support/test.h"

static struct remote_memory memory;
static struct error refusal;

static uint64_t call(struct python_image *image, const char *name, int first_line)
{
	return image_call(
		image, image_code(image, image_string(image, name, strlen(name), 0), first_line));
}

static void describe(const struct python_stack *stack, char *out, size_t size)
{
	if (stack->is_cut)
		string_printf(out, size, "cut at %zu", stack->frames.count);
	for (size_t i = 0; !stack->is_cut && i < stack->frames.count; i++)
		string_append(out, size, "%s %s:%d;",
			      stack->strings.bytes + stack->frames.items[i].name,
			      stack->strings.bytes + stack->frames.items[i].file,
			      stack->frames.items[i].line);
}

/* Frees the image. */
static void expect(struct python_image *image, const char *expected)
{
	struct cpython interpreter;
	thread_state_array states = { 0 };
	struct python_stack stack = { 0 };
	char found[512] = "";

	if (image_open(image->minor, buffer_span(&image->bytes), &memory, &interpreter, &refusal) <
	    0)
		string_printf(found, sizeof found, "refused");
	else if (!thread_states_read(&interpreter, &memory, &states))
		string_printf(found, sizeof found, "torn list");
	else if (states.count &&
		 !stack_read(&interpreter, &memory, states.items[0].address, true, &stack))
		string_printf(found, sizeof found, "torn");
	else
		describe(&stack, found, sizeof found);
	assert_string_equal(found, expected);
	file_close(memory.fd);
	free(states.items);
	stack_free(&stack);
	buffer_free(&image->bytes);
}

static void each_version_gives_function_file_and_line(void **state)
{
	(void)state;
	for (unsigned minor = PYTHON_OLDEST; minor <= PYTHON_NEWEST; minor++) {
		struct python_image idle = image_new(minor);
		struct python_image image = image_new(minor);

		expect(&idle, "");
		call(&image, "main", 10);
		call(&image, "step", 20);
		expect(&image, "step /src/job.py:22;main /src/job.py:12;");
	}
}

static void names_of_each_width_become_utf8(void **state)
{
	(void)state;
	for (unsigned minor = PYTHON_OLDEST; minor <= PYTHON_NEWEST; minor++) {
		struct python_image image = image_new(minor);
		const uint32_t widest[] = { 0x1d465, 0, 0x110000 };

		image_call(&image, image_code(&image, image_string(&image, "gr\xf6\xdf", 4, 1), 1));
		image_call(
			&image,
			image_code(&image, image_string(&image, &(uint16_t){ 0x8a08 }, 1, 2), 1));
		image_call(&image, image_code(&image, image_string(&image, widest, 3, 4), 1));
		expect(&image, "𝑥\uFFFD\uFFFD /src/job.py:3;計 /src/job.py:3;größ /src/job.py:3;");
	}
}

static void a_frame_that_makes_no_sense_is_torn(void **state)
{
	(void)state;
	for (unsigned minor = PYTHON_OLDEST; minor <= PYTHON_NEWEST; minor++) {
		for (int fault = 0; fault < 5; fault++) {
			struct python_image image = image_new(minor);
			const uint64_t name = image_string(&image, "main", 4, 0);
			const uint64_t code = image_code(&image, name, 1);
			const uint64_t outer = image_call(&image, code);
			const uint64_t inner = call(&image, "step", 5);
			const struct {
				uint64_t object;
				enum python_member member;
				uint64_t value;
			} faults[] = {
				{ outer, FRAME_PREVIOUS, inner },
				{ outer, FRAME_PREVIOUS, UINT64_C(1) << 63 },
				{ code, OBJECT_TYPE, IMAGE_CODE_TYPE + 16 },
				{ name, STRING_STATE, 0 },
				{ inner, FRAME_INSTRUCTION, (uint64_t)-1000 },
			};

			image_set(&image, faults[fault].object, faults[fault].member,
				  faults[fault].value);
			expect(&image, "torn");
		}
	}
}

static void a_generator_that_has_yielded_is_torn(void **state)
{
	(void)state;
	for (unsigned minor = PYTHON_OLDEST; minor <= PYTHON_NEWEST; minor++) {
		struct python_image image = image_new(minor);
		const uint64_t code = image_code(&image, image_string(&image, "rows", 4, 0), 1);
		const uint64_t frame = image_call(&image, code);

		image_set(&image, frame, FRAME_PREVIOUS, 0);
		if (minor < 11)
			image_put(&image, code + image.layout.at[CODE_FLAGS], 0x20, 4);
		else
			image_put(&image, frame + image.layout.at[FRAME_OWNER], OWNER_GENERATOR, 1);
		expect(&image, "torn");
	}
}

static void a_chain_that_ends_in_a_freed_or_unlinked_frame_is_torn(void **state)
{
	(void)state;
	for (unsigned minor = PYTHON_OLDEST; minor <= PYTHON_NEWEST; minor++) {
		struct python_image image = image_new(minor);
		const uint64_t outer = call(&image, "main", 1);
		const uint64_t inner = call(&image, "step", 5);

		if (minor < 11)
			image_set(&image, outer, OBJECT_REFERENCES, 0);
		else
			image_set(&image, inner, FRAME_PREVIOUS, 0);
		expect(&image, "torn");
	}
}

static void a_frame_with_an_unknown_owner_is_torn(void **state)
{
	(void)state;
	for (unsigned minor = 11; minor <= PYTHON_NEWEST; minor++) {
		struct python_image image = image_new(minor);
		const uint64_t outer = call(&image, "main", 1);

		call(&image, "step", 5);
		image_put(&image, outer + image.layout.at[FRAME_OWNER], 0x7f, 1);
		expect(&image, "torn");
	}
}

static void walks_are_bounded(void **state)
{
	(void)state;
	for (unsigned minor = PYTHON_OLDEST; minor <= PYTHON_NEWEST; minor++) {
		struct python_image deep = image_new(minor);
		struct python_image looped = image_new(minor);
		const uint64_t code = image_code(&deep, image_string(&deep, "down", 4, 0), 1);

		for (int i = 0; i <= PYTHON_DEPTH_LIMIT; i++)
			image_call(&deep, code);
		expect(&deep, "cut at 1024");
		image_set(&looped, IMAGE_THREAD, THREAD_NEXT, IMAGE_THREAD);
		expect(&looped, "torn list");
	}
}

static void what_cannot_be_read_is_refused_with_a_cure(void **state)
{
	struct python_image image = image_new(13);

	(void)state;
	image_put(&image, IMAGE_START + PUBLISHED_FREE_THREADED, 1, 8);
	expect(&image, "refused");
	assert_string_equal(refusal.text,
			    "no stacks of a free-threaded Python: use the build with the GIL");

	image = image_new(14);
	image_put(&image, IMAGE_START + python_layout_of(14).at[CODE_NAME], 1 << 20, 8);
	expect(&image, "refused");
	assert_non_null(strstr(refusal.text, "unknown layout"));

	image = image_new(12);
	image.minor = 8;
	expect(&image, "refused");
	assert_non_null(strstr(refusal.text, "Python before 3.9"));
}

static void line_tables_step_back_and_far(void **state)
{
	/* +200 in two steps, -3, and in 3.10 and later an instruction with no line between. */
	const struct span tables[] = { { "\2\177\0\111\4\375", 6 },
				       { "\2\0\0\177\2\111\2\200\2\375", 10 },
				       { "\xd0\0\0\xe8\x50\6\xf8\xf0\7\0\1\1", 12 } };
	const int64_t lines[] = { 0, 200, 200, 197 };

	(void)state;
	for (unsigned i = 0; i < ARRAY_SIZE(tables); i++) {
		assert_int_equal(line_table_find(9 + i, tables[i], -2), 0);
		for (int64_t unit = 0; unit < (int64_t)ARRAY_SIZE(lines); unit++)
			assert_int_equal(line_table_find(9 + i, tables[i], 2 * unit), lines[unit]);
	}
}

static void a_package_is_labelled_with_its_folder(void **state)
{
	(void)state;
	assert_string_equal(python_file_label("/lib/json/__init__.py"), "json/__init__.py");
	assert_string_equal(python_file_label("json/__main__.py"), "json/__main__.py");
	assert_string_equal(python_file_label("/lib/json/decoder.py"), "decoder.py");
	assert_string_equal(python_file_label("<string>"), "<string>");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_version_gives_function_file_and_line),
		cmocka_unit_test(names_of_each_width_become_utf8),
		cmocka_unit_test(a_frame_that_makes_no_sense_is_torn),
		cmocka_unit_test(a_generator_that_has_yielded_is_torn),
		cmocka_unit_test(a_chain_that_ends_in_a_freed_or_unlinked_frame_is_torn),
		cmocka_unit_test(a_frame_with_an_unknown_owner_is_torn),
		cmocka_unit_test(walks_are_bounded),
		cmocka_unit_test(what_cannot_be_read_is_refused_with_a_cure),
		cmocka_unit_test(line_tables_step_back_and_far),
		cmocka_unit_test(a_package_is_labelled_with_its_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
