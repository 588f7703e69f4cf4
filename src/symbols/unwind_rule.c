/* libdw gives its rules as DWARF expressions. Here they become sums, which are quick to apply. */
#include "unwind_table.h"

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

struct expression {
	Dwarf_Op *at;
	size_t left;
};

/* NULL unless the next operation is one from `first` to `last`. */
static const Dwarf_Op *take(struct expression *expression, int first, int last)
{
	if (!expression->left || expression->at->atom < first || expression->at->atom > last)
		return NULL;
	expression->left--;
	return expression->at++;
}

static bool skip(struct expression *expression, int atom)
{
	return take(expression, atom, atom) != NULL;
}

static uint64_t take_addend(struct expression *expression)
{
	const Dwarf_Op *plus = take(expression, DW_OP_plus_uconst, DW_OP_plus_uconst);

	return plus ? plus->number : 0;
}

/* A register or the CFA, plus a constant. */
static bool take_sum(struct expression *expression, struct register_rule *rule)
{
	const bool has_cfa = skip(expression, DW_OP_call_frame_cfa);
	uint64_t base = REGISTER_CFA;
	uint64_t offset = 0;
	const Dwarf_Op *op;

	if ((op = take(expression, DW_OP_breg0, DW_OP_breg31))) {
		base = (uint64_t)op->atom - DW_OP_breg0;
		offset = op->number;
	} else if ((op = take(expression, DW_OP_bregx, DW_OP_bregx))) {
		base = op->number;
		offset = op->number2;
	}
	offset += take_addend(expression);
	rule->base = (uint8_t)base;
	rule->offset = (int32_t)offset;
	return (op ? base < REGISTER_CFA : has_cfa) && rule->offset == (int64_t)offset;
}

/* A stub in x86-64's PLT pushes a word part of the way: the linker adds ((rip & 15) >= N) << 3. */
static int32_t take_stub_s_push(struct expression *expression, uint64_t address)
{
	struct expression rest = *expression;
	const Dwarf_Op *pushed_at;

	if (!skip(&rest, DW_OP_breg16) || !skip(&rest, DW_OP_lit15) || !skip(&rest, DW_OP_and) ||
	    !(pushed_at = take(&rest, DW_OP_lit0, DW_OP_lit15)) || !skip(&rest, DW_OP_ge) ||
	    !skip(&rest, DW_OP_lit3) || !skip(&rest, DW_OP_shl) || !skip(&rest, DW_OP_plus))
		return 0;
	*expression = rest;
	return (int)(address & 15) >= pushed_at->atom - DW_OP_lit0 ? 8 : 0;
}

static bool read_cfa(Dwarf_Frame *frame, uint64_t address, struct frame_rule *rule)
{
	struct expression expression;

	if (dwarf_frame_cfa(frame, &expression.at, &expression.left) ||
	    !take_sum(&expression, &rule->cfa) || rule->cfa.base == REGISTER_CFA)
		return false;
	rule->cfa.is_stored = skip(&expression, DW_OP_deref);
	rule->cfa_addend = rule->cfa.is_stored ? (int32_t)take_addend(&expression)
					       : take_stub_s_push(&expression, address);
	return !expression.left;
}

enum register_fate {
	REGISTER_KEPT,
	REGISTER_CHANGED,
	REGISTER_UNDEFINED,
	REGISTER_UNREADABLE,
};

static enum register_fate read_register(Dwarf_Frame *frame, struct register_rule *rule)
{
	struct expression expression;
	const Dwarf_Op *other;
	Dwarf_Op room[3];

	if (dwarf_frame_register(frame, rule->target, room, &expression.at, &expression.left))
		return REGISTER_UNREADABLE;
	if (!expression.left)
		return expression.at ? REGISTER_UNDEFINED : REGISTER_KEPT;
	if ((other = take(&expression, DW_OP_regx, DW_OP_regx))) {
		rule->base = (uint8_t)other->number;
		return other->number < REGISTER_CFA ? REGISTER_CHANGED : REGISTER_UNREADABLE;
	}
	if (!take_sum(&expression, rule))
		return REGISTER_UNREADABLE;
	rule->is_stored = !skip(&expression, DW_OP_stack_value);
	return expression.left ? REGISTER_UNREADABLE : REGISTER_CHANGED;
}

static enum frame_kind read_frame(Dwarf_Frame *frame, bool is_x86, uint64_t address,
				  struct frame_rule *rule)
{
	const int return_address = is_x86 ? X86_64_RETURN_ADDRESS : ARM64_RETURN_ADDRESS;
	bool is_signal;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != return_address ||
	    !read_cfa(frame, address, rule))
		return FRAME_UNLISTED;
	rule->has_frame_pointer = is_x86 && rule->cfa.base == X86_64_FRAME_POINTER;
	for (int i = 0; i < FRAME_RULE_REGISTERS; i++) {
		struct register_rule one = { .target = (uint8_t)(return_address - i) };
		const enum register_fate fate = read_register(frame, &one);

		if (i == 0 && fate >= REGISTER_UNDEFINED)
			return fate == REGISTER_UNDEFINED ? FRAME_OUTERMOST : FRAME_UNLISTED;
		if (fate != REGISTER_CHANGED || (is_x86 && one.target == X86_64_STACK_POINTER))
			continue;
		rule->changed[rule->count++] = one;
		rule->saves_return_address |= i == 0;
		/* On arm64 the CFA follows the stack pointer even where there is a frame record. */
		rule->has_frame_pointer |= !is_x86 && one.target == ARM64_FRAME_POINTER;
	}
	return is_signal ? FRAME_SIGNAL : FRAME_CALLED;
}

struct frame_rule unwind_table_rule(const struct unwind_table *table, uint64_t address)
{
	struct frame_rule rule = { .kind = FRAME_NO_TABLE };
	Dwarf_Frame *frame;

	if (!table->cfi || (table->machine != EM_X86_64 && table->machine != EM_AARCH64))
		return rule;
	rule.kind = FRAME_UNLISTED;
	if (unwind_table_find(table, address) &&
	    !dwarf_cfi_addrframe(table->cfi, address, &frame)) {
		rule.kind = read_frame(frame, table->machine == EM_X86_64, address, &rule);
		free(frame);
	}
	return rule;
}

#endif
