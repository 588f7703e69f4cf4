/* Files of hosts: plain lists, and those of the MPIs and schedulers in doc/hosts.md. */
#include <errno.h>
#include <string.h>

#include "host_list.h"
#include "proctop/base/buffer.h"

enum {
	/* A higher number after a colon is rather a port than a count of processes. */
	SLOT_LIMIT = 1024
};

/* Names are ASCII, so of UTF-16 the low bytes will do. */
static void decode_utf16(struct span bytes, bool is_big_endian, struct buffer *out)
{
	for (size_t i = 0; i + 1 < bytes.length; i += 2) {
		const unsigned char low = (unsigned char)bytes.at[i + is_big_endian];
		const bool is_latin = !bytes.at[i + !is_big_endian];

		if (is_latin && low < 0x80)
			buffer_repeat(out, (char)low, 1);
		else
			buffer_add(out, is_latin && low == 0xA0 ? " " : "?");
	}
}

/* Undoes what editors do: marks of byte order, line ends, hard spaces, DOS's end of file. */
static void decode(struct span bytes, struct buffer *out)
{
	const bool is_big_endian = span_strip_prefix(&bytes, "\xFE\xFF");
	struct buffer narrowed = { 0 };

	if (is_big_endian || span_strip_prefix(&bytes, "\xFF\xFE")) {
		decode_utf16(bytes, is_big_endian, &narrowed);
		bytes = buffer_span(&narrowed);
	}
	while (bytes.length) {
		if (span_strip_prefix(&bytes, "\r\n") || span_strip_prefix(&bytes, "\r")) {
			buffer_add(out, "\n");
		} else if (span_strip_prefix(&bytes, "\xEF\xBB\xBF") ||
			   span_strip_prefix(&bytes, "\xC2\xA0") ||
			   span_strip_prefix(&bytes, "\x1A") || span_strip_prefix(&bytes, ";")) {
			buffer_add(out, " ");
		} else if (span_strip_prefix(&bytes, "//")) { /* Open MPI's other comment */
			buffer_add(out, "#");
		} else {
			buffer_repeat(out, bytes.at[0], 1);
			bytes = (struct span){ bytes.at + 1, bytes.length - 1 };
		}
	}
	out->failed |= narrowed.failed;
	buffer_free(&narrowed);
}

static bool is_made_of(struct span word, const char *bytes)
{
	for (size_t i = 0; i < word.length; i++)
		if (!word.at[i] || !strchr(bytes, word.at[i]))
			return false;
	return word.length;
}

/* "16", or CPUs such as "0,2-3". "02" is rather the end of a name. */
static bool is_count(struct span word)
{
	return is_made_of(word, "0123456789,-") && word.at[0] != '-' &&
	       (word.at[0] != '0' || word.length == 1 || word.at[1] < '0');
}

/* "slots = 4" is one word. */
static struct span next_word(struct span *rest)
{
	*rest = span_trim(*rest);

	struct span word = host_list_cut(rest, HOST_BLANKS);
	while (word.length && (*rest = span_trim(*rest)).length &&
	       (word.at[word.length - 1] == '=' || rest->at[0] == '=')) {
		const struct span more = host_list_cut(rest, HOST_BLANKS);

		word.length = (size_t)(more.at + more.length - word.at);
	}
	return word;
}

/* MPICH's "n1:4", MVAPICH's "n1:4:mlx5_0", and Torque's "n1:ts" for a time-shared node. */
static struct span without_slots(struct span pattern)
{
	struct span rest = pattern;
	const struct span name = span_cut(&rest, ':');
	const struct span slots = span_cut(&rest, ':');
	uint64_t count;

	return name.length && !host_is_ipv6(pattern) &&
			       (span_is(slots, "ts") ||
				(span_to_u64(slots, &count) && count <= SLOT_LIMIT))
		       ? name
		       : pattern;
}

static int add_word(target_array *targets, struct span word, bool follows_name, struct error *error)
{
	while (word.length) {
		const struct span pattern = host_list_cut(&word, ",\"");

		if (follows_name && span_has(pattern, '='))
			break;
		if (span_trim(pattern).length &&
		    targets_add_list(targets, without_slots(pattern), 0, error) < 0)
			return -EINVAL;
		follows_name |= pattern.length > 0;
	}
	return 0;
}

/* A line of Grid Engine's goes on with a queue after the count; one of LSF's, with more hosts. */
static int add_line(target_array *targets, struct span line, bool is_torque, struct error *error)
{
	struct span word = next_word(&line);
	struct span rest = line;
	struct span rank = next_word(&rest);
	bool follows_count = false;

	/* Open MPI's "rank 0=n1 slot=0". */
	if (span_is(word, "rank") && is_count(span_trim(span_cut(&rank, '='))) && rank.length)
		return add_word(targets, span_trim(rank), false, error);
	if (add_word(targets, word, false, error) < 0)
		return -EINVAL;
	while (!is_torque && (word = next_word(&line)).length) {
		if (follows_count && (span_has(word, '@') || span_strip_suffix(&word, ".q")))
			break;
		follows_count = is_count(word);
		if (!follows_count && add_word(targets, word, true, error) < 0)
			return -EINVAL;
	}
	return 0;
}

static struct span next_line(struct span *text)
{
	struct span line = span_cut(text, '\n');

	return span_cut(&line, '#');
}

/* Only np= or gpus=, on any line, tells that the words after a name are properties and no hosts. */
static bool is_of_torque(struct span text)
{
	while (text.length) {
		struct span line = next_line(&text);

		for (struct span word; (word = next_word(&line)).length;)
			if (span_strip_prefix(&word, "np=") || span_strip_prefix(&word, "gpus="))
				return true;
	}
	return false;
}

int targets_add_file(target_array *targets, struct span bytes, const char *path,
		     struct error *error)
{
	struct buffer text = { 0 };
	size_t number = 0;
	int result = 0;

	decode(bytes, &text);

	const bool is_torque = is_of_torque(buffer_span(&text));
	for (struct span rest = buffer_span(&text); rest.length && result == 0; number++)
		result = add_line(targets, next_line(&rest), is_torque, error);
	if (result < 0)
		error_prefix(error, "%.200s:%zu", path, number);
	else if (text.failed)
		result = error_set(error, "out of memory");
	else if (!targets->count)
		result = error_set(error, "%.200s names no host; write one on each line", path);
	buffer_free(&text);
	return result;
}
