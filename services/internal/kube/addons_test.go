package kube

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheInventoryLosesTrackOfNothing(t *testing.T) {
	refs := func(names string) (refs []Ref) {
		for name := range strings.FieldsSeq(names) {
			refs = append(refs, Ref{Kind: "K", Name: name})
		}
		return refs
	}
	inv := Inventory{}
	expect := func(when, want string) {
		t.Helper()
		if got := fmt.Sprint(inv["a"].Objects, inv["a"].Orphans, inv.Facts()); got != want {
			t.Fatalf("%s:\n got %s\nwant %s", when, got, want)
		}
	}

	inv.Begin("a", refs("x y x"))
	inv.Finish("a", Addon{Digest: "1", Objects: refs("x y x")})
	expect("installed", "[K x K y] [] [{a 1 0}]")
	inv.Begin("a", refs("x z"))
	expect("cut short", "[K x K y K z] [] [{a  0}]")
	inv.Begin("a", refs("w"))
	inv.Finish("a", Addon{Digest: "3", Objects: refs("w")})
	expect("changed again", "[K w] [K x K y K z] [{a 3 3}]")
	inv.Begin("a", refs("w x"))
	expect("taking an orphan back", "[K w K x] [K y K z] [{a  2}]")
	inv.Finish("a", Addon{Digest: "4", Objects: refs("w x")})
	inv.Finish("b", Addon{Digest: "5", Released: refs("y")})
	expect("a release took one over", "[K w K x] [K z] [{a 4 1} {b 5 0}]")
	if got := fmt.Sprint(inv.InUse("a"), inv.Dropped("a", refs("x"))); got != "[K y] [K z K w]" {
		t.Errorf("others hold, and it would drop: %s", got)
	}
	inv.Forget("a", refs("z"))
	inv.Forget("unknown", refs("z"))
	expect("pruned", "[K w K x] [] [{a 4 0} {b 5 0}]")
}
