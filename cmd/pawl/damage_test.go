package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

// logBlock is where JetStream keeps the events of a short log.
const logBlock = ".pawl/jetstream/$G/streams/PAWL_LOG/msgs/1.blk"

func TestDamageOnDiskIsDetectedAndStopsApply(t *testing.T) {
	for name, damage := range map[string]func(block []byte) []byte{
		"a letter in the middle": func(b []byte) []byte { b[len(b)/2+bytes.Index(b[len(b)/2:], []byte("prod"))]++; return b },
		"zeros in the middle":    func(b []byte) []byte { clear(b[len(b)/2:][:4096]); return b },
		"a letter at the end":    func(b []byte) []byte { b[bytes.LastIndex(b, []byte("done"))]++; return b },
		"the end cut off":        func(b []byte) []byte { return b[:len(b)-20] },
		"half cut off":           func(b []byte) []byte { return b[:len(b)/2] },
		"emptied":                func([]byte) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			host := sampleWorkspace(t)
			block, err := os.ReadFile(logBlock)
			check(t, err)
			check(t, os.WriteFile(logBlock, damage(block), 0o600))

			// The server repairs the file by dropping events, which must not hide the loss.
			for _, args := range [][]string{{"audit", "--verify"}, {"apply", "-y", "--timeout", "1ms"}, {"audit", "--verify"}} {
				_, stderr := pawl(t, exit.Failed, args...)
				wantText(t, stderr, "the log of prod is damaged at event", "Move .pawl aside")
			}
			if host.dials.Load() > 0 {
				t.Error("apply connected to a host")
			}
		})
	}
}
