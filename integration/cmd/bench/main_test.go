package main

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/stage"
)

func TestMain(m *testing.M) {
	stage.Understudy()
	os.Exit(m.Run())
}

// At this size the figures mean nothing, so they are not judged.
func TestScaleComesToItsFigures(t *testing.T) {
	b := &bench{nodes: 40, events: 3000, out: t.Output()}
	if err := b.scale(t.Context()); err != nil {
		t.Fatal(err)
	}
	if len(b.figures) != 4 {
		t.Errorf("the figures are %v, want four", b.figures)
	}
	for _, f := range b.figures {
		if f.got <= 0 || math.IsNaN(f.got) || math.IsInf(f.got, 0) {
			t.Errorf("%s is %v", f.what, f.got)
		}
	}
}

func TestTakeoverComesToItsFigures(t *testing.T) {
	b := &bench{clusters: 3, out: t.Output()}
	if err := b.takeover(t.Context()); err != nil || len(b.figures) != 3 || b.figures[2].got <= 0 {
		t.Errorf("the figures are %v, with error %v", b.figures, err)
	}
}

func TestAMissFailsTheBench(t *testing.T) {
	for got, verdict := range map[float64]string{3: "met", 3.01: "MISSED", math.Inf(1): "MISSED"} {
		var out strings.Builder
		b := &bench{out: &out}
		b.judge(got, 3, "a restart")
		if err := b.report(); (err == nil) != (verdict == "met") || !strings.Contains(out.String(), "| at most 3 | "+verdict+" |") {
			t.Errorf("%v gives the error %v, and prints %s", got, err, &out)
		}
	}
}
