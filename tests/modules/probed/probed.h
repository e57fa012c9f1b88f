/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PROBED_H
#define _PROBED_H

void probed_nop(void);
void probed_jump(void);
void probed_branch(void);
void probed_address(void);

#endif
