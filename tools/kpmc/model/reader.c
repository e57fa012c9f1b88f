// SPDX-License-Identifier: GPL-2.0
/* Read a JSON file and its fields, with errors that say what is wrong and where. */
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/reader.h"
#include "util.h"

#define MAX_SIZE	(1024 * 1024 * 1024)
#define MAX_DEPTH	100
#define FIRST_BLOCK	(64 * 1024)
#define BLANKS		" \t\r\n"

/* @data is followed by a NUL. */
struct buffer {
	char *data;
	size_t size;
};

static bool is_utf16(const struct buffer *b)
{
	return after(b->data, "\xff\xfe") || after(b->data, "\xfe\xff");
}

static size_t text_start(const struct buffer *b)
{
	return after(b->data, "\xef\xbb\xbf") ? 3 : 0;
}

/* The offset of the first character that is not blank. */
static size_t first_token(const struct buffer *b)
{
	return text_start(b) + strspn(b->data + text_start(b), BLANKS);
}

static const char *why_not_json(const struct buffer *b)
{
	if (b->size < 4 || is_utf16(b) || first_token(b) == b->size ||
	    b->data[first_token(b)] == '{')
		return NULL;
	if (after(b->data, "PERFILE"))
		return "not a kpmc file: it is perf's; use perf report";
	if (after(b->data, "\x1f\x8b"))
		return "not a kpmc file: it is compressed; use zcat FILE | kpmc report -";
	return "not a kpmc file: it does not start with a JSON object";
}

/* The bytes that remain in a regular file. It is 0 for pipes, devices and files in debugfs. */
static off_t known_size(int fd)
{
	off_t offset = lseek(fd, 0, SEEK_CUR);
	struct stat st;

	return !fstat(fd, &st) && S_ISREG(st.st_mode) && offset < st.st_size ?
	       st.st_size - offset : 0;
}

/* The first block is small, to tell a foreign file. A spare byte shows where the end is. */
static size_t next_capacity(size_t capacity, size_t expected)
{
	if (!capacity)
		return FIRST_BLOCK;
	if (capacity <= expected)
		return expected + 1;
	return 2 * capacity < MAX_SIZE ? 2 * capacity : MAX_SIZE + 1;
}

/* Returns NULL, or the cause of a failure. Stops early on a foreign file. */
static const char *read_to_end(int fd, struct buffer *b)
{
	off_t expected = known_size(fd);
	size_t capacity = 0;

	while (expected <= MAX_SIZE && b->size <= MAX_SIZE) {
		ssize_t n;

		if (b->size == capacity) {
			if (capacity && why_not_json(b))
				return NULL;
			capacity = next_capacity(capacity, expected);
			b->data = must(realloc(b->data, capacity + 1));
		}
		n = read(fd, b->data + b->size, capacity - b->size);
		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0)
			return strerror(errno);
		b->size += n;
		b->data[b->size] = '\0';
		if (!n)
			return NULL;
	}
	return "too large: the limit is 1 GiB";
}

/* Windows PowerShell's ">" writes UTF-16. */
static const char *convert_utf16(struct buffer *b)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t left = b->size, room = 2 * b->size;
	char *from = b->data, *utf8, *to;
	bool bad;

	if (converter == (iconv_t)-1)
		return "it is UTF-16, and iconv is out of memory or lacks that; save it as UTF-8";
	utf8 = xcalloc(room + 1, 1);
	to = utf8;
	bad = iconv(converter, &from, &left, &to, &room) == (size_t)-1;
	iconv_close(converter);
	free(b->data);
	*b = (struct buffer){ utf8, to - utf8 };
	return bad ? "truncated or invalid UTF-16" : NULL;
}

/* Jansson recurses, and a stack that cannot grow for lack of memory ends in a crash. */
static bool is_too_deep(const struct buffer *b)
{
	bool in_string = false;
	int depth = 0;

	for (const char *c = b->data; *c && depth <= MAX_DEPTH; c++) {
		if (*c == '"')
			in_string = !in_string;
		else if (in_string)
			c += *c == '\\' && c[1];
		else
			depth += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');
	}
	return depth > MAX_DEPTH;
}

static json_t *parse_json(const struct buffer *b, char **error)
{
	size_t size = b->size - text_start(b);
	json_error_t e;
	json_t *json = json_loadb(b->data + text_start(b), size, JSON_REJECT_DUPLICATES, &e);

	if (json)
		return json;
	/* A cut inside a word or a character is a syntax error in the last bytes. */
	if (json_error_code(&e) == json_error_premature_end_of_input ||
	    ((size_t)e.position + 3 >= size && !memchr(b->data + e.position - !!e.position, '}',
						       b->size - e.position + !!e.position)))
		*error = xasprintf("truncated: the JSON ends early, in line %d", e.line);
	else
		*error = xasprintf("invalid JSON in line %d, column %d: %s",
				   e.line, e.column, e.text);
	return NULL;
}

/* On failure returns NULL, with the allocated cause in *@error. */
json_t *read_json(int fd, char **error)
{
	struct buffer b = {};
	json_t *json = NULL;
	const char *cause = read_to_end(fd, &b);

	if (!cause && is_utf16(&b))
		cause = convert_utf16(&b);
	if (!cause)
		cause = first_token(&b) == b.size ? "the file is empty" : why_not_json(&b);
	if (cause)
		*error = xstrdup(cause);
	else if (is_too_deep(&b))
		*error = xasprintf("nested too deeply: the limit is a depth of %d", MAX_DEPTH);
	else
		json = parse_json(&b, error);
	free(b.data);
	return json;
}

/* As read_json(), for a file that is not open yet. "-" is standard input. */
json_t *read_json_file(const char *path, char **error)
{
	int fd = same(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	json_t *json;

	if (fd < 0) {
		*error = xstrdup(strerror(errno));
		return NULL;
	}
	json = read_json(fd, error);
	close(fd);
	return json;
}

void field_fail(struct reader *rd, const char *fmt, ...)
{
	char cause[512];
	va_list args;

	if (rd->error)
		return;
	va_start(args, fmt);
	vsnprintf(cause, sizeof(cause), fmt, args);
	va_end(args);
	rd->error = rd->context ? xasprintf("%s: %s", rd->context, cause) : xstrdup(cause);
}

static json_t *get(json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

json_t *field_optional(struct reader *rd, json_t *object, const char *key, json_type type)
{
	json_t *value = get(object, key);

	if (!value || json_typeof(value) == type)
		return value;
	field_fail(rd, "\"%s\" is not %s", key,
		   type == JSON_OBJECT ? "an object" : type == JSON_ARRAY ? "a list" : "a string");
	return NULL;
}

json_t *field_required(struct reader *rd, json_t *object, const char *key, json_type type)
{
	if (!get(object, key))
		field_fail(rd, "\"%s\" is missing", key);
	return field_optional(rd, object, key, type);
}

const char *field_text(struct reader *rd, json_t *object, const char *key)
{
	return json_string_value(field_optional(rd, object, key, JSON_STRING));
}

/* Never NULL. */
const char *field_name(struct reader *rd, json_t *object)
{
	return json_string_value(field_required(rd, object, "name", JSON_STRING)) ?: "";
}

/* Takes 1e+17 and 5.0 too: jq and spreadsheets write whole numbers so. */
s64 value_integer(struct reader *rd, json_t *value, const char *what)
{
	double real = json_real_value(value);

	if (json_is_integer(value))
		return json_integer_value(value);
	if (json_is_real(value) && real == floor(real) && fabs(real) < 0x1p63)
		return real;
	field_fail(rd, "\"%s\" is %s", what, value ? "not a whole number below 2^63" : "missing");
	return 0;
}

s64 value_count(struct reader *rd, json_t *value, const char *what)
{
	s64 count = value_integer(rd, value, what);

	if (count >= 0)
		return count;
	field_fail(rd, "\"%s\" is negative", what);
	return 0;
}

bool field_flag(struct reader *rd, json_t *object, const char *key, bool absent)
{
	json_t *value = json_object_get(object, key);

	if (value && !json_is_boolean(value))
		field_fail(rd, "\"%s\" is neither true nor false", key);
	return value ? json_is_true(value) : absent;
}

s64 field_count(struct reader *rd, json_t *object, const char *key, s64 absent)
{
	return get(object, key) ? value_count(rd, get(object, key), key) : absent;
}

/* NAN if absent. */
double field_real(struct reader *rd, json_t *object, const char *key)
{
	json_t *value = get(object, key);

	if (json_is_number(value))
		return json_number_value(value);
	if (value)
		field_fail(rd, "\"%s\" is not a number", key);
	return NAN;
}
