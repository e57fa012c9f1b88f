// SPDX-License-Identifier: GPL-2.0
#include <asm/insn.h>

#include "attach/kinds.h"

KPMC_DEFINE_ASM_KIND(stepped);
KPMC_DEFINE_ASM_KIND(nop);
KPMC_DEFINE_ASM_KIND(adrp);
KPMC_DEFINE_ASM_KIND(ldr);
KPMC_DEFINE_ASM_KIND(cbz);
KPMC_DEFINE_ASM_KIND(tbz);
KPMC_DEFINE_ASM_KIND(b);
KPMC_DEFINE_ASM_KIND(ret);

/* A stepped instruction costs a second exception. The others each have a simulator. */
const struct kpmc_kind *kpmc_kind_of(const struct kprobe *kprobe, u8 arming)
{
	u32 insn = (__force u32)kprobe->opcode;

	if (!kprobe->ainsn.api.handler)
		return &stepped_kind;
	if (aarch64_insn_is_hint(insn))
		return &nop_kind;
	if (aarch64_insn_is_adr_adrp(insn))
		return &adrp_kind;
	if (aarch64_insn_is_ldr_lit(insn) || aarch64_insn_is_ldrsw_lit(insn))
		return &ldr_kind;
	if (aarch64_insn_is_cbz(insn) || aarch64_insn_is_cbnz(insn))
		return &cbz_kind;
	if (aarch64_insn_is_tbz(insn) || aarch64_insn_is_tbnz(insn))
		return &tbz_kind;
	return aarch64_insn_is_b(insn) || aarch64_insn_is_bl(insn) ? &b_kind : &ret_kind;
}
