// Kubelet is the stand-in for a lab host's kubelet.
package main

import (
	"context"
	"log"
	"os"

	"github.com/pawl/pawl/integration/internal/standin/kubelet"
)

// version is set by the linker, once for each release in the lab's mirror.
var version = "v0.0.0"

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if err := kubelet.Run(context.Background(), version, os.Args[1:]); err != nil {
		log.Fatalf(`"command failed" err=%q`, err) // as the real one words it
	}
}
