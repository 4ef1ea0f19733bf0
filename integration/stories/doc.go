// Package stories holds what users do with pawl, run in the lab with real
// kubeadm. The tests have the build tag "lab": run them with make stories.
package stories
