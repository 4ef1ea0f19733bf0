package main

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	demoApply = "pawl apply -m cluster.yaml -y"

	demoDone = `
The cluster is up. Its control plane is real; its workloads are scheduled but never run.

  go run ./integration/cmd/lab run operator 'kubectl --kubeconfig ` + lab.ClusterName + `-kubeconfig get nodes'
  go run ./integration/cmd/lab run operator 'pawl status -m cluster.yaml'
`
	demoDown = `
To take the lab down:

  go run ./integration/cmd/lab down
`
)

func demo(ctx context.Context) error {
	l, err := lab.Up(ctx, lab.Options{Planes: 1, Workers: 1})
	if err != nil {
		return err
	}
	defer fmt.Print(demoDown)
	manifest, err := l.Manifest(lab.DefaultVersion, l.Hosts()...)
	if err != nil {
		return err
	}
	if err := l.WriteFile(ctx, lab.Operator, "cluster.yaml", []byte(manifest), 0o644); err != nil {
		return err
	}
	fmt.Printf("\n$ cat cluster.yaml\n%s\n$ %s\n", manifest, demoApply)
	if err := stream(ctx, l, lab.Operator, demoApply); err != nil {
		return err
	}
	fmt.Print(demoDone)
	return nil
}
