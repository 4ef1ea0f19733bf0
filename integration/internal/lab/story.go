package lab

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Start brings a lab up for the length of a test. If the test fails, the
// machines' logs are kept, under $PAWL_LAB_LOGS or else the lab's cache.
func Start(t testing.TB, opts Options) *Lab {
	t.Helper()
	l, err := Up(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			dir := filepath.Join(cmp.Or(os.Getenv("PAWL_LAB_LOGS"), filepath.Join(l.builder.cache, "logs")), t.Name())
			if err := errors.Join(os.RemoveAll(dir), l.SaveLogs(ctx, dir)); err != nil {
				t.Error(err)
			}
			t.Log("The lab's logs are in", dir)
		}
		if err := l.Down(ctx); err != nil {
			t.Error(err)
		}
	})
	return l
}
