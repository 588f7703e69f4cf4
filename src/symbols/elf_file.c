#include "elf_file.h"

#include <errno.h>

#include "proctop/base/file.h"

#ifdef HAVE_LIBELF

#include "elf_sections.h"
#include "paths.h"

enum {
	LONGEST_RANKED_NAME = 255,
};

/* A name, padding to four bytes, and a checksum. */
static void read_debug_link(struct elf_file *file, struct span bytes)
{
	struct span rest = bytes;
	const struct span name = span_cut(&rest, '\0');
	const size_t crc_at = roundup(name.length + 1, sizeof file->debug_link_crc);

	if (span_has(name, '/') || name.length >= sizeof file->debug_link ||
	    crc_at + sizeof file->debug_link_crc > bytes.length)
		return;
	span_copy(name, file->debug_link, sizeof file->debug_link);
	memcpy(&file->debug_link_crc, bytes.at + crc_at, sizeof file->debug_link_crc);
}

static int scan_sections(struct elf_file *file)
{
	struct elf_section section = { 0 };

	if (elf_kind(file->elf) != ELF_K_ELF)
		return -ENOEXEC;
	while (section_next(file->elf, &section)) {
		if (section.header.sh_type == SHT_NOTE && !file->build_id.length)
			file->build_id = build_id_in_notes(section_bytes(&section));
		else if (section.header.sh_type == SHT_SYMTAB)
			file->has_full_table = true;
		else if (!strcmp(section.name, ".gnu_debuglink"))
			read_debug_link(file, section_bytes(&section));
		else if (!strcmp(section.name, ".debug_line") ||
			 !strcmp(section.name, ".zdebug_line"))
			file->has_lines = true;
	}
	return 0;
}

int elf_file_open(struct elf_file *file, int fd)
{
	elf_version(EV_CURRENT);
	/* Not mapped: the file's owner could cut it short under us. */
	*file = (struct elf_file){ .fd = fd, .elf = elf_begin(fd, ELF_C_READ, NULL) };
	return scan_sections(file);
}

int elf_file_open_image(struct elf_file *file, struct buffer *image)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .fd = -1, .elf = elf_memory(image->bytes, image->length) };
	return scan_sections(file);
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	file_close(file->fd);
	*file = (struct elf_file){ .fd = -1 };
}

int elf_file_read_segments(const struct elf_file *file, segment_array *segments)
{
	GElf_Phdr header;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(file->elf, i, &header); i++) {
		const struct segment segment = { header.p_offset, header.p_filesz, header.p_vaddr };

		if (header.p_type == PT_LOAD && !ARRAY_PUSH(segments, segment))
			return -ENOMEM;
	}
	return 0;
}

/* Of several names for one function, prefers the one that perf shows. */
static uint32_t rank_of(const GElf_Sym *symbol, const char *name)
{
	const uint32_t length = (uint32_t)strnlen(name, LONGEST_RANKED_NAME);
	const int binding = GELF_ST_BIND(symbol->st_info);
	const uint32_t strength = binding == STB_GLOBAL ? 2 : binding != STB_WEAK;
	uint32_t underscores = 0;

	while (underscores < length && name[underscores] == '_')
		underscores++;
	return (symbol->st_size ? RANK_LEAST_SIZED : 0) | strength << 16 |
	       (LONGEST_RANKED_NAME - underscores) << 8 | length;
}

/* False for what is not code. Hand-written assembly often has neither types nor sizes. */
static bool find_range(Elf *elf, const GElf_Sym *entry, const char *name, struct symbol *symbol)
{
	const int type = GELF_ST_TYPE(entry->st_info);
	GElf_Shdr section;

	/* On Arm and RISC-V, "$x" and the like only say what kind of bytes follow. */
	if (!name[0] || (type == STT_NOTYPE && name[0] == '$') ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return false;
	symbol->start = entry->st_value;
	symbol->end = entry->st_size ? entry->st_value + entry->st_size
				     : section.sh_addr + section.sh_size;
	return true;
}

static int read_symbol_section(Elf *elf, const struct elf_section *section,
			       struct symbol_table *table)
{
	const struct elf_section strings = section_at(elf, section->header.sh_link);
	const struct span names = section_bytes(&strings);
	const int base = table_add_names(table, names);
	Elf_Data *entries = section_data(section);
	int result = MIN(base, 0);
	GElf_Sym entry;

	for (int i = 0; !result && gelf_getsym(entries, i, &entry); i++) {
		struct symbol symbol = { .name = (uint32_t)base + entry.st_name };

		if (entry.st_name >= names.length)
			continue;

		const char *name = table->names.bytes + symbol.name;
		symbol.rank = rank_of(&entry, name);
		if (find_range(elf, &entry, name, &symbol))
			result = table_add(table, symbol);
	}
	return result;
}

int elf_file_read_functions(const struct elf_file *file, struct symbol_table *table)
{
	const GElf_Word wanted = file->has_full_table ? SHT_SYMTAB : SHT_DYNSYM;
	struct elf_section section = { 0 };

	while (section_next(file->elf, &section))
		if (section.header.sh_type == wanted)
			return read_symbol_section(file->elf, &section, table);
	return 0;
}

#else

int elf_file_open(struct elf_file *file, int fd)
{
	*file = (struct elf_file){ .fd = fd };
	return -ENOSYS;
}

int elf_file_open_image(struct elf_file *file, struct buffer *image)
{
	(void)image;
	return elf_file_open(file, -1);
}

void elf_file_close(struct elf_file *file)
{
	file_close(file->fd);
	file->fd = -1;
}

int elf_file_read_segments(const struct elf_file *file, segment_array *segments)
{
	(void)file, (void)segments;
	return -ENOSYS;
}

int elf_file_read_functions(const struct elf_file *file, struct symbol_table *table)
{
	(void)file, (void)table;
	return -ENOSYS;
}

int elf_file_read_stubs(const struct elf_file *file, struct symbol_table *table)
{
	(void)file, (void)table;
	return -ENOSYS;
}

#endif
