// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "core/error.h"

int kpmc_fail(struct kpmc_error *error, int code, const char *format, ...)
{
	va_list args;
	char *c;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);

	/* Messages quote what the user wrote, and end up on terminals and in JSON. */
	for (c = error->text; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = *c == '\t' ? ' ' : '?';
	return code;
}
