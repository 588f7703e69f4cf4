#include "python_image.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/test.h"

enum {
	OBJECT_BYTES = 208,
	CFRAME = IMAGE_THREAD + OBJECT_BYTES,
};

static uint64_t allocate(struct python_image *image, size_t size)
{
	const uint64_t address = IMAGE_START + image->bytes.length;

	buffer_repeat(&image->bytes, 0, roundup(size, 16));
	assert_false(image->bytes.failed);
	return address;
}

static void copy_in(struct python_image *image, uint64_t address, const void *bytes, size_t size)
{
	memcpy(image->bytes.bytes + (address - IMAGE_START), bytes, size);
}

void image_put(struct python_image *image, uint64_t address, uint64_t value, size_t size)
{
	copy_in(image, address, &value, size);
}

void image_set(struct python_image *image, uint64_t object, enum python_member member,
	       uint64_t value)
{
	image_put(image, object + image->layout.at[member], value, sizeof value);
}

/* A version that publishes its offsets is given those of 3.12. */
struct python_image image_new(unsigned minor)
{
	struct python_image image = { minor, .layout = python_layout_of(MIN(minor, 12)) };
	const struct python_layout places = python_layout_of(minor);

	allocate(&image, CFRAME + 16 - IMAGE_START);
	if (minor >= PYTHON_FIRST_PUBLISHING) {
		image.layout.at[RUNTIME_INTERPRETERS] = 1000;
		copy_in(&image, IMAGE_START, PUBLISHED_COOKIE, strlen(PUBLISHED_COOKIE));
		for (size_t i = 0; i < PUBLISHED_MEMBER_COUNT; i++)
			image_put(&image, IMAGE_START + places.at[i], image.layout.at[i], 8);
	}
	image_set(&image, IMAGE_CODE_TYPE, OBJECT_TYPE, IMAGE_CODE_TYPE + 16);
	image_set(&image, IMAGE_CODE_TYPE + 16, OBJECT_TYPE, IMAGE_CODE_TYPE + 16);
	image_set(&image, IMAGE_START, RUNTIME_INTERPRETERS, IMAGE_INTERPRETER);
	image_set(&image, IMAGE_INTERPRETER, INTERPRETER_THREADS, IMAGE_THREAD);
	if (minor >= 12) {
		image.top = allocate(&image, OBJECT_BYTES);
		image_put(&image, image.top + image.layout.at[FRAME_OWNER], OWNER_FIRST_SHIM, 1);
	}
	return image;
}

uint64_t image_string(struct python_image *image, const void *characters, size_t length,
		      unsigned width)
{
	const uint16_t *at = image->layout.at;
	const size_t data = at[STRING_ASCII_DATA] + (size_t)(width ? at[STRING_WIDE_GAP] : 0);
	const uint64_t string = allocate(image, data + length * MAX(width, 1));

	image_set(image, string, STRING_LENGTH, length);
	image_put(image, string + at[STRING_STATE], width ? 0x20 | width << 2 : 0x64, 1);
	copy_in(image, string + data, characters, length * MAX(width, 1));
	return string;
}

uint64_t image_code(struct python_image *image, uint64_t name, int first_line)
{
	const struct span lines = image->minor == 9    ? (struct span){ "\2\2", 2 }
				  : image->minor == 10 ? (struct span){ "\2\0\2\2", 4 }
						       : (struct span){ "\xf8\xe8\4", 3 };
	const uint64_t table = allocate(image, image->layout.at[BYTES_DATA] + lines.length);
	const uint64_t code = allocate(image, OBJECT_BYTES);

	image_set(image, table, OBJECT_LENGTH, lines.length);
	copy_in(image, table + image->layout.at[BYTES_DATA], lines.at, lines.length);
	image_set(image, code, OBJECT_TYPE, IMAGE_CODE_TYPE);
	image_set(image, code, OBJECT_LENGTH, 2);
	image_set(image, code, CODE_NAME, name);
	image_set(image, code, CODE_FILE, image_string(image, "/src/job.py", 11, 0));
	image_set(image, code, CODE_LINE_TABLE, table);
	image_put(image, code + image->layout.at[CODE_FIRST_LINE], (uint64_t)first_line, 4);
	return code;
}

uint64_t image_call(struct python_image *image, uint64_t code)
{
	const uint64_t frame = allocate(image, 112);
	const bool has_cframe = image->minor == 11 || image->minor == 12;

	if (image->minor < 11)
		image_set(image, frame, OBJECT_REFERENCES, 1);
	if (image->minor == 11)
		image_put(image, frame + image->layout.at[FRAME_IS_ENTRY], !image->top, 1);
	image_set(image, frame, FRAME_PREVIOUS, image->top);
	image_set(image, frame, FRAME_CODE, code | (image->minor >= 14));
	image_set(image, frame, FRAME_INSTRUCTION,
		  image->minor >= 11 ? code + image->layout.at[CODE_INSTRUCTIONS] + 2
				     : 11 - image->minor);
	image_set(image, CFRAME, CFRAME_FRAME, frame);
	image_set(image, IMAGE_THREAD, THREAD_FRAME, has_cframe ? CFRAME : frame);
	return image->top = frame;
}

int image_open(unsigned minor, struct span bytes, struct remote_memory *memory,
	       struct cpython *interpreter, struct error *error)
{
	memory->fd = memfd_create("python", MFD_CLOEXEC);
	memory_forget(memory);
	assert_int_equal(pwrite(memory->fd, bytes.at, bytes.length, IMAGE_START), bytes.length);
	assert_int_equal(ftruncate(memory->fd,
				   (off_t)(IMAGE_START + roundup(bytes.length, MEMORY_PAGE_BYTES))),
			 0);
	*interpreter = (struct cpython){ minor, IMAGE_START, .code_type = IMAGE_CODE_TYPE };
	return interpreter_learn_layout(interpreter, memory, error);
}
