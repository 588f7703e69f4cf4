/*
 * The metrics of a node. A row here is parsed, recorded, sent, totalled over hosts, and shown in
 * JSON's `system`, in the Node view, in Prometheus output and as a column of the Hosts view.
 */
#pragma once

/* The files of /proc that describe the whole node, in the order in which they are read. */
enum host_file {
	HOST_STAT,
	HOST_DISKSTATS,
	HOST_NET_DEV,
	HOST_VMSTAT,
	HOST_SNMP, /* with snmp6; no later file has counters */
	HOST_MOUNTS,
	HOST_UPTIME,
	HOST_LOADAVG,
	HOST_MEMINFO,
	HOST_PRESSURE_CPU,
	HOST_PRESSURE_MEMORY,
	HOST_PRESSURE_IO,
	HOST_LOGINS,
	HOST_OVERCOMMIT,
	HOST_SENSORS, /* in sysfs; a provider of their own reads them, whatever the demand */
	HOST_FILE_COUNT,
};

/* Gives a metric its unit, and its total over hosts: a sum, unless noted. */
enum metric_type {
	METRIC_INTEGER,
	METRIC_LOAD,
	METRIC_BYTES,
	METRIC_BYTE_RATE,
	METRIC_CPU_SHARE, /* per cent of the node; the mean over all CPUs */
	METRIC_PRESSURE,  /* per cent; the highest */
	METRIC_UPTIME,	  /* the lowest */
	METRIC_HIGHEST,
	METRIC_LOWEST,
	METRIC_OF_SCANNED, /* per cent of pages_scanned; the ratio of the sums */
	/* Counters, shown as rates. Pages and KiB are stored as bytes. */
	METRIC_EVENTS,
	METRIC_PAGES,
	METRIC_KIB,
};

/*
 * Id, name, title, type, meaning; and for what is read, its file and keys. The first key must be in
 * the file, and the others are added if they are. A key also matches with a zone's suffix, such as
 * "_dma32". In a file without keys, the metrics take one word each, after the text given here.
 * ALWAYS rows are read at every sample, ON_DEMAND rows only under FROM_NODE_METRICS, and DERIVED
 * rows are computed in derive/summary.c.
 */
/* clang-format off */
#define HOST_METRICS(ALWAYS, ON_DEMAND, DERIVED) \
	ALWAYS(UPTIME, "uptime", "UP", UPTIME, "Time since the node booted", UPTIME, "") \
	DERIVED(CPUS, "cpus", "CPUS", INTEGER, "CPUs that are online") \
	DERIVED(CPU, "cpu", "CPU%", CPU_SHARE, "CPU in use, in per cent of the node") \
	DERIVED(CPU_USER, "cpu_user", "USR%", CPU_SHARE, "The part of cpu in user mode") \
	DERIVED(CPU_SYSTEM, "cpu_system", "SYS%", CPU_SHARE, "The part of cpu in the kernel") \
	DERIVED(CPU_IOWAIT, "cpu_iowait", "IOWAIT%", CPU_SHARE, "Time idle while a task waited for I/O") \
	DERIVED(CPU_STEAL, "cpu_steal", "STEAL%", CPU_SHARE, "Time that the hypervisor gave to others") \
	DERIVED(CPU_UNACCOUNTED, "cpu_unaccounted", "UNACC%", CPU_SHARE, "The part of cpu that no visible process used") \
	ON_DEMAND(CPU_CELSIUS, "cpu_celsius", "TEMP", HIGHEST, "Temperature of the hottest CPU package, in degrees Celsius", SENSORS, "") \
	ON_DEMAND(CPU_MHZ, "cpu_mhz", "MHZ", LOWEST, "Clock speed of the busiest CPU, in MHz", SENSORS, "") \
	ALWAYS(LOAD_1, "load_1", "LOAD1", LOAD, "Load average of the last minute", LOADAVG, "") \
	ALWAYS(LOAD_5, "load_5", "LOAD5", LOAD, "Load average of the last 5 minutes", LOADAVG, "") \
	ALWAYS(LOAD_15, "load_15", "LOAD15", LOAD, "Load average of the last 15 minutes", LOADAVG, "") \
	DERIVED(PROCESSES, "processes", "ALL", INTEGER, "All visible processes") \
	DERIVED(THREADS, "threads", "THR", INTEGER, "Threads of all visible processes") \
	DERIVED(RUNNING, "running", "RUN", INTEGER, "Processes in state R") \
	DERIVED(UNINTERRUPTIBLE, "uninterruptible", "IN-D", INTEGER, "Processes in state D") \
	DERIVED(ZOMBIES, "zombies", "ZOMBIE", INTEGER, "Processes in state Z") \
	ON_DEMAND(FORKS, "forks", "FORK/s", EVENTS, "New processes and threads", STAT, "processes") \
	ON_DEMAND(CONTEXT_SWITCHES, "context_switches", "CSW/s", EVENTS, "Context switches", STAT, "ctxt") \
	ON_DEMAND(INTERRUPTS, "interrupts", "INTR/s", EVENTS, "Hardware interrupts", STAT, "intr") \
	ALWAYS(PRESSURE_CPU, "pressure_cpu", "P-CPU", PRESSURE, "Part of the last 10 s in which a task waited for a CPU", PRESSURE_CPU, "some avg10=") \
	ALWAYS(PRESSURE_MEMORY, "pressure_memory", "P-MEM", PRESSURE, "Part of the last 10 s in which a task waited for memory", PRESSURE_MEMORY, "some avg10=") \
	ALWAYS(PRESSURE_IO, "pressure_io", "P-IO", PRESSURE, "Part of the last 10 s in which a task waited for I/O", PRESSURE_IO, "some avg10=") \
	\
	ALWAYS(MEM_TOTAL, "mem_total", "MEMORY", BYTES, "All the node's memory", MEMINFO, "MemTotal") \
	DERIVED(MEM_USED, "mem_used", "USED", BYTES, "Memory that is not available") \
	ALWAYS(MEM_AVAILABLE, "mem_available", "AVAIL", BYTES, "Free memory, and cache that can be dropped", MEMINFO, "MemAvailable") \
	ALWAYS(MEM_FREE, "mem_free", "FREE", BYTES, "Memory that holds nothing", MEMINFO, "MemFree") \
	ON_DEMAND(MEM_ANON, "mem_anon", "ANON", BYTES, "Programs' heaps and stacks", MEMINFO, "AnonPages") \
	ON_DEMAND(MEM_ANON_HUGE, "mem_anon_huge", "THP", BYTES, "The part of mem_anon in transparent huge pages", MEMINFO, "AnonHugePages") \
	ALWAYS(MEM_CACHE, "mem_cache", "CACHE", BYTES, "Page cache, buffers and reclaimable slab", MEMINFO, "Cached Buffers SReclaimable") \
	ON_DEMAND(MEM_BUFFERS, "mem_buffers", "BUFF", BYTES, "The part of mem_cache for block devices", MEMINFO, "Buffers") \
	ALWAYS(MEM_SHMEM, "mem_shmem", "SHMEM", BYTES, "The part of mem_cache in tmpfs and shared memory", MEMINFO, "Shmem") \
	ON_DEMAND(MEM_DIRTY, "mem_dirty", "DIRTY", BYTES, "Cache that waits to be written", MEMINFO, "Dirty") \
	ON_DEMAND(MEM_WRITEBACK, "mem_writeback", "WBACK", BYTES, "Cache that is being written", MEMINFO, "Writeback") \
	ON_DEMAND(MEM_SLAB, "mem_slab", "SLAB", BYTES, "The kernel's object caches", MEMINFO, "Slab") \
	ON_DEMAND(MEM_SLAB_RECLAIMABLE, "mem_slab_reclaimable", "SLREC", BYTES, "The part of mem_slab that can be dropped", MEMINFO, "SReclaimable") \
	ALWAYS(MEM_KERNEL, "mem_kernel", "KERNEL", BYTES, "Unreclaimable slab, page tables and kernel stacks", MEMINFO, "SUnreclaim PageTables SecPageTables KernelStack Percpu") \
	ON_DEMAND(MEM_PAGE_TABLES, "mem_page_tables", "PGTAB", BYTES, "The part of mem_kernel in page tables", MEMINFO, "PageTables") \
	ON_DEMAND(MEM_COMMITTED, "mem_committed", "COMMIT", BYTES, "Memory promised to programs, touched or not", MEMINFO, "Committed_AS") \
	ALWAYS(HUGETLB_TOTAL, "hugetlb_total", "POOL", BYTES, "The pool of huge pages, all of which is in mem_used", MEMINFO, "") \
	DERIVED(HUGETLB_USED, "hugetlb_used", "HUGETLB", BYTES, "The part of hugetlb_total that is mapped or reserved") \
	ALWAYS(HUGETLB_FREE, "hugetlb_free", "HPFREE", BYTES, "The rest of hugetlb_total", MEMINFO, "") \
	ALWAYS(SWAP_TOTAL, "swap_total", "SWTOTAL", BYTES, "All swap space", MEMINFO, "SwapTotal") \
	DERIVED(SWAP_USED, "swap_used", "SWAP", BYTES, "Swap in use") \
	ALWAYS(SWAP_FREE, "swap_free", "SWFREE", BYTES, "Swap not in use", MEMINFO, "SwapFree") \
	\
	ALWAYS(SWAPPED_IN, "swapped_in", "SWIN/s", PAGES, "Read from swap", VMSTAT, "pswpin") \
	ALWAYS(SWAPPED_OUT, "swapped_out", "SWOUT/s", PAGES, "Written to swap", VMSTAT, "pswpout") \
	ON_DEMAND(ZSWAPPED_IN, "zswapped_in", "ZSWIN/s", PAGES, "Decompressed from zswap", VMSTAT, "zswpin") \
	ON_DEMAND(ZSWAPPED_OUT, "zswapped_out", "ZSWOUT/s", PAGES, "Compressed into zswap", VMSTAT, "zswpout") \
	ON_DEMAND(PAGED_IN, "paged_in", "PGIN/s", KIB, "Read from block devices", VMSTAT, "pgpgin") \
	ON_DEMAND(PAGED_OUT, "paged_out", "PGOUT/s", KIB, "Written to block devices", VMSTAT, "pgpgout") \
	ON_DEMAND(PAGE_FAULTS, "page_faults", "FAULT/s", EVENTS, "Page faults, minor and major", VMSTAT, "pgfault") \
	ON_DEMAND(MAJOR_FAULTS, "major_faults", "MAJF/s", EVENTS, "Page faults that waited for storage", VMSTAT, "pgmajfault") \
	ON_DEMAND(PAGES_FREED, "pages_freed", "PGFREE/s", EVENTS, "Pages put on the free lists", VMSTAT, "pgfree") \
	ON_DEMAND(PAGES_SCANNED, "pages_scanned", "SCAN/s", EVENTS, "Pages scanned for reclaim", VMSTAT, "pgscan_kswapd pgscan_direct pgscan_khugepaged pgscan_proactive") \
	ON_DEMAND(PAGES_SCANNED_KSWAPD, "pages_scanned_kswapd", "SCANK/s", EVENTS, "Pages scanned in the background", VMSTAT, "pgscan_kswapd") \
	ON_DEMAND(PAGES_SCANNED_DIRECT, "pages_scanned_direct", "SCAND/s", EVENTS, "Pages scanned by programs that had to wait", VMSTAT, "pgscan_direct") \
	ON_DEMAND(PAGES_RECLAIMED, "pages_reclaimed", "RECL/s", EVENTS, "Scanned pages that were freed", VMSTAT, "pgsteal_kswapd pgsteal_direct pgsteal_khugepaged pgsteal_proactive") \
	DERIVED(RECLAIM_EFFICIENCY, "reclaim_efficiency", "VMEFF%", OF_SCANNED, "pages_reclaimed, in per cent of pages_scanned") \
	ON_DEMAND(REFAULTS, "refaults", "REFLT/s", EVENTS, "Pages of files read again after reclaim", VMSTAT, "workingset_refault_file") \
	ON_DEMAND(RECLAIM_STALLS, "reclaim_stalls", "STALL/s", EVENTS, "Allocations that waited for reclaim", VMSTAT, "allocstall") \
	ON_DEMAND(COMPACTION_STALLS, "compaction_stalls", "CSTALL/s", EVENTS, "Allocations that waited for compaction", VMSTAT, "compact_stall") \
	ON_DEMAND(THP_FALLBACKS, "thp_fallbacks", "THPFB/s", EVENTS, "Faults that found no transparent huge page", VMSTAT, "thp_fault_fallback") \
	ON_DEMAND(PAGES_MIGRATED, "pages_migrated", "MIGR/s", EVENTS, "Pages moved, for compaction or NUMA", VMSTAT, "pgmigrate_success") \
	ALWAYS(OOM_KILLS, "oom_kills", "OOM", INTEGER, "Processes killed for lack of memory, since boot", VMSTAT, "oom_kill") \
	ON_DEMAND(NUMA_LOCAL, "numa_local", "NLOCAL/s", EVENTS, "Allocations on the NUMA node of the CPU that asked", VMSTAT, "numa_local") \
	ON_DEMAND(NUMA_REMOTE, "numa_remote", "NREMOTE/s", EVENTS, "Allocations on another NUMA node", VMSTAT, "numa_other") \
	ON_DEMAND(NUMA_MISSES, "numa_misses", "NMISS/s", EVENTS, "Allocations that missed their preferred NUMA node", VMSTAT, "numa_miss") \
	ON_DEMAND(NUMA_HINT_FAULTS, "numa_hint_faults", "NHINT/s", EVENTS, "Faults caused by NUMA balancing", VMSTAT, "numa_hint_faults") \
	ON_DEMAND(NUMA_MIGRATED, "numa_migrated", "NMIGR/s", EVENTS, "Pages moved by NUMA balancing", VMSTAT, "numa_pages_migrated") \
	\
	DERIVED(DISK_READ, "disk_read", "DISKR/s", BYTE_RATE, "Read from the node's disks") \
	DERIVED(DISK_WRITE, "disk_write", "DISKW/s", BYTE_RATE, "Written to the node's disks") \
	DERIVED(NET_IN, "net_in", "IN/s", BYTE_RATE, "Received by the node's interfaces") \
	DERIVED(NET_OUT, "net_out", "OUT/s", BYTE_RATE, "Sent by the node's interfaces") \
	ON_DEMAND(TCP_ESTABLISHED, "tcp_established", "ESTAB", INTEGER, "TCP connections that are open", SNMP, "Tcp:CurrEstab") \
	ON_DEMAND(TCP_ACTIVE_OPENS, "tcp_active_opens", "ACTIVE/s", EVENTS, "TCP connections begun from here", SNMP, "Tcp:ActiveOpens") \
	ON_DEMAND(TCP_PASSIVE_OPENS, "tcp_passive_opens", "PASSIVE/s", EVENTS, "TCP connections that came in", SNMP, "Tcp:PassiveOpens") \
	ON_DEMAND(TCP_FAILED_OPENS, "tcp_failed_opens", "FAILED/s", EVENTS, "TCP handshakes that failed", SNMP, "Tcp:AttemptFails") \
	ON_DEMAND(TCP_RESETS, "tcp_resets", "RESET/s", EVENTS, "Open TCP connections that were reset", SNMP, "Tcp:EstabResets") \
	ON_DEMAND(TCP_RESETS_SENT, "tcp_resets_sent", "RSTOUT/s", EVENTS, "TCP segments sent with RST", SNMP, "Tcp:OutRsts") \
	ON_DEMAND(TCP_IN, "tcp_in", "TCPIN/s", EVENTS, "TCP segments received", SNMP, "Tcp:InSegs") \
	ON_DEMAND(TCP_OUT, "tcp_out", "TCPOUT/s", EVENTS, "TCP segments sent for the first time", SNMP, "Tcp:OutSegs") \
	ON_DEMAND(TCP_RETRANSMITS, "tcp_retransmits", "RETRANS/s", EVENTS, "TCP segments sent again", SNMP, "Tcp:RetransSegs") \
	ON_DEMAND(TCP_ERRORS, "tcp_errors", "TCPERR/s", EVENTS, "Bad TCP segments received", SNMP, "Tcp:InErrs") \
	ON_DEMAND(TCP_CHECKSUM_ERRORS, "tcp_checksum_errors", "CSUM/s", EVENTS, "The part of tcp_errors with a wrong checksum", SNMP, "Tcp:InCsumErrors") \
	ON_DEMAND(UDP_IN, "udp_in", "UDPIN/s", EVENTS, "UDP datagrams delivered", SNMP, "Udp:InDatagrams Udp6InDatagrams") \
	ON_DEMAND(UDP_OUT, "udp_out", "UDPOUT/s", EVENTS, "UDP datagrams sent", SNMP, "Udp:OutDatagrams Udp6OutDatagrams") \
	ON_DEMAND(UDP_NO_PORT, "udp_no_port", "NOPORT/s", EVENTS, "UDP datagrams for a port with no socket", SNMP, "Udp:NoPorts Udp6NoPorts") \
	ON_DEMAND(UDP_ERRORS, "udp_errors", "UDPERR/s", EVENTS, "Other UDP datagrams that were not delivered", SNMP, "Udp:InErrors Udp6InErrors") \
	ON_DEMAND(UDP_BUFFER_ERRORS, "udp_buffer_errors", "UDPBUF/s", EVENTS, "The part of udp_errors that met a full buffer", SNMP, "Udp:RcvbufErrors Udp6RcvbufErrors")

/* Recorded, but no rows of the Node view: for the top format, and for strict overcommit. */
#define UNLISTED_METRICS(X) \
	X(LOGINS, "logins", "", INTEGER, "", LOGINS, "") \
	X(COMMITTED, "committed", "", BYTES, "", OVERCOMMIT, "") \
	X(COMMIT_LIMIT, "commit_limit", "", BYTES, "", OVERCOMMIT, "")
/* clang-format on */

#define OMIT(...)
#define ALWAYS_READ_METRICS(X) HOST_METRICS(X, OMIT, OMIT) UNLISTED_METRICS(X)
#define ON_DEMAND_METRICS(X) HOST_METRICS(OMIT, X, OMIT)
#define LISTED_METRICS(X) HOST_METRICS(X, X, X)

/* The raw values in a snapshot's `system`. */
enum system_field {
#define AS_ENUM(id, ...) SYSTEM_##id,
	ALWAYS_READ_METRICS(AS_ENUM) SYSTEM_ALWAYS_READ_COUNT,
	SYSTEM_LAST_ALWAYS_READ = SYSTEM_ALWAYS_READ_COUNT - 1,
	ON_DEMAND_METRICS(AS_ENUM) SYSTEM_FIELD_COUNT,
#undef AS_ENUM
};

struct system_source {
	enum metric_type type;
	enum host_file file;
	const char *keys;
};

extern const struct system_source system_sources[SYSTEM_FIELD_COUNT];
