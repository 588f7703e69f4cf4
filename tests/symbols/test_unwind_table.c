/* Unwind tables that are made byte by byte, for both processors, sound and hostile. */
#include "made_frames.h"
#include "support/random.h"
#include "support/test.h"

#define BYTES(text) ((struct span){ text, sizeof(text) - 1 })

/* Of a table with one function that has those instructions, at that offset into it. */
static struct frame_rule rule_for(uint16_t machine, struct span program, uint64_t offset)
{
	struct buffer section = { 0 };
	struct unwind_table table = { 0 };

	if (!symbols_can_unwind())
		skip();
	made_frames_section(&section, machine, program);
	made_frames_read(&table, machine, buffer_span(&section));

	const struct frame_rule rule = unwind_table_rule(&table, MADE_FUNCTION + offset);
	unwind_table_free(&table);
	buffer_free(&section);
	return rule;
}

static void assert_rule(struct register_rule rule, int base, int offset, bool is_stored)
{
	assert_int_equal(rule.base, base);
	assert_int_equal(rule.offset, offset);
	assert_int_equal(rule.is_stored, is_stored);
}

static void test_a_prologue_on_x86_64(void **state)
{
	/* push %rbp, of one byte; mov %rsp, %rbp, of three. */
	const struct span program = BYTES("\x41\x0e\x10\x86\x02\x43\x0d\x06");
	struct frame_rule rule = rule_for(EM_X86_64, program, 0);

	(void)state;
	assert_true(rule.kind == FRAME_CALLED && rule.count == 1 && !rule.has_frame_pointer);
	assert_rule(rule.cfa, X86_64_STACK_POINTER, 8, false);
	assert_rule(rule.changed[0], REGISTER_CFA, -8, true);
	rule = rule_for(EM_X86_64, program, 4);
	assert_true(rule.count == 2 && rule.has_frame_pointer);
	assert_rule(rule.cfa, X86_64_FRAME_POINTER, 16, false);
	assert_rule(rule.changed[1], REGISTER_CFA, -16, true);
	assert_int_equal(rule_for(EM_X86_64, program, MADE_FUNCTION_BYTES).kind, FRAME_UNLISTED);
	assert_int_equal(rule_for(EM_X86_64, BYTES("\x07\x10"), 0).kind, FRAME_OUTERMOST);
}

static void test_a_prologue_on_arm64(void **state)
{
	/* paciasp; stp x29, x30, [sp, -32]! */
	const struct span program = BYTES("\x44\x2d\x44\x0e\x20\x9d\x04\x9e\x03");
	struct frame_rule rule = rule_for(EM_AARCH64, program, 4);

	(void)state;
	assert_true(rule.kind == FRAME_CALLED && !rule.count && !rule.saves_return_address);
	rule = rule_for(EM_AARCH64, program, 8);
	assert_true(rule.count == 2 && rule.saves_return_address && rule.has_frame_pointer);
	assert_rule(rule.cfa, ARM64_STACK_POINTER, 32, false);
	assert_rule(rule.changed[0], REGISTER_CFA, -24, true);
}

static void test_a_stub_pushes_at_its_eleventh_byte(void **state)
{
	const struct span program = BYTES("\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22");

	(void)state;
	assert_rule(rule_for(EM_X86_64, program, 26).cfa, X86_64_STACK_POINTER, 8, false);
	assert_int_equal(rule_for(EM_X86_64, program, 26).cfa_addend, 0);
	assert_int_equal(rule_for(EM_X86_64, program, 27).cfa_addend, 8);
}

/* libdw would take 1 GB for the first, and 400 MB for the second. */
static void test_entries_that_would_fill_the_memory_are_left_out(void **state)
{
	struct buffer remembering = { 0 };

	(void)state;
	assert_int_equal(rule_for(EM_X86_64, BYTES("\x07\x80\x80\x80\x20"), 0).kind,
			 FRAME_NO_TABLE);
	buffer_add(&remembering, "\x07\xff\x01");
	buffer_repeat(&remembering, '\x0a', 100000);
	assert_int_equal(rule_for(EM_X86_64, buffer_span(&remembering), 0).kind, FRAME_NO_TABLE);
	buffer_free(&remembering);
}

static void test_damage_gives_no_rule_beyond_the_registers(void **state)
{
	uint64_t seed = 5;
	unsigned rules = 0;

	(void)state;
	if (!symbols_can_unwind())
		skip();
	for (unsigned round = 0; round < 3000; round++) {
		const uint16_t machine = round % 2 ? EM_X86_64 : EM_AARCH64;
		struct buffer section = { 0 };

		made_frames_section(&section, machine,
				    BYTES("\x41\x0e\x10\x86\x02\x0a\x43\x0f\x03\x76\x78\x06"
					  "\x10\x06\x02\x76\x00\x09\x03\x0c\x41\x0b"));
		for (unsigned i = 0; i <= round % 3; i++)
			section.bytes[random_below(&seed, section.length)] =
				(char)random_next(&seed);
		rules += made_frames_check(machine, buffer_span(&section));
		buffer_free(&section);
	}
	assert_true(rules > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_prologue_on_x86_64),
		cmocka_unit_test(test_a_prologue_on_arm64),
		cmocka_unit_test(test_a_stub_pushes_at_its_eleventh_byte),
		cmocka_unit_test(test_entries_that_would_fill_the_memory_are_left_out),
		cmocka_unit_test(test_damage_gives_no_rule_beyond_the_registers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
