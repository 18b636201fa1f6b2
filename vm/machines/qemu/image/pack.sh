#!/bin/sh
# Turns the archive of installed packages into a kernel, an initrd and a disk, in this folder.
# Runs under fakeroot, so that the files keep their owners. Usage: pack.sh ARCHIVE
set -eu
here=$(dirname "$0")
mkdir root initrd.d
tar --extract --file "$1" --directory root --numeric-owner --preserve-permissions \
    --exclude='./dev/*'

# Nothing that belongs to the builder, and no identity that clones would share.
rm -f root/etc/ssh/ssh_host_* root/etc/apt/apt.conf.d/*mmdebstrap root/etc/resolv.conf \
    root/etc/dpkg/dpkg.cfg.d/*mmdebstrap root/var/lib/dbus/machine-id \
    root/etc/ssl/private/* root/etc/ssl/certs/ssl-cert-snakeoil.pem
: > root/etc/machine-id
echo longdesk > root/etc/hostname

# The devices never change, and no timer may work, or call out, behind a task's back.
units=root/etc/systemd/system
rm -rf "$units"/*.wants
for unit in systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket \
    systemd-udev-trigger.service systemd-journal-flush.service systemd-binfmt.service \
    systemd-modules-load.service systemd-update-utmp.service systemd-update-utmp-runlevel.service \
    systemd-remount-fs.service systemd-random-seed.service systemd-sysusers.service \
    systemd-tmpfiles-setup-dev.service kmod-static-nodes.service getty.target \
    serial-getty@.service modprobe@.service timers.target dev-hugepages.mount \
    sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount \
    sys-fs-fuse-connections.mount qemu-guest-agent.service; do
    ln -sf /dev/null "$units/$unit"
done
mkdir -p "$units/multi-user.target.wants" root/etc/systemd/system-generators
for generator in root/usr/lib/systemd/system-generators/*; do
    ln -s /dev/null "root/etc/systemd/system-generators/${generator##*/}"
done
cp "$here/longdesk-agent.service" "$units"
ln -s ../longdesk-agent.service "$units/multi-user.target.wants/"
ln -s /lib/systemd/system/multi-user.target "$units/default.target"

version=$(ls root/usr/lib/modules)
modules=lib/modules/$version
cp "root/boot/vmlinuz-$version" kernel
mkdir -p "initrd.d/$modules" initrd.d/dev initrd.d/root
cp root/usr/bin/busybox initrd.d
install -m 755 "$here/init" initrd.d
cp "root/usr/$modules/modules.dep" "initrd.d/$modules"
for module in $(grep -E '/virtio_(pci|blk|net|console)\.ko' "root/usr/$modules/modules.dep" | tr -d :); do
    install -D "root/usr/$modules/$module" "initrd.d/$modules/$module"
done
(cd initrd.d && find . | ./busybox cpio -o -H newc) > initrd

mke2fs -q -t ext4 -m 1 -N 1000000 -E lazy_itable_init=0,lazy_journal_init=0 -d root disk.raw 32G
rm -rf root initrd.d
qemu-img convert -f raw -O qcow2 disk.raw base.qcow2
rm disk.raw
