#include "unwind_table.h"

#include <errno.h>
#include <stdlib.h>

static bool starts_up_to(const void *entry, const void *address)
{
	return ((const struct unwind_entry *)entry)->start <= *(const uint64_t *)address;
}

const struct unwind_entry *unwind_table_find(const struct unwind_table *table, uint64_t address)
{
	const size_t count = ARRAY_BISECT(&table->entries, &address, starts_up_to);

	return count && address < table->entries.items[count - 1].end
		       ? &table->entries.items[count - 1]
		       : NULL;
}

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf_sections.h"

enum {
	LARGEST_TABLE = 128 << 20
};

/* The start of the image. Pairs of a function's and its entry's address follow, then .eh_frame. */
struct image_head {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	struct search_table_head {
		uint8_t version;
		uint8_t encodings[3];
		uint32_t section_address[2]; /* halves, as it is not aligned */
		uint32_t count;
	} table;
};

bool symbols_can_unwind(void)
{
	return true;
}

void unwind_table_free(struct unwind_table *table)
{
	dwarf_cfi_end(table->cfi);
	elf_end(table->elf);
	buffer_free(&table->image);
	free(table->entries.items);
	*table = (struct unwind_table){ 0 };
}

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(((const struct unwind_entry *)left)->start,
		       ((const struct unwind_entry *)right)->start);
}

/*
 * With a search table of our own making, libdw reaches only the entries that were checked. The
 * image also lets the file be closed, and serves static programs, which often lack such a table.
 */
static void make_image(struct unwind_table *table, const GElf_Ehdr *model, struct span section,
		       uint64_t address)
{
	const size_t table_size =
		sizeof(struct search_table_head) + table->entries.count * sizeof(uint64_t[2]);
	struct image_head head = {
		.file = { .e_type = ET_DYN,
			  .e_machine = model->e_machine,
			  .e_version = EV_CURRENT,
			  .e_phoff = offsetof(struct image_head, segment),
			  .e_ehsize = sizeof head.file,
			  .e_phentsize = sizeof head.segment,
			  .e_phnum = 1 },
		.segment = { .p_type = PT_GNU_EH_FRAME,
			     .p_offset = offsetof(struct image_head, table),
			     .p_vaddr = address - table_size,
			     .p_filesz = table_size },
		.table = { 1,
			   { DW_EH_PE_udata8, DW_EH_PE_udata4, DW_EH_PE_udata8 },
			   { (uint32_t)address, (uint32_t)(address >> 32) },
			   (uint32_t)table->entries.count },
	};

	memcpy(head.file.e_ident, model->e_ident, EI_NIDENT);
	buffer_reserve(&table->image, sizeof head + table_size + section.length);
	buffer_add_span(&table->image, (struct span){ (const char *)&head, sizeof head });
	for (size_t i = 0; i < table->entries.count; i++) {
		const uint64_t pair[] = { table->entries.items[i].start,
					  address + table->entries.items[i].offset };

		buffer_add_span(&table->image, (struct span){ (const char *)pair, sizeof pair });
	}
	buffer_add_span(&table->image, section);
}

static bool find_section(Elf *elf, struct elf_section *section)
{
	while (section_next(elf, section))
		if (!strcmp(section->name, ".eh_frame"))
			return section->header.sh_size <= LARGEST_TABLE;
	return false;
}

int unwind_table_read(struct unwind_table *table, const struct elf_file *file)
{
	struct elf_section section = { 0 };
	GElf_Ehdr header;

	if (!gelf_getehdr(file->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB || BYTE_ORDER != LITTLE_ENDIAN ||
	    !find_section(file->elf, &section))
		return 0;

	const struct span bytes = section_bytes(&section);
	const int result = unwind_entries_list(bytes, section.header.sh_addr, &table->entries);
	if (result < 0 || !table->entries.count)
		return result;
	ARRAY_SORT(&table->entries, compare_entries);
	make_image(table, &header, bytes, section.header.sh_addr);
	if (table->image.failed)
		return -ENOMEM;
	table->machine = header.e_machine;
	table->elf = elf_memory(table->image.bytes, table->image.length);
	table->cfi = dwarf_getcfi_elf(table->elf);
	return 0;
}

#else

bool symbols_can_unwind(void)
{
	return false;
}

void unwind_table_free(struct unwind_table *table)
{
	(void)table;
}

int unwind_table_read(struct unwind_table *table, const struct elf_file *file)
{
	(void)table, (void)file;
	return 0;
}

struct frame_rule unwind_table_rule(const struct unwind_table *table, uint64_t address)
{
	(void)table, (void)address;
	return (struct frame_rule){ .kind = FRAME_NO_TABLE };
}

#endif
