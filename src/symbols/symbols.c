#include "proctop/symbols/symbols.h"

#include <limits.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "binary.h"
#include "proctop/base/error.h"
#include "proctop/base/utf8.h"

enum {
	MOST_WARNINGS = 100,
	LONGEST_NAME = 2048,
};

static int compare_strings(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* The binary's one copy of the string. NULL when memory runs out. */
static const char *keep(struct binary *binary, const char *string)
{
	char *const *kept = tfind(string, &binary->strings, compare_strings);

	if (kept)
		return *kept;

	char *copy = strdup(string);
	if (copy && tsearch(copy, &binary->strings, compare_strings))
		return copy;
	free(copy);
	return NULL;
}

static const char *keep_clean(struct binary *binary, struct span raw)
{
	char clean[LONGEST_NAME];

	utf8_clean(raw, clean, sizeof clean);
	return keep(binary, clean);
}

static void free_binary(void *item)
{
	struct binary *binary = item;

	table_free(&binary->table);
	unwind_table_free(&binary->unwind);
	free(binary->segments.items);
	tdestroy(binary->strings, free);
	free(binary);
}

static int compare_binaries(const void *left, const void *right)
{
	const struct binary *a = left;
	const struct binary *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->kind == BINARY_GENERATED)
		return COMPARE(a->holders[0].pid, b->holders[0].pid);
	if (a->inode != b->inode)
		return COMPARE(a->inode, b->inode);
	if (a->device != b->device)
		return COMPARE(a->device, b->device);

	const int order = memcmp(a->build_id.bytes, b->build_id.bytes, BUILD_ID_MOST);
	return order ? order : strcmp(a->path, b->path);
}

static struct binary *new_binary(const struct binary *key)
{
	const char *slash = strrchr(key->path, '/');
	struct binary *binary = malloc(sizeof *binary);

	if (!binary)
		return NULL;
	*binary = *key;
	binary->path = keep(binary, key->path);
	binary->name = keep_clean(binary, span_of(slash && slash[1] ? slash + 1 : key->path));
	if (binary->path && binary->name)
		return binary;
	free_binary(binary);
	return NULL;
}

struct symbols *symbols_new(const struct symbols_options *options)
{
	struct symbols *symbols = calloc(1, sizeof *symbols);

	if (!symbols)
		return NULL;
	symbols->options = *options;
	symbols->options.root = string_printf(symbols->root, sizeof symbols->root, "%s",
					      options->root ? options->root : "");
	symbols->options.kernel_release =
		string_printf(symbols->kernel_release, sizeof symbols->kernel_release, "%s",
			      options->kernel_release ? options->kernel_release : "");
	symbols->kernel = new_binary(&(struct binary){ .kind = BINARY_KERNEL, .path = "[kernel]" });
	if (symbols->kernel)
		return symbols;
	free(symbols);
	return NULL;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	for (size_t i = 0; i < symbols->warnings.count; i++)
		free(symbols->warnings.items[i]);
	free(symbols->warnings.items);
	free(symbols->generated.items);
	tdestroy(symbols->binaries, free_binary);
	free_binary(symbols->kernel);
	async_call_drop(symbols->kernel_reading);
	free(symbols);
}

static enum binary_kind kind_of(struct span path)
{
	/* The last two are what .NET and other runtimes map twice, to write and to run. */
	static const char *const anonymous[] = {
		"//anon",     "[anon",		"[heap]", "[stack",
		"/dev/zero",  "/anon_hugepage", "/SYSV",  "/memfd:doublemapper",
		"/memfd:jit",
	};

	for (size_t i = 0; i < ARRAY_SIZE(anonymous); i++)
		if (!path.length || span_strip_prefix(&path, anonymous[i]))
			return BINARY_GENERATED;
	if (span_is(path, "[vdso]"))
		return BINARY_VDSO;
	return path.at[0] == '/' ? BINARY_FILE : BINARY_NAMELESS;
}

static struct binary *add_binary(struct symbols *symbols, const struct binary *key)
{
	struct binary *binary = new_binary(key);

	if (!binary || tsearch(binary, &symbols->binaries, compare_binaries))
		return binary;
	free_binary(binary);
	return NULL;
}

struct binary *symbols_binary(struct symbols *symbols, pid_t pid, const struct mapping *mapping)
{
	const struct holder holder = { pid, mapping->start, mapping->start + mapping->length };
	struct span live_path = mapping->path;
	char path[PATH_MAX];
	struct binary key = {
		.kind = kind_of(mapping->path),
		.path = path,
		.device = mapping->device,
		.inode = mapping->inode,
		.build_id = mapping->build_id,
		.holders = { holder },
	};

	span_strip_suffix(&live_path, " (deleted)");
	span_copy(key.kind == BINARY_GENERATED ? span_of("[jit]") : live_path, path, sizeof path);
	/* 32-bit processes have another one, which only its address gives away. */
	if (key.kind == BINARY_VDSO)
		key.inode = mapping->start > UINT32_MAX;

	struct binary *const *known = tfind(&key, &symbols->binaries, compare_binaries);
	struct binary *binary = known ? *known : add_binary(symbols, &key);
	if (binary)
		binary->holders[1] = holder;
	return binary;
}

struct binary *symbols_kernel(struct symbols *symbols)
{
	return symbols->kernel;
}

void symbols_map_kernel(struct symbols *symbols, const struct mapping *mapping)
{
	struct recorded_kernel *recorded = &symbols->recorded_kernel;
	struct span anchor = mapping->path;

	/* perf puts a symbol's name after this, and its address in place of the offset. */
	if (!span_strip_prefix(&anchor, "[kernel.kallsyms]"))
		return;
	span_copy(anchor, recorded->anchor, sizeof recorded->anchor);
	recorded->anchor_address = mapping->file_offset;
	symbols->kernel->build_id = mapping->build_id;
}

/* True if the table has changed. */
static bool load(struct symbols *symbols, struct binary *binary)
{
	int result = 0;

	if (binary->kind == BINARY_FILE)
		result = file_load(symbols, binary);
	else if (binary->kind == BINARY_VDSO)
		result = vdso_load(symbols, binary);
	else if (binary->kind == BINARY_KERNEL)
		result = kernel_load(symbols, binary);
	else if (binary->kind == BINARY_GENERATED)
		result = jit_map_load(symbols, binary);
	if (result < 0) {
		/* In half a table, a symbol with no size would claim its missing neighbours. */
		table_free(&binary->table);
		symbols_warn(symbols, "no names for %s: %s", binary->path, error_name(result));
	}
	binary->is_loaded = true;
	return result != 0;
}

static void load_once(struct symbols *symbols, struct binary *binary)
{
	if (!binary->is_loaded &&
	    (binary->kind != BINARY_GENERATED || ARRAY_PUSH(&symbols->generated, binary)))
		load(symbols, binary);
}

bool binary_address(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
	for (size_t i = 0; i < binary->segments.count; i++) {
		const struct segment *segment = &binary->segments.items[i];
		const uint64_t within = file_offset - segment->file_offset;

		if (within < segment->length) {
			*address = segment->address + within;
			return true;
		}
	}
	return false;
}

/* Where there is no name, moves the offset to the function's start. */
static const char *find_in_file(const struct binary *binary, uint64_t *file_offset)
{
	uint64_t address;

	if (!binary_address(binary, *file_offset, &address))
		return NULL;

	const char *name = table_find(&binary->table, address);
	const struct unwind_entry *entry =
		name ? NULL : unwind_table_find(&binary->unwind, address);
	if (entry && address - entry->start <= *file_offset)
		*file_offset -= address - entry->start;
	return name;
}

static void name_function(struct symbols *symbols, struct binary *binary, const char *raw,
			  struct function *function)
{
	struct span module = span_of(raw);
	const struct span name = binary->kind == BINARY_KERNEL ? span_word(&module) : module;
	struct buffer readable = { 0 };

	if (binary->kind == BINARY_KERNEL && module.length) {
		const char *module_name = keep_clean(binary, span_trim(module));

		function->binary = module_name ? module_name : binary->name;
	}
	demangle(&symbols->demangler, name, &readable);
	function->name = readable.failed ? NULL : keep_clean(binary, buffer_span(&readable));
	buffer_free(&readable);
}

struct function symbols_find(struct symbols *symbols, struct binary *binary, uint64_t address,
			     uint64_t file_offset)
{
	const bool is_generated = binary->kind == BINARY_GENERATED;
	const bool is_kernel = binary->kind == BINARY_KERNEL;
	struct function function = { NULL, binary->name,
				     is_generated || is_kernel ? address : file_offset };
	const char *raw;

	load_once(symbols, binary);
	if (is_kernel)
		raw = table_find(&binary->table, address + symbols->recorded_kernel.shift);
	else
		raw = is_generated ? table_find(&binary->table, address)
				   : find_in_file(binary, &function.offset);
	if (raw)
		name_function(symbols, binary, raw, &function);
	return function;
}

struct frame_rule symbols_frame_rule(struct symbols *symbols, struct binary *binary,
				     uint64_t file_offset)
{
	uint64_t address;

	load_once(symbols, binary);
	return binary_address(binary, file_offset, &address)
		       ? unwind_table_rule(&binary->unwind, address)
		       : (struct frame_rule){ .kind = FRAME_NO_TABLE };
}

bool symbols_refresh(struct symbols *symbols)
{
	bool has_changed = false;

	for (size_t i = 0; i < symbols->generated.count; i++)
		has_changed |= load(symbols, symbols->generated.items[i]);
	return has_changed;
}

void symbols_warn(struct symbols *symbols, const char *format, ...)
{
	struct error line;
	char raw[sizeof line.text];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(raw, sizeof raw, format, arguments);
	va_end(arguments);
	error_set(&line, "%s", raw);
	for (size_t i = 0; i < symbols->warnings.count; i++)
		if (!strcmp(symbols->warnings.items[i], line.text))
			return;

	char *copy = symbols->warnings.count < MOST_WARNINGS ? strdup(line.text) : NULL;
	if (copy && !ARRAY_PUSH(&symbols->warnings, copy))
		free(copy);
}

const char *symbols_warning(const struct symbols *symbols, size_t index)
{
	return index < symbols->warnings.count ? symbols->warnings.items[index] : NULL;
}
