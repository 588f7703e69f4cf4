/* The stubs of the procedure linkage table have no symbols; their relocations say where they go. */
#include "elf_file.h"

#ifdef HAVE_LIBELF

#include <errno.h>
#include <stdlib.h>

#include "elf_sections.h"

enum {
	LONGEST_STUB_NAME = 1024,
	X86_STUB_BYTES = 16,
};

/* An entry of the global offset table, through which a stub jumps. */
struct plt_slot {
	uint64_t address;
	const char *name; /* empty where a resolver within this binary chooses the function */
	uint64_t resolver;
};

struct stubs {
	Elf *elf;
	struct symbol_table *table;
	struct symbol_table found; /* kept apart, as `table` is searched meanwhile */
	ARRAY_OF(struct plt_slot) slots;
};

/* Where stubs follow a header in the order of their relocations. */
static const struct plt_layout {
	GElf_Half machine;
	unsigned int header_bytes;
	unsigned int stub_bytes;
} layouts[] = {
	{ EM_AARCH64, 32, 16 },
	{ 243 /* RISC-V */, 32, 16 },
	{ EM_S390, 32, 32 },
};

static int read_slots(struct stubs *stubs, const struct elf_section *relocations)
{
	const struct elf_section symbols = section_at(stubs->elf, relocations->header.sh_link);
	Elf_Data *entries = section_data(relocations);
	GElf_Rela entry;

	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		struct plt_slot slot = { entry.r_offset, "", (uint64_t)entry.r_addend };
		const int index = (int)GELF_R_SYM(entry.r_info);
		GElf_Sym symbol;

		if (index && gelf_getsym(section_data(&symbols), index, &symbol))
			slot.name =
				section_string(stubs->elf, symbols.header.sh_link, symbol.st_name);
		/* A large program has a million relocations of plain pointers. */
		if ((index || !strcmp(relocations->name, ".rela.plt")) &&
		    !ARRAY_PUSH(&stubs->slots, slot))
			return -ENOMEM;
	}
	return 0;
}

static int add_stub(struct stubs *stubs, const struct plt_slot *slot, uint64_t start,
		    uint64_t length)
{
	const char *target = slot->name[0] ? slot->name : table_find(stubs->table, slot->resolver);
	const struct symbol symbol = { start, start + length, .rank = RANK_LEAST_SIZED };
	char name[LONGEST_STUB_NAME];

	if (!target)
		return 0;
	string_printf(name, sizeof name, "%.*s@plt", (int)(sizeof name - sizeof "@plt"), target);
	return table_add_named(&stubs->found, symbol, span_of(name));
}

static int compare_slots(const void *left, const void *right)
{
	return COMPARE(((const struct plt_slot *)left)->address,
		       ((const struct plt_slot *)right)->address);
}

/* The slot of the stub's "jmp *slot(%rip)", or 0. */
static uint64_t x86_slot(struct span code, uint64_t address)
{
	struct span rest = code;
	int32_t distance;

	span_strip_prefix(&rest, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	span_strip_prefix(&rest, "\xf2");	      /* bnd */
	if (!span_strip_prefix(&rest, "\xff\x25") || rest.length < sizeof distance)
		return 0;
	memcpy(&distance, rest.at, sizeof distance);
	return address + (code.length - rest.length) + sizeof distance +
	       (uint64_t)(int64_t)distance;
}

/* Linkers order these in many ways, so the code itself is asked. */
static int add_x86_stubs(struct stubs *stubs, const struct elf_section *section)
{
	const struct span code = section_bytes(section);
	const size_t step =
		X86_STUB_BYTES / (section->header.sh_entsize == X86_STUB_BYTES / 2 ? 2U : 1U);
	int result = 0;

	ARRAY_SORT(&stubs->slots, compare_slots);
	for (size_t at = 0; !result && at + step <= code.length; at += step) {
		const uint64_t start = section->header.sh_addr + at;
		const struct plt_slot key = { .address = x86_slot(
						      (struct span){ code.at + at, step }, start) };
		const struct plt_slot *slot = ARRAY_FIND(&stubs->slots, &key, compare_slots);

		if (slot)
			result = add_stub(stubs, slot, start, step);
	}
	return result;
}

static int add_ordered_stubs(struct stubs *stubs, const struct elf_section *section,
			     const struct plt_layout *layout)
{
	const uint64_t first = section->header.sh_addr + layout->header_bytes;
	int result = 0;

	/* With any other size the layout is not the one we know, and no name beats a wrong one. */
	if (section->header.sh_size !=
	    layout->header_bytes + stubs->slots.count * layout->stub_bytes)
		return 0;
	for (size_t i = 0; !result && i < stubs->slots.count; i++)
		result = add_stub(stubs, &stubs->slots.items[i], first + i * layout->stub_bytes,
				  layout->stub_bytes);
	return result;
}

static bool find_section(Elf *elf, const char *name, struct elf_section *section)
{
	*section = (struct elf_section){ 0 };
	while (section_next(elf, section))
		if (!strcmp(section->name, name))
			return true;
	return false;
}

static int find_x86_stubs(struct stubs *stubs)
{
	static const char *const homes[] = { ".plt", ".plt.sec", ".plt.got" };
	struct elf_section section;
	int result =
		find_section(stubs->elf, ".rela.dyn", &section) ? read_slots(stubs, &section) : 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(homes); i++)
		if (find_section(stubs->elf, homes[i], &section))
			result = add_x86_stubs(stubs, &section);
	return result;
}

static int find_stubs(struct stubs *stubs)
{
	struct elf_section section;
	GElf_Ehdr header;
	const int result =
		find_section(stubs->elf, ".rela.plt", &section) ? read_slots(stubs, &section) : 0;

	if (result < 0 || !gelf_getehdr(stubs->elf, &header))
		return result;
	if (header.e_machine == EM_X86_64)
		return find_x86_stubs(stubs);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].machine == header.e_machine &&
		    find_section(stubs->elf, ".plt", &section))
			return add_ordered_stubs(stubs, &section, &layouts[i]);
	return 0;
}

int elf_file_read_stubs(const struct elf_file *file, struct symbol_table *table)
{
	struct stubs stubs = { .elf = file->elf, .table = table };
	int result = find_stubs(&stubs);

	for (size_t i = 0; !result && i < stubs.found.symbols.count; i++) {
		const struct symbol stub = stubs.found.symbols.items[i];

		result = table_add_named(table, stub, span_of(stubs.found.names.bytes + stub.name));
	}
	table_seal(table);
	table_free(&stubs.found);
	free(stubs.slots.items);
	return result;
}

#endif
