#include "stack.h"

#include <stdlib.h>
#include <string.h>

#include "line_table.h"

enum {
	/* Each frame can have a shim below it. */
	STEP_LIMIT = 2 * PYTHON_DEPTH_LIMIT,
	/* Lost samples skew the shares, as nearly all are of code with short calls. */
	TRIES = 36,
	TRIES_FOR_EACH_TOP = 6,
	/* For all tries at one stack together: about 10 ms. */
	READ_LIMIT = 8192,
	NAME_LIMIT = 200,
	FILE_LIMIT = 1024,
	LINE_TABLE_LIMIT = 1 << 20,
	/* From 3.14 the lowest bits of a frame's reference to its code are flags. */
	REFERENCE_FLAGS = 3,
};

/* The start of a string's `state`. */
struct string_state {
	unsigned interned : 2;
	unsigned width : 3;
	unsigned is_compact : 1;
	unsigned is_ascii : 1;
};

struct raw_frame {
	uint64_t code;
	int64_t offset; /* of its instruction, in bytes; negative before the first */
};

struct stack_reader {
	const struct cpython *interpreter;
	struct remote_memory *memory;
	struct python_stack *stack;
	bool has_all_lines;
	size_t reads; /* in earlier tries */
	struct buffer line_table;
	size_t depth;
	struct raw_frame frames[PYTHON_DEPTH_LIMIT];
};

/* Brent's way to see that a chain has led back into itself. */
struct loop_check {
	uint64_t marked;
	size_t steps;
};

static bool has_looped(struct loop_check *check, uint64_t address)
{
	if (address == check->marked)
		return true;
	check->steps++;
	if (!(check->steps & (check->steps - 1)))
		check->marked = address;
	return false;
}

static uint64_t top_frame(const struct cpython *interpreter, struct remote_memory *memory,
			  uint64_t thread_state)
{
	const uint16_t *at = interpreter->layout.at;
	const uint64_t found = memory_word(memory, thread_state + at[THREAD_FRAME]);

	return found && (interpreter->minor == 11 || interpreter->minor == 12)
		       ? memory_word(memory, found + at[CFRAME_FRAME])
		       : found;
}

/* Threads */

static bool add_thread_states(const struct cpython *interpreter, struct remote_memory *memory,
			      uint64_t address, struct loop_check *check,
			      thread_state_array *states)
{
	const uint16_t *at = interpreter->layout.at;

	for (; address; address = memory_word(memory, address + at[THREAD_NEXT])) {
		const struct thread_state state = {
			address, memory_word(memory, address + at[THREAD_PTHREAD]),
			at[THREAD_NATIVE_ID]
				? (pid_t)memory_word(memory, address + at[THREAD_NATIVE_ID])
				: 0
		};

		if (has_looped(check, address) || check->steps > PYTHON_THREAD_LIMIT ||
		    (top_frame(interpreter, memory, address) && !ARRAY_PUSH(states, state)))
			return false;
	}
	return true;
}

bool thread_states_read(const struct cpython *interpreter, struct remote_memory *memory,
			thread_state_array *states)
{
	const uint16_t *at = interpreter->layout.at;
	struct loop_check check = { 0 };

	states->count = 0;
	for (uint64_t address =
		     memory_word(memory, interpreter->runtime + at[RUNTIME_INTERPRETERS]);
	     address; address = memory_word(memory, address + at[INTERPRETER_NEXT]))
		if (has_looped(&check, address) || check.steps > PYTHON_THREAD_LIMIT ||
		    !add_thread_states(interpreter, memory,
				       memory_word(memory, address + at[INTERPRETER_THREADS]),
				       &check, states))
			return false;
	return !memory->has_failed;
}

/* Frames */

static uint64_t word_of(const struct stack_reader *reader, uint64_t object,
			enum python_member member)
{
	return memory_word(reader->memory, object + reader->interpreter->layout.at[member]);
}

static int32_t int_of(const struct stack_reader *reader, uint64_t object, enum python_member member)
{
	return memory_int(reader->memory, object + reader->interpreter->layout.at[member]);
}

static struct raw_frame raw_frame_at(const struct stack_reader *reader, uint64_t frame)
{
	const struct cpython *interpreter = reader->interpreter;
	const uint64_t code = word_of(reader, frame, FRAME_CODE) & ~(uint64_t)REFERENCE_FLAGS;

	if (interpreter->minor < 11)
		return (struct raw_frame){ code, (int64_t)int_of(reader, frame, FRAME_INSTRUCTION) *
							 (interpreter->minor == 10 ? 2 : 1) };
	return (struct raw_frame){ code,
				   (int64_t)(word_of(reader, frame, FRAME_INSTRUCTION) - code -
					     interpreter->layout.at[CODE_INSTRUCTIONS]) };
}

/*
 * A chain also ends early at a generator that has yielded meanwhile, or at a frame that is still
 * being set up. Before 3.11, a frame that has returned leads down the list of free frames.
 */
static bool can_be_outermost(const struct stack_reader *reader, uint64_t frame, uint8_t owner)
{
	const struct cpython *interpreter = reader->interpreter;

	if (interpreter->minor < 11)
		return word_of(reader, frame, OBJECT_REFERENCES) &&
		       !(int_of(reader, reader->frames[reader->depth - 1].code, CODE_FLAGS) &
			 CODE_RESUMABLE);
	if (interpreter->minor == 11)
		return owner != OWNER_GENERATOR &&
		       memory_byte(reader->memory, frame + interpreter->layout.at[FRAME_IS_ENTRY]);
	return owner >= OWNER_FIRST_SHIM;
}

/* The chain is read first and alone, as it changes far sooner than the code that it runs. */
static bool read_chain(struct stack_reader *reader, uint64_t frame)
{
	const uint16_t owner_at = reader->interpreter->layout.at[FRAME_OWNER];
	struct loop_check check = { 0 };
	uint64_t last = 0;
	uint8_t owner = 0;

	reader->depth = 0;
	for (; frame && reader->depth < PYTHON_DEPTH_LIMIT;
	     frame = word_of(reader, frame, FRAME_PREVIOUS)) {
		if (has_looped(&check, frame) || check.steps > STEP_LIMIT)
			return false;
		last = frame;
		owner = owner_at ? memory_byte(reader->memory, frame + owner_at) : 0;
		if (owner > last_owner_of(reader->interpreter->minor)) /* it is overwritten */
			return false;
		if (owner < OWNER_FIRST_SHIM)
			reader->frames[reader->depth++] = raw_frame_at(reader, frame);
	}
	reader->stack->is_cut = frame != 0;
	return reader->stack->is_cut || can_be_outermost(reader, last, owner);
}

static void add_utf8(struct buffer *out, uint32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	const unsigned more = (unsigned)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buffer_repeat(out, (char)(leads[more] | code >> 6 * more), 1);
	for (unsigned i = more; i--;)
		buffer_repeat(out, (char)(0x80 | (code >> 6 * i & 0x3f)), 1);
}

static uint32_t character_at(const struct stack_reader *reader, uint64_t address, unsigned width)
{
	uint16_t narrow;

	if (width != sizeof narrow)
		return width == 1 ? memory_byte(reader->memory, address)
				  : (uint32_t)memory_int(reader->memory, address);
	memory_copy(reader->memory, address, &narrow, sizeof narrow);
	return narrow;
}

/* Adds at most `limit` characters and a NUL to the stack's strings. False for what is no string. */
static bool add_string(struct stack_reader *reader, uint64_t string, size_t limit)
{
	const uint16_t *at = reader->interpreter->layout.at;
	const size_t length = (size_t)MIN(word_of(reader, string, STRING_LENGTH), limit);
	const uint64_t data = string + at[STRING_ASCII_DATA];
	struct buffer *out = &reader->stack->strings;
	struct string_state state;
	char ascii[FILE_LIMIT];

	memory_copy(reader->memory, string + at[STRING_STATE], &state, sizeof state);
	if (state.width != 1 && state.width != 2 && state.width != 4)
		return false;
	if (!state.is_compact) { /* of a subclass of str */
		buffer_add(out, "?");
	} else if (state.is_ascii) {
		memory_copy(reader->memory, data, ascii, length);
		buffer_add_span(out, (struct span){ ascii, strnlen(ascii, length) });
	} else {
		for (size_t i = 0; i < length; i++) {
			const uint32_t code = character_at(
				reader, data + at[STRING_WIDE_GAP] + i * state.width, state.width);

			add_utf8(out, code && code <= 0x10ffff ? code : UTF8_PLACEHOLDER);
		}
	}
	buffer_repeat(out, '\0', 1);
	return true;
}

/* 0 where it is not known. */
static int32_t line_of(struct stack_reader *reader, struct raw_frame frame, int32_t first_line)
{
	const uint64_t table = word_of(reader, frame.code, CODE_LINE_TABLE);
	const uint64_t length = word_of(reader, table, OBJECT_LENGTH);

	buffer_clear(&reader->line_table);
	if (length > LINE_TABLE_LIMIT || !buffer_reserve(&reader->line_table, length))
		return 0;
	memory_copy(reader->memory, table + reader->interpreter->layout.at[BYTES_DATA],
		    reader->line_table.bytes, length);

	const int64_t line =
		first_line + line_table_find(reader->interpreter->minor,
					     (struct span){ reader->line_table.bytes, length },
					     frame.offset);
	return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

static bool runs_its_code(const struct stack_reader *reader, struct raw_frame frame)
{
	return word_of(reader, frame.code, OBJECT_TYPE) == reader->interpreter->code_type &&
	       frame.offset >= -2 &&
	       (reader->interpreter->minor < 11 ||
		frame.offset / 2 <= (int64_t)word_of(reader, frame.code, OBJECT_LENGTH));
}

static bool add_frame(struct stack_reader *reader, struct raw_frame raw)
{
	struct python_stack *stack = reader->stack;
	const uint64_t name = word_of(reader, raw.code, CODE_NAME);
	const uint64_t file = word_of(reader, raw.code, CODE_FILE);
	struct python_frame frame = { .name = stack->strings.length,
				      .first_line = int_of(reader, raw.code, CODE_FIRST_LINE) };

	if (!runs_its_code(reader, raw))
		return false;
	if (name == file && !frame.first_line) /* the stub that 3.13 puts below an __init__ */
		return true;
	if (!add_string(reader, name, NAME_LIMIT))
		return false;
	frame.file = stack->strings.length;
	if (reader->has_all_lines || !stack->frames.count)
		frame.line = line_of(reader, raw, frame.first_line);
	return add_string(reader, file, FILE_LIMIT) && ARRAY_PUSH(&stack->frames, frame);
}

static bool try_stack(struct stack_reader *reader, uint64_t top)
{
	reader->stack->frames.count = 0;
	reader->stack->is_cut = false;
	buffer_clear(&reader->stack->strings);
	if (top && !read_chain(reader, top))
		return false;
	for (size_t i = 0; top && i < reader->depth; i++)
		if (reader->reads + reader->memory->reads > READ_LIMIT ||
		    !add_frame(reader, reader->frames[i]))
			return false;
	return !reader->memory->has_failed && !reader->stack->strings.failed;
}

/*
 * A short call can return between the read of the top frame's address and that of the frame. To
 * start afresh would give its time to its callers, so the same frame is tried until it is back.
 */
bool stack_read(const struct cpython *interpreter, struct remote_memory *memory,
		uint64_t thread_state, bool has_all_lines, struct python_stack *stack)
{
	struct stack_reader reader = { interpreter, memory, stack, .has_all_lines = has_all_lines };
	bool is_whole = false;
	uint64_t top = 0;

	for (int i = 0; i < TRIES && !is_whole && reader.reads <= READ_LIMIT; i++) {
		memory_forget(memory);
		if (!top || i % TRIES_FOR_EACH_TOP == 0)
			top = top_frame(interpreter, memory, thread_state);
		is_whole = try_stack(&reader, top);
		reader.reads += memory->reads;
	}
	buffer_free(&reader.line_table);
	return is_whole;
}

void stack_free(struct python_stack *stack)
{
	free(stack->frames.items);
	buffer_free(&stack->strings);
}
