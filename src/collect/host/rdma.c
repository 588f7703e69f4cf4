/* The ports of RDMA adapters: InfiniBand, Omni-Path, RoCE, iWARP and EFA. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "remote_io.h"

enum {
	FIELDS_EACH = DEVICE_WRITE_OPS + 1,
	INFINIBAND_WORD_BYTES = 4,
	OMNI_PATH_FLIT_BYTES = 8,
};

/* One driver's files for a port's traffic, in the order of enum device_field. */
struct counter_files {
	const char *folder;
	const char *names[FIELDS_EACH];
	bool is_in_words;
	bool is_continued; /* by the next row: the two add up */
};

/* clang-format off */
static const struct counter_files drivers[] = {
	/* Mellanox's OFED before 4, where `counters` has 32 bits. */
	{ "counters_ext", { "port_rcv_data_64", "port_xmit_data_64",
			    "port_rcv_packets_64", "port_xmit_packets_64" }, true, false },
	{ "counters", { "port_rcv_data", "port_xmit_data",
			"port_rcv_packets", "port_xmit_packets" }, true, false },
	/* efa and bnxt_re; rxe; erdma; irdma and i40iw. */
	{ "hw_counters", { "rx_bytes", "tx_bytes", "rx_pkts", "tx_pkts" }, false, false },
	{ "hw_counters", { "rcvd_bytes", "sent_bytes", "rcvd_pkts", "sent_pkts" }, false, false },
	{ "hw_counters", { "hw_rx_bytes_cnt", "hw_tx_bytes_cnt",
			   "hw_rx_packets_cnt", "hw_tx_packets_cnt" }, false, false },
	{ "hw_counters", { "ip4InOctets", "ip4OutOctets", "ip4InPkts", "ip4OutPkts" }, false, true },
	{ "hw_counters", { "ip6InOctets", "ip6OutOctets", "ip6InPkts", "ip6OutPkts" }, false, false },
};
/* clang-format on */

struct port {
	int ports_fd;
	const char *name;
	uint64_t word_bytes;
};

/* InfiniBand's narrow counters do not wrap: at `maximum` they stay, and that gives -ERANGE. */
static int read_counter(const struct port *port, const char *folder, const char *name,
			int64_t maximum, uint64_t *count)
{
	char path[NAME_MAX + 64];
	int64_t number = 0;
	const int result = file_read_number(
		port->ports_fd,
		string_printf(path, sizeof path, "%s/%s/%s", port->name, folder, name), &number);

	*count = (uint64_t)number;
	return result == 0 && number == maximum ? -ERANGE : result;
}

/* The first files that have counted anything give the field. */
static int read_traffic(const struct port *port, enum device_field field, struct entity *entity)
{
	enum device_gap gap = GAP_NO_COUNTERS;
	uint64_t sum = 0;

	for (const struct counter_files *files = drivers; files < drivers + ARRAY_SIZE(drivers);
	     files++) {
		const bool is_scaled = files->is_in_words && field <= DEVICE_WRITE;
		uint64_t count;
		const int result =
			read_counter(port, files->folder, files->names[field],
				     files->is_in_words ? UINT32_MAX : INT64_MAX, &count);

		if (error_is_shortage(result))
			return result;
		if (result == 0) {
			sum += count * (is_scaled ? port->word_bytes : 1);
			entity_set(entity, field, sum);
		} else if (result == -ERANGE || error_is_denial(result)) {
			gap = result == -ERANGE ? GAP_SATURATED : GAP_DENIED;
		}
		if (sum && !files->is_continued)
			break;
	}
	if (!entity_has(entity, field) && (field <= DEVICE_WRITE || gap != GAP_NO_COUNTERS))
		entity_set(entity, DEVICE_GAP, gap);
	return 0;
}

static int read_port(const struct port *port, const char *adapter, struct entity_list *list)
{
	char name[2 * NAME_MAX + 2];
	uint64_t errors;
	struct entity *entity = entity_list_add(
		list, ENTITY_INFINIBAND, 0,
		span_of(string_printf(name, sizeof name, "%s/%s", adapter, port->name)));
	int result = entity ? 0 : -ENOMEM;

	for (enum device_field field = DEVICE_READ; result == 0 && field <= DEVICE_WRITE_OPS;
	     field++)
		result = read_traffic(port, field, entity);
	if (result < 0)
		return result;
	result = read_counter(port, "counters", "port_rcv_errors", UINT16_MAX, &errors);
	if (result == 0)
		entity_set(entity, DEVICE_ERRORS, errors);
	else if (result == -ERANGE)
		entity_set(entity, DEVICE_GAP, GAP_SATURATED);
	return shortage_in(result);
}

/* udev may have renamed the adapter, so its driver is asked too. */
static bool is_omni_path(int class_fd, const char *adapter)
{
	char path[NAME_MAX + 32];
	char driver[PATH_MAX];
	const ssize_t length =
		readlinkat(class_fd, string_printf(path, sizeof path, "%s/device/driver", adapter),
			   driver, sizeof driver - 1);

	driver[MAX(length, 0)] = '\0';
	return strncmp(length > 0 ? basename(driver) : adapter, "hfi", 3) == 0;
}

static int read_adapter(int class_fd, const char *adapter, struct entity_list *list)
{
	char path[NAME_MAX + 8];
	struct dir dir;
	int result =
		dir_open(&dir, class_fd, string_printf(path, sizeof path, "%s/ports", adapter));

	if (result < 0)
		return shortage_in(result);

	struct port port = { dir.fd, NULL,
			     is_omni_path(class_fd, adapter) ? OMNI_PATH_FLIT_BYTES
							     : INFINIBAND_WORD_BYTES };
	while (result == 0 && dir_next(&dir, &port.name) > 0)
		result = read_port(&port, adapter, list);
	dir_close(&dir);
	return result;
}

int rdma_read(int root_fd, struct entity_list *list)
{
	struct dir dir;
	const char *adapter;
	int result = dir_open(&dir, root_fd, "sys/class/infiniband");

	if (result < 0)
		return shortage_in(result);
	while (result == 0 && dir_next(&dir, &adapter) > 0)
		result = read_adapter(dir.fd, adapter, list);
	dir_close(&dir);
	return result;
}
