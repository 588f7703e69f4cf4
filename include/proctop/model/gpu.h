/* GPUs, and their clients: the processes that have each in use. */
#pragma once

#include "proctop/base/units.h"
#include "proctop/model/entity.h"

/* The name of the process that asks NVIDIA's library. It is no part of any job. */
#define GPU_HELPER_NAME "proctop-gpu"

enum {
	GPU_LIMIT = 128 /* on a node, with their instances */
};

/*
 * A GPU's name is its UUID or PCI address, and its note the model. Its instances follow it. The
 * busy times and the energy rise over WATCHED, so their rates cover any interval.
 */
#define GPU_FIELDS(X)                                                       \
	X(INDEX, "index", "")	    /* only to be shown */                  \
	X(INSTANCE, "instance", "") /* likewise; absent for a whole GPU */  \
	X(FLAGS, "flags", "")                                               \
	X(WATCHED, "watched", "ns")                                         \
	X(BUSY, "busy", "ns")                                               \
	X(SM_BUSY, "sm_busy", "ns")                                         \
	X(TENSOR_BUSY, "tensor_busy", "ns")                                 \
	X(ENERGY, "energy", "mJ")                                           \
	X(MEM_USED, "mem_used", "bytes")                                    \
	X(MEM_TOTAL, "mem_total", "bytes")                                  \
	X(POWER, "power", "mW")                                             \
	X(POWER_LIMIT, "power_limit", "mW")                                 \
	X(CELSIUS, "temperature", "C")                                      \
	X(CLOCK, "clock", "MHz")                                            \
	X(MEM_CLOCK, "mem_clock", "MHz")                                    \
	X(THROTTLE, "throttle", "") /* all reasons since the last sample */ \
	X(ECC_CORRECTED, "ecc_corrected", "")                               \
	X(ECC_UNCORRECTED, "ecc_uncorrected", "")                           \
	X(XID_COUNT, "xid_count", "")                                       \
	X(XID_LAST, "xid_last", "")

enum gpu_field {
#define AS_ENUM(id, ...) GPU_##id,
	GPU_FIELDS(AS_ENUM)
#undef AS_ENUM
};

/* A client's number is its PID, or 0 for memory of no known process. Its name is its GPU's. */
#define GPU_CLIENT_FIELDS(X)                                      \
	X(FLAGS, "flags", "")                                     \
	X(BUSY, "busy", "ns") /* since it was first seen there */ \
	X(MEM, "mem", "bytes")

enum gpu_client_field {
#define AS_ENUM(id, ...) GPU_CLIENT_##id,
	GPU_CLIENT_FIELDS(AS_ENUM)
#undef AS_ENUM
};

/* The numbers of the four enums below appear in recordings. */

enum gpu_flag {
	GPU_IS_LOST = 1 << 0,
	GPU_IS_DENIED = 1 << 1,
	GPU_IS_ASLEEP = 1 << 2,
	GPU_IS_SILENT = 1 << 3, /* its back end hangs, or has crashed */
	GPU_IS_SPLIT = 1 << 4,	/* into instances, which have the clients */
	GPU_HIDES_CLIENTS = 1 << 5,
	GPU_HAS_FDINFO = 1 << 6, /* its clients are those whose FROM_GPUS could be read */
	GPU_LACKS_SOME_CLIENTS = 1 << 7,
	GPU_SUMS_CLIENTS = 1 << 8, /* for want of figures of its own */
};

enum gpu_client_flag {
	GPU_CLIENT_IS_HIDDEN = 1 << 0, /* /proc does not list it */
	GPU_CLIENT_IS_LATE = 1 << 1,   /* it may have been busy before it was first seen */
};

/* The same as NVML's. */
enum gpu_throttle {
	THROTTLE_SETTING = 0x2,
	THROTTLE_POWER_CAP = 0x4,
	THROTTLE_HARDWARE = 0x8,
	THROTTLE_SYNC = 0x10,
	THROTTLE_HEAT = 0x20,
	THROTTLE_HARDWARE_HEAT = 0x40,
	THROTTLE_POWER_BRAKE = 0x80,
	THROTTLE_DISPLAY = 0x100,
};

/* Why a back end gives no figures. */
enum gpu_trouble {
	GPU_TROUBLE_NONE,
	GPU_TROUBLE_STARTING,
	GPU_TROUBLE_HANGS,
	GPU_TROUBLE_CRASHED,
	GPU_TROUBLE_ASLEEP,
	GPU_TROUBLE_NO_LIBRARY,
	GPU_TROUBLE_NO_DRIVER,
	GPU_TROUBLE_MISMATCH,
	GPU_TROUBLE_DENIED,
	GPU_TROUBLE_FAILED,
	GPU_TROUBLE_NOT_LOCAL,
	GPU_TROUBLE_COUNT,
};

struct snapshot;

static inline bool gpu_has_flag(const struct entity *gpu, unsigned flags)
{
	return gpu->fields[GPU_FLAGS] & flags;
}

/* "0", or "0:1" for an instance. */
struct label gpu_label(const struct entity *gpu);
/* "power,heat"; empty if it runs freely. */
void gpu_throttle_words(uint64_t reasons, char *out, size_t size);

/* Whether it lists GPUs, or is about to. These two take NULL too. */
bool snapshot_has_gpus(const struct snapshot *snapshot);
size_t snapshot_gpu_count(const struct snapshot *snapshot);
/* The place in LIST_GPUS of the client's GPU; snapshot_gpu_count() if it has none. */
size_t snapshot_gpu_of(const struct snapshot *snapshot, const struct entity *client);
