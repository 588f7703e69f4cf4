/* The running kernel's names, from kallsyms, if it is the one that was sampled. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "binary.h"
#include "paths.h"
#include "proctop/base/file.h"

enum {
	MOST_NOTE_BYTES = 65536,
	/* kallsyms has no sizes. Beyond this is code that it does not list. */
	LONGEST_FUNCTION = 256 * 1024,
};

bool kernel_may_be_running(const struct symbols *symbols)
{
	struct utsname running;

	return !symbols->kernel_release[0] ||
	       (!uname(&running) && !strcmp(running.release, symbols->kernel_release));
}

static struct build_id running_build_id(const struct symbols *symbols)
{
	char path[sizeof symbols->root + 32];
	struct buffer notes = { 0 };

	string_printf(path, sizeof path, "%s/sys/kernel/notes", symbols->root);
	file_read(AT_FDCWD, path, MOST_NOTE_BYTES, &notes);

	const struct build_id id = build_id_in_notes(buffer_span(&notes));
	buffer_free(&notes);
	return id;
}

/* A reading of kallsyms. It shares nothing, so that it may have a thread of its own. */
struct kallsyms {
	struct async_call call;
	char path[PATH_MAX];
	struct recorded_kernel recorded;
	int result;
	struct symbol_table table;
	uint64_t anchor_address; /* in the running kernel */
	uint32_t count;
};

/* "ffffffffc0a01000 t ext4_map_blocks\t[ext4]". The module stays part of the name. */
static int add_line(struct kallsyms *kallsyms, struct span line)
{
	struct symbol symbol = { 0 };
	const bool has_address = span_to_hex(span_word(&line), &symbol.start);
	const struct span type = span_word(&line);
	const struct span name = span_trim(line);

	if (!has_address || !symbol.start || !type.length || !name.length)
		return 0;
	if (span_is(name, kallsyms->recorded.anchor))
		kallsyms->anchor_address = symbol.start;
	if (!span_has(span_of("tTwW"), type.at[0]))
		return 0;
	/* Modules that are loaded anew lie elsewhere, and a moved kernel means another boot. */
	if (name.at[name.length - 1] == ']' && kallsyms->recorded.anchor_address &&
	    kallsyms->anchor_address != kallsyms->recorded.anchor_address)
		return 0;
	symbol.end = symbol.start + MIN(LONGEST_FUNCTION, UINT64_MAX - symbol.start);
	symbol.rank = kallsyms->count++; /* of several names, perf shows the last */
	return table_add_named(&kallsyms->table, symbol, name);
}

static void read_kallsyms(struct async_call *call)
{
	struct kallsyms *kallsyms = CONTAINER_OF(call, struct kallsyms, call);
	struct line_reader reader;
	struct span line;
	int result = line_reader_open(&reader, AT_FDCWD, kallsyms->path);

	while (!result && (result = line_reader_next(&reader, &line)) > 0)
		result = add_line(kallsyms, line);
	line_reader_close(&reader);
	table_seal(&kallsyms->table);
	kallsyms->result = result;
}

static void free_kallsyms(struct async_call *call)
{
	struct kallsyms *kallsyms = CONTAINER_OF(call, struct kallsyms, call);

	table_free(&kallsyms->table);
	free(kallsyms);
}

static void prepare_kallsyms(const struct symbols *symbols, struct kallsyms *kallsyms)
{
	*kallsyms = (struct kallsyms){
		.call = { .run = read_kallsyms, .destroy = free_kallsyms },
		.recorded = symbols->recorded_kernel,
	};
	string_printf(kallsyms->path, sizeof kallsyms->path, "%s/proc/kallsyms", symbols->root);
}

bool symbols_kernel_is_loading(struct symbols *symbols)
{
	if (symbols->kernel->is_loaded)
		return false;
	if (symbols->kernel_reading)
		return !async_call_is_done(symbols->kernel_reading);

	struct kallsyms *kallsyms = malloc(sizeof *kallsyms);
	if (!kallsyms)
		return false;
	prepare_kallsyms(symbols, kallsyms);
	if (!async_call_start(&kallsyms->call))
		symbols->kernel_reading = &kallsyms->call;
	return symbols->kernel_reading;
}

/* 1 if it is known to be the running one, 0 if it may be; -1, with a warning, if it is not. */
static int compare_kernels(struct symbols *symbols, const struct binary *binary)
{
	const struct build_id running = running_build_id(symbols);

	if (running.length && binary->build_id.length) {
		if (build_id_equals(&running, &binary->build_id))
			return 1;
		symbols_warn(symbols,
			     "the running kernel has build id %.12s, not the recorded %.12s: its "
			     "names are not used",
			     build_id_text(&running).digits,
			     build_id_text(&binary->build_id).digits);
		return -1;
	}
	if (kernel_may_be_running(symbols))
		return symbols->kernel_release[0] != '\0';
	symbols_warn(symbols, "no kernel names: the recorded kernel, %s, is not the running one",
		     symbols->kernel_release);
	return -1;
}

int kernel_load(struct symbols *symbols, struct binary *binary)
{
	struct recorded_kernel *recorded = &symbols->recorded_kernel;
	struct kallsyms own;
	struct kallsyms *kallsyms = &own;
	const int likeness = symbols->options.is_live ? 1 : compare_kernels(symbols, binary);

	if (likeness < 0)
		return 0;
	if (symbols->kernel_reading) {
		async_call_join(symbols->kernel_reading);
		kallsyms = CONTAINER_OF(symbols->kernel_reading, struct kallsyms, call);
	} else {
		prepare_kallsyms(symbols, &own);
		read_kallsyms(&own.call);
	}
	binary->table = kallsyms->table;
	kallsyms->table = (struct symbol_table){ 0 };
	if (kallsyms->result < 0)
		return kallsyms->result;
	if (!kallsyms->count)
		symbols_warn(symbols, "no kernel names: /proc/kallsyms hides addresses; run as "
				      "root, with kernel.kptr_restrict below 2");
	if (!kallsyms->count || symbols->options.is_live)
		return 0;

	/* Each boot puts the kernel somewhere else. */
	recorded->shift = kallsyms->anchor_address - recorded->anchor_address;
	if (!recorded->anchor_address || !kallsyms->anchor_address ||
	    (recorded->shift && !likeness)) {
		symbols_warn(symbols, "no kernel names: the recording does not say which kernel "
				      "ran, and at what address");
		table_free(&binary->table);
	}
	return 0;
}
