/* Options as top and getopt take them: -bn1, -d 0.5, -d=0.5, --delay=0.5. */
#include <string.h>

#include "options.h"

struct arguments {
	char *const *next;
	char *const *end;
};

static bool is_number(const char *text)
{
	uint64_t number;

	return span_to_u64(span_of(text), &number);
}

/* Whether the word is the option's value. In "--output -b" the file was forgotten. */
static bool is_value(const struct option *option, const char *word)
{
	if (option->flags & OPTION_VALUE_IS_OPTIONAL)
		return is_number(word);
	return strcmp(option->value_name, "FILE") != 0 || word[0] != '-' || !word[1];
}

/* `attached` is what followed the option in the same word, or NULL. */
static int apply(const struct option *option, const char *spelling, const char *attached,
		 struct arguments *rest, struct settings *settings, struct error *error)
{
	const bool is_optional = option->flags & OPTION_VALUE_IS_OPTIONAL;
	const char *value = attached;

	if (!option->value_name && !option->offset && value)
		return error_set(error, "%s takes no value", spelling);
	if (option->value_name && !value && rest->next < rest->end && is_value(option, *rest->next))
		value = *rest->next++;
	if (option->value_name && !value && !is_optional)
		return error_set(error, "%s needs a value: %s %s", spelling, spelling,
				 option->value_name);
	return option_apply(option, settings, value, error) < 0
		       ? error_prefix(error, "%s", spelling)
		       : 0;
}

static const struct option *option_of_top(struct span name)
{
	static const struct {
		const char *name;
		char letter;
	} names[] = {
		{ "batch-mode", 'b' },	      { "cmdline-toggle", 'c' },
		{ "scale-summary-mem", 'E' }, { "scale-task-mem", 'e' },
		{ "threads-show", 'H' },      { "idle-toggle", 'i' },
		{ "sort-override", 'o' },     { "filter-any-user", 'U' },
		{ "filter-only-euser", 'u' }, { "single-cpu-toggle", '1' },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (span_is(name, names[i].name))
			return option_by_letter(names[i].letter);
	return NULL;
}

static int parse_long(const char *word, struct arguments *rest, struct settings *settings,
		      struct error *error)
{
	const char *equals = strchr(word, '=');
	const struct span name = { word, equals ? (size_t)(equals - word) : strlen(word) };
	const struct option *option = option_of_top(name);
	char spelling[64];
	const int result = option ? 0 : option_by_name(name, "--", &option, error);

	if (result < 0)
		return result;
	string_printf(spelling, sizeof spelling, "--%s", option->name);
	return apply(option, spelling, equals ? equals + 1 : NULL, rest, settings, error);
}

static struct span first_character(const char *text)
{
	struct span rest = span_of(text);

	return utf8_next(&rest, CHARSET_UNICODE).bytes;
}

static int parse_letters(const char *word, struct arguments *rest, struct settings *settings,
			 struct error *error)
{
	for (const char *letter = word; *letter; letter++) {
		const struct option *option = option_by_letter(*letter);
		const char spelling[] = { '-', *letter, '\0' };

		if (!option)
			return error_set(error, "unknown option '-%.*s'; see proctop --help",
					 SPAN_ARG(first_character(letter)));

		const char *attached = letter + 1 + (letter[1] == '=');
		const bool takes_rest =
			option->value_name && letter[1] &&
			(!(option->flags & OPTION_VALUE_IS_OPTIONAL) || is_number(attached));
		const int result = apply(option, spelling, takes_rest ? attached : NULL, rest,
					 settings, error);
		if (result < 0 || takes_rest)
			return result;
	}
	return 0;
}

static int take_command(const struct arguments *rest, struct settings *settings,
			struct error *error)
{
	if (rest->next == rest->end)
		return error_set(error, "no command follows --; name one, or leave it out");
	settings->command = rest->next;
	settings->is_batch = true;
	return 0;
}

int command_line_parse(struct settings *settings, int argc, char *const *argv, struct error *error)
{
	struct arguments rest = { argv + MIN(argc, 1), argv + argc };
	int result = 0;

	settings->place = "";
	settings->names_view = false;
	while (rest.next < rest.end && result == 0) {
		const char *word = *rest.next++;

		if (strcmp(word, "--") == 0)
			return take_command(&rest, settings, error);
		if (word[0] != '-' || !word[1])
			result = error_set(error,
					   "unexpected argument '%.80s'; a command goes after --, "
					   "or see proctop --help",
					   word);
		else if (word[1] == '-')
			result = parse_long(word + 2, &rest, settings, error);
		else
			result = parse_letters(word + 1, &rest, settings, error);
	}
	return result;
}
