// Containerd is the stand-in for a lab host's container runtime.
package main

import (
	"log"
	"os"

	"github.com/pawl/pawl/integration/internal/standin/containerd"
)

// version is set by the linker for the one in the lab's mirror.
var version string

func main() {
	if err := containerd.Run(version, os.Args[1:]); err != nil {
		log.SetFlags(0)
		log.Fatalf("containerd: %v", err) // as the real one words it
	}
}
