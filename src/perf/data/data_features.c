#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "proctop/base/utf8.h"

#include "data_header.h"
#include "proctop/base/bytes.h"

enum {
	MISC_BUILD_ID_SIZE = 1 << 15,
	COMPRESSION_ZSTD = 1,
	DIRECTORY_VERSION = 1,
};

struct known_file {
	struct span path; /* in `chars` */
	struct build_id id;
	char chars[];
};

static int compare_files(const void *left, const void *right)
{
	const struct span a = ((const struct known_file *)left)->path;
	const struct span b = ((const struct known_file *)right)->path;

	return a.length != b.length ? COMPARE(a.length, b.length) : memcmp(a.at, b.at, a.length);
}

void data_header_identify(const struct data_header *header, struct mapping *mapping)
{
	static const char kernel[] = "[kernel.kallsyms]";
	struct known_file key = { .path = mapping->path };

	if (span_strip_prefix(&key.path, kernel))
		key.path = span_of(kernel);

	struct known_file *const *known = tfind(&key, &header->build_ids, compare_files);
	if (known && !mapping->build_id.length)
		mapping->build_id = (*known)->id;
}

static int add_file(struct data_header *header, struct span path, struct build_id id)
{
	struct known_file *file = malloc(sizeof *file + path.length);

	if (!file)
		return -ENOMEM;
	file->path = (struct span){ memcpy(file->chars, path.at, path.length), path.length };
	file->id = id;

	struct known_file *const *known = tsearch(file, &header->build_ids, compare_files);
	if (known && *known == file)
		return 0;
	free(file);
	/* Two files had that path, as in two containers, and nothing says which is which. */
	if (known && !build_id_equals(&(*known)->id, &id))
		(*known)->id = (struct build_id){ 0 };
	return known ? 0 : -ENOMEM;
}

static int read_build_ids(struct data_header *header, struct bytes *bytes)
{
	int result = 0;

	while (!result && bytes->rest.length) {
		struct perf_event_header head = { 0 };

		bytes_copy(bytes, &head, sizeof head);
		struct bytes entry = { bytes_take(bytes, (uint64_t)head.size - sizeof head),
				       false };
		bytes_u32(&entry); /* a guest's pid */
		struct span id = bytes_take(&entry, BUILD_ID_MOST);
		const struct span length = bytes_take(&entry, sizeof(uint32_t));
		const struct span path = bytes_string(&entry, entry.rest.length);

		if (entry.overran)
			return -EBADMSG;
		if (head.misc & MISC_BUILD_ID_SIZE)
			id.length = (uint8_t)length.at[0];
		if ((head.misc & PERF_RECORD_MISC_CPUMODE_MASK) <= PERF_RECORD_MISC_USER)
			result = add_file(header, path, build_id_of(id));
	}
	return result;
}

static struct span take_string(struct bytes *bytes)
{
	return bytes_string(bytes, bytes_u32(bytes));
}

static int read_hostname(struct data_header *header, struct bytes *bytes)
{
	const struct span name = take_string(bytes);
	struct utsname ours;

	utf8_clean(name, header->host.name, sizeof header->host.name);
	header->host.is_this_one = !uname(&ours) && span_is(name, ours.nodename);
	return 0;
}

static int read_release(struct data_header *header, struct bytes *bytes)
{
	utf8_clean(take_string(bytes), header->host.kernel_release,
		   sizeof header->host.kernel_release);
	return 0;
}

static int read_machine(struct data_header *header, struct bytes *bytes)
{
	const struct span name = take_string(bytes);

	if (span_is(name, "x86_64"))
		header->host.machine = EM_X86_64;
	else
		header->host.machine = span_is(name, "aarch64") ? EM_AARCH64 : EM_NONE;
	return 0;
}

static int read_cpus(struct data_header *header, struct bytes *bytes)
{
	bytes_u32(bytes); /* those that could be online */
	header->cpus = bytes_u32(bytes);
	return 0;
}

static int read_event_names(struct data_header *header, struct bytes *bytes)
{
	const uint32_t count = bytes_u32(bytes);
	const uint32_t attr_size = bytes_u32(bytes);

	for (uint32_t i = 0; i < count && !bytes->overran; i++) {
		bytes_take(bytes, attr_size);
		const uint32_t id_count = bytes_u32(bytes);
		const struct span name = take_string(bytes);
		struct bytes ids = { bytes_take_array(bytes, id_count, sizeof(uint64_t)), false };
		const struct event_id *id = data_header_find_id(header, bytes_u64(&ids));
		const size_t index = id ? id->event : i;

		if (name.length && index < header->events.count)
			utf8_clean(name, header->events.items[index].name,
				   sizeof header->events.items[index].name);
	}
	return 0;
}

static int read_stat(struct data_header *header, struct bytes *bytes)
{
	(void)header, (void)bytes;
	return -ENOTSUP;
}

static int read_directory_version(struct data_header *header, struct bytes *bytes)
{
	header->is_of_directory = true;
	return bytes_u64(bytes) > DIRECTORY_VERSION ? -ENOTSUP : 0;
}

static int read_compression(struct data_header *header, struct bytes *bytes)
{
	(void)header;
	bytes_u32(bytes); /* a version */
	return bytes_u32(bytes) > COMPRESSION_ZSTD ? -ENOTSUP : 0;
}

static const struct feature {
	int (*read)(struct data_header *header, struct bytes *bytes);
	const char *name;
	const char *refusal; /* for -ENOTSUP */
} features[] = {
	[FEATURE_BUILD_ID] = { read_build_ids, "table of build ids", NULL },
	[FEATURE_HOSTNAME] = { read_hostname, "host's name", NULL },
	[FEATURE_OSRELEASE] = { read_release, "kernel's release", NULL },
	[FEATURE_ARCH] = { read_machine, "kind of processor", NULL },
	[FEATURE_NRCPUS] = { read_cpus, "number of CPUs", NULL },
	[FEATURE_EVENT_DESC] = { read_event_names, "table of event names", NULL },
	[FEATURE_STAT] = { read_stat, "mark of perf stat",
			   "counts from perf stat, and no samples; use perf record" },
	[FEATURE_DIR_FORMAT] = { read_directory_version, "directory's version",
				 "a newer kind of directory; record without --threads" },
	[FEATURE_COMPRESSED] = { read_compression, "kind of compression",
				 "compressed with other than zstd; record without -z" },
};

bool data_feature_is_wanted(uint64_t feature)
{
	return feature < ARRAY_SIZE(features) && features[feature].read;
}

int data_feature_add(struct data_header *header, uint64_t feature, struct span bytes,
		     uint64_t offset, struct error *error)
{
	struct bytes body = { bytes, false };
	const int result =
		data_feature_is_wanted(feature) ? features[feature].read(header, &body) : 0;

	if (body.overran || result == -EBADMSG)
		return data_corrupt(error, offset, "the %s is malformed", features[feature].name);
	if (result == -ENOTSUP)
		return error_set(error, "unsupported at offset %" PRIu64 ": %s", offset,
				 features[feature].refusal);
	return result < 0 ? data_unreadable(error, offset, result) : 0;
}
