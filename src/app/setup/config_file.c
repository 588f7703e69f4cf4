#include "config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "options.h"
#include "proctop/base/file.h"
#include "proctop/base/replace.h"
#include "proctop/base/safe_path.h"

#define CONFIG_LIMIT ((size_t)1 << 20)

bool config_user_path(const char *variable, const char *in_home, const char *name, char *out,
		      size_t size)
{
	const char *base = getenv(variable);
	const char *home = getenv("HOME");

	out[0] = '\0';
	if (base && base[0] == '/')
		string_printf(out, size, "%s/proctop/%s", base, name);
	else if (home && home[0])
		string_printf(out, size, "%s/%s/proctop/%s", home, in_home, name);
	return out[0];
}

bool config_is_comment(struct span text)
{
	return !text.length || text.at[0] == '#' || text.at[0] == ';';
}

/* The closing quote is the last one that only a comment follows. */
static bool unquote(struct span *value, const char *opening, const char *closing)
{
	struct span inside = *value;

	if (!span_strip_prefix(&inside, opening))
		return false;
	for (size_t end = inside.length; end-- > 0;) {
		struct span rest = { inside.at + end, inside.length - end };

		if (span_strip_prefix(&rest, closing) && config_is_comment(span_trim_typed(rest))) {
			*value = (struct span){ inside.at, end };
			return true;
		}
	}
	return false;
}

/* Within quotes everything is kept; outside them a comment begins at a '#' after a blank. */
static struct span bare_value(struct span value)
{
	if (unquote(&value, "\"", "\"") || unquote(&value, "'", "'") ||
	    unquote(&value, "\u201C", "\u201D") || unquote(&value, "\u2018", "\u2019"))
		return value;
	for (size_t i = 0; i < value.length; i++)
		if (value.at[i] == '#' && (!i || value.at[i - 1] == ' ' || value.at[i - 1] == '\t'))
			value.length = i;
	return span_trim_typed(value);
}

struct config_line config_split_line(struct span text)
{
	struct config_line line = { .has_value = span_has(text, '=') };
	struct span key = bare_value(span_trim_typed(span_cut(&text, '=')));

	span_strip_prefix(&key, "--");
	span_copy(span_cut(&key, '.'), line.key, sizeof line.key);
	for (char *underscore; (underscore = strchr(line.key, '_'));)
		*underscore = '-';
	line.view = key;
	line.value = bare_value(span_trim_typed(text));
	return line;
}

static int apply_to_view(struct settings *settings, const struct option *option,
			 const struct config_line *line, const char *value, struct error *error)
{
	const bool is_sort = strcmp(option->name, "sort") == 0;
	enum view_id view;

	if (!is_sort && strcmp(option->name, "columns") != 0)
		return error_set(error, "only columns and sort can be set for one view");
	if (view_parse(line->view, &view, error) < 0)
		return -EINVAL;
	return option_keep_text(is_sort ? &settings->layouts[view].sort
					: &settings->layouts[view].columns,
				settings->place, value, error);
}

uint64_t config_hash(struct span value)
{
	return value.length ? span_hash(value) : 0;
}

static uint64_t hash_key(const char *option, struct span view)
{
	char name[64];

	span_copy_lower(view, name, sizeof name);
	return hash_mix(span_hash(span_of(option)), span_hash(span_of(name)));
}

uint64_t config_hash_of(const struct settings *settings, const char *option, const char *view)
{
	const uint64_t own = hash_key(option, span_of(view));
	const uint64_t unbound = hash_key(option, span_of(""));
	uint64_t value = 0;

	for (size_t i = 0; i < settings->config_marks.count; i++) {
		const struct config_mark *mark = &settings->config_marks.items[i];

		if (mark->key == own || mark->key == unbound)
			value = mark->value;
	}
	return value;
}

static int apply_line(struct settings *settings, struct span text, bool is_for_batch,
		      struct error *error)
{
	const struct config_line line = config_split_line(text);
	const struct option *option;
	char value[sizeof settings->spec.events + 1];

	if (span_has(text, '\0') || !utf8_is_valid(span_of(line.key)) || !utf8_is_valid(line.value))
		return error_set(error, "this is not UTF-8 text; save the file as UTF-8");
	if (strpbrk(line.key, " \t:"))
		return error_set(error, "write '%s' as option = value", line.key);
	if (option_by_name(span_of(line.key), "", &option, error) < 0)
		return -EINVAL;
	if (option->flags & OPTION_COMMAND_LINE_ONLY)
		return error_set(error, "%s can only be given on the command line", option->name);
	if (option->value_name && !line.has_value)
		return error_set(error, "write %s = %s", option->name, option->value_name);
	if (!span_copy(line.value, value, sizeof value))
		return error_set(error, "the value of %s is too long", option->name);
	if (is_for_batch && option->flags & OPTION_NOT_FOR_BATCH)
		return 0;

	const struct config_mark mark = { hash_key(option->name, line.view),
					  config_hash(line.has_value ? line.value
								     : span_of("yes")) };
	if (!ARRAY_PUSH(&settings->config_marks, mark))
		return error_set(error, "out of memory");

	const int result = line.view.length ? apply_to_view(settings, option, &line, value, error)
					    : option_apply(option, settings,
							   line.has_value ? value : NULL, error);
	return result < 0 ? error_prefix(error, "%s", option->name) : 0;
}

/* Lines end in LF, CRLF, or CR alone. */
struct span config_next_line(struct span *rest)
{
	struct span line = { rest->at, 0 };

	while (line.length < rest->length && rest->at[line.length] != '\n' &&
	       rest->at[line.length] != '\r')
		line.length++;
	*rest = (struct span){ rest->at + line.length, rest->length - line.length };
	span_strip_prefix(rest, "\r");
	span_strip_prefix(rest, "\n");
	return line;
}

struct span config_skip_byte_order_mark(struct span text)
{
	span_strip_prefix(&text, "\xEF\xBB\xBF");
	return text;
}

int config_parse(struct settings *settings, struct span text, const char *path, bool is_for_batch,
		 struct error *error)
{
	char place[sizeof settings->events_place];
	int result = 0;

	text = config_skip_byte_order_mark(text);
	settings->place = place;
	for (unsigned number = 1; text.length && result == 0; number++) {
		const struct span line = span_trim_typed(config_next_line(&text));

		string_printf(place, sizeof place, "%s:%u", path, number);
		if (!config_is_comment(line) && apply_line(settings, line, is_for_batch, error) < 0)
			result = error_prefix(error, "%s", place);
	}
	settings->place = "";
	settings_bind_layout(settings);
	return result;
}

static int read_config(const char *path, struct buffer *text, struct error *error)
{
	const int fd = safe_path_open(path, SAFE_TO_OBEY, O_RDONLY, error);
	const int result = fd < 0 ? fd : file_read_open(fd, CONFIG_LIMIT, text);

	if (fd >= 0 && result < 0)
		error_set(error, "%s", error_name(result));
	file_close(fd);
	return result;
}

int config_load(struct settings *settings, const char *path, bool must_exist, bool is_for_batch,
		struct error *error)
{
	struct buffer text = { 0 };
	int result = read_config(path, &text, error);

	/* After su, HOME may still be a folder that this user cannot enter. */
	if (!must_exist && (result == -ENOENT || result == -ENOTDIR ||
			    ((result == -EACCES || result == -EUNTRUSTED) && access(path, F_OK))))
		result = 0;
	else if (result < 0 && result != -EUNTRUSTED)
		error_prefix(error, "cannot read %s", path);
	else if (result == 0)
		result = config_parse(settings, buffer_span(&text), path, is_for_batch, error);
	buffer_free(&text);
	return result;
}

static bool is_saved_line(struct span text)
{
	const struct option *option;
	struct error ignored;

	return !config_is_comment(text) &&
	       option_by_name(span_of(config_split_line(text).key), "", &option, &ignored) == 0 &&
	       option->flags & OPTION_SAVED;
}

static void add_text(struct buffer *out, const char *key, const char *view, const char *value)
{
	const struct span text = span_of(value);
	const char *quote = bare_value(span_trim_typed(text)).length == text.length ? "" : "\"";

	if (value[0])
		buffer_printf(out, "%s%s%s = %s%s%s\n", key, view[0] ? "." : "", view, quote, value,
			      quote);
}

static void add_switch(struct buffer *out, const char *key, bool is_on)
{
	add_text(out, key, "", is_on ? "yes" : "no");
}

static void add_saved_keys(const struct spec *spec, struct buffer *out)
{
	const bool needs_a_row = spec_view(spec)->needs_process || spec_view(spec)->is_sampled;
	const struct view *view = view_of(needs_a_row ? VIEW_PROCESSES : spec->view);
	/* A grouping that is left over from another view would bring that view back. */
	const bool grouping_fits = grouping_rule(spec->grouping)->subject == view->subject;

	add_text(out, "delay", "", units_delay(spec->delay_ns).text);
	add_text(out, "view", "", view->name);
	add_text(out, "group", "",
		 grouping_rule(grouping_fits ? spec->grouping : GROUP_NONE)->name);
	add_text(out, "user", "", spec->selection.has_user ? spec->selection.user : "");
	add_text(out, "filter", "", spec->selection.filter);
	add_text(out, "where", "", spec->where[view->subject]);
	add_text(out, "events", "", spec->events);
	add_switch(out, "threads", spec->shows_threads);
	add_switch(out, "hide-idle", spec->selection.hides_idle);
	add_switch(out, "hide-kernel", spec->selection.hides_kernel_threads);
	add_switch(out, "command-line", spec->shows_command_line);
	add_switch(out, "no-panes", !spec->shows_panes);
	add_switch(out, "per-cpu", spec->shows_each_cpu);
	for (enum view_id id = 0; id < VIEW_COUNT; id++) {
		add_text(out, "columns", view_of(id)->name, spec->layouts[id].columns);
		add_text(out, "sort", view_of(id)->name, spec->layouts[id].sort);
	}
}

static int compose(const struct spec *spec, const char *path, struct buffer *out,
		   struct error *error)
{
	struct buffer old = { 0 };
	const int result = read_config(path, &old, error);

	for (struct span rest = config_skip_byte_order_mark(buffer_span(&old)); rest.length;) {
		const struct span line = config_next_line(&rest);

		if (!is_saved_line(span_trim_typed(line)))
			buffer_printf(out, "%.*s\n", SPAN_ARG(line));
	}
	buffer_free(&old);
	add_saved_keys(spec, out);
	if (result < 0 && result != -ENOENT)
		return result;
	if (out->failed)
		error_set(error, "out of memory");
	return out->failed ? -ENOMEM : 0;
}

int config_save(const struct spec *spec, const char *path, struct error *error)
{
	struct buffer text = { 0 };
	int result = compose(spec, path, &text, error);

	if (result == 0)
		result = file_replace(path, buffer_span(&text), error);
	buffer_free(&text);
	if (result == -EUNTRUSTED)
		error_prefix(error, "cannot save as root; use sudo -H or --config");
	else if (result < 0)
		error_prefix(error, "cannot save %s", path);
	return result;
}
