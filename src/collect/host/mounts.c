/* What the mounts say about /proc and the cgroups. They are read once. */
#include <errno.h>
#include <unistd.h>

#include "host.h"
#include "proctop/base/file.h"

bool host_hides_others(struct span mountinfo, bool is_local)
{
	bool hides = false;

	for (struct span rest = mountinfo; rest.length;) {
		struct mount mount;
		int64_t exempt_gid;

		/* The last mount on a point is the one that shows. */
		if (mountinfo_line_parse(span_cut(&rest, '\n'), &mount) &&
		    span_is(mount.point, "/proc") && span_is(mount.type, "proc"))
			hides = mount_hides_processes(&mount, &exempt_gid) &&
				(exempt_gid < 0 || !group_member((gid_t)exempt_gid));
	}
	return hides && (geteuid() != 0 || !is_local);
}

static void find_mounts(void *data, struct buffer *scratch)
{
	struct mounts_read *mounts = data;
	const int hybrid_fd = file_open_dir(mounts->root_fd, "sys/fs/cgroup/unified");

	file_close(hybrid_fd);
	mounts->is_hybrid = hybrid_fd >= 0;
	mounts->result =
		file_read(mounts->root_fd, "proc/self/mountinfo", HOST_FILE_LIMIT, scratch);
}

/* Only the mounts of cgroups are kept: each new cgroup is looked up, and there can be thousands. */
static void note_mounts(struct host_reader *host, struct span mountinfo)
{
	buffer_clear(&host->mountinfo);
	while (mountinfo.length) {
		const struct span line = span_cut(&mountinfo, '\n');
		struct mount mount;

		if (!mountinfo_line_parse(line, &mount))
			continue;
		host->has_fake_meminfo |= span_is(mount.point, "/proc/meminfo");
		host->has_local_memory_events |= span_lists(mount.options, "memory_localevents");
		if (span_strip_prefix(&mount.type, "cgroup"))
			buffer_printf(&host->mountinfo, "%.*s\n", SPAN_ARG(line));
	}
}

static void finish_mounts(struct provider_context *context, const struct quick_read *read,
			  int result, struct span text)
{
	struct host_reader *host = host_of(context);

	(void)read;
	if (result < 0)
		return;
	note_mounts(host, text);
	context_check(context, host->mountinfo.failed ? -ENOMEM : host->mounts.result);
	host->has_mounts = !context_has_failed(context);
	host->has_hybrid_cgroups = host->mounts.is_hybrid;
	context->hints->hides_others = host_hides_others(text, context->is_local);
}

void mounts_read(struct host_reader *host)
{
	host->mounts.root_fd = host->context.root_fd;
	context_read(&host->context,
		     (struct quick_read){ finish_mounts, .file = HOST_MOUNTS, .call = find_mounts,
					  .data = &host->mounts, .size = sizeof host->mounts });
}
