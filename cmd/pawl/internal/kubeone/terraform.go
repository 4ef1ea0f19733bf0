package kubeone

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// The paths of the outputs' values.
const (
	apiOutput     = "kubeone_api.value"
	planesOutput  = "kubeone_hosts.value.control_plane"
	workersOutput = "kubeone_static_workers.value"
	poolsOutput   = "kubeone_workers.value"
	proxyOutput   = "proxy.value"
)

// Terraform is what terraform output -json prints, or OpenTofu does.
type Terraform struct {
	api struct {
		Endpoint         string   `key:"endpoint"`
		AlternativeNames []string `key:"apiserver_alternative_names"`
	}
	hosts struct {
		ControlPlane struct {
			hostGroup
			ClusterName    string `key:"cluster_name"`
			CloudProvider  string `key:"cloud_provider"`
			LeaderIP       string `key:"leader_ip"`
			Untaint        bool   `key:"untaint"`
			NetworkID      string `key:"network_id"`
			VAppName       string `key:"vapp_name"`
			StorageProfile string `key:"storage_profile"`
		} `key:"control_plane"`
	}
	workers map[string]hostGroup
	pools   map[string]workerSet
	proxy   proxy
	report  *report
}

// ReadTerraform reads the outputs that KubeOne reads, also from a state file, and ignores the others.
func ReadTerraform(r io.Reader) (*Terraform, error) {
	data, err := readText(r)
	if err != nil {
		return nil, err
	}
	outputs, err := parseOutputs(data)
	if err != nil {
		return nil, err
	}
	t := &Terraform{report: newReport()}
	targets := map[string]any{"kubeone_api": &t.api, "kubeone_hosts": &t.hosts, "kubeone_static_workers": &t.workers, "kubeone_workers": &t.pools}
	found := false
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		if outputs[name] == nil {
			continue
		}
		found = true
		output, _ := outputs[name].(object)
		if value, ok := output["value"]; ok {
			t.report.decodeGenerated(nodeOf(value), name+".value", targets[name])
		} else {
			t.report.fail(name, "has no value: pass all that terraform output -json prints")
		}
	}
	if !found {
		return nil, errors.New("it has none of kubeone_api, kubeone_hosts, kubeone_static_workers and kubeone_workers: check the folder and workspace, and that they were applied")
	}
	t.readProxy(outputs["proxy"])
	return t, asError(t.report.problems)
}

func parseOutputs(data []byte) (object, error) {
	const advice = "pass what terraform output -json prints"
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty: " + advice)
	}
	var outputs object
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		offset := int64(len(data))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = syntax.Offset
		}
		return nil, fmt.Errorf("line %d is not valid JSON: %s", 1+bytes.Count(data[:offset], []byte("\n")), advice)
	}
	values := json.NewDecoder(bytes.NewReader(data))
	values.UseNumber()
	if values.Decode(&outputs) != nil {
		return nil, errors.New("it is not a JSON object: " + advice)
	}
	if state, ok := outputs["outputs"].(object); ok && outputs["terraform_version"] != nil {
		return state, nil
	}
	return outputs, nil
}
