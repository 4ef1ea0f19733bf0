package machines_test

import (
	"flag"
	"testing"
)

// These seeds once found a bug. They hold for as long as the draws keep their order.
func TestSeedsThatFoundBugs(t *testing.T) {
	seed := flag.Lookup("rapid.seed").Value
	for bug, value := range map[string]string{
		"workers probed while the API was down were drained at once": "5670851812385983254",
		"a control plane was reset while etcd still listed it":       "9948149889151887110",
	} {
		t.Run(bug, func(t *testing.T) {
			usual := seed.String()
			defer func() { _ = seed.Set(usual) }()
			if err := seed.Set(value); err != nil {
				t.Fatal(err)
			}
			TestDayTwoConvergesOnceFaultsStop(t)
		})
	}
}
