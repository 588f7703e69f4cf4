#include "command.h"

#include <string.h>

#include "proctop/base/array.h"

enum {
	GAP_CELLS = 2 /* the ellipsis, and a blank */
};

struct interpreter {
	const char *names; /* without a version */
	/* Options, by the last letter of a run such as -euo. */
	const char *code_letters;  /* take the code itself, so there is no script */
	const char *value_letters; /* take a value, which is no script */
	const char *value_options; /* the same, in full */
	bool runs_classes;
};

/* clang-format off */
static const struct interpreter interpreters[] = {
	{ "python,pypy,platform-python", "c", "WX", "", false },
	{ "sh,bash,dash,ash,zsh,ksh,csh,tcsh,fish", "cs", "oO", "--rcfile,--init-file", false },
	{ "perl", "eE", "I", "", false },
	{ "ruby", "e", "CIr", "", false },
	{ "node,nodejs", "ep", "r", "--require,--import,--loader", false },
	{ "php", "r", "cdS", "", false },
	{ "lua,luajit", "e", "l", "", false },
	{ "julia", "eE", "JLpt", "--threads,--procs,--sysimage", false },
	{ "R,Rscript", "e", "", "", false },
	{ "tclsh,wish,expect,mono,dotnet", "c", "", "", false },
	{ "java", "", "",
	  "-cp,-classpath,--class-path,-p,--module-path,--add-modules,--add-opens,--add-exports,"
	  "--add-reads,--patch-module", true },
};
/* clang-format on */

static struct span between(const char *start, const char *end)
{
	return (struct span){ start, (size_t)(end - start) };
}

static const char *end_of(struct span span)
{
	return span.at + span.length;
}

/* What follows the last separator; the whole word if nothing does. */
static struct span last_part(struct span word, char separator)
{
	const char *last = word.length ? memrchr(word.at, separator, word.length - 1) : NULL;

	return last ? between(last + 1, end_of(word)) : word;
}

static bool is_among(struct span word, const char *list)
{
	for (struct span rest = span_of(list); rest.length;)
		if (span_equals(span_cut(&rest, ','), word))
			return true;
	return false;
}

static const struct interpreter *interpreter_named(struct span name)
{
	while (name.length && strchr("0123456789.", name.at[name.length - 1]))
		name.length--;
	for (size_t i = 0; name.length && i < ARRAY_SIZE(interpreters); i++)
		if (is_among(name, interpreters[i].names))
			return &interpreters[i];
	return NULL;
}

static bool ends_in_letter(struct span option, const char *letters)
{
	return option.at[1] != '-' && span_has(span_of(letters), option.at[option.length - 1]);
}

/* The script's path; empty if there is none. */
static struct span find_script(const struct interpreter *interpreter, struct span rest)
{
	for (struct span word; (word = span_word(&rest)).length;) {
		if (span_strip_prefix(&word, "--file=") || !span_has(span_of("-@"), word.at[0]))
			return word;
		if (word.length == 1 || span_is(word, "--args") || span_is(word, "--eval") ||
		    ends_in_letter(word, interpreter->code_letters))
			break;
		if (ends_in_letter(word, interpreter->value_letters) ||
		    is_among(word, interpreter->value_options))
			span_word(&rest);
	}
	return span_of("");
}

/* A class loses its package as a file does its folder. */
static struct span script_name(const struct interpreter *interpreter, struct span path)
{
	const struct span name = last_part(path, '/');
	const struct span class_name = last_part(name, '.');

	return interpreter->runs_classes && class_name.at[0] >= 'A' && class_name.at[0] <= 'Z'
		       ? class_name
		       : name;
}

/* Arguments are joined by blanks, so only the task's name tells where /opt/My App/run ends. */
static struct span program_by_name(struct span line, const char *name)
{
	for (struct span rest = line; rest.length;) {
		const struct span folder = span_cut(&rest, '/');
		const char *start = rest.at;

		if (memmem(folder.at, folder.length, " -", 2) ||
		    (folder.length && end_of(folder)[-1] == ' '))
			break;
		if (name[0] && span_strip_prefix(&rest, name))
			return between(start, end_of(span_cut(&rest, ' ')));
	}
	return span_of("");
}

static struct span find_program(struct span line, const char *name)
{
	struct span rest = line;
	const struct span first = span_cut(&rest, ' ');

	if (!first.length || first.at[0] == '[') /* [kworker/0:1] is no path */
		return first;

	const struct span program = last_part(first, '/');
	if (first.at[0] != '/' || interpreter_named(program))
		return program;

	const struct span named = program_by_name(line, name);
	return named.length && end_of(named) > end_of(first) && !span_is(program, name) ? named
											: program;
}

struct command command_split(struct span line, const char *name)
{
	const struct span program = find_program(line, name);
	const struct span rest = between(end_of(program), end_of(line));
	const struct interpreter *interpreter = interpreter_named(program);
	const struct span path = interpreter ? find_script(interpreter, rest) : span_of("");
	const struct span none = { rest.at, 0 };
	const struct span script = path.length ? script_name(interpreter, path) : none;
	const char *path_start = path.length ? path.at : rest.at;

	return (struct command){ .parts = {
					 [COMMAND_FOLDER] = between(line.at, program.at),
					 [COMMAND_PROGRAM] = program,
					 [COMMAND_OPTIONS] = between(rest.at, path_start),
					 [COMMAND_SCRIPT_FOLDER] = between(path_start, script.at),
					 [COMMAND_SCRIPT] = script,
					 [COMMAND_ARGUMENTS] =
						 between(end_of(script), end_of(line)),
				 } };
}

/* Options and arguments share the room that the names leave. */
static void shorten_options(struct command *command, const int *cells, int room,
			    enum charset charset)
{
	struct span *options = &command->parts[COMMAND_OPTIONS];
	const int spare = room - cells[COMMAND_PROGRAM] - cells[COMMAND_SCRIPT];
	/* Arguments that are cut need a cell for their ellipsis. */
	const int for_arguments = MIN(cells[COMMAND_ARGUMENTS], MAX(spare / 2, 1));
	const int allowed = MAX(spare - for_arguments, 1);

	if (cells[COMMAND_OPTIONS] <= allowed)
		return;
	command->has_gap = allowed > GAP_CELLS;
	*options = utf8_fit(*options, command->has_gap ? allowed - GAP_CELLS : 1, charset);
}

bool command_shorten(struct command *command, int cells, enum charset charset)
{
	static const enum command_part folders[] = { COMMAND_FOLDER, COMMAND_SCRIPT_FOLDER };
	const size_t options_length = command->parts[COMMAND_OPTIONS].length;
	int needed[COMMAND_PART_COUNT];
	int excess = -cells;
	bool lacks_folder = false;

	/* A line can have 16 KiB, so each part is measured only to just past the room. */
	for (enum command_part part = 0; part < COMMAND_PART_COUNT; part++) {
		needed[part] =
			utf8_cells(utf8_fit(command->parts[part], cells + 2, charset), charset);
		excess += needed[part];
	}
	for (size_t i = 0; i < ARRAY_SIZE(folders) && excess > 0; i++) {
		lacks_folder |= needed[folders[i]] > 0;
		excess -= needed[folders[i]];
		command->parts[folders[i]].length = 0;
	}
	if (excess > 0)
		shorten_options(command, needed, cells, charset);
	return lacks_folder || command->parts[COMMAND_OPTIONS].length < options_length;
}
