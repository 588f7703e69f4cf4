/*
 * The lines are those of a config file. Where the config had a value for the same key, a second
 * line, `config.KEY`, has its hash: a remembered value holds only while that is still the same.
 */
#include "state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config_file.h"
#include "options.h"
#include "proctop/base/clock.h"
#include "proctop/base/detached_call.h"
#include "proctop/base/file.h"
#include "proctop/base/replace.h"
#include "proctop/base/safe_path.h"

#define STATE_LIMIT ((size_t)1 << 20)
#define LOAD_PATIENCE_NS (2 * NS_PER_S)
#define SAVE_PATIENCE_NS (500 * NS_PER_MS)

/* The keys are numbered: these, and then columns and sort for each view. */
enum state_key {
	STATE_GROUP,
	STATE_NO_PANES,
	STATE_PER_CPU,
	STATE_COMMAND_LINE,
	STATE_FIRST_LAYOUT,
	STATE_KEY_COUNT = STATE_FIRST_LAYOUT + 2 * VIEW_COUNT,
};

struct state_file {
	char path[PATH_MAX];
	/* Hashes of values; 0 for none. */
	uint64_t configured[STATE_KEY_COUNT];
	uint64_t at_start[STATE_KEY_COUNT];
	bool skips_columns;
	bool drops_old_keys;
};

struct key_name {
	const char *option;
	const char *view; /* empty for a key of the whole screen */
};

static enum view_id view_of_key(size_t key)
{
	return (enum view_id)((key - STATE_FIRST_LAYOUT) / 2);
}

static bool is_columns(size_t key)
{
	return key >= STATE_FIRST_LAYOUT && (key - STATE_FIRST_LAYOUT) % 2 == 0;
}

static struct key_name name_of(size_t key)
{
	static const char *const options[] = { "group", "no-panes", "per-cpu", "command-line" };

	if (key < STATE_FIRST_LAYOUT)
		return (struct key_name){ options[key], "" };
	return (struct key_name){ is_columns(key) ? "columns" : "sort",
				  view_of(view_of_key(key))->name };
}

static const char *value_in(const struct spec *spec, size_t key)
{
	switch (key) {
	case STATE_GROUP:
		return grouping_rule(spec->grouping)->name;
	case STATE_NO_PANES:
		return spec->shows_panes ? "no" : "yes";
	case STATE_PER_CPU:
		return spec->shows_each_cpu ? "yes" : "no";
	case STATE_COMMAND_LINE:
		return spec->shows_command_line ? "yes" : "no";
	default:
		return is_columns(key) ? spec->layouts[view_of_key(key)].columns
				       : spec->layouts[view_of_key(key)].sort;
	}
}

/* STATE_KEY_COUNT for a line of no key, as a later release may write. */
static size_t key_of_line(struct config_line line, bool *is_hash)
{
	size_t key = 0;

	*is_hash = span_is_any_case(span_of(line.key), "config");
	if (*is_hash)
		span_copy(span_cut(&line.view, '.'), line.key, sizeof line.key);
	while (key < STATE_KEY_COUNT &&
	       !(span_is_any_case(span_of(line.key), name_of(key).option) &&
		 span_is_any_case(line.view, name_of(key).view)))
		key++;
	return key;
}

static uint64_t configured_hash(const struct settings *settings, size_t key)
{
	return config_hash_of(settings, name_of(key).option, name_of(key).view);
}

static bool was_given(const struct settings *settings, const char *name)
{
	const struct option *option;
	struct error ignored;

	return option_by_name(span_of(name), "", &option, &ignored) == 0 &&
	       settings->options_given >> (option - option_at(0)) & 1;
}

/* These options bring columns of their own, which a remembered list would hide. */
static bool skips_columns(const struct settings *settings)
{
	return settings->names_events || settings_name_hosts(settings) ||
	       (was_given(settings, "group") && grouping_rule(settings->spec.grouping)->key);
}

static bool is_set_by_option(const struct settings *settings, size_t key)
{
	if (key < STATE_FIRST_LAYOUT)
		return was_given(settings, name_of(key).option) ||
		       (key == STATE_GROUP && was_given(settings, "tree"));

	const struct placed_layout *layout = &settings->layouts[view_of_key(key)];
	const struct placed_text *typed = is_columns(key) ? &layout->columns : &layout->sort;
	return (typed->text[0] && !typed->place[0]) || (is_columns(key) && skips_columns(settings));
}

struct state_loader {
	struct settings *settings;
	const struct query *query;
	struct perf_host *perf;
};

static int apply_layout(const struct state_loader *loader, size_t key, const char *value,
			struct error *error)
{
	struct layout *layout = &loader->settings->spec.layouts[view_of_key(key)];
	struct placed_layout typed = { .columns.place = "state", .sort.place = "state" };
	char *field = is_columns(key) ? layout->columns : layout->sort;

	span_copy(span_of(value), is_columns(key) ? typed.columns.text : typed.sort.text,
		  sizeof typed.sort.text);
	if (settings_check_layout(loader->settings, loader->query, loader->perf, view_of_key(key),
				  &typed, error) < 0)
		return -EINVAL;
	span_copy(span_of(value), field,
		  is_columns(key) ? sizeof layout->columns : sizeof layout->sort);
	return 0;
}

static int apply_value(const struct state_loader *loader, size_t key, struct span text)
{
	struct settings *settings = loader->settings;
	char value[sizeof settings->spec.layouts->columns];
	const struct option *option;
	struct error ignored;
	enum grouping grouping;

	if (!span_copy(text, value, sizeof value))
		return -EINVAL;
	if (key >= STATE_FIRST_LAYOUT)
		return apply_layout(loader, key, value, &ignored);
	if (key == STATE_GROUP &&
	    (grouping_parse(text, &grouping, &ignored) < 0 || grouping_rule(grouping)->key))
		return -EINVAL;
	settings->place = "state";

	int result = option_by_name(span_of(name_of(key).option), "", &option, &ignored);
	if (result == 0)
		result = option_apply(option, settings, value, &ignored);
	settings->place = "";
	return result;
}

static bool is_well_formed(struct span text)
{
	const struct config_line line = config_split_line(text);

	return line.has_value && !span_has(text, '\0') && utf8_is_valid(text) &&
	       !strpbrk(line.key, " \t:");
}

int state_file_apply(struct settings *settings, const struct query *query, struct perf_host *perf,
		     struct span text, struct error *error)
{
	const struct state_loader loader = { settings, query, perf };
	struct {
		struct span value;
		uint64_t configured;
		unsigned line; /* 0 while there is none */
	} found[STATE_KEY_COUNT] = { 0 };
	unsigned bad_line = 0;

	text = config_skip_byte_order_mark(text);
	for (unsigned number = 1; text.length; number++) {
		const struct span bare = span_trim_typed(config_next_line(&text));
		const struct config_line line = config_split_line(bare);
		bool is_hash;
		const size_t key = key_of_line(line, &is_hash);

		if (config_is_comment(bare) || (is_well_formed(bare) && key == STATE_KEY_COUNT))
			continue;
		if (!is_well_formed(bare) ||
		    (is_hash && !span_to_hex(line.value, &found[key].configured))) {
			bad_line = number;
		} else if (!is_hash) {
			found[key].value = line.value;
			found[key].line = number;
		}
	}
	for (size_t key = 0; key < STATE_KEY_COUNT; key++)
		if (found[key].line && found[key].configured == configured_hash(settings, key) &&
		    !is_set_by_option(settings, key) &&
		    apply_value(&loader, key, found[key].value) < 0)
			bad_line = found[key].line;
	return bad_line ? error_set(error, "Line %u is damaged, and is ignored", bad_line) : 0;
}

/* On failure, `text` has the reason. A pipe in the file's place must not be waited for. */
static int read_state(const void *path, struct buffer *text)
{
	struct error error;
	const int fd = safe_path_open(path, SAFE_TO_OBEY, O_RDONLY | O_NONBLOCK, &error);
	const int result = fd < 0 ? fd : file_read_open(fd, STATE_LIMIT, text);

	file_close(fd);
	if (result == 0 || (fd < 0 && access(path, F_OK))) /* none yet, or none for this user */
		return 0;
	buffer_clear(text);
	buffer_add(text, fd < 0 ? error.text : error_name(result));
	return result;
}

static const char *reason_of(int result, struct buffer *output)
{
	if (result == -ETIME)
		return "its file system does not answer";
	return output->length ? buffer_string(output) : error_name(result);
}

struct state_file *state_file_load(struct settings *settings, const struct query *query,
				   struct perf_host *perf, struct error *notice)
{
	const bool is_wanted =
		settings->request == REQUEST_MONITOR && !settings->is_batch && !settings->config[0];
	struct state_file *state = is_wanted ? calloc(1, sizeof *state) : NULL;
	struct buffer text = { 0 };
	struct error damage;

	if (!state || !config_user_path("XDG_STATE_HOME", ".local/state", "state", state->path,
					sizeof state->path)) {
		free(state);
		return NULL;
	}

	const int result = detached_call(read_state, state->path, LOAD_PATIENCE_NS, &text);
	if (result < 0 && !notice->text[0])
		error_set(notice, "The state file is ignored: %s: %s", reason_of(result, &text),
			  state->path);
	if (result == 0 &&
	    state_file_apply(settings, query, perf, buffer_span(&text), &damage) < 0 &&
	    !notice->text[0])
		error_set(notice, "%s: %s", damage.text, state->path);
	buffer_free(&text);
	state->skips_columns = skips_columns(settings);
	for (size_t key = 0; key < STATE_KEY_COUNT; key++) {
		state->configured[key] = configured_hash(settings, key);
		state->at_start[key] = config_hash(span_of(value_in(&settings->spec, key)));
	}
	return state;
}

void state_file_note_saved(struct state_file *state, const struct spec *spec)
{
	if (!state)
		return;
	state->drops_old_keys = true;
	for (size_t key = 0; key < STATE_KEY_COUNT; key++)
		state->configured[key] = state->at_start[key] =
			config_hash(span_of(value_in(spec, key)));
}

struct state_saver {
	const struct state_file *state;
	const struct spec *spec;
};

/* A grouping by user or job answers a question of the moment, and is no habit. */
static bool has_changed(const struct state_saver *saver, size_t key)
{
	if ((key == STATE_GROUP && grouping_rule(saver->spec->grouping)->key) ||
	    (is_columns(key) && saver->state->skips_columns))
		return false;
	return config_hash(span_of(value_in(saver->spec, key))) != saver->state->at_start[key];
}

/* Another proctop may have quit meanwhile, so the file's other keys stay. So does any damage. */
static void keep_old_lines(const struct state_saver *saver, struct span rest, struct buffer *out)
{
	for (rest = config_skip_byte_order_mark(rest); rest.length;) {
		const struct span line = config_next_line(&rest);
		const struct span bare = span_trim_typed(line);
		bool is_hash;
		const size_t key = key_of_line(config_split_line(bare), &is_hash);

		if (!config_is_comment(bare) && !is_well_formed(bare))
			buffer_add(out, "# ");
		else if (key < STATE_KEY_COUNT &&
			 (saver->state->drops_old_keys || has_changed(saver, key)))
			continue;
		buffer_add_span(out, line);
		buffer_add(out, "\n");
	}
}

static void add_changes(const struct state_saver *saver, struct buffer *out)
{
	char name[64];

	for (size_t key = 0; key < STATE_KEY_COUNT; key++) {
		if (!has_changed(saver, key))
			continue;
		string_printf(name, sizeof name, "%s%s%s", name_of(key).option,
			      name_of(key).view[0] ? "." : "", name_of(key).view);
		buffer_printf(out, "%s = %s\n", name, value_in(saver->spec, key));
		if (saver->state->configured[key])
			buffer_printf(out, "config.%s = %" PRIx64 "\n", name,
				      saver->state->configured[key]);
	}
}

static int write_state(const void *argument, struct buffer *reason)
{
	const struct state_saver *saver = argument;
	struct buffer text = { 0 };
	struct error error = { "out of memory" };
	int result = read_state(saver->state->path, reason);

	if (result < 0)
		return result;
	if (!reason->length)
		buffer_add(&text, "# What proctop's screen remembers. It is safe to delete.\n");
	keep_old_lines(saver, buffer_span(reason), &text);
	add_changes(saver, &text);
	result = text.failed ? -ENOMEM
			     : file_replace(saver->state->path, buffer_span(&text), &error);
	buffer_free(&text);
	buffer_clear(reason);
	buffer_add(reason, error.text);
	return result == -EINVAL ? 0 : result; /* a link to /dev/null turns remembering off */
}

int state_file_save(const struct state_file *state, const struct spec *spec, struct error *error)
{
	const struct state_saver saver = { state, spec };
	struct buffer reason = { 0 };
	bool is_due = state && state->drops_old_keys;

	for (size_t key = 0; state && key < STATE_KEY_COUNT; key++)
		is_due |= has_changed(&saver, key);

	const int result =
		is_due ? detached_call(write_state, &saver, SAVE_PATIENCE_NS, &reason) : 0;
	if (result < 0 && result != -ETIME)
		error_set(error, "cannot remember the screen in %s: %s", state->path,
			  reason_of(result, &reason));
	buffer_free(&reason);
	return result == -ETIME ? 0 : result;
}
