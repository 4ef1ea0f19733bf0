// Watcher runs on a lab's control plane, and prints the moment at which each of the
// cluster's conditions comes true: "UNIX-NANOSECONDS NODE CONDITION". It knows nothing of pawl.
package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

// A condition that holds is polled less often, to leave the cores to the cluster. No program restarts within that time.
const pace, paceWhileHeld = 100 * time.Millisecond, time.Second

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: watcher HOST ENDPOINT")
		os.Exit(2)
	}
	host, endpoint := os.Args[1], os.Args[2]
	for condition, url := range map[string]string{
		"etcd":               "http://127.0.0.1:2381/health",
		"api":                "https://127.0.0.1:6443/readyz",
		"controller-manager": "https://127.0.0.1:10257/healthz",
		"scheduler":          "https://127.0.0.1:10259/healthz",
		"endpoint":           "https://" + endpoint + "/readyz",
	} {
		go poll(host, condition, url)
	}
	if host == "cp1" {
		watchAPI()
	}
	select {}
}

func say(node, condition string) { fmt.Println(time.Now().UnixNano(), node, condition) }

func poll(host, condition, url string) {
	client := &http.Client{Timeout: time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	var held bool
	for ticks := time.NewTicker(pace); ; <-ticks.C {
		answer, err := client.Get(url)
		holds := err == nil && answer.StatusCode == http.StatusOK
		if err == nil {
			_, _ = io.Copy(io.Discard, answer.Body) // so that the connection is used again
			answer.Body.Close()
		}
		if holds && !held {
			say(host, condition)
		}
		if held = holds; held {
			ticks.Reset(paceWhileHeld)
		} else {
			ticks.Reset(pace)
		}
	}
}

// watchAPI follows Nodes and the system's pods, from when the cluster has an administrator.
func watchAPI() {
	var api *kubernetes.Clientset
	for ticks := time.Tick(pace); api == nil; <-ticks {
		if config, err := clientcmd.BuildConfigFromFlags("", "/etc/kubernetes/super-admin.conf"); err == nil {
			if client, err := kubernetes.NewForConfig(config); err == nil {
				if _, err := client.ServerVersion(); err == nil {
					api = client
				}
			}
		}
	}
	follow(api, "nodes", metav1.NamespaceAll, func(n *corev1.Node) (node, condition string) {
		for _, c := range n.Status.Conditions {
			if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
				return n.Name, "ready-at-" + n.Status.NodeInfo.KubeletVersion
			}
		}
		return "", ""
	})
	follow(api, "pods", metav1.NamespaceSystem, func(p *corev1.Pod) (node, condition string) {
		for _, c := range p.Status.Conditions {
			if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && p.Labels["app"] == "pawl-flannel" {
				return p.Spec.NodeName, "network"
			}
		}
		return "", ""
	})
}

// follow says each new condition that an object shows.
func follow[T any, P interface {
	*T
	runtime.Object
	GetName() string
}](api *kubernetes.Clientset, resource, namespace string, shown func(P) (node, condition string)) {
	last := map[string]string{}
	see := func(object any) {
		node, condition := shown(object.(P))
		name := object.(P).GetName()
		if condition != "" && condition != last[name] {
			say(node, condition)
		}
		last[name] = condition
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api.CoreV1().RESTClient(), resource, namespace, fields.Everything()),
		ObjectType:    P(new(T)),
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, object any) { see(object) }},
	})
	go informer.Run(nil)
}
