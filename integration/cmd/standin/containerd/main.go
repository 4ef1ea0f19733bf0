// Containerd is the stand-in for a lab host's container runtime.
package main

import (
	"log"
	"os"

	"github.com/pawl/pawl/integration/internal/standin/containerd"
)

func main() {
	if err := containerd.Run(os.Args[1:]); err != nil {
		log.SetFlags(0)
		log.Fatalf("containerd: %v", err) // as the real one words it
	}
}
