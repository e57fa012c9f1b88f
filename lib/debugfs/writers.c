// SPDX-License-Identifier: GPL-2.0
#include <linux/math.h>
#include <linux/stdarg.h>
#include <linux/string.h>

#include "debugfs/writers.h"

void kpmc_text_word(struct seq_file *m, int width, const char *text)
{
	seq_printf(m, " %*s", width, text);
}

void kpmc_text_count(struct seq_file *m, int width, bool known, u64 value)
{
	if (known)
		seq_printf(m, " %*llu", width, value);
	else
		kpmc_text_word(m, width, "n/a");
}

void kpmc_text_ratio(struct seq_file *m, int width, bool known, u64 num, u64 den,
		     unsigned int scale, unsigned int decimals)
{
	u32 fraction, unit = int_pow(10, decimals);
	u64 whole;

	if (!known || !den)
		return kpmc_text_word(m, width, "n/a");

	whole = div_u64_rem(__kpmc_ratio(num, den, scale * unit), unit, &fraction);
	seq_printf(m, " %*llu.%0*u", width - decimals - 1, whole, decimals, fraction);
}

const char *kpmc_text_label(const struct kpmc_event *event)
{
	return event->type == KPMC_TYPE_TIME ? "time(ns)" : event->name;
}

int kpmc_text_width(const char *heading, int least)
{
	return max_t(int, strlen(heading) + 1, least);
}

/* The length of the valid multi-byte character at @s, or 0. fs/nls may not be built. */
static unsigned int utf8_length(const u8 *s)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	unsigned int i, length = s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : 2;
	u32 code = s[0] & (0x7f >> length);

	if (s[0] < 0xc0 || s[0] > 0xf4)
		return 0;
	for (i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

static void put_string(struct seq_file *m, const char *text)
{
	const u8 *s = (const u8 *)text;
	unsigned int length;

	seq_putc(m, '"');
	for (; *s; s += length ?: 1) {
		length = *s < 0x80 ? 1 : utf8_length(s);
		if (!length)
			seq_puts(m, "\\ufffd");
		else if (*s == '"' || *s == '\\')
			seq_printf(m, "\\%c", *s);
		else if (*s < ' ' || *s == 0x7f)
			seq_printf(m, "\\u%04x", *s);
		else
			seq_write(m, s, length);
	}
	seq_putc(m, '"');
}

static void begin_value(struct kpmc_json *json, const char *key, bool is_object)
{
	if (json->needs_comma)
		seq_putc(json->m, ',');

	/* A line for each top-level key and for each object in its list, for grep's sake. */
	if (json->depth == 1 || (json->depth == 2 && is_object))
		seq_printf(json->m, "\n%*s", json->depth, "");
	else if (json->needs_comma)
		seq_putc(json->m, ' ');

	if (key) {
		put_string(json->m, key);
		seq_puts(json->m, ": ");
	}
	json->needs_comma = true;
}

void kpmc_json_open(struct kpmc_json *json, const char *key, char bracket)
{
	begin_value(json, key, bracket == '{');
	seq_putc(json->m, bracket);
	json->needs_comma = false;
	json->depth++;
}

void kpmc_json_close(struct kpmc_json *json, char bracket)
{
	if (--json->depth)
		seq_putc(json->m, bracket);
	else
		seq_printf(json->m, "\n%c\n", bracket);
	json->needs_comma = true;
}

void kpmc_json_string(struct kpmc_json *json, const char *key, const char *text)
{
	begin_value(json, key, false);
	if (text)
		put_string(json->m, text);
	else
		seq_puts(json->m, "null");
}

void kpmc_json_raw(struct kpmc_json *json, const char *key, const char *format, ...)
{
	va_list args;

	begin_value(json, key, false);
	va_start(args, format);
	seq_vprintf(json->m, format, args);
	va_end(args);
}

/* Many readers keep integers in 64 signed bits, and refuse the whole file over a greater one. */
void kpmc_json_u64(struct kpmc_json *json, const char *key, u64 value)
{
	kpmc_json_raw(json, key, "%llu", min_t(u64, value, S64_MAX));
}

void kpmc_json_bool(struct kpmc_json *json, const char *key, bool value)
{
	kpmc_json_raw(json, key, value ? "true" : "false");
}

void kpmc_json_null(struct kpmc_json *json, const char *key)
{
	kpmc_json_string(json, key, NULL);
}

void kpmc_json_maybe(struct kpmc_json *json, const char *key, bool known, u64 value)
{
	if (known)
		kpmc_json_u64(json, key, value);
	else
		kpmc_json_null(json, key);
}
