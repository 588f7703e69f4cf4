/* The live source's providers. One may use the state of those before it. */
#include "collect/core/provider.h"

#define PROVIDERS(X)                       \
	X(host)                            \
	X(sensors)                         \
	X(remote_io)                       \
	X(users)                           \
	X(cmdline)                         \
	X(jobs)                            \
	X(counter_sets)                    \
	X(ranks)                           \
	X(mpi_wait)                        \
	X(profiling)                       \
	X(waits)                           \
	X(python_stacks)                   \
	X(open_files)                      \
	X(filesystems)                     \
	X(net)                             \
	X(gpus)                            \
	X(fds) /* after all that ask it */ \
	X(detail_lists)                    \
	X(smaps)                           \
	X(exits)

#define AS_DECLARATION(name) extern const struct provider name##_provider;
PROVIDERS(AS_DECLARATION)

#define AS_ADDRESS(name) &name##_provider,
const struct provider *const providers[] = { PROVIDERS(AS_ADDRESS) NULL };
