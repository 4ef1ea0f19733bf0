//go:build lab

package stories

import "context"

// trap makes kubeadm stop on a host just as it starts the kubelet: admin.conf
// is written, and no API server is up. It goes on when released.
func (s story) trap(host string) {
	s.Helper()
	s.put(host, "/usr/local/sbin/systemctl", `#!/bin/bash
if [[ "$(</proc/$PPID/comm) $*" == "kubeadm restart kubelet" ]] && mv /root/trap /root/trapped 2>/dev/null; then
	while [[ -e /root/trapped && -d /proc/$PPID ]]; do sleep 0.1; done
	[[ -d /proc/$PPID ]] || exit
fi
exec /bin/systemctl "$@"
`)
	s.on(host, "touch trap")
}

func (s story) trapped(host string) { s.Helper(); s.until(host, "test -e trapped") }
func (s story) release(host string) { s.Helper(); s.on(host, "rm trapped") }

// watchKubeadm fails the story if two kubeadm commands ever run at once on a host.
func (s story) watchKubeadm() {
	s.Helper()
	for _, host := range s.Hosts() {
		// Each job has a session of its own, which tells two commands from one that forks.
		s.on(host, `setsid -f bash -c 'while sleep 0.2; do ps -C kubeadm -o sid= | sort -u | wc -l; done' >>kubeadms 2>&1 </dev/null`)
		s.Cleanup(func() {
			// The test's own context has ended by now.
			most, err := s.Output(context.WithoutCancel(s.Context()), host, "sort -n kubeadms | tail -n1")
			if err != nil || most != "1" {
				s.Errorf("the most kubeadm commands seen at once on %s: %s, want 1 (%v)", host, most, err)
			}
		})
	}
}
