#include "slurm_conf.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/file.h"

enum {
	MOST_FILES = 256
};

struct settings_found {
	char cluster[128];
	char params[512]; /* JobAcctGatherParams */
	char type[64];	  /* JobAcctGatherType */
	char enforce[16]; /* MemLimitEnforce, which OverMemoryKill replaced in 19.05 */
	char vsize_factor[16];
	unsigned files;
	bool is_incomplete;
};

static void take_setting(struct settings_found *found, struct span word)
{
	const struct span key = span_cut(&word, '=');

	if (span_is_any_case(key, "ClusterName"))
		span_copy(word, found->cluster, sizeof found->cluster);
	else if (span_is_any_case(key, "JobAcctGatherParams"))
		found->is_incomplete |= !span_copy(word, found->params, sizeof found->params);
	else if (span_is_any_case(key, "JobAcctGatherType"))
		span_copy(word, found->type, sizeof found->type);
	else if (span_is_any_case(key, "MemLimitEnforce"))
		span_copy(word, found->enforce, sizeof found->enforce);
	else if (span_is_any_case(key, "VSizeFactor"))
		span_copy(word, found->vsize_factor, sizeof found->vsize_factor);
}

/* Blanks may stand around "=", a value may be quoted, and one line may hold several settings. */
static void take_settings(struct settings_found *found, struct span line)
{
	struct buffer packed = { 0 };
	bool is_quoted = false;

	for (size_t i = 0; i < line.length; i++) {
		const struct span rest = span_trim(span_after(line, i));
		const bool is_blank = rest.at != line.at + i;
		const bool is_by_equals = (rest.length && rest.at[0] == '=') ||
					  (packed.length && packed.bytes[packed.length - 1] == '=');

		is_quoted ^= line.at[i] == '"';
		if (line.at[i] != '"' && !(is_blank && (is_quoted || is_by_equals)))
			buffer_repeat(&packed, line.at[i], 1);
	}
	found->is_incomplete |= packed.failed;
	for (struct span rest = buffer_span(&packed); rest.length;)
		take_setting(found, span_word(&rest));
	buffer_free(&packed);
}

/* A relative name is beside slurm.conf, and "%c" stands for the cluster's name. */
static void add_include(struct buffer *queue, const char *conf, const char *cluster,
			struct span name)
{
	const char *slash = strrchr(conf, '/');

	if (slash && name.length && name.at[0] != '/')
		buffer_add_span(queue, (struct span){ conf, (size_t)(slash - conf) + 1 });
	buffer_add_span(queue, span_cut(&name, '%'));
	while (span_strip_prefix(&name, "c")) {
		buffer_add(queue, cluster);
		buffer_add_span(queue, span_cut(&name, '%'));
	}
	buffer_add(queue, "\n");
}

static void read_file(struct settings_found *found, const char *conf, const char *path,
		      struct buffer *queue)
{
	struct line_reader reader;
	struct buffer joined = { 0 };
	struct span line;
	int result = line_reader_open(&reader, AT_FDCWD, path);

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0) {
		line = span_trim(span_cut(&line, '#'));

		const bool goes_on = span_strip_suffix(&line, "\\");
		buffer_add_span(&joined, line);
		if (goes_on)
			continue;

		struct span rest = buffer_span(&joined);
		if (span_is_any_case(span_word(&rest), "Include"))
			add_include(queue, conf, found->cluster, span_trim(rest));
		else
			take_settings(found, buffer_span(&joined));
		joined.length = 0;
	}
	found->is_incomplete |= result < 0 || joined.failed;
	line_reader_close(&reader);
	buffer_free(&joined);
}

static enum memory_measure measure_of(const struct settings_found *found)
{
	const bool polls = string_find_any_case(found->params, "OverMemoryKill") ||
			   string_find_any_case(found->enforce, "yes");

	if (!polls || string_find_any_case(found->params, "NoOverMemoryKill"))
		return found->is_incomplete ? MEASURE_UNKNOWN : MEASURE_CHARGE;
	if (string_find_any_case(found->type, "cgroup") ||
	    string_find_any_case(found->params, "UsePss"))
		return MEASURE_CHARGE;
	return string_find_any_case(found->params, "NoShare") ? MEASURE_NOSHARE : MEASURE_RSS;
}

struct site_rules slurm_conf_read_rules(const char *path)
{
	struct settings_found found = { 0 };
	struct buffer queue = { 0 };
	char next[PATH_MAX];
	uint64_t percent = 0;

	read_file(&found, path, path, &queue);
	while (queue.length && !queue.failed && ++found.files <= MOST_FILES) {
		struct span rest = buffer_span(&queue);

		span_copy(span_cut(&rest, '\n'), next, sizeof next);
		buffer_shift(&queue, queue.length - rest.length);
		read_file(&found, path, next, &queue);
	}
	found.is_incomplete |= queue.length || queue.failed;
	buffer_free(&queue);
	span_to_u64(span_of(found.vsize_factor), &percent);
	return (struct site_rules){ measure_of(&found), (double)percent / 100 };
}

const char *slurm_conf_path(void)
{
	/* The last is where slurmd keeps what it has fetched from the controller. */
	static const char *const usual[] = { "/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
					     "/usr/local/etc/slurm.conf",
					     "/run/slurm/conf/slurm.conf" };
	const char *named = getenv("SLURM_CONF");

	for (size_t i = 0; !named && i < ARRAY_SIZE(usual); i++)
		if (access(usual[i], F_OK) == 0)
			named = usual[i];
	return named;
}

struct site_rules slurm_conf_find_rules(void)
{
	const char *path = slurm_conf_path();

	return path ? slurm_conf_read_rules(path) : (struct site_rules){ 0 };
}
