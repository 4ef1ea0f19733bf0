package kernel

import (
	"slices"
	"testing"
)

func TestFstabSwapsSkipCommentsAndNoauto(t *testing.T) {
	got := parseFstab(`
UUID=1 / ext4 defaults 0 1
/swapfile	none	swap	sw	0 0
  # /old none swap sw 0 0
/spare none swap sw,noauto 0 0
/short none swap
/mnt/swap /data ext4 defaults
`)
	if want := []string{"/swapfile", "/short"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParseSetting(t *testing.T) {
	for line, want := range map[string]setting{
		"net.ipv4.ip_forward":     {key: "net.ipv4.ip_forward"},
		"net/ipv4/ip_forward = 1": {key: "net.ipv4.ip_forward", value: "1", write: true},
		"-kernel.printk=4 4 1 7":  {key: "kernel.printk", value: "4 4 1 7", write: true, optional: true},
	} {
		if got := parseSetting(line); got != want {
			t.Errorf("%q: got %+v, want %+v", line, got, want)
		}
	}
}
