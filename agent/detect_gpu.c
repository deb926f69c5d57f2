#include "agent/detect_gpu.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/sysfs.h"
#include "common/base/text.h"

enum {
    VENDOR_NVIDIA = 0x10de,
    VENDOR_AMD = 0x1002,

    CLASS_VGA = 0x0300,
    CLASS_3D = 0x0302,
    CLASS_OTHER_DISPLAY = 0x0380,
    CLASS_ACCELERATOR = 0x1200,
};

/* Graphics built into a processor borrow less than this, and cards that compute have more. */
#define LEAST_CARD_MEMORY (INT64_C(4) << 30)

/* For when no driver names the model. */
static const struct {
    int vendor;
    int devices[8];
    const char *model;
} known_models[] = {
    {VENDOR_NVIDIA, {0x1db1, 0x1db4, 0x1db5, 0x1db6, 0x1db8}, "v100"},
    {VENDOR_NVIDIA, {0x1eb8}, "t4"},
    {VENDOR_NVIDIA, {0x20b0, 0x20b1, 0x20b2, 0x20b5, 0x20f1}, "a100"},
    {VENDOR_NVIDIA, {0x2236}, "a10"},
    {VENDOR_NVIDIA, {0x2237}, "a10g"},
    {VENDOR_NVIDIA, {0x2321, 0x2330, 0x2331, 0x2339}, "h100"},
    {VENDOR_NVIDIA, {0x2335}, "h200"},
    {VENDOR_NVIDIA, {0x26b5}, "l40"},
    {VENDOR_NVIDIA, {0x26b9}, "l40s"},
    {VENDOR_NVIDIA, {0x27b8}, "l4"},
    {VENDOR_AMD, {0x738c, 0x738e}, "mi100"},
    {VENDOR_AMD, {0x7408}, "mi250x"},
    {VENDOR_AMD, {0x740c}, "mi250"},
    {VENDOR_AMD, {0x740f}, "mi210"},
    {VENDOR_AMD, {0x74a0}, "mi300a"},
    {VENDOR_AMD, {0x74a1, 0x74b5}, "mi300x"},
    {VENDOR_AMD, {0x74a5}, "mi325x"},
};

static const char *known_model(const char *device_folder)
{
    int64_t vendor = sysfs_number(device_folder, "vendor");
    int64_t device = sysfs_number(device_folder, "device");
    for (size_t i = 0; i < COUNT(known_models); i++) {
        for (const int *id = known_models[i].devices; *id; id++) {
            if (known_models[i].vendor == vendor && *id == device)
                return known_models[i].model;
        }
    }
    return NULL;
}

/* "NVIDIA A100-SXM4-80GB" is a100, and "NVIDIA GeForce RTX 3080 Ti" is rtx-3080-ti. */
static char *shorten(const char *product)
{
    static const char *const noise[] = {"",         "nvidia", "tesla",  "geforce",  "quadro",
                                        "grid",     "amd",    "radeon", "instinct", "unknown",
                                        "graphics", "device", NULL};
    static const char *const suffixes[] = {"ti", "super", "ada", "xt", "xtx", NULL};
    AUTO_FREE char *words = xstrdup(product);
    for (unsigned char *at = (unsigned char *)words; *at; at++)
        *at = *at < 0x80 && isalnum(*at) ? tolower(*at) : ' ';

    struct buf model = {0};
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, " ");
        if (text_find(noise, word) >= 0)
            continue;
        bool has_number = strpbrk(buf_text(&model), TEXT_DIGITS);
        if ((has_number && text_find(suffixes, word) < 0) ||
            model.size + strlen(word) >= LIMIT_LABEL_NAME)
            break;
        buf_printf(&model, "%s%s", model.size ? "-" : "", word);
    }
    return buf_take(&model);
}

/* `product` is the driver's name for it, or NULL. */
static void add_gpu(struct gpus *gpus, const char *device_folder, const char *product,
                    const char *vendor)
{
    AUTO_FREE char *named = shorten(or_empty(product));
    const char *model = named[0] ? named : known_model(device_folder);
    if (!model)
        model = vendor;
    if (gpus->count++ > 0 && !text_equal(gpus->model, model))
        model = "mixed";
    snprintf(gpus->model, sizeof gpus->model, "%s", model);
}

/* False if NVIDIA's driver is not loaded. In a container it lists only the GPUs given to that. */
static bool add_from_nvidia_driver(struct gpus *gpus, const char *root)
{
    AUTO_TEXTS struct text_list folders = {0};
    if (!sysfs_list(root, "proc/driver/nvidia/gpus", &folders))
        return false;
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *product = sysfs_field(folders.items[i], "information", "Model");
        AUTO_FREE char *excluded = sysfs_field(folders.items[i], "information", "GPU Excluded");
        AUTO_FREE char *device =
            xasprintf("%s/sys/bus/pci/devices%s", root, strrchr(folders.items[i], '/'));
        /* A DGX Station has a small card for its screen, the "DGX Display". */
        if (!text_equal(excluded, "Yes") && !(product && strstr(product, "Display")))
            add_gpu(gpus, device, product, "nvidia");
    }
    return true;
}

/* Whether it is kept for a virtual machine, or is only a slice of another device here. */
static bool is_set_aside(const char *device)
{
    AUTO_FREE char *parent = xasprintf("%s/physfn", device);
    AUTO_FREE char *link = xasprintf("%s/driver", device);
    char target[PATH_MAX] = "";
    const char *driver = readlink(link, target, sizeof target - 1) > 0 ? basename(target) : NULL;
    return access(parent, F_OK) == 0 || text_equal(driver, "vfio-pci") ||
           text_equal(driver, "pci-stub");
}

static bool amd_computes(const char *device, int64_t class)
{
    if (class == CLASS_ACCELERATOR)
        return true;
    if (class != CLASS_VGA && class != CLASS_OTHER_DISPLAY)
        return false;
    int64_t memory = sysfs_number(device, "mem_info_vram_total");
    return memory < 0 ? class == CLASS_OTHER_DISPLAY : memory > LEAST_CARD_MEMORY;
}

struct gpus detect_gpus(const char *root)
{
    struct gpus gpus = {0};
    bool nvidia_listed = add_from_nvidia_driver(&gpus, root);
    AUTO_TEXTS struct text_list devices = {0};
    sysfs_list(root, "sys/bus/pci/devices", &devices);
    for (size_t i = 0; i < devices.count; i++) {
        const char *device = devices.items[i];
        int64_t vendor = sysfs_number(device, "vendor");
        if ((vendor != VENDOR_NVIDIA && vendor != VENDOR_AMD) || is_set_aside(device))
            continue;
        int64_t class = sysfs_number(device, "class") / 0x100;
        /* The driver may load after the agent starts. Until then only cards with no screen count.
         */
        if (vendor == VENDOR_NVIDIA && !nvidia_listed && class == CLASS_3D)
            add_gpu(&gpus, device, NULL, "nvidia");
        if (vendor == VENDOR_AMD && amd_computes(device, class)) {
            /* This is often a board's part name, so the table comes first. */
            AUTO_FREE char *product =
                known_model(device) ? NULL : sysfs_text(device, "product_name");
            add_gpu(&gpus, device, product, "amd");
        }
    }
    return gpus;
}
