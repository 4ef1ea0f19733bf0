package machines_test

import (
	"testing"

	"github.com/pawl/pawl/machines"
)

func TestDiagramIsCurrent(t *testing.T) {
	diagram, err := machines.Diagram()
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "../docs/node-machine.mmd", diagram)
}
