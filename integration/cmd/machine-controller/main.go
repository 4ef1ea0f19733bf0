// Command machine-controller stands in for KubeOne's in the lab:
//
//	machine-controller KUBECONFIG
//
// It serves the admission webhook with the certificate in its Secret, and rolls each
// MachineDeployment one Machine at a time. Its Nodes are objects with no host.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const period = time.Second

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: machine-controller KUBECONFIG")
	}
	config, err := clientcmd.BuildConfigFromFlags("", args[0])
	if err != nil {
		return err
	}
	config.QPS = -1
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	untyped, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	c := newController(typed, untyped)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.reconcileAll(ctx); err != nil {
			log.Print(err)
		}
	}, period)
	return serveWebhook(typed)
}
