/* nvidia-smi's output, for a proctop that cannot load NVIDIA's library. */
#include <limits.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/procfs/gpu_files.h"

#define MEBI 1048576.0

/* The names differ from driver to driver. Where several match, they add up or the last one wins. */
static const struct {
	const char *parents;
	const char *tags;
	enum gpu_field field;
	double scale;
} figures[] = {
	{ "utilization", "gpu_util", GPU_BUSY, GPU_SHARE_WHOLE / 100.0 },
	{ "fb_memory_usage", "used", GPU_MEM_USED, MEBI },
	{ "fb_memory_usage", "total", GPU_MEM_TOTAL, MEBI },
	{ "power_readings,gpu_power_readings", "power_draw,average_power_draw,instant_power_draw",
	  GPU_POWER, 1000 },
	{ "power_readings,gpu_power_readings", "enforced_power_limit,current_power_limit",
	  GPU_POWER_LIMIT, 1000 },
	{ "temperature", "gpu_temp", GPU_CELSIUS, 1 },
	{ "clocks", "sm_clock", GPU_CLOCK, 1 },
	{ "clocks", "mem_clock", GPU_MEM_CLOCK, 1 },
	{ "volatile", "sram_correctable,dram_correctable", GPU_ECC_CORRECTED, 1 },
	{ "volatile",
	  "sram_uncorrectable,sram_uncorrectable_parity,sram_uncorrectable_secded,dram_"
	  "uncorrectable",
	  GPU_ECC_UNCORRECTED, 1 },
};

static const struct {
	const char *ending;
	enum gpu_throttle reason;
} reasons[] = {
	{ "_applications_clocks_setting", THROTTLE_SETTING },
	{ "_sw_power_cap", THROTTLE_POWER_CAP },
	{ "_hw_slowdown", THROTTLE_HARDWARE },
	{ "_sync_boost", THROTTLE_SYNC },
	{ "_sw_thermal_slowdown", THROTTLE_HEAT },
	{ "_hw_thermal_slowdown", THROTTLE_HARDWARE_HEAT },
	{ "_hw_power_brake_slowdown", THROTTLE_POWER_BRAKE },
	{ "_display_clocks_setting", THROTTLE_DISPLAY },
};

static bool is_inside(const struct smi_parser *parser, const char *tag)
{
	for (size_t i = 0; i < MIN(parser->depth, ARRAY_SIZE(parser->open)); i++)
		if (strcmp(parser->open[i], tag) == 0)
			return true;
	return false;
}

/* "67.03 W"; false for "N/A". */
static bool to_number(struct span value, double scale, uint64_t *number)
{
	double decimal;

	if (!span_to_decimal(span_word(&value), &decimal) || decimal * scale > 0x1p62)
		return false;
	*number = (uint64_t)(decimal * scale + 0.5);
	return true;
}

static void take_figure(struct gpu_device *device, const char *parent, const char *tag,
			struct span value)
{
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		if (span_lists(span_of(figures[i].parents), parent) &&
		    span_lists(span_of(figures[i].tags), tag) &&
		    to_number(value, figures[i].scale, &number))
			(figures[i].field >= GPU_ECC_CORRECTED ? figures_add : figures_set)(
				&device->figures, figures[i].field, number);
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		struct span name = span_of(tag);
		const bool is_active = span_is(value, "Active");

		if ((is_active || span_is(value, "Not Active")) &&
		    span_strip_suffix(&name, reasons[i].ending))
			figures_set(&device->figures, GPU_THROTTLE,
				    device->figures.of[GPU_THROTTLE] |
					    (is_active ? reasons[i].reason : 0));
	}
}

static void take_process(struct smi_parser *parser, const char *tag, struct span value)
{
	uint64_t number;

	if (strcmp(tag, "pid") == 0 && span_to_u64(value, &number) && number <= INT_MAX)
		parser->pid = (pid_t)number;
	if (strcmp(tag, "used_memory") != 0)
		return;

	const size_t instance = gpu_reading_place(&parser->reading, parser->instance);
	struct gpu_client *client = gpu_reading_client(
		&parser->reading,
		parser->instance[0] && instance < parser->reading.devices.count ? instance
										: parser->gpu - 1,
		parser->pid);
	if (client && to_number(value, MEBI, &number))
		figures_set(&client->figures, GPU_CLIENT_MEM, number);
}

/* Until the end of its GPU, an instance is named by its two ids alone. */
static void take_leaf(struct smi_parser *parser, const char *parent, const char *tag,
		      struct span value)
{
	struct gpu_device *devices = parser->reading.devices.items;
	const bool is_of_instance = is_inside(parser, "mig_device");
	struct gpu_device *device =
		&devices[(is_of_instance ? parser->reading.devices.count : parser->gpu) - 1];
	uint64_t id;

	if (span_lists(span_of("gpu_instance_id,compute_instance_id"), tag) &&
	    span_to_u64(value, &id))
		string_append(is_of_instance ? device->name : parser->instance,
			      sizeof parser->instance, "/%ju", (uintmax_t)id);
	else if (strcmp(parent, "process_info") == 0)
		take_process(parser, tag, value);
	else if (span_is(value, "GPU is lost") || span_is(value, "GPU requires reset"))
		gpu_device_flag(device, GPU_IS_LOST);
	else if (strcmp(parent, "gpu") == 0 && strcmp(tag, "uuid") == 0)
		span_copy(value, device->name, sizeof device->name);
	else if (strcmp(parent, "gpu") == 0 && strcmp(tag, "product_name") == 0)
		span_copy(value, device->model, sizeof device->model);
	else if (strcmp(tag, "processes") == 0 && value.length) /* a reason, in place of the list */
		gpu_device_flag(device, GPU_HIDES_CLIENTS);
	else if (strcmp(tag, "current_mig") == 0 && span_is(value, "Enabled"))
		gpu_device_flag(device, GPU_IS_SPLIT);
	else
		take_figure(device, parent, tag, value);
}

static void open_element(struct smi_parser *parser, struct span tag, struct span attributes)
{
	struct gpu_reading *reading = &parser->reading;
	struct gpu_device *device;

	if (span_is(tag, "nvidia_smi_log")) {
		reading->devices.count = reading->clients.count = 0;
		*parser = (struct smi_parser){ .reading = *reading };
	} else if (span_is(tag, "gpu")) {
		span_cut(&attributes, '"');
		device = gpu_reading_add(reading, span_cut(&attributes, '"'));
		parser->gpu = device ? reading->devices.count : 0;
		if (device)
			figures_set(&device->figures, GPU_INDEX, parser->gpu_count++);
	} else if (span_is(tag, "mig_device") && parser->gpu) {
		device = gpu_reading_add(reading, span_of(""));
		if (device) {
			figures_set(&device->figures, GPU_INDEX, parser->gpu_count - 1);
			figures_set(&device->figures, GPU_INSTANCE,
				    reading->devices.count - parser->gpu - 1);
		}
		parser->gpu = device ? parser->gpu : 0;
	} else if (span_is(tag, "process_info")) {
		parser->instance[0] = '\0';
		parser->pid = 0;
	}
	if (parser->depth < ARRAY_SIZE(parser->open))
		span_copy(tag, parser->open[parser->depth], sizeof parser->open[0]);
	parser->depth++;
}

static void close_gpu(struct smi_parser *parser)
{
	const struct gpu_device whole = parser->reading.devices.items[parser->gpu - 1];

	for (size_t i = parser->gpu; i < parser->reading.devices.count; i++) {
		struct gpu_device *device = &parser->reading.devices.items[i];
		const struct gpu_device unnamed = *device;

		string_printf(device->name, sizeof device->name, "MIG-%.48s%.40s", whole.name,
			      unnamed.name);
		string_printf(device->model, sizeof device->model, "%.80s MIG", whole.model);
	}
	parser->gpu = 0;
}

bool smi_parse_line(struct smi_parser *parser, struct span line)
{
	char tag[sizeof parser->open[0]];

	line = span_trim(line);
	if (!span_strip_prefix(&line, "<"))
		return false;

	struct span head = span_cut(&line, '>');
	if (span_strip_prefix(&head, "/")) {
		parser->depth -= parser->depth > 0;
		if (span_is(head, "gpu") && parser->gpu)
			close_gpu(parser);
		return span_is(head, "nvidia_smi_log");
	}
	if (span_strip_suffix(&head, "/"))
		return false;

	const struct span name = span_word(&head);
	if (!line.length)
		open_element(parser, name, head);
	else if (parser->gpu && parser->depth && parser->depth <= ARRAY_SIZE(parser->open) &&
		 span_copy(name, tag, sizeof tag))
		take_leaf(parser, parser->open[parser->depth - 1], tag, span_cut(&line, '<'));
	return false;
}

bool smi_parse_load(struct span line, struct smi_load *load)
{
	if (!span_to_u64(span_word(&line), &load->gpu) ||
	    !span_to_u64(span_word(&line), &load->pid))
		return false;
	span_word(&line); /* its type */

	const struct span sm = span_word(&line);
	load->percent = 0;
	return span_is(sm, "-") || (span_to_u64(sm, &load->percent) && load->percent <= 100);
}
