/* Tables, and the kernel's and JIT compilers' lists, in a made-up root. ELF is tested end to end.
 */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/file.h"
#include "proctop/symbols/symbols.h"

#include "support/random.h"
#include "support/test.h"
#include "support/tree.h"
#include "symbols/demangle.h"
#include "symbols/table.h"

#define TEXT UINT64_C(0xffffffff81000000)

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000100 t __do_sys_read\n"
			       "ffffffff81000100 T __x64_sys_read\n"
			       "ffffffff81000200 T schedule\n"
			       "ffffffff82000000 D jiffies\n"
			       "ffffffffc0001000 t ext4_map_blocks\t[ext4]\n";

static void assert_name(const char *name, const char *expected)
{
	assert_string_equal(name ? name : "(none)", expected ? expected : "(none)");
}

static void assert_warns(const struct symbols *symbols, const char *words)
{
	const char *warning = symbols_warning(symbols, 0);

	if (!warning || !strstr(warning, words))
		fail_msg("\"%s\" lacks \"%s\"", warning ? warning : "", words);
	assert_null(symbols_warning(symbols, 1));
}

static void add(struct symbol_table *table, uint64_t start, uint64_t end, uint32_t rank,
		const char *name)
{
	assert_int_equal(
		table_add_named(table, (struct symbol){ start, end, .rank = rank }, span_of(name)),
		0);
}

static void table_knows_gaps_labels_aliases_and_nesting(void **state)
{
	struct symbol_table table = { 0 };

	(void)state;
	add(&table, 500, 900, 0, "label");
	add(&table, 100, 200, RANK_LEAST_SIZED + 1, "outer");
	add(&table, 100, 200, RANK_LEAST_SIZED, "__outer");
	add(&table, 120, 130, RANK_LEAST_SIZED, "inner");
	add(&table, 150, 900, 0, "loop");
	add(&table, 600, 610, RANK_LEAST_SIZED, "last");
	table_seal(&table);
	assert_name(table_find(&table, 99), NULL);
	assert_name(table_find(&table, 100), "outer");
	assert_name(table_find(&table, 129), "inner");
	assert_name(table_find(&table, 130), "outer");
	assert_name(table_find(&table, 199), "outer");
	assert_name(table_find(&table, 200), NULL);
	assert_name(table_find(&table, 599), "label");
	assert_name(table_find(&table, 610), NULL);
	table_free(&table);
}

static void name_that_would_fill_the_memory_stays_mangled(void **state)
{
	struct demangler demangler = { 0 };
	struct buffer out = { 0 };
	char name[512] = "_Z1f1A1BIS_S_E";

	(void)state;
	demangle(&demangler, span_of(name), &out);
	assert_span_equal(buffer_span(&out), "f(A, B<A, A>)");

	/* Each further parameter is B<P, P>, where P is the one before. */
	for (const char *digit = "123456789ABCDEFGHIJKLMN"; *digit; digit++)
		string_append(name, sizeof name, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_clear(&out);
	demangle(&demangler, span_of(name), &out);
	assert_int_equal(out.length, strlen(name));
	buffer_free(&out);
}

static struct function in_kernel(struct symbols *symbols, uint64_t address)
{
	return symbols_find(symbols, symbols_kernel(symbols), address, 0);
}

static void running_kernel_and_its_modules(void **state)
{
	const struct tree *tree = *state;
	struct symbols *symbols =
		symbols_new(&(struct symbols_options){ true, .root = tree->root });

	tree_write(tree, kallsyms, "proc/kallsyms");
	assert_name(in_kernel(symbols, TEXT + 0x1ff).name, "__x64_sys_read");
	assert_string_equal(in_kernel(symbols, TEXT + 0x200).binary, "[kernel]");
	assert_name(in_kernel(symbols, 0xffffffffc0001010).name, "ext4_map_blocks");
	assert_string_equal(in_kernel(symbols, 0xffffffffc0001010).binary, "[ext4]");
	assert_name(in_kernel(symbols, 0xffffffffa0000000).name, NULL);
	assert_null(symbols_warning(symbols, 0));
	symbols_free(symbols);
}

static void kernel_can_be_read_ahead_and_left_unasked(void **state)
{
	const struct tree *tree = *state;

	tree_write(tree, kallsyms, "proc/kallsyms");
	for (int asks = 0; asks < 2; asks++) {
		struct symbols *symbols =
			symbols_new(&(struct symbols_options){ true, .root = tree->root });

		assert_true(symbols_kernel_is_loading(symbols));
		if (asks)
			assert_name(in_kernel(symbols, TEXT + 0x200).name, "schedule");
		while (symbols_kernel_is_loading(symbols))
			usleep(1000);
		symbols_free(symbols);
	}
}

static void hidden_addresses_give_no_names(void **state)
{
	const struct tree *tree = *state;
	struct symbols *symbols =
		symbols_new(&(struct symbols_options){ true, .root = tree->root });

	tree_write(tree, "0000000000000000 T _text\n0000000000000000 T schedule\n",
		   "proc/kallsyms");
	assert_name(in_kernel(symbols, TEXT).name, NULL);
	assert_int_equal(in_kernel(symbols, TEXT).offset, TEXT);
	assert_warns(symbols, "kptr_restrict");
	symbols_free(symbols);
}

/* The running kernel has the build id "abcd". */
static struct symbols *recorded_on(const struct tree *tree, const char *build_id,
				   const char *release, uint64_t text)
{
	const struct {
		Elf32_Nhdr header;
		char bytes[8];
	} note = { { 4, 4, NT_GNU_BUILD_ID }, { 'G', 'N', 'U', 0, 'a', 'b', 'c', 'd' } };
	struct symbols *symbols = symbols_new(
		&(struct symbols_options){ .kernel_release = release, .root = tree->root });

	tree_write(tree, kallsyms, "proc/kallsyms");
	tree_write_span(tree, (struct span){ (const char *)&note, sizeof note },
			"sys/kernel/notes");
	symbols_map_kernel(symbols, &(struct mapping){ .file_offset = text,
						       .build_id = build_id_of(span_of(build_id)),
						       .path = span_of("[kernel.kallsyms]_text") });
	return symbols;
}

static void recorded_kernel_is_named_only_if_it_is_this_one(void **state)
{
	const uint64_t moved = TEXT + 0x5000000;
	struct symbols *symbols = recorded_on(*state, "abcd", NULL, moved);

	assert_name(in_kernel(symbols, moved + 0x210).name, "schedule");
	assert_name(in_kernel(symbols, 0xffffffffc5001010).name, NULL);
	symbols_free(symbols);

	symbols = recorded_on(*state, "abce", NULL, TEXT);
	assert_name(in_kernel(symbols, TEXT + 0x210).name, NULL);
	assert_warns(symbols, "build id 61626364, not the recorded 61626365");
	symbols_free(symbols);

	symbols = recorded_on(*state, "", "2.6.32", TEXT);
	assert_name(in_kernel(symbols, TEXT + 0x210).name, NULL);
	assert_warns(symbols, "2.6.32");
	symbols_free(symbols);

	/* A killed recording has only the address to go by. */
	symbols = recorded_on(*state, "", NULL, TEXT);
	assert_name(in_kernel(symbols, TEXT + 0x210).name, "schedule");
	symbols_free(symbols);

	symbols = recorded_on(*state, "", NULL, moved);
	assert_name(in_kernel(symbols, moved + 0x210).name, NULL);
	assert_warns(symbols, "does not say");
	symbols_free(symbols);
}

static const char *generated(struct symbols *symbols, uint64_t address)
{
	struct binary *binary =
		symbols_binary(symbols, 40, &(struct mapping){ .path = span_of("//anon") });

	return symbols_find(symbols, binary, address, 0).name;
}

static void append(const struct tree *tree, const char *text)
{
	const int fd = openat(tree->fd, "tmp/perf-40.map", O_WRONLY | O_APPEND | O_CLOEXEC);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static void jit_map_is_followed_as_it_grows(void **state)
{
	const struct tree *tree = *state;
	struct symbols *symbols =
		symbols_new(&(struct symbols_options){ true, .root = tree->root });

	assert_name(generated(symbols, 0x1000), NULL);
	assert_false(symbols_refresh(symbols));
	tree_write(tree, "0x1010 0x10 void a.B::old(int, int)\nnonsense\n2000 10 \033[2J\n",
		   "tmp/perf-40.map");
	assert_true(symbols_refresh(symbols));
	assert_false(symbols_refresh(symbols));

	const char *old = generated(symbols, 0x1010);
	assert_ptr_equal(generated(symbols, 0x101f), old);
	assert_name(generated(symbols, 0x2000), "\xef\xbf\xbd[2J");

	append(tree, "1000 100 replace");
	assert_true(symbols_refresh(symbols));
	append(tree, "ment\n");
	assert_true(symbols_refresh(symbols));
	append(tree, "3000 10 third\n");
	assert_true(symbols_refresh(symbols));
	assert_name(generated(symbols, 0x1010), "replacement");
	assert_name(generated(symbols, 0x3000), "third");
	assert_name(old, "void a.B::old(int, int)");
	assert_null(symbols_warning(symbols, 0));
	symbols_free(symbols);
}

static void jit_map_in_a_container_has_the_inner_pid(void **state)
{
	const struct tree *tree = *state;
	struct symbols *symbols =
		symbols_new(&(struct symbols_options){ true, .root = tree->root });

	tree_write(tree, "Name:\tnode\nUid:\t9\t9\t9\t9\nNSpid:\t40\t1\n", "proc/40/status");
	tree_write(tree, "1000 10 inside\n", "proc/40/root/tmp/perf-1.map");
	tree_write(tree, "1000 10 outside\n", "tmp/perf-40.map");
	assert_name(generated(symbols, 0x1000), "inside");
	symbols_free(symbols);
}

static void assert_map_refused(const struct tree *tree, const char *why)
{
	struct symbols *symbols = symbols_new(&(struct symbols_options){ .root = tree->root });

	assert_name(generated(symbols, 0x1000), NULL);
	assert_false(symbols_refresh(symbols));
	assert_warns(symbols, why);
	symbols_free(symbols);
	tree_remove(tree, "tmp/perf-40.map");
}

static void jit_map_that_others_could_plant_is_refused(void **state)
{
	const struct tree *tree = *state;

	tree_write(tree, "1000 10 secret\n", "secret");
	tree_symlink(tree, "../secret", "tmp/perf-40.map");
	assert_map_refused(tree, "not a regular file");
	tree_fifo(tree, "tmp/perf-40.map");
	assert_map_refused(tree, "not a regular file");
	assert_int_equal(linkat(tree->fd, "secret", tree->fd, "tmp/perf-40.map", 0), 0);
	assert_map_refused(tree, "a link");
	tree_write(tree, "1000 10 forged\n", "tmp/perf-40.map");
	assert_int_equal(fchmodat(tree->fd, "tmp/perf-40.map", 0666, 0), 0);
	assert_map_refused(tree, "anyone may write");
}

static void path_of_a_fifo_is_not_opened(void **state)
{
	const struct tree *tree = *state;
	struct symbols *symbols = symbols_new(&(struct symbols_options){ .root = tree->root });
	char path[PATH_MAX];

	tree_fifo(tree, "program");
	string_printf(path, sizeof path, "%s/program (deleted)", tree->root);

	struct binary *binary =
		symbols_binary(symbols, 40, &(struct mapping){ .path = span_of(path) });
	const struct function function = symbols_find(symbols, binary, 0x5010, 0x10);
	assert_name(function.name, NULL);
	assert_string_equal(function.binary, "program");
	assert_int_equal(function.offset, 0x10);
	assert_warns(symbols, "not a regular file");
	symbols_free(symbols);
}

/* A real program, with bytes changed where the headers and tables are. */
static void damaged_elf_is_survived(void **state)
{
	const struct tree *tree = *state;
	struct buffer image = { 0 };
	char path[PATH_MAX];
	uint64_t seed = 3;

	assert_int_equal(file_read(AT_FDCWD, "/bin/true", 1 << 26, &image), 0);
	string_printf(path, sizeof path, "%s/program", tree->root);
	for (unsigned round = 0; round < 300; round++) {
		struct symbols *symbols =
			symbols_new(&(struct symbols_options){ .root = tree->root });
		struct buffer damaged = { 0 };

		buffer_add_span(&damaged, buffer_span(&image));
		for (unsigned i = 0; i < 20; i++) {
			const size_t at = random_below(&seed, 4096) % damaged.length;

			damaged.bytes[i % 2 ? at : damaged.length - 1 - at / 2] =
				(char)random_next(&seed);
		}
		tree_write_span(tree, buffer_span(&damaged), "program");

		struct binary *binary =
			symbols_binary(symbols, 40, &(struct mapping){ .path = span_of(path) });
		for (uint64_t offset = 0; offset < MIN(image.length, 65536); offset += 64)
			assert_in_range(symbols_find(symbols, binary, 0, offset).offset, 0, offset);
		symbols_free(symbols);
		buffer_free(&damaged);
	}
	buffer_free(&image);
}

#define WITH_TREE(test) cmocka_unit_test_setup_teardown(test, tree_setup, tree_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_knows_gaps_labels_aliases_and_nesting),
		cmocka_unit_test(name_that_would_fill_the_memory_stays_mangled),
		WITH_TREE(running_kernel_and_its_modules),
		WITH_TREE(kernel_can_be_read_ahead_and_left_unasked),
		WITH_TREE(hidden_addresses_give_no_names),
		WITH_TREE(recorded_kernel_is_named_only_if_it_is_this_one),
		WITH_TREE(jit_map_is_followed_as_it_grows),
		WITH_TREE(jit_map_in_a_container_has_the_inner_pid),
		WITH_TREE(jit_map_that_others_could_plant_is_refused),
		WITH_TREE(path_of_a_fifo_is_not_opened),
		WITH_TREE(damaged_elf_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
