package kubeadm

import "testing"

func TestAStaticPodKeepsWhatTheManifestDoesNotSet(t *testing.T) {
	const wanted = `{"spec":{"containers":[{"args":["a"],"image":"vip"}]}}`
	for live, want := range map[string]string{
		"spec: {containers: [{args: [a], image: vip, tty: true}]}":      "spec: {containers: [{args: [a], image: vip, tty: true}]}",
		"spec: {containers: [{args: [a, b], image: other, tty: true}]}": `{"spec":{"containers":[{"args":["a"],"image":"vip","tty":true}]}}`,
		"spec: [": wanted,
		"":        wanted,
	} {
		if got, err := layOver([]byte(live), []byte(wanted)); err != nil || string(got) != want {
			t.Errorf("from %q: got %s, %v", live, got, err)
		}
	}
}
