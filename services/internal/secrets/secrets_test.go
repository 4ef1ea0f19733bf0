package secrets

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pawl/pawl/events"
)

func TestWhereASecretIsLookedFor(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"login":      {Data: []byte("\ufeffthe operator's\r\n")},
		"prod/login": {Data: []byte("the cluster's\n")},
		"prod/blank": {Data: []byte("\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return map[string]string{"LOGIN": "a variable"}[name] }
	local := Source{Home: dir, Getenv: getenv}.For("prod")
	served := Source{Dir: dir, Home: dir, Getenv: getenv}.For("prod")
	for _, tt := range []struct {
		store             Store
		name, want, fault string
	}{
		{store: local, name: "LOGIN", want: "a variable"},
		{store: local, name: "~/login", want: "the operator's"},
		{store: local, name: filepath.Join(dir, "login"), want: "the operator's"},
		{store: local, name: "OTHER", fault: "the variable OTHER or the file OTHER"},
		{store: served, name: "login", want: "the cluster's"},
		{store: served, name: "blank", fault: "missing or empty"},
		{store: served, name: "LOGIN", fault: "the file LOGIN among the secrets of prod"},
		{store: served, name: "../login", want: "the cluster's"},
		{store: served, name: "..", fault: "only the cluster's secrets"},
		{store: served, name: filepath.Join(dir, "login"), want: "the cluster's"},
	} {
		got, err := tt.store.Require(tt.name)
		said := ""
		if fault, ok := errors.AsType[*events.Fault](err); ok && fault.Kind == events.Permanent {
			said = fault.Message + ": " + fault.Fix
		}
		if got != tt.want || (err == nil) != (tt.fault == "") || !strings.Contains(said, tt.fault) {
			t.Errorf("%s: got %q and %q, want %q and %q", tt.name, got, said, tt.want, tt.fault)
		}
	}
}
