/*
 * libdw takes gigabytes for a register with a high number, and a copy of all registers for each
 * remembered state. Any user can make such a binary, so each entry is checked before libdw sees it.
 */
#include "unwind_table.h"

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>

#include "proctop/base/bytes.h"

enum {
	MOST_ENTRIES = 4 << 20,
	LONGEST_ENTRY = 256 * 1024,
	LONGEST_COMMON_ENTRY = 256,
	LONGEST_EXPRESSION = 128,
	HIGHEST_REGISTER = 255,
	MOST_REMEMBERED = 32,

	PRIMARY_OPCODE = 0xc0,
	POINTER_FORMAT = 0x0f,
};

/* What the entries that name one common information entry (CIE) need of it. */
struct common_entry {
	Dwarf_Off offset;
	bool is_safe;
	bool has_augmentation;
	uint8_t encoding; /* of addresses */
};

static uint8_t take_byte(struct bytes *bytes)
{
	uint8_t byte = 0;

	bytes_copy(bytes, &byte, sizeof byte);
	return byte;
}

/* LEB128. A number above `most` counts as an overrun. */
static uint64_t take_number(struct bytes *bytes, uint64_t most)
{
	uint64_t number = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = take_byte(bytes);
		number |= (uint64_t)(byte & 0x7f) << shift;
	}
	bytes->overran |= byte & 0x80 || number > most;
	return number;
}

static uint64_t take_pointer(struct bytes *bytes, uint8_t encoding)
{
	switch (encoding & POINTER_FORMAT) {
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)bytes_u32(bytes);
	case DW_EH_PE_udata4:
		return bytes_u32(bytes);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return bytes_u64(bytes);
	default:
		bytes->overran = true;
		return 0;
	}
}

/* Each letter is a register, a number, an expression or a byte. NULL for an unknown opcode. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "b",
		[DW_CFA_advance_loc2] = "bb",
		[DW_CFA_advance_loc4] = "bbbb",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "e",
		[DW_CFA_expression] = "re",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "re",
		[DW_CFA_GNU_window_save] = "", /* on arm64, the return address is signed */
		[DW_CFA_GNU_args_size] = "n",
	};

	if (opcode & PRIMARY_OPCODE)
		return (opcode & PRIMARY_OPCODE) == DW_CFA_offset ? "n" : "";
	return opcode < ARRAY_SIZE(operands) ? operands[opcode] : NULL;
}

static bool is_safe_program(struct bytes program)
{
	int remembered = 0;

	while (program.rest.length && !program.overran) {
		const uint8_t opcode = take_byte(&program);
		const char *operand = operands_of(opcode);

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operand || remembered < 0 || remembered > MOST_REMEMBERED)
			return false;
		for (; *operand; operand++) {
			if (*operand == 'b')
				take_byte(&program);
			else if (*operand == 'e')
				bytes_take(&program, take_number(&program, LONGEST_EXPRESSION));
			else
				take_number(&program,
					    *operand == 'r' ? HIGHEST_REGISTER : UINT64_MAX);
		}
	}
	return !program.overran;
}

static struct bytes bytes_between(const uint8_t *start, const uint8_t *end, size_t most)
{
	const bool fits = start <= end && (size_t)(end - start) <= most;

	return (struct bytes){ { (const char *)start, fits ? (size_t)(end - start) : 0 }, !fits };
}

/* The letters that have data come in this order, and those without follow. */
static bool read_augmentation(const Dwarf_CIE *cie, struct common_entry *common)
{
	struct bytes data = { { (const char *)cie->augmentation_data, cie->augmentation_data_size },
			      false };
	struct span letters = span_of(cie->augmentation);

	common->has_augmentation = span_strip_prefix(&letters, "z");
	if (!common->has_augmentation)
		return !letters.length;
	if (span_strip_prefix(&letters, "P")) {
		const uint8_t encoding = take_byte(&data);

		data.overran |= (encoding & DW_EH_PE_aligned) == DW_EH_PE_aligned;
		take_pointer(&data, encoding);
	}
	if (span_strip_prefix(&letters, "L"))
		take_byte(&data);
	if (span_strip_prefix(&letters, "R"))
		common->encoding = take_byte(&data);
	return !data.overran && strspn(letters.at, "SBG") == letters.length;
}

static int next_entry(Elf_Data *section, Dwarf_Off offset, Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
	static const unsigned char identity[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};

	return dwarf_next_cfi(identity, section, true, offset, next, entry);
}

static struct common_entry read_common_entry(const Elf_Data *section, Dwarf_Off offset)
{
	struct common_entry common = { .offset = offset, .encoding = DW_EH_PE_absptr };
	Elf_Data window = *section;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (offset >= section->d_size)
		return common;
	window.d_size = MIN(window.d_size, offset + LONGEST_COMMON_ENTRY);
	common.is_safe = next_entry(&window, offset, &next, &entry) == 0 &&
			 dwarf_cfi_cie_p(&entry) && read_augmentation(&entry.cie, &common) &&
			 is_safe_program(bytes_between(entry.cie.initial_instructions,
						       entry.cie.initial_instructions_end,
						       LONGEST_COMMON_ENTRY));
	return common;
}

/* `address` is that of the entry's first field. */
static bool read_entry(const Dwarf_FDE *fde, const struct common_entry *common, uint64_t address,
		       struct unwind_entry *entry)
{
	struct bytes body = bytes_between(fde->start, fde->end, LONGEST_ENTRY);
	const int relative_to = common->encoding & ~POINTER_FORMAT;

	entry->start = take_pointer(&body, common->encoding) + (relative_to ? address : 0);
	entry->end = entry->start + take_pointer(&body, common->encoding);
	if (common->has_augmentation)
		bytes_take(&body, take_number(&body, LONGEST_ENTRY));
	return common->is_safe && (!relative_to || relative_to == DW_EH_PE_pcrel) &&
	       entry->start < entry->end && is_safe_program(body);
}

int unwind_entries_list(struct span section, uint64_t address, unwind_entry_array *entries)
{
	Elf_Data data = { .d_size = section.length };
	struct common_entry common = { .offset = UINT64_MAX };
	Dwarf_CFI_Entry raw;
	Dwarf_Off next;

	/* libdw only reads through this pointer, which its type does not say. */
	memcpy(&data.d_buf, &section.at, sizeof data.d_buf);
	for (Dwarf_Off offset = 0; offset < section.length && entries->count < MOST_ENTRIES &&
				   next_entry(&data, offset, &next, &raw) == 0;
	     offset = next) {
		struct unwind_entry entry = { .offset = offset };

		if (dwarf_cfi_cie_p(&raw))
			continue;
		if (raw.fde.CIE_pointer != common.offset)
			common = read_common_entry(&data, raw.fde.CIE_pointer);
		if (read_entry(&raw.fde, &common,
			       address + (uint64_t)((const char *)raw.fde.start - section.at),
			       &entry) &&
		    !ARRAY_PUSH(entries, entry))
			return -ENOMEM;
	}
	return 0;
}

#endif
