/* The bytes of a backup, as docs/formats.md lays them out. Numbers are big-endian. */
#pragma once

#include <openssl/sha.h>

#define BACKUP_MAGIC "MUSTERBK"
#define BACKUP_END "MUSTEREN"
#define BACKUP_NO_SHA256 "OpenSSL cannot compute SHA-256; check its configuration"

enum {
    BACKUP_VERSION = 1,

    BACKUP_MARK_SIZE = sizeof BACKUP_MAGIC - 1,
    BACKUP_VERSION_SIZE = 4,
    BACKUP_NUMBER_SIZE = 8,
    BACKUP_LENGTH_SIZE = 4,
    BACKUP_HEADER_SIZE = BACKUP_MARK_SIZE + BACKUP_VERSION_SIZE + BACKUP_NUMBER_SIZE,
    BACKUP_TRAILER_SIZE = BACKUP_MARK_SIZE + SHA256_DIGEST_LENGTH,
};

/* A row's first byte. */
enum {
    BACKUP_RECORD = 'r',
    BACKUP_EVENT = 'e',
    BACKUP_DEATH = 'd',
};
