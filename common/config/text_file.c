#include "common/config/text_file.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/limits.h"

#define UTF8_MARK "\xef\xbb\xbf"

struct drained_pipe {
    char *path;
    ino_t inode;
    struct buf content;
    struct drained_pipe *next;
};

/* Without this, a reload would find a pipe empty and drop what it gave, or wait for a writer. */
static struct drained_pipe *drained;
static pthread_mutex_t drained_lock = PTHREAD_MUTEX_INITIALIZER;

static const struct buf *drain_once(const char *path, ino_t inode, struct error *error)
{
    struct drained_pipe *known;
    LL_FOREACH (drained, known) {
        if (known->inode == inode && text_equal(known->path, path))
            return &known->content;
    }
    struct buf content = {0};
    if (!file_read(path, LIMIT_YAML_SIZE, &content, error)) {
        buf_free(&content);
        return NULL;
    }
    known = NEW(struct drained_pipe);
    *known = (struct drained_pipe){xstrdup(path), inode, content};
    LL_PREPEND(drained, known);
    return &known->content;
}

bool text_file_read(const char *path, struct buf *out, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return file_read(path, LIMIT_YAML_SIZE, out, error);

    pthread_mutex_lock(&drained_lock);
    const struct buf *content = drain_once(path, status.st_ino, error);
    pthread_mutex_unlock(&drained_lock);
    if (content)
        buf_append(out, content->data, content->size);
    return content != NULL;
}

bool text_file_read_input(const char *path, struct buf *out, struct error *error)
{
    bool read = text_file_read(path, out, error);
    if (!read && error)
        error->code = ERROR_INVALID;
    return read;
}

static bool starts_with(const char *data, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(data, prefix, strlen(prefix)) == 0;
}

static void append_utf8(struct buf *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int tails = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4];
    for (int i = tails; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = leads[tails] | code;
    buf_append(out, bytes, tails + 1);
}

static uint32_t unit_at(const char *data, bool big_endian)
{
    return (uint32_t)(unsigned char)data[!big_endian] << 8 | (unsigned char)data[big_endian];
}

/*
 * Half a character comes out as bytes that are not UTF-8, for the caller to find with their line.
 * iconv() is no use here: it needs modules that small container images lack.
 */
static void append_utf16(struct buf *out, const char *data, size_t size, bool big_endian)
{
    for (size_t at = 0; at + 2 <= size; at += 2) {
        uint32_t code = unit_at(data + at, big_endian);
        uint32_t next = at + 4 <= size ? unit_at(data + at + 2, big_endian) : 0;
        if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        }
        append_utf8(out, code);
    }
    if (size % 2)
        buf_puts(out, "\xff");
}

/* `raw` has a NUL after its last byte, like any buffer. */
static bool clean_lines(const char *path, const struct buf *raw, const char *encoding,
                        struct buf *text, struct error *error)
{
    const char *at = buf_text(raw);
    const char *end = at + raw->size;
    for (int line = 1;; line++) {
        /* Files that were joined with cat have marks on later lines too. */
        while (starts_with(at, end - at, UTF8_MARK))
            at += strlen(UTF8_MARK);
        size_t length = strcspn(at, "\r\n");
        if (at + length < end && at[length] == '\0')
            return FAIL_ON_LINE(error, path, line,
                                "a NUL byte: this is not text, or it is UTF-32, or UTF-16 without "
                                "a byte-order mark; save the file as UTF-8");
        if (!text_valid(at, length))
            return FAIL_ON_LINE(error, path, line, "this line is not %s; save the file as UTF-8",
                                encoding);
        buf_append(text, at, length);
        at += length;
        if (at == end)
            return true;
        buf_puts(text, "\n");
        at += starts_with(at, end - at, "\r\n") ? 2 : 1;
    }
}

char *text_file_decode(const char *path, const char *data, size_t size, struct error *error)
{
    if (size > LIMIT_YAML_SIZE) {
        error_set(error, ERROR_INVALID, "%s is over the limit of %d MiB", path,
                  LIMIT_YAML_SIZE / MIB);
        return NULL;
    }
    bool big_endian = starts_with(data, size, "\xfe\xff");
    bool utf16 = big_endian || starts_with(data, size, "\xff\xfe");
    AUTO_BUF struct buf raw = {0};
    if (utf16)
        append_utf16(&raw, data, size, big_endian);
    else
        buf_append(&raw, data, size);
    AUTO_BUF struct buf text = {0};
    return clean_lines(path, &raw, utf16 ? "UTF-16" : "UTF-8", &text, error) ? buf_take(&text)
                                                                             : NULL;
}

char *text_file_read_line(const char *path, const char *what, struct error *error)
{
    AUTO_BUF struct buf bytes = {0};
    AUTO_FREE char *text = text_file_read_input(path, &bytes, error)
                               ? text_file_decode(path, buf_text(&bytes), bytes.size, error)
                               : NULL;
    if (!text)
        return NULL;
    char *line = text_trim(text, strlen(text));
    if (line[0] && !strchr(line, '\n'))
        return line;
    free(line);
    error_set(error, ERROR_INVALID, "%s must hold %s, on one line", path, what);
    return NULL;
}

int text_file_line(const char *text, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

char *text_file_next_line(const char *at)
{
    char *end = strchrnul(at, '\n');
    return end + (*end == '\n');
}
