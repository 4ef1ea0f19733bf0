package lab

import (
	"slices"
	"testing"
)

func TestEveryLabFitsItsMemory(t *testing.T) {
	for _, opts := range []Options{{Planes: 1}, {Planes: 3, Workers: 2}, {Planes: maxPlanes, Workers: maxWorkers}} {
		machines, err := opts.machines()
		var total int64
		for _, m := range machines {
			if total += m.Memory; m.Memory < 256<<20 {
				t.Errorf("%s has only %d bytes", m.Name, m.Memory)
			}
		}
		if err != nil || total > machinesMemory {
			t.Errorf("%+v has %d bytes: %v", opts, total, err)
		}
	}
}

func TestTheLargestLabKeepsItsOrderAndItsAddressesApart(t *testing.T) {
	machines, err := Options{Planes: maxPlanes, Workers: maxWorkers}.machines()
	if err != nil {
		t.Fatal(err)
	}
	l, taken := &Lab{machines: map[string]machine{}}, map[byte]bool{}
	for _, m := range machines {
		if taken[m.Number] || m.Number >= firstGuest {
			t.Errorf("%s has another's address, .%d", m.Name, m.Number)
		}
		l.machines[m.Name], taken[m.Number] = m, true
	}
	if got := l.Hosts()[maxPlanes-1:]; !slices.Equal(got[:3], []string{"cp9", "w1", "w2"}) || got[10] != "w10" {
		t.Errorf("the hosts end with %v", got)
	}
}
