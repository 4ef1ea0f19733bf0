//go:build ignore

// Kube-config reads a configuration of the kubelet or of kube-proxy from its input, and checks it
// with that program's own packages. It starts neither. The lab builds it in each release's module.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/util/feature"
	logs "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	_ "k8s.io/kubernetes/pkg/features"
	kubelet "k8s.io/kubernetes/pkg/kubelet/apis/config"
	kubeletscheme "k8s.io/kubernetes/pkg/kubelet/apis/config/scheme"
	kubeletvalidation "k8s.io/kubernetes/pkg/kubelet/apis/config/validation"
	proxy "k8s.io/kubernetes/pkg/proxy/apis/config"
	proxyscheme "k8s.io/kubernetes/pkg/proxy/apis/config/scheme"
	proxyvalidation "k8s.io/kubernetes/pkg/proxy/apis/config/validation"
)

func main() {
	if err := check(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check() error {
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	gates := feature.DefaultMutableFeatureGate
	if err := logs.AddFeatureGates(gates); err != nil {
		return err
	}
	switch os.Args[len(os.Args)-1] {
	case "kubelet":
		_, codecs, err := kubeletscheme.NewSchemeAndCodecs(serializer.DisableStrict) // the kubelet only warns of an unknown field
		if err != nil {
			return err
		}
		var config kubelet.KubeletConfiguration
		if _, _, err := codecs.UniversalDecoder().Decode(text, nil, &config); err != nil {
			return err
		}
		if err := gates.SetFromMap(config.FeatureGates); err != nil {
			return err
		}
		config.FailCgroupV1 = false // it would ask the machine's kernel, and the stand-in asks the lab host's
		return kubeletvalidation.ValidateKubeletConfiguration(&config, gates)
	case "kube-proxy":
		var config proxy.KubeProxyConfiguration
		if _, _, err := proxyscheme.Codecs.UniversalDecoder().Decode(text, nil, &config); err != nil {
			return err
		}
		if err := gates.SetFromMap(config.FeatureGates); err != nil {
			return err
		}
		return proxyvalidation.Validate(&config).ToAggregate()
	}
	return errors.New("usage: kube-config kubelet|kube-proxy <FILE")
}
