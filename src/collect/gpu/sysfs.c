/* AMD's and Intel's GPUs in sysfs, and the processes that compute on AMD's, from KFD. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

#define DRM "sys/class/drm"
#define KFD "sys/class/kfd/kfd"
#define HOST_PID_NAMESPACE 0xEFFFFFFC /* its inode */

struct short_text {
	char text[128];
};

/* The last part of where a link points; empty if it is none. */
static struct short_text link_name(int dir_fd, const char *folder, const char *link)
{
	char path[PATH_MAX];
	char target[PATH_MAX] = "";
	struct short_text name = { "" };

	if (readlinkat(dir_fd, string_printf(path, sizeof path, "%s/%s", folder, link), target,
		       sizeof target - 1) > 0)
		span_copy(span_of(basename(target)), name.text, sizeof name.text);
	return name;
}

/* "card0" or "renderD128", and no connector such as "card0-DP-1". */
static bool is_gpu_node(int drm_fd, const char *node)
{
	struct span number = span_of(node);
	uint64_t minor;

	return (span_strip_prefix(&number, "card") || span_strip_prefix(&number, "renderD")) &&
	       span_to_u64(number, &minor) &&
	       span_lists(span_of("amdgpu,i915,xe"), link_name(drm_fd, node, "device/driver").text);
}

static bool is_suspended(int dir_fd, const char *device)
{
	char path[PATH_MAX];
	char state[16];

	return file_read_value(dir_fd,
			       string_printf(path, sizeof path, "%s/power/runtime_status", device),
			       state, sizeof state) >= 0 &&
	       strncmp(state, "suspend", strlen("suspend")) == 0;
}

bool is_in_host_pid_namespace(int root_fd)
{
	struct stat space;

	return fstatat(root_fd, "proc/self/ns/pid", &space, 0) < 0 ||
	       space.st_ino == HOST_PID_NAMESPACE;
}

/* Older drivers give the host's PIDs to a caller in any namespace. */
static bool nvidia_ignores_namespaces(int root_fd)
{
	char version[32];

	return file_read_value(root_fd, "sys/module/nvidia/version", version, sizeof version) >=
		       0 &&
	       strverscmp(version, "535.113") < 0;
}

struct gpu_drivers sysfs_find_drivers(int root_fd)
{
	struct gpu_drivers found = { 0 };
	char device[PATH_MAX];
	struct dir dir;
	const char *name;

	if (dir_open(&dir, root_fd, "proc/driver/nvidia/gpus") == 0) {
		while (dir_next(&dir, &name) > 0) {
			found.nvidia_gpus += name[0] != '.';
			found.nvidia_sleeps |= is_suspended(
				root_fd, string_printf(device, sizeof device,
						       "sys/bus/pci/devices/%s", name));
		}
		dir_close(&dir);
		found.nvidia_pids_are_foreign =
			nvidia_ignores_namespaces(root_fd) && !is_in_host_pid_namespace(root_fd);
	}
	if (dir_open(&dir, root_fd, DRM) == 0) {
		while (!found.has_drm && dir_next(&dir, &name) > 0)
			found.has_drm = is_gpu_node(dir.fd, name);
		dir_close(&dir);
	}
	return found;
}

struct sysfs_figure {
	const char *file;
	enum gpu_field field;
	double scale;
};

/* Of several files for one figure, the first that can be read counts. */
static void read_figures(int dir_fd, const struct sysfs_figure *files, size_t count,
			 struct gpu_figures *figures)
{
	int64_t number;

	for (const struct sysfs_figure *each = files; each < files + count; each++)
		if (!figures_have(figures, each->field) &&
		    file_read_number(dir_fd, each->file, &number) == 0 && number >= 0 &&
		    number < INT64_MAX / GPU_SHARE_WHOLE)
			figures_set(figures, each->field,
				    (uint64_t)((double)number * each->scale + 0.5));
}

static void read_sensors(int device_fd, struct gpu_figures *figures)
{
	static const struct sysfs_figure files[] = {
		{ "power1_average", GPU_POWER, 1e-3 },	 { "power1_input", GPU_POWER, 1e-3 },
		{ "power1_cap", GPU_POWER_LIMIT, 1e-3 }, { "power1_max", GPU_POWER_LIMIT, 1e-3 },
		{ "energy1_input", GPU_ENERGY, 1e-3 },	 { "temp1_input", GPU_CELSIUS, 1e-3 },
		{ "temp2_input", GPU_CELSIUS, 1e-3 },	 { "freq1_input", GPU_CLOCK, 1e-6 },
		{ "freq2_input", GPU_MEM_CLOCK, 1e-6 },
	};
	struct dir dir;
	const char *name;

	if (dir_open(&dir, device_fd, "hwmon") < 0)
		return;
	while (dir_next(&dir, &name) > 0) {
		const int fd = name[0] == '.' ? -1 : file_open_dir(dir.fd, name);

		if (fd >= 0)
			read_figures(fd, files, ARRAY_SIZE(files), figures);
		file_close(fd);
	}
	dir_close(&dir);
}

/* A suspended GPU is idle, and most of its files would wake it. */
static void read_device(int drm_fd, struct gpu_device *device)
{
	static const struct sysfs_figure of_memory[] = {
		{ "mem_info_vram_used", GPU_MEM_USED, 1 },
		{ "mem_info_vram_total", GPU_MEM_TOTAL, 1 },
	};
	static const struct sysfs_figure of_load[] = {
		{ "gpu_busy_percent", GPU_BUSY, GPU_SHARE_WHOLE / 100.0 },
	};
	char path[64];
	const int fd = file_open_dir(drm_fd, string_printf(path, sizeof path, "%.*s/device",
							   (int)strcspn(device->nodes, ","),
							   device->nodes));
	const struct short_text driver = link_name(fd, ".", "driver");
	const bool is_amd = strcmp(driver.text, "amdgpu") == 0;

	string_printf(device->model, sizeof device->model, "%s (%.16s)", is_amd ? "AMD" : "Intel",
		      driver.text);
	gpu_device_flag(device, GPU_HAS_FDINFO | (is_amd ? 0 : GPU_SUMS_CLIENTS));
	read_figures(fd, of_memory, ARRAY_SIZE(of_memory), &device->figures);
	if (is_suspended(fd, ".")) {
		gpu_device_flag(device, GPU_IS_ASLEEP);
		figures_set(&device->figures, GPU_BUSY, 0);
	} else {
		struct short_text product;

		if (file_read_value(fd, "product_name", product.text, sizeof product.text) >= 0 &&
		    product.text[0])
			span_copy(span_of(product.text), device->model, sizeof device->model);
		read_figures(fd, of_load, ARRAY_SIZE(of_load), &device->figures);
		read_sensors(fd, &device->figures);
	}
	if (device->figures.of[GPU_BUSY] > GPU_SHARE_WHOLE)
		figures_unset(&device->figures, GPU_BUSY);
	file_close(fd);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct gpu_device *)left)->name,
		      ((const struct gpu_device *)right)->name);
}

static void list_devices(struct dir *drm, struct gpu_reading *reading)
{
	for (const char *node; dir_next(drm, &node) > 0;) {
		if (!is_gpu_node(drm->fd, node))
			continue;

		const struct short_text address = link_name(drm->fd, node, "device");
		const size_t place = gpu_reading_place(reading, address.text);
		if (place == reading->devices.count &&
		    !gpu_reading_add(reading, span_of(address.text)))
			break;

		char *nodes = reading->devices.items[place].nodes;
		string_append(nodes, sizeof reading->devices.items->nodes, "%s%s",
			      nodes[0] ? "," : "", node);
	}
	ARRAY_SORT(&reading->devices, compare_names);
}

/* The place of the GPU that a node of KFD's topology is; the count of GPUs if it is none. */
static size_t place_of_kfd_node(int root_fd, int node, const struct gpu_reading *reading)
{
	struct buffer properties = { 0 };
	char path[96];
	char render[32] = "none";
	size_t place = 0;

	file_read(root_fd,
		  string_printf(path, sizeof path, KFD "/topology/nodes/%d/properties", node),
		  1 << 16, &properties);
	for (struct span rest = buffer_span(&properties); rest.length;) {
		struct span line = span_cut(&rest, '\n');

		if (span_strip_prefix(&line, "drm_render_minor "))
			string_printf(render, sizeof render, "renderD%.*s", SPAN_ARG(line));
	}
	buffer_free(&properties);
	while (place < reading->devices.count &&
	       !span_lists(span_of(reading->devices.items[place].nodes), render))
		place++;
	return place;
}

/* A process that has KFD open has a file for every GPU, in use or not. */
static void add_kfd_clients(int root_fd, int node, const int_array *pids,
			    struct gpu_reading *reading)
{
	const size_t place = place_of_kfd_node(root_fd, node, reading);
	char path[96];
	int64_t id;
	int64_t bytes;

	if (place == reading->devices.count ||
	    file_read_number(
		    root_fd,
		    string_printf(path, sizeof path, KFD "/topology/nodes/%d/gpu_id", node),
		    &id) < 0)
		return;
	for (size_t i = 0; i < pids->count; i++) {
		string_printf(path, sizeof path, KFD "/proc/%d/vram_%" PRId64, pids->items[i], id);

		struct gpu_client *client =
			file_read_number(root_fd, path, &bytes) == 0 && bytes > 0
				? gpu_reading_client(reading, place, pids->items[i])
				: NULL;
		if (client)
			figures_add(&client->figures, GPU_CLIENT_MEM, (uint64_t)bytes);
	}
}

static void read_kfd(int root_fd, struct gpu_reading *reading)
{
	int_array pids = { 0 };
	int_array nodes = { 0 };

	if (dir_list_numbers(root_fd, KFD "/proc", &pids) == 0 && pids.count)
		dir_list_numbers(root_fd, KFD "/topology/nodes", &nodes);
	for (size_t i = 0; i < nodes.count; i++)
		add_kfd_clients(root_fd, nodes.items[i], &pids, reading);
	free(pids.items);
	free(nodes.items);
}

void sysfs_poll(struct gpu_backend *backend, struct gpu_reading *reading)
{
	const struct sysfs_backend *self = CONTAINER_OF(backend, struct sysfs_backend, backend);
	struct dir drm;

	if (dir_open(&drm, self->root_fd, DRM) < 0)
		return;
	list_devices(&drm, reading);
	for (size_t i = 0; i < reading->devices.count; i++) {
		figures_set(&reading->devices.items[i].figures, GPU_INDEX, i);
		read_device(drm.fd, &reading->devices.items[i]);
	}
	dir_close(&drm);
	if (self->has_host_pids)
		read_kfd(self->root_fd, reading);
}
