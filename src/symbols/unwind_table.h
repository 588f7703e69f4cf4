/* A binary's .eh_frame: where its functions begin, and how to leave them. It needs libdw. */
#pragma once

#include "elf_file.h"
#include "proctop/symbols/frame_rule.h"

/* A frame description entry (FDE): the rules of one function. */
struct unwind_entry {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* in the section */
};

typedef ARRAY_OF(struct unwind_entry) unwind_entry_array;

/* All zeros is an empty one. */
struct unwind_table {
	unwind_entry_array entries; /* by their start */
	struct buffer image;	    /* an ELF file that holds these entries and nothing else */
	struct Elf *elf;
	struct Dwarf_CFI_s *cfi;
	uint16_t machine;
};

/* unwind_table.c */
/* A binary that has no usable table leaves it empty, which is no failure. */
int unwind_table_read(struct unwind_table *table, const struct elf_file *file);
void unwind_table_free(struct unwind_table *table);
/* NULL for an address in no function. */
const struct unwind_entry *unwind_table_find(const struct unwind_table *table, uint64_t address);

/* unwind_rule.c */
struct frame_rule unwind_table_rule(const struct unwind_table *table, uint64_t address);

/* unwind_entries.c */
/* Adds those entries of a 64-bit .eh_frame that are safe to give to libdw. */
int unwind_entries_list(struct span section, uint64_t address, unwind_entry_array *entries);
