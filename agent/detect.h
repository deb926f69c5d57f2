/*
 * What a machine says of itself in SYSROOT/proc and SYSROOT/sys. A NULL `sysroot` is the root.
 * Nothing here fails: what is missing or unreadable is left undetected.
 */
#pragma once

#include "common/label/labels.h"
#include "common/label/resources.h"

/* The caller releases both. */
struct detected {
    /* muster/os, muster/arch and muster/accelerator. */
    struct labels *labels;
    /* cpu, memory and gpu. The first two are what this process's affinity and cgroups allow. */
    struct resources *resources;
};

struct detected detect_machine(const char *sysroot);
/* The kernel's id for this boot, of at most BOOT_ID_MAX bytes, or NULL. The caller frees it. */
char *detect_boot_id(const char *sysroot);
/* Kubernetes' name for what `uname -m` prints. */
const char *detect_arch(const char *machine);

enum {
    BOOT_ID_MAX = 36
};
