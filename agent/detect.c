#include "agent/detect.h"

#include <string.h>
#include <sys/utsname.h>

#include "agent/detect_gpu.h"
#include "agent/sysfs.h"
#include "common/base/text.h"

/* Amounts here are in thousandths, and this is one that is not known or not limited. */
#define UNKNOWN INT64_MAX

enum {
    MOST_CPUS = 16384
};

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* cgroup v1 writes "no limit" as -1 or as a number near 2^63, and v2 as `max`. */
static int64_t amount_of(int64_t count, int64_t unit)
{
    return count > 0 && count <= RESOURCE_MAX / RESOURCE_UNIT / unit ? count * unit * RESOURCE_UNIT
                                                                     : UNKNOWN;
}

/* Puts `mark` on each processor in a list such as 0-3,8. */
static void mark_cpus(char *list, unsigned char marks[MOST_CPUS], unsigned char mark)
{
    while (list) {
        char *range = strsep(&list, ",");
        int64_t first = sysfs_parse_number(strsep(&range, "-"));
        int64_t last = range ? sysfs_parse_number(range) : first;
        for (int64_t cpu = first; cpu >= 0 && cpu <= last && cpu < MOST_CPUS; cpu++)
            marks[cpu] |= mark;
    }
}

static int64_t listed_cpus(const char *root)
{
    AUTO_FREE char *text = sysfs_text(root, "proc/cpuinfo");
    int64_t count = 0;
    for (char *rest = text; rest;)
        count += strncmp(strsep(&rest, "\n"), "processor", strlen("processor")) == 0;
    return amount_of(count, 1);
}

/* The affinity alone will not do: it also lists the processors that could be plugged in. */
static int64_t usable_cpus(const char *root)
{
    enum {
        ONLINE = 1,
        ALLOWED = 2
    };
    AUTO_FREE char *online = sysfs_text(root, "sys/devices/system/cpu/online");
    AUTO_FREE char *allowed = sysfs_field(root, "proc/self/status", "Cpus_allowed_list");
    AUTO_FREE unsigned char *marks = xcalloc(MOST_CPUS, 1);
    mark_cpus(online, marks, ONLINE);
    mark_cpus(allowed, marks, ALLOWED);

    int wanted = (online ? ONLINE : 0) | (allowed ? ALLOWED : 0);
    int64_t count = 0;
    for (int cpu = 0; wanted && cpu < MOST_CPUS; cpu++)
        count += marks[cpu] == wanted;
    return smaller(amount_of(count, 1), online ? UNKNOWN : listed_cpus(root));
}

static int64_t cpu_quota(int64_t quota, int64_t period)
{
    int64_t amount = amount_of(quota, 1);
    return amount != UNKNOWN && period > 0 ? amount / period : UNKNOWN;
}

/* These two read one cgroup's limit, in whichever version it is. */
static int64_t cpu_limit(const char *cgroup)
{
    AUTO_FREE char *text = sysfs_text(cgroup, "cpu.max");
    char *period = text;
    if (!text)
        return cpu_quota(sysfs_number(cgroup, "cpu.cfs_quota_us"),
                         sysfs_number(cgroup, "cpu.cfs_period_us"));
    int64_t quota = sysfs_parse_number(strsep(&period, " "));
    return cpu_quota(quota, sysfs_parse_number(period));
}

static int64_t memory_limit(const char *cgroup)
{
    return smaller(amount_of(sysfs_number(cgroup, "memory.max"), 1),
                   amount_of(sysfs_number(cgroup, "memory.limit_in_bytes"), 1));
}

/*
 * The tightest limit from `path` up to the mount. Levels may be missing: without a cgroup namespace
 * a container sees the host's path, but has its own cgroup mounted at the top.
 */
static int64_t limit_along(const char *root, const char *mount, const char *path,
                           int64_t (*limit_of)(const char *cgroup))
{
    /* A cgroup outside our namespace shows as /../NAME, and nothing that is mounted is above it. */
    if (strncmp(path, "/..", strlen("/..")) == 0)
        return UNKNOWN;
    int64_t limit = UNKNOWN;
    for (const char *end = strchr(path, '\0'); end; end = memrchr(path, '/', end - path)) {
        AUTO_FREE char *cgroup =
            xasprintf("%s/sys/fs/cgroup/%s%.*s", root, mount, (int)(end - path), path);
        limit = smaller(limit, limit_of(cgroup));
    }
    return limit;
}

static int64_t cgroup_limit(const char *root, const char *controller,
                            int64_t (*limit_of)(const char *cgroup))
{
    AUTO_FREE char *text = sysfs_text(root, "proc/self/cgroup");
    if (!text)
        return smaller(limit_along(root, "", "", limit_of),
                       limit_along(root, controller, "", limit_of));
    int64_t limit = UNKNOWN;
    for (char *rest = text; rest;) {
        /* ID:CONTROLLERS:PATH, where v2 names no controllers. */
        char *path = strsep(&rest, "\n");
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path)
            continue;
        limit = smaller(limit, limit_along(root, controllers, path, limit_of));
        /* Controllers that share a hierarchy, as cpu,cpuacct do, may be mounted under one's name.
         */
        if (strchr(controllers, ',') && strstr(controllers, controller))
            limit = smaller(limit, limit_along(root, controller, path, limit_of));
    }
    return limit;
}

static struct resources *detect_resources(const char *root, int gpu_count)
{
    AUTO_FREE char *total = sysfs_field(root, "proc/meminfo", "MemTotal");
    int64_t memory = amount_of(sysfs_parse_number(total), KIB);
    const struct resource all[] = {
        {"cpu", smaller(usable_cpus(root), cgroup_limit(root, "cpu", cpu_limit))},
        {"memory", smaller(memory, cgroup_limit(root, "memory", memory_limit))},
        {"gpu", amount_of(gpu_count, 1)},
    };
    struct resource known[COUNT(all)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT(all); i++) {
        if (all[i].amount != UNKNOWN)
            known[count++] = all[i];
    }
    return resources_new(count ? known : NULL, count, NULL);
}

const char *detect_arch(const char *machine)
{
    static const char *const names[][2] = {
        {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"loongarch64", "loong64"},
        {"i386", "386"},     {"i486", "386"},      {"i586", "386"},
        {"i686", "386"},
    };
    for (size_t i = 0; i < COUNT(names); i++) {
        if (text_equal(names[i][0], machine))
            return names[i][1];
    }
    return strncmp(machine, "armv", strlen("armv")) == 0 ? "arm" : machine;
}

struct detected detect_machine(const char *sysroot)
{
    const char *root = or_empty(sysroot);
    struct gpus gpus = detect_gpus(root);
    struct utsname host;
    uname(&host);
    const struct label labels[] = {
        {"muster/os", "linux"},
        {"muster/arch", detect_arch(host.machine)},
        {"muster/accelerator", gpus.model},
    };
    return (struct detected){
        .labels = labels_new(labels, COUNT(labels) - (gpus.count == 0), NULL),
        .resources = detect_resources(root, gpus.count),
    };
}

char *detect_boot_id(const char *sysroot)
{
    AUTO_FREE char *text = sysfs_text(or_empty(sysroot), "proc/sys/kernel/random/boot_id");
    return text && text[0] ? text_clean(text, BOOT_ID_MAX) : NULL;
}
