// SPDX-License-Identifier: GPL-2.0
/*
 * The writers that every file is made with. Tables and JSON both go into a
 * struct kpmc_text, which takes another page whenever it is full, so nothing
 * has to be written a second time for want of room.
 */
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "debugfs/writers.h"

void kpmc_text_init(struct kpmc_text *text)
{
	*text = (struct kpmc_text) {};
	xa_init(&text->chunks);
}

void kpmc_text_clear(struct kpmc_text *text)
{
	while (text->nr_chunks)
		kfree(xa_erase(&text->chunks, --text->nr_chunks));
	text->room = 0;
	text->error = 0;
}

static int kpmc_text_grow(struct kpmc_text *text)
{
	char *chunk = kzalloc(PAGE_SIZE, GFP_KERNEL_ACCOUNT);

	if (!chunk || xa_insert(&text->chunks, text->nr_chunks, chunk, GFP_KERNEL)) {
		kfree(chunk);
		return -ENOMEM;
	}
	text->nr_chunks++;
	text->end = chunk;
	text->room = PAGE_SIZE - 1;
	cond_resched();
	return 0;
}

static void kpmc_text_write(struct kpmc_text *text, const char *bytes, size_t length)
{
	while (length && !text->error) {
		size_t part = min(length, text->room);

		if (!part) {
			text->error = kpmc_text_grow(text);
			continue;
		}
		memcpy(text->end, bytes, part);
		text->end += part;
		text->room -= part;
		bytes += part;
		length -= part;
	}
}

void kpmc_text_puts(struct kpmc_text *text, const char *string)
{
	kpmc_text_write(text, string, strlen(string));
}

void kpmc_text_append(struct kpmc_text *text, const struct kpmc_text *other)
{
	unsigned long i;

	for (i = 0; i < other->nr_chunks; i++)
		kpmc_text_puts(text, xa_load((struct xarray *)&other->chunks, i));
}

static __printf(2, 0) void kpmc_text_vprintf(struct kpmc_text *text, const char *format,
					     va_list args)
{
	char small[128], *large;
	va_list copy;
	int length;

	va_copy(copy, args);
	length = vsnprintf(small, sizeof(small), format, copy);
	va_end(copy);
	if (length < sizeof(small))
		return kpmc_text_write(text, small, length);

	large = kvasprintf(GFP_KERNEL, format, args);
	if (large)
		kpmc_text_puts(text, large);
	else
		text->error = -ENOMEM;
	kfree(large);
}

void kpmc_text_printf(struct kpmc_text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	kpmc_text_vprintf(text, format, args);
	va_end(args);
}

struct kpmc_column *kpmc_table_add(struct kpmc_table *table, const char *heading, int width)
{
	if (WARN_ON_ONCE(table->nr_columns == ARRAY_SIZE(table->column)))
		table->nr_columns--;
	table->column[table->nr_columns] = (struct kpmc_column) { heading, width };
	return &table->column[table->nr_columns++];
}

struct kpmc_column *kpmc_table_add_left(struct kpmc_table *table, const char *heading, int width)
{
	struct kpmc_column *column = kpmc_table_add(table, heading, width);

	column->left = true;
	return column;
}

void kpmc_column_fit(struct kpmc_column *column, const char *word)
{
	column->width = max_t(size_t, column->width, strlen(word) + 1);
}

void kpmc_table_add_fitted(struct kpmc_table *table, const char *heading, int width)
{
	kpmc_column_fit(kpmc_table_add(table, heading, width), heading);
}

void kpmc_table_word(struct kpmc_table *table, const char *word)
{
	const struct kpmc_column *column = &table->column[table->next];

	if (WARN_ON_ONCE(table->next >= table->nr_columns))
		return;
	kpmc_text_printf(table->text, column->left ? "%*s%-*s" : "%*s%*s",
			 table->next ? 1 : table->indent, "", column->width, word);
	table->next++;
}

void kpmc_table_count(struct kpmc_table *table, bool known, u64 value)
{
	char word[24];

	snprintf(word, sizeof(word), "%llu", value);
	kpmc_table_word(table, known ? word : "n/a");
}

void kpmc_table_ratio(struct kpmc_table *table, bool known, u64 num, u64 den, unsigned int scale,
		      unsigned int decimals)
{
	u32 fraction, unit = int_pow(10, decimals);
	char word[32] = "n/a";

	if (known && den) {
		u64 whole = div_u64_rem(__kpmc_ratio(num, den, scale * unit), unit, &fraction);

		snprintf(word, sizeof(word), "%llu.%0*u", whole, decimals, fraction);
	}
	kpmc_table_word(table, word);
}

void kpmc_table_banner(struct kpmc_table *table, unsigned int first, unsigned int nr,
		       const char *title)
{
	/* There is a blank before the banner, and one on each side of the title. */
	int dashes = -3 - (int)strlen(title), i;

	for (i = table->next; i < first; i++)
		kpmc_table_word(table, "");
	while (nr--)
		dashes += 1 + table->column[table->next++].width;

	kpmc_text_puts(table->text, " ");
	for (i = 0; i < dashes / 2; i++)
		kpmc_text_puts(table->text, "-");
	kpmc_text_printf(table->text, " %s ", title);
	for (; i < dashes; i++)
		kpmc_text_puts(table->text, "-");
}

void kpmc_table_end_line(struct kpmc_table *table)
{
	kpmc_text_puts(table->text, "\n");
	table->next = 0;
}

void kpmc_table_headings(struct kpmc_table *table)
{
	while (table->next < table->nr_columns)
		kpmc_table_word(table, table->column[table->next].heading);
	kpmc_table_end_line(table);
}

/* The length of the valid multi-byte character at @s, or 0. fs/nls may not be built. */
static unsigned int kpmc_utf8_length(const u8 *s)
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

static void kpmc_json_quote(struct kpmc_text *text, const char *string)
{
	const char *s, *unwritten = string;

	kpmc_text_puts(text, "\"");
	for (s = string; *s;) {
		u8 c = *s;
		unsigned int length = c < 0x80 ? 1 : kpmc_utf8_length((const u8 *)s);

		if (length && c >= ' ' && c != 0x7f && c != '"' && c != '\\') {
			s += length;
			continue;
		}
		kpmc_text_write(text, unwritten, s - unwritten);
		if (c == '"' || c == '\\')
			kpmc_text_printf(text, "\\%c", c);
		else
			kpmc_text_printf(text, "\\u%04x", length ? c : 0xfffd);
		unwritten = ++s;
	}
	kpmc_text_write(text, unwritten, s - unwritten);
	kpmc_text_puts(text, "\"");
}

static void kpmc_json_begin_value(struct kpmc_json *json, const char *key, bool is_object)
{
	if (json->needs_comma)
		kpmc_text_puts(json->text, ",");

	/* Each top-level key and each object in its list starts a line, to suit grep. */
	if (json->depth == 1 || (json->depth == 2 && is_object))
		kpmc_text_printf(json->text, "\n%*s", json->depth, "");
	else if (json->needs_comma)
		kpmc_text_puts(json->text, " ");

	if (key) {
		kpmc_json_quote(json->text, key);
		kpmc_text_puts(json->text, ": ");
	}
	json->needs_comma = true;
}

void kpmc_json_open(struct kpmc_json *json, const char *key, char bracket)
{
	kpmc_json_begin_value(json, key, bracket == '{');
	kpmc_text_write(json->text, &bracket, 1);
	json->needs_comma = false;
	json->depth++;
}

void kpmc_json_close(struct kpmc_json *json, char bracket)
{
	if (--json->depth)
		kpmc_text_write(json->text, &bracket, 1);
	else
		kpmc_text_printf(json->text, "\n%c\n", bracket);
	json->needs_comma = true;
}

void kpmc_json_string(struct kpmc_json *json, const char *key, const char *string)
{
	kpmc_json_begin_value(json, key, false);
	if (string)
		kpmc_json_quote(json->text, string);
	else
		kpmc_text_puts(json->text, "null");
}

void kpmc_json_raw(struct kpmc_json *json, const char *key, const char *format, ...)
{
	va_list args;

	kpmc_json_begin_value(json, key, false);
	va_start(args, format);
	kpmc_text_vprintf(json->text, format, args);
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
