// SPDX-License-Identifier: GPL-2.0
/*
 * kvm_loop LOOPS: an arm64 virtual machine whose three vCPUs each run a loop once.
 *
 * It stops itself first, to be attached to. By then one vCPU has a thread. The
 * second gets one from the main thread afterwards, and the third from the second.
 * A child process then runs a fourth loop, in a virtual machine of its own.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define RAM_SIZE	65536
#define NR_VCPUS	3

static const __u32 code[] = {
	0xf1000400,	/* 1: subs x0, x0, #1 */
	0x54ffffe1,	/* b.ne 1b */
	0xb9000020,	/* str w0, [x1], which is beyond the RAM */
};

static int vcpus[NR_VCPUS];
static sem_t attached;

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void set_register(int vcpu, unsigned int n, __u64 value)
{
	struct kvm_one_reg reg = {
		.id = KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE |
		      (KVM_REG_ARM_CORE_REG(regs.regs[0]) + 2 * n),
		.addr = (uintptr_t)&value,
	};

	must(ioctl(vcpu, KVM_SET_ONE_REG, &reg), "KVM_SET_ONE_REG");
}

static void create_machine(__u64 loops)
{
	int kvm = must(open("/dev/kvm", O_RDWR), "/dev/kvm");
	int vm = must(ioctl(kvm, KVM_CREATE_VM, 0), "KVM_CREATE_VM");
	void *ram = mmap(NULL, RAM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct kvm_userspace_memory_region region = {
		.memory_size = RAM_SIZE,
		.userspace_addr = (uintptr_t)ram,
	};
	struct kvm_vcpu_init init;
	int i;

	memcpy(ram, code, sizeof(code));
	must(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region), "KVM_SET_USER_MEMORY_REGION");
	must(ioctl(vm, KVM_ARM_PREFERRED_TARGET, &init), "KVM_ARM_PREFERRED_TARGET");
	for (i = 0; i < NR_VCPUS; i++) {
		vcpus[i] = must(ioctl(vm, KVM_CREATE_VCPU, i), "KVM_CREATE_VCPU");
		must(ioctl(vcpus[i], KVM_ARM_VCPU_INIT, &init), "KVM_ARM_VCPU_INIT");
		set_register(vcpus[i], 0, loops);
		set_register(vcpus[i], 1, RAM_SIZE);
	}
}

static void *run(void *vcpu)
{
	must(ioctl(*(int *)vcpu, KVM_RUN, 0), "KVM_RUN");
	return NULL;
}

static pthread_t start(void *(*function)(void *), int *vcpu)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, vcpu))
		errx(1, "cannot create a thread");
	return thread;
}

static void *wait_and_run(void *vcpu)
{
	while (sem_wait(&attached))
		;
	return run(vcpu);
}

static void *spawn_and_run(void *vcpu)
{
	pthread_t third = start(run, &vcpus[2]);

	run(vcpu);
	pthread_join(third, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t first;
	int status;

	if (argc != 2)
		errx(2, "usage: kvm_loop LOOPS");
	create_machine(atol(argv[1]));
	sem_init(&attached, 0, 0);
	first = start(wait_and_run, &vcpus[0]);

	raise(SIGSTOP);
	sem_post(&attached);
	pthread_join(start(spawn_and_run, &vcpus[1]), NULL);
	pthread_join(first, NULL);

	if (!must(fork(), "fork")) {
		create_machine(atol(argv[1]));
		run(&vcpus[0]);
		return 0;
	}
	wait(&status);
	return !!status;
}
