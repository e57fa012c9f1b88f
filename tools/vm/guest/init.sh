#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# The guest's first process. If it fails, the kernel panics and QEMU exits.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root TERM=xterm

/bin/busybox mkdir -p /dev /etc /proc /root /run /sys /tmp
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
if [ -d /sys/kernel/security ]; then
	mount -t securityfs securityfs /sys/kernel/security
fi
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 1777 /tmp
hostname kpmc-vm
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: nogroup:x:65534: >/etc/group

case $(uname -m) in
x86_64) modprobe virtio_pci ;;
*) modprobe virtio_mmio ;;
esac
modprobe virtio_console
until [ -e "$(echo /dev/vport*)" ]; do
	sleep 0.01
done

cd /work
exec /sbin/agent /dev/vport*
