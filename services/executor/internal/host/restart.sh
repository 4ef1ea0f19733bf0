# shellcheck shell=bash
# Starts what has stopped. The next probe shows whether that helped.

systemctl enable containerd kubelet
if ! systemctl is-active --quiet containerd && ! systemctl start containerd; then
	journalctl -u containerd -n 10 --no-pager -o cat || true
fi
systemctl restart kubelet || journalctl -u kubelet -n 10 --no-pager -o cat || true
