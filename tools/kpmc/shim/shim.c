// SPDX-License-Identifier: GPL-2.0
#include "shim.h"

char *skip_spaces(const char *text)
{
	while (isspace(*text))
		text++;
	return (char *)text;
}

ssize_t strscpy(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
	return from[length] ? -E2BIG : (ssize_t)length;
}

/* Unlike strtoull(), the kernel's takes no blank, no minus and nothing after the digits. */
int kstrtou64(const char *text, unsigned int base, u64 *number)
{
	char *end;
	u64 value;

	text += *text == '+';
	if (!isxdigit(*text))
		return -EINVAL;
	errno = 0;
	value = strtoull(text, &end, base);
	if (errno)
		return -ERANGE;
	if (end == text || end[*end == '\n'])
		return -EINVAL;
	*number = value;
	return 0;
}
