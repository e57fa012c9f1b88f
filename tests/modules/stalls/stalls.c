// SPDX-License-Identifier: GPL-2.0
/*
 * Requests of which some are slow. Writing "KEY COUNT" to the parameter "run" handles that
 * many with this key. The key says what goes wrong.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/module.h>

#define NOPS(n) ({ asm volatile(".rept " #n "\n\tnop\n\t.endr" : : : "memory"); })

enum { REHASH = 77, SLEEP = 88, MANY_STEPS = 99, INTERRUPT = 66, RAMP = 55, IN_INTERRUPT = 44 };

DEFINE_KPMC_REGION(batch);
DEFINE_KPMC_REGION(request);
DEFINE_KPMC_STAGE(request, parse);
DEFINE_KPMC_STAGE(request, lookup);
DEFINE_KPMC_LATENCY(queued);

static noinline __used void stalls_step(void)
{
	NOPS(20);
}

static noinline __used void stalls_other_step(void)
{
	NOPS(30);
}

static noinline __used void stalls_rehash(void)
{
	NOPS(9000);
}

static void do_nothing(struct irq_work *work)
{
}

static struct irq_work interrupt = IRQ_WORK_INIT_HARD(do_nothing);

static noinline __used void stalls_lookup(int key, int number)
{
	int i;

	stalls_step();
	if (key == REHASH)
		stalls_rehash();
	if (key == SLEEP)
		usleep_range(2000, 2000);
	for (i = 0; key == MANY_STEPS && i < 1000; i++) {
		stalls_step();
		stalls_other_step();
	}
	for (i = 0; key == RAMP && i < number; i++)
		NOPS(1);
	if (key == INTERRUPT) {
		irq_work_queue(&interrupt);
		irq_work_sync(&interrupt);
	}
	stalls_other_step();
	NOPS(1);
}

static noinline __used long stalls_handle(int key, int number, const void *pointer)
{
	KPMC_SPAN(span);

	asm volatile("" : : "r" (pointer));
	kpmc_begin(request, &span);
	NOPS(100);
	kpmc_lap(&span, parse);
	stalls_lookup(key, number);
	kpmc_lap(&span, lookup);
	kpmc_end_bytes(&span, 3, 1500);
	return key == REHASH ? -EAGAIN : 0;
}

static long result;

/* Interrupts are off unless the request needs them, so that readings are exact. */
static noinline __used void stalls_caller(int key, int number)
{
	bool masks = key != SLEEP && key != INTERRUPT;
	unsigned long flags = 0;
	struct kpmc_stamp stamp;

	KPMC_SPAN(span);

	if (masks)
		local_irq_save(flags);
	kpmc_latency_begin(queued, &stamp);
	kpmc_begin(batch, &span);
	WRITE_ONCE(result, stalls_handle(key, number, &result));
	kpmc_end(&span);
	kpmc_latency_end(queued, &stamp);
	if (masks)
		local_irq_restore(flags);
}

static void rehash_in_interrupt(struct irq_work *work)
{
	stalls_caller(REHASH, 0);
}

static struct irq_work rehash = IRQ_WORK_INIT_HARD(rehash_in_interrupt);

/* How long the last run took. */
static unsigned long took_ns;
module_param(took_ns, ulong, 0444);

static int run(const char *text, const struct kernel_param *param)
{
	u64 start = ktime_get_ns();
	int key, count, i;

	if (sscanf(text, "%d %d", &key, &count) != 2)
		return -EINVAL;

	for (i = 0; i < count; i++) {
		cond_resched();
		if (key == IN_INTERRUPT) {
			irq_work_queue(&rehash);
			irq_work_sync(&rehash);
		} else {
			stalls_caller(key, i);
		}
	}
	took_ns = ktime_get_ns() - start;
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = run };
module_param_cb(run, &run_ops, NULL, 0200);

MODULE_DESCRIPTION("kpmc test: requests of which some are slow");
MODULE_LICENSE("GPL");
