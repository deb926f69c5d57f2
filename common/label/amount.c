/* Amounts as Kubernetes writes quantities, read exactly and whatever the locale. */
#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/label/resources.h"

/* digits * 10^tens * 2^twos */
struct number {
    int64_t digits;
    long long tens;
    int twos;
    bool overflowed; /* there were more digits than fit */
};

static const struct suffix {
    const char *name;
    int tens;
    int twos;
} suffixes[] = {
    {"", 0, 0},    {"m", -3, 0},  {"k", 3, 0},   {"M", 6, 0},   {"G", 9, 0},
    {"T", 12, 0},  {"P", 15, 0},  {"E", 18, 0},  {"Ki", 0, 10}, {"Mi", 0, 20},
    {"Gi", 0, 30}, {"Ti", 0, 40}, {"Pi", 0, 50}, {"Ei", 0, 60},
};

static void add_digits(struct number *number, const char *digits, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (number->digits < INT64_MAX / 10)
            number->digits = number->digits * 10 + (digits[i] - '0');
        else {
            number->tens++;
            number->overflowed |= digits[i] != '0';
        }
    }
}

static bool read_suffix(const char *text, struct number *number)
{
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        if (strcmp(text, suffixes[i].name) == 0) {
            number->tens += suffixes[i].tens;
            number->twos = suffixes[i].twos;
            return true;
        }
    }
    if (*text != 'e' && *text != 'E')
        return false;
    const char *exponent = text + 1 + (text[1] == '+' || text[1] == '-');
    size_t size = strspn(exponent, TEXT_DIGITS);
    if (size == 0 || size > 9 || exponent[size])
        return false;
    number->tens += strtol(text + 1, NULL, 10);
    return true;
}

static bool read_number(const char *text, struct number *number)
{
    size_t whole = strspn(text, TEXT_DIGITS);
    add_digits(number, text, whole);
    text += whole + (text[whole] == '.');
    size_t fraction = strspn(text, TEXT_DIGITS);
    add_digits(number, text, fraction);
    number->tens -= (long long)fraction;
    return whole + fraction > 0 && read_suffix(text + fraction, number);
}

/* Divides the negative powers of ten out. False if that leaves a fraction. */
static bool make_whole(struct number *number)
{
    for (; number->tens < 0 && number->digits; number->tens++) {
        int divisor = number->twos > 0 ? 5 : 10;
        if (number->digits % divisor)
            return false;
        number->digits /= divisor;
        number->twos -= number->twos > 0;
    }
    return true;
}

/* False once it is over RESOURCE_MAX. */
static bool multiply(int64_t *value, int factor, long long times)
{
    for (; times > 0 && *value; times--) {
        if (*value > RESOURCE_MAX / factor)
            return false;
        *value *= factor;
    }
    return *value <= RESOURCE_MAX;
}

bool amount_parse(const char *text, int64_t *amount, struct error *error)
{
    struct number number = {.tens = 3};
    if (!read_number(text + (*text == '+'), &number))
        return FAIL(error, ERROR_INVALID,
                    "%s is not an amount; write a number of 0 or more, such as 8, 0.5, 500m or "
                    "64Gi (the suffixes are m, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi)",
                    text_quote(text).text);
    bool whole = make_whole(&number);
    if (whole &&
        !(multiply(&number.digits, 10, number.tens) && multiply(&number.digits, 2, number.twos)))
        return FAIL(error, ERROR_INVALID, "the amount %s is over the limit of about 4.6P",
                    text_quote(text).text);
    if (!whole || number.overflowed)
        return FAIL(error, ERROR_INVALID, "the amount %s is finer than 0.001; round it",
                    text_quote(text).text);
    *amount = number.digits;
    return true;
}

/* Not with %f's own point, which follows the locale. */
static void put_decimal(struct buf *out, double value, int places)
{
    double scale = pow(10, places);
    double whole;
    double fraction = round(modf(fabs(value), &whole) * scale);
    if (fraction == scale) {
        whole++;
        fraction = 0;
    }
    buf_printf(out, "%s%.0f", value < 0 && whole + fraction > 0 ? "-" : "", whole);
    if (fraction > 0) {
        buf_printf(out, ".%0*.0f", places, fraction);
        while (out->data[out->size - 1] == '0')
            buf_truncate(out, out->size - 1);
    }
}

void amount_format(struct buf *out, const char *name, double units)
{
    const struct suffix *suffix = suffixes;
    if (strcmp(name, "memory") == 0) {
        for (const struct suffix *next = suffixes; next < suffixes + COUNT(suffixes); next++) {
            if (next->twos && fabs(units) >= ldexp(1, next->twos))
                suffix = next;
        }
    }
    put_decimal(out, ldexp(units, -suffix->twos), suffix->twos ? 1 : 3);
    buf_puts(out, suffix->name);
}
