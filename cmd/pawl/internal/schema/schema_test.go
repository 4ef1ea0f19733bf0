package schema

import (
	"os"
	"testing"
)

func TestTheCopiesAreThePublishedSchemas(t *testing.T) {
	for name, embedded := range map[string]string{"manifest.json": Manifest, "events.json": Events} {
		published, err := os.ReadFile("../../../../docs/schema/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if string(published) != embedded {
			t.Errorf("the copy of %s is out of date: run go generate ./cmd/pawl/internal/schema", name)
		}
	}
}
