// SPDX-License-Identifier: GPL-2.0
/*
 * usage: read_at pread|lseek OFFSET
 *
 * Copy standard input from OFFSET to its end, and get there in the given way.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char buffer[1000];
	ssize_t length;
	off_t offset;
	int seek;

	if (argc != 3)
		return 2;
	seek = !strcmp(argv[1], "lseek");
	offset = atol(argv[2]);
	if (seek && lseek(0, offset, SEEK_SET) != offset)
		return 1;

	while ((length = seek ? read(0, buffer, sizeof(buffer)) :
				pread(0, buffer, sizeof(buffer), offset)) > 0)
		offset += fwrite(buffer, 1, length, stdout);
	return length < 0;
}
