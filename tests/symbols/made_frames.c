#include "made_frames.h"

#include "support/test.h"

enum {
	SECTION_ADDRESS = 0x3000
};

static void add_word(struct buffer *out, size_t number)
{
	buffer_add_span(out, (struct span){ (const char *)&(uint32_t){ (uint32_t)number }, 4 });
}

void made_frames_section(struct buffer *out, uint16_t machine, struct span program)
{
	/* Version, augmentation, the two factors, return address, encoding, and the first rules. */
	static const char of_x86[] = "\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0";
	static const char of_arm[] = "\1zR\0\1\x78\x1e\1\x1b\x0c\x1f\0\0\0\0";

	add_word(out, 4 + sizeof of_x86);
	add_word(out, 0);
	buffer_add_span(out,
			(struct span){ machine == EM_X86_64 ? of_x86 : of_arm, sizeof of_x86 });
	add_word(out, 13 + program.length);
	add_word(out, out->length);
	add_word(out, MADE_FUNCTION - SECTION_ADDRESS - out->length);
	add_word(out, MADE_FUNCTION_BYTES);
	buffer_repeat(out, '\0', 1);
	buffer_add_span(out, program);
}

void made_frames_read(struct unwind_table *table, uint16_t machine, struct span section)
{
	const struct head {
		Elf64_Ehdr file;
		Elf64_Shdr sections[3];
		char names[16];
	} head = {
		{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  ET_DYN,
		  machine,
		  EV_CURRENT,
		  .e_shoff = offsetof(struct head, sections),
		  .e_shentsize = sizeof(Elf64_Shdr),
		  .e_shnum = 3,
		  .e_shstrndx = 1 },
		{ [1] = { .sh_type = SHT_STRTAB,
			  .sh_offset = offsetof(struct head, names),
			  .sh_size = 16 },
		  [2] = { 1, SHT_PROGBITS, .sh_addr = SECTION_ADDRESS, .sh_offset = sizeof head,
			  .sh_size = section.length } },
		"\0.eh_frame",
	};
	struct buffer image = { 0 };
	struct elf_file file;

	buffer_add_span(&image, (struct span){ (const char *)&head, sizeof head });
	buffer_add_span(&image, section);
	if (elf_file_open_image(&file, &image) == 0)
		assert_int_equal(unwind_table_read(table, &file), 0);
	elf_file_close(&file);
	buffer_free(&image);
}

unsigned made_frames_check(uint16_t machine, struct span section)
{
	struct unwind_table table = { 0 };
	unsigned rules = 0;

	made_frames_read(&table, machine, section);
	for (size_t i = 0; i < 8 * table.entries.count; i++) {
		const struct frame_rule rule =
			unwind_table_rule(&table, table.entries.items[i / 8].start + i % 8);

		if (rule.kind < FRAME_CALLED)
			continue;
		rules++;
		assert_true(rule.cfa.base < REGISTER_CFA && rule.count <= FRAME_RULE_REGISTERS);
		for (size_t j = 0; j < rule.count; j++)
			assert_true(rule.changed[j].base < REGISTER_COUNT &&
				    rule.changed[j].target < REGISTER_CFA);
	}
	unwind_table_free(&table);
	return rules;
}
