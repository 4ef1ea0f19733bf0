package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// etcd 3.6 gave each of its experimental flags a successor, and 3.7 knows only those.
const experimental = "experimental-"

// etcdGates has the flags that became feature gates. The others only lost their prefix.
var etcdGates = map[string]string{
	experimental + "compact-hash-check-enabled":        "CompactHashCheck",
	experimental + "enable-lease-checkpoint":           "LeaseCheckpoint",
	experimental + "enable-lease-checkpoint-persist":   "LeaseCheckpointPersist",
	experimental + "initial-corrupt-check":             "InitialCorruptCheck",
	experimental + "stop-grpc-service-on-defrag":       "StopGRPCServiceOnDefrag",
	experimental + "txn-mode-write-with-shared-buffer": "TxnModeWriteWithSharedBuffer",
}

// EtcdSuccessor returns the flag or the feature gate that does the work of one of etcd's flags today.
func EtcdSuccessor(name string) (flag, gate string) {
	if gate := etcdGates[name]; gate != "" {
		return "", gate
	}
	return strings.TrimPrefix(name, experimental), ""
}

// WithEtcdSuccessors returns etcd's flags with each experimental one replaced. A successor that is already set wins.
// Since a list of gates replaces kubeadm's whole, a new one starts from those given.
func (args Args) WithEtcdSuccessors(gatesByDefault map[string]bool) (renamed Args) {
	moved := map[string]bool{}
	for _, a := range args {
		switch flag, gate := EtcdSuccessor(a.Name); {
		case gate != "":
			moved[gate], _ = strconv.ParseBool(cmp.Or(a.Value, "true")) // etcd would not have started with anything else
		case flag == a.Name || !args.Has(flag):
			renamed = append(renamed, Arg{flag, a.Value})
		}
	}
	if len(moved) == 0 {
		return renamed
	}
	gates := map[string]bool{}
	if !args.Has(GatesFlag) {
		maps.Copy(gates, gatesByDefault)
	}
	maps.Copy(gates, moved)
	maps.Copy(gates, args.Gates())
	return renamed.WithGates(gates)
}

// WithGates returns the flags with just these feature gates.
func (args Args) WithGates(gates map[string]bool) Args {
	args = slices.DeleteFunc(slices.Clone(args), func(a Arg) bool { return a.Name == GatesFlag })
	var list []string
	for _, gate := range slices.Sorted(maps.Keys(gates)) {
		list = append(list, fmt.Sprintf("%s=%t", gate, gates[gate]))
	}
	if len(list) > 0 {
		args = append(args, Arg{GatesFlag, strings.Join(list, ",")})
	}
	return args
}

// TriableInEtcd returns etcd's flags without the experimental ones, whose names pawl changes to suit its release.
func TriableInEtcd(args Args) Args {
	return slices.DeleteFunc(slices.Clone(args), func(a Arg) bool { return strings.HasPrefix(a.Name, experimental) })
}
