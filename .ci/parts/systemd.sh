# Both units, installed as docs/service.md says, in a virtual machine with Debian's kernel and systemd.
need mmdebstrap qemu-system-x86 e2fsprogs
conda_python linux-64 linux-64 python=3.15

if [[ ! -e $KEPT/debian/complete ]]; then
    rm -rf "$KEPT/debian"
    mmdebstrap --quiet --variant=minbase \
        --include=systemd-sysv,udev,kmod,linux-image-amd64,dbus-user-session,libpam-systemd,v4l-utils \
        --dpkgopt='path-exclude=/lib/modules/*/kernel/drivers/[gn][pe][ut]/*' \
        "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$KEPT/debian" /etc/apt/sources.list.d/debian.sources
    touch "$KEPT/debian/complete"
fi
cp -a "$KEPT/debian" root
cp -a "$KEPT/python-linux-64/." root/usr/local
cp "$KEPT/tools/bin/uv" root/usr/local/bin
mkdir root/clone
cp -r "$WHEEL" "$WORK"/source/{docs,systemd} "$PARTS/in_the_machine.py" root/clone
pip download --quiet --dest "$KEPT/wheels" "$WHEEL"
rm "$KEPT"/wheels/facewire-*
cp -r "$KEPT/wheels" root/wheels

# Installing and compiling would take a quarter of an hour under emulation, so they are done outside it.
PROCESSOR='NUMBA_CPU_NAME=nehalem NUMBA_CPU_FEATURES='
inside() {
    # shellcheck disable=SC2086
    unshare --mount --pid --fork --mount-proc --root=root --wd=/clone env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin \
        HOME=/root UV_OFFLINE=1 UV_NO_CACHE=1 UV_FIND_LINKS=/wheels $PROCESSOR "$@"
}
inside useradd --create-home --groups video anna
inside python3 in_the_machine.py install
mkdir -p -m 700 "$KEPT/kernels"
cp -a "$KEPT/kernels" root/kernels
inside NUMBA_CACHE_DIR=/kernels /opt/facewire/bin/facewire track demo --live -o /tmp/faces.csv
cp -a root/kernels "$KEPT"
rm -r root/wheels

mkdir -p root/etc/systemd/{system,user}.conf.d
printf '[Manager]\nDefaultEnvironment=%s\n' "$PROCESSOR" | tee root/etc/systemd/{system,user}.conf.d/cpu.conf >/dev/null
cat >root/etc/systemd/system/checks.service <<UNIT
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
WorkingDirectory=/clone
ExecStart=/opt/facewire/tools/facewire/bin/python -u in_the_machine.py check
StandardOutput=tty
TTYPath=/dev/ttyS1
UNIT
mkfs.ext4 -q -d root disk.img 4G

# With -icount the machine's clock follows its instructions, so that a loaded host cannot trip the watchdog.
timeout 3600 qemu-system-x86_64 -accel tcg -icount shift=0 -cpu Nehalem -smp 1 -m 2G -nic none -display none \
    -monitor none -no-reboot -serial file:boot.log -serial stdio -drive file=disk.img,format=raw,if=virtio,cache=unsafe \
    -kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* \
    -append 'root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off systemd.unit=checks.service' \
    </dev/null | tee checks.log
grep -q '^both units work' checks.log || { tail -n 30 boot.log && false; }
