#!/bin/bash
# Turns a minimal Debian into the base of every lab machine. It runs in the
# image build, with no network, from the packages that fetch.sh left in /debs.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive

mirror=/opt/lab/mirror/debian

# repack puts a package in the mirror without its programs, which are large and
# must never run, so that it installs quickly.
repack() {
	local name=$1 tree=/tmp/$1 deb=$mirror/$1.deb
	dpkg-deb --raw-extract /debs/"$name"_*.deb "$tree"
	rm /debs/"$name"_*.deb "$tree/DEBIAN/md5sums"
	if [[ $name == containerd ]]; then
		# Whoever starts containerd gets the stand-in. The real program is
		# kept to check its configuration, without the shims it runs pods by.
		install -D "$tree/usr/bin/containerd" /opt/lab/debian/containerd
		rm "$tree"/usr/bin/*
		ln -s /opt/lab/bin/containerd "$tree/usr/bin/containerd"
	else
		for plugin in "$tree"/usr/lib/cni/*; do
			printf '#!/bin/sh\nexit 1\n' >"$plugin"
		done
	fi
	dpkg-deb -Znone --build "$tree" "$deb"
	rm -r "$tree"
}

mkdir -p "$mirror" /etc/lab /var/log/lab
repack containerd
repack containernetworking-plugins
# A blank host lacks this one, so that pawl has a package to install.
mv /debs/conntrack_*.deb "$mirror/conntrack.deb"
for deb in "$mirror"/*.deb; do
	dpkg-deb --field "$deb"
	echo "Filename: ./${deb##*/}"
	echo "Size: $(stat -c %s "$deb")"
	echo "SHA256: $(sha256sum "$deb" | cut -d' ' -f1)"
	echo
done >"$mirror/Packages"
cat >"$mirror/Release" <<END
Date: $(date -Ru -d @0)
SHA256:
 $(sha256sum "$mirror/Packages" | cut -d' ' -f1) $(stat -c %s "$mirror/Packages") Packages
END

cat >/etc/dpkg/dpkg.cfg.d/lab <<END
force-unsafe-io
path-exclude=/usr/share/doc/*
path-exclude=/usr/share/locale/*
path-exclude=/usr/share/man/*
END
: >/etc/apt/sources.list
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
apt-get install -qy --no-install-recommends /debs/*.deb
rm -r /debs /usr/sbin/policy-rc.d
echo 'deb [trusted=yes] http://10.77.0.2/debian ./' >/etc/apt/sources.list

useradd --create-home --shell /bin/bash --password '*' ops
echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
chmod 0440 /etc/sudoers.d/ops

cat >/lib/systemd/system/mirror.service <<END
[Service]
ExecStart=/bin/busybox httpd -f -h /opt/lab/mirror

[Install]
WantedBy=multi-user.target
END

# boot.sh gives each machine its own identity and services.
rm -rf /etc/ssh/ssh_host_* /etc/systemd/system/* /var/lib/dbus/machine-id
: >/etc/machine-id
: >/etc/fstab
: >/etc/modules

for program in /bin/{date,journalctl,lsmod,systemctl,systemd-run} /sbin/{init,lsmod,modprobe,reboot,swapoff,swapon,sysctl}; do
	dpkg-divert --quiet --local --rename --add "$program"
	ln -s /opt/lab/bin/standin "$program"
done
