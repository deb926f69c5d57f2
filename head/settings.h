/* muster-head's options. */
#pragma once

#include "common/config/options.h"

enum tls_mode {
    TLS_AUTO,
    TLS_ON,
    TLS_OFF
};

struct head_settings {
    struct options options;
    char *listen;
    char *advertise;
    millis timeout;
    millis heartbeat;
    millis hold_limit;
    enum tls_mode tls;
    int store;
    char *state_dir;
    int64_t keep_events;
    int64_t keep_deaths;
    char *restore;
};

extern const char *const store_names[];

/* Fills the zeroed `settings`, defaults included. Clear them afterwards, whatever the result. */
bool head_settings_parse(struct head_settings *settings, int argc, char *const argv[],
                         struct error *error);
void head_settings_clear(struct head_settings *settings);
