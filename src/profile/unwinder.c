#include "unwinder.h"

#include <elf.h>

#include "proctop/base/bytes.h"

/* Above these bits, arm64 may keep a return address's signature. */
#define ARM64_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

enum {
	/* The program counter, beside the registers of a struct frame_rule. */
	REGISTER_PC = REGISTER_COUNT,
	REGISTER_UNUSED,
	REGISTER_SLOTS,

	WORD = sizeof(uint64_t),
};

struct frame_walk {
	struct unwinder *unwinder;
	const struct address_space *space;
	bool is_x86;
	struct stack_walk chain; /* what is left of the kernel's walk along frame pointers */
	size_t user_depth;
	struct code_site *site; /* of the last frame */

	bool has_copy;
	struct span copy; /* of the stack, from `copy_address` up */
	uint64_t copy_address;
	uint64_t registers[REGISTER_SLOTS];
};

static struct code_site *site_at(const struct frame_walk *walk, uint64_t address)
{
	const struct tracker *tracker = walk->unwinder->tracker;
	const struct lookup_key key = { address, walk->space ? walk->space->version : UINT64_MAX };
	struct code_site *site = &walk->unwinder->sites[lookup_hash(key) % UNWINDER_SITES];

	if (lookup_key_equal(site->key, key))
		return site;

	const struct area *area = walk->space ? address_space_area_at(walk->space, address) : NULL;
	*site = (struct code_site){ .key = key, .is_mapped = area != NULL };
	if (area)
		site->rule = symbols_frame_rule(tracker->symbols,
						tracker->images.items[area->image].binary,
						address - area->start + area->file_offset);
	return site;
}

static bool is_full(const struct frame_walk *walk)
{
	/* There is room for a gap, a frame and a last gap. */
	return walk->unwinder->depth + 3 > UNWINDER_DEPTH_LIMIT;
}

static void add_frame(const struct frame_walk *walk, struct unwound_frame frame)
{
	walk->unwinder->frames[walk->unwinder->depth++] = frame;
}

static void add_gap(const struct frame_walk *walk)
{
	add_frame(walk, (struct unwound_frame){ .is_gap = true });
}

static void add_user_frame(struct frame_walk *walk, uint64_t address)
{
	walk->site = site_at(walk, address);
	/* A signal's handler returns to the very start of a function that never called it. */
	address += walk->user_depth && walk->site->rule.kind == FRAME_SIGNAL;
	add_frame(walk, (struct unwound_frame){ .at = { address, CPU_MODE_USER } });
	walk->user_depth++;
}

/* False, with nothing added, where that is no code or there is no room. */
static bool add_caller(struct frame_walk *walk, uint64_t address, bool is_after_gap)
{
	const uint64_t last = walk->site->key.first;

	if (is_full(walk) || !site_at(walk, address)->is_mapped) {
		walk->site = site_at(walk, last); /* the two may share a place */
		return false;
	}
	if (is_after_gap)
		add_gap(walk);
	add_user_frame(walk, address);
	return true;
}

/* A stripped C library has no names for the functions that call main() and a thread's own. */
static void find_role(const struct frame_walk *walk, struct code_site *site)
{
	static const char starters[] =
		" _start _dl_start_user __libc_start_main __libc_start_call_main start_thread "
		"thread_start clone __clone clone3 __clone3 runtime.goexit runtime.goexit.abi0 ";
	static const char *const c_libraries[] = { "libc.so", "libc-2.", "libpthread", "ld-" };
	const struct tracker *tracker = walk->unwinder->tracker;
	const uint64_t address = site->key.first;
	const struct area *area = address_space_area_at(walk->space, address);
	const struct function function =
		symbols_find(tracker->symbols, tracker->images.items[area->image].binary, address,
			     address - area->start + area->file_offset);
	struct span name = span_of(function.name ? function.name : "");
	const struct span unversioned = span_cut(&name, '@');
	char word[64];

	string_printf(word, sizeof word, " %.*s ", SPAN_ARG(unversioned));
	site->role = strstr(starters, word) ? ROLE_STARTER : ROLE_ORDINARY;
	for (size_t i = 0; !function.name && i < ARRAY_SIZE(c_libraries); i++)
		if (!strncmp(function.binary, c_libraries[i], strlen(c_libraries[i])))
			site->role = ROLE_LIKELY_STARTER;
}

/* Frame pointers end in what starts a thread, since that code seldom keeps one. */
static bool has_reached_start(const struct frame_walk *walk)
{
	struct code_site *site = walk->site;

	if (site->rule.kind == FRAME_OUTERMOST)
		return true;
	if (walk->user_depth < 2)
		return false;
	if (site->role == ROLE_NOT_ASKED)
		find_role(walk, site);
	/* A function that has a rule and a caller is where the copy of the stack ran out. */
	return site->role == ROLE_STARTER || (site->role == ROLE_LIKELY_STARTER &&
					      (!walk->has_copy || site->rule.kind < FRAME_CALLED));
}

/* From a function that keeps no frame pointer, the chain leaps over one caller or more. */
static void follow_chain(struct frame_walk *walk)
{
	struct stack_frame next;

	/* After a call that never returns, the return address is in the next function. */
	while (walk->site->rule.kind != FRAME_OUTERMOST && stack_walk_next(&walk->chain, &next) &&
	       add_caller(walk, next.address - 1,
			  walk->site->rule.kind != FRAME_NO_TABLE &&
				  !walk->site->rule.has_frame_pointer))
		continue;
	if (!has_reached_start(walk))
		add_gap(walk);
}

static bool apply(const struct frame_walk *walk, struct register_rule rule, uint64_t *value)
{
	const uint64_t sum = walk->registers[rule.base] + (uint64_t)rule.offset;
	const uint64_t place = sum - walk->copy_address;

	if (!rule.is_stored)
		*value = sum;
	else if (place <= walk->copy.length - WORD)
		memcpy(value, walk->copy.at + place, WORD);
	else
		return false;
	return true;
}

/* Moves the registers to the caller's frame. */
static bool step(struct frame_walk *walk, const struct frame_rule *rule)
{
	uint64_t *registers = walk->registers;
	const int stack_pointer = walk->is_x86 ? X86_64_STACK_POINTER : ARM64_STACK_POINTER;
	uint64_t values[FRAME_RULE_REGISTERS];
	uint64_t cfa;

	if (!apply(walk, rule->cfa, &cfa))
		return false;
	registers[REGISTER_CFA] = cfa += (uint64_t)rule->cfa_addend;
	/* Only the innermost function can have left the stack alone, or have its caller in lr. */
	if (walk->user_depth > 1 ? cfa <= registers[stack_pointer] || !rule->saves_return_address
				 : cfa < registers[stack_pointer])
		return false;
	for (size_t i = 0; i < rule->count; i++) {
		/* In an epilogue the rule still names what has been popped, and is not copied. */
		values[i] = registers[rule->changed[i].target];
		if (!apply(walk, rule->changed[i], &values[i]) && i == 0 &&
		    rule->saves_return_address)
			return false;
	}
	for (size_t i = 0; i < rule->count; i++)
		registers[rule->changed[i].target] = values[i];
	registers[stack_pointer] = cfa;
	registers[REGISTER_PC] = walk->is_x86
					 ? registers[X86_64_RETURN_ADDRESS]
					 : registers[ARM64_RETURN_ADDRESS] & ARM64_ADDRESS_BITS;
	return true;
}

/* The chain serves where the copy ends, as long as it agrees with the unwinding so far. */
static void keep_chain_in_step(struct frame_walk *walk, bool had_frame_pointer)
{
	struct stack_walk ahead = walk->chain;
	struct stack_frame next;

	if (stack_walk_next(&ahead, &next) && next.address == walk->registers[REGISTER_PC])
		walk->chain = ahead;
	else if (had_frame_pointer && walk->user_depth > 1)
		walk->chain.rest.length = 0;
}

/* True if it came to the outermost frame. */
static bool unwind_copy(struct frame_walk *walk)
{
	/* On arm64 a frame record does not tell where the caller's frame begins. */
	static const struct frame_rule by_frame_pointer = {
		.has_frame_pointer = true,
		.saves_return_address = true,
		.cfa = { .base = X86_64_FRAME_POINTER, .offset = 2 * WORD },
		.count = 2,
		.changed = { { X86_64_RETURN_ADDRESS, REGISTER_CFA, true, -WORD },
			     { X86_64_FRAME_POINTER, REGISTER_CFA, true, -2 * WORD } },
	};

	for (enum frame_kind kind; (kind = walk->site->rule.kind) != FRAME_OUTERMOST;) {
		const bool has_rule = kind >= FRAME_CALLED;
		const struct frame_rule *rule = has_rule ? &walk->site->rule : &by_frame_pointer;

		if ((!has_rule && !walk->is_x86) || walk->copy.length < WORD || !step(walk, rule))
			return false;
		if (has_rule && !walk->registers[REGISTER_PC])
			return true;
		keep_chain_in_step(walk, rule->has_frame_pointer);
		if (!add_caller(walk, walk->registers[REGISTER_PC] - (kind != FRAME_SIGNAL),
				kind == FRAME_UNLISTED))
			return false;
	}
	return true;
}

/* From perf's numbers, which on arm64 are DWARF's. */
static int register_of(bool is_x86, unsigned bit)
{
	enum {
		X86_FIRST_UNUSED = 9,
		X86_R8 = 16,
		X86_R15 = 23,
		ARM64_PC = 32
	};
	static const uint8_t of_x86[X86_FIRST_UNUSED] = { 0, 3, 2, 1, 4, 5, 6, 7, REGISTER_PC };

	if (!is_x86)
		return bit < ARM64_PC ? (int)bit : bit == ARM64_PC ? REGISTER_PC : REGISTER_UNUSED;
	if (bit < X86_FIRST_UNUSED)
		return of_x86[bit];
	return bit >= X86_R8 && bit <= X86_R15 ? (int)bit - X86_R8 + 8 : REGISTER_UNUSED;
}

static void load_registers(struct frame_walk *walk, const struct record_sample *sample)
{
	struct bytes words = { sample_registers(sample), false };

	memset(walk->registers, 0, sizeof walk->registers);
	for (uint64_t left = sample->user.register_mask; left; left &= left - 1)
		walk->registers[register_of(walk->is_x86, (unsigned)__builtin_ctzll(left))] =
			bytes_u64(&words);
	walk->copy = sample_stack_copy(sample);
	walk->copy_address =
		walk->registers[walk->is_x86 ? X86_64_STACK_POINTER : ARM64_STACK_POINTER];
}

/* Those before the first in user mode. True, with its address, if there is one. */
static bool add_kernel_frames(struct frame_walk *walk, uint64_t *user_address)
{
	struct stack_frame frame;

	for (int last_mode = -1; stack_walk_next(&walk->chain, &frame);
	     last_mode = (int)frame.mode) {
		if (frame.mode == CPU_MODE_USER) {
			*user_address = frame.address;
			return true;
		}
		frame.address -= (int)frame.mode == last_mode;
		if (!is_full(walk))
			add_frame(walk, (struct unwound_frame){ .at = frame });
	}
	return false;
}

void unwinder_walk(struct unwinder *unwinder, const struct address_space *space,
		   const struct record *record)
{
	uint64_t address = record->sample.address;
	struct frame_walk walk; /* its registers are many, and most samples of a file have none */

	walk.unwinder = unwinder;
	walk.space = space;
	walk.is_x86 = unwinder->machine == EM_X86_64;
	walk.chain = stack_walk_start(record);
	walk.user_depth = 0;
	walk.has_copy = record->sample.user.register_mask &&
			(walk.is_x86 || unwinder->machine == EM_AARCH64);
	unwinder->depth = 0;

	const bool has_user_chain = add_kernel_frames(&walk, &address);
	if (walk.has_copy) {
		load_registers(&walk, &record->sample);
		address = walk.registers[REGISTER_PC];
	} else if (!has_user_chain && record->mode != CPU_MODE_USER) {
		return;
	}
	add_user_frame(&walk, address);
	/* During an exec the registers are the old program's, and the mappings the new one's. */
	if (!walk.site->is_mapped)
		add_gap(&walk);
	else if (!walk.has_copy || !unwind_copy(&walk))
		follow_chain(&walk);
}
