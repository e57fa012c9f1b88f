// SPDX-License-Identifier: GPL-2.0
/* From a file to a JSON object, whatever an editor or a shell did to its encoding. */
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/input.h"
#include "util.h"

#define MAX_SIZE	(1024 * 1024 * 1024)
#define BLANKS		" \t\r\n"

/* @data is followed by a NUL. */
struct buffer {
	char *data;
	size_t size;
};

static bool starts_with(const struct buffer *b, const char *prefix)
{
	return !strncmp(b->data, prefix, strlen(prefix));
}

static bool is_utf16(const struct buffer *b)
{
	return starts_with(b, "\xff\xfe") || starts_with(b, "\xfe\xff");
}

static size_t text_start(const struct buffer *b)
{
	return starts_with(b, "\xef\xbb\xbf") ? 3 : 0;
}

/* The offset of the first character that is not blank. */
static size_t first_token(const struct buffer *b)
{
	return text_start(b) + strspn(b->data + text_start(b), BLANKS);
}

static const char *foreign(const struct buffer *b)
{
	if (b->size < 4 || is_utf16(b) || first_token(b) == b->size ||
	    b->data[first_token(b)] == '{')
		return NULL;
	if (starts_with(b, "PERFILE"))
		return "not a kpmc file: it is perf's; use perf report";
	if (starts_with(b, "\x1f\x8b"))
		return "not a kpmc file: it is compressed; use zcat FILE | kpmc report -";
	return "not a kpmc file: it does not start with a JSON object";
}

/* Files in debugfs have no size, so read to the end. Stops early on a foreign file. */
static const char *slurp(int fd, struct buffer *b)
{
	size_t capacity = 0;

	for (;;) {
		ssize_t n;

		if (b->size == capacity) {
			if (capacity && foreign(b))
				return NULL;
			if (capacity >= MAX_SIZE)
				return "too large: the limit is 1 GiB";
			capacity = capacity ? 2 * capacity : 1 << 16;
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
}

/* Windows PowerShell's ">" writes UTF-16. */
static const char *convert_utf16(struct buffer *b)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t left = b->size, room = 2 * b->size;
	char *from = b->data, *utf8, *to;
	bool bad;

	if (converter == (iconv_t)-1)
		return "it is UTF-16, which this C library cannot convert; save it as UTF-8";
	utf8 = xcalloc(room + 1, 1);
	to = utf8;
	bad = iconv(converter, &from, &left, &to, &room) == (size_t)-1;
	iconv_close(converter);
	free(b->data);
	*b = (struct buffer){ utf8, to - utf8 };
	return bad ? "truncated or invalid UTF-16" : NULL;
}

static json_t *parse(const struct buffer *b, char **error)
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

/* "-" is standard input. On failure returns NULL, with the allocated cause in *@error. */
json_t *input_read(const char *path, char **error)
{
	int fd = same(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct buffer b = {};
	json_t *json = NULL;
	const char *cause;

	if (fd < 0) {
		*error = xstrdup(strerror(errno));
		return NULL;
	}
	cause = slurp(fd, &b);
	close(fd);
	if (!cause && is_utf16(&b))
		cause = convert_utf16(&b);
	if (!cause)
		cause = first_token(&b) == b.size ? "the file is empty" : foreign(&b);
	if (cause)
		*error = xstrdup(cause);
	else
		json = parse(&b, error);
	free(b.data);
	return json;
}
