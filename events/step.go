package events

import "github.com/pawl/pawl/events/desired"

// Step is a kind of change that an executor or a cloud's service can make.
type Step string

// The steps. docs/architecture.md says what each does and what it waits for.
const (
	Lock           Step = "lock"
	Unlock         Step = "unlock"
	Prepare        Step = "prepare"
	Init           Step = "init"
	FinishInit     Step = "finish-init"
	UndoInit       Step = "undo-init"
	InstallNetwork Step = "install-network"
	Join           Step = "join"
	UndoJoin       Step = "undo-join"
	Label          Step = "label"
	RevokeTokens   Step = "revoke-tokens"
	Reset          Step = "reset"
	RecordIdentity Step = "record-identity"

	Restart            Step = "restart"
	RestoreFiles       Step = "restore-files"
	StoreSettings      Step = "store-settings"
	ConfigureKubeProxy Step = "configure-kube-proxy"
	CheckFetch         Step = "check-fetch"
	Fetch              Step = "fetch"
	Snapshot           Step = "snapshot"
	CheckUpdates       Step = "check-updates"

	// Each of these also names the operation that it is the heart of.
	Configure      Step = "configure"
	RollBack       Step = "roll-back"
	UpgradeEtcd    Step = "upgrade-etcd"
	UpgradePlane   Step = "upgrade-plane"
	UpgradeKubelet Step = "upgrade-kubelet"
	Reboot         Step = "reboot"
	Patch          Step = "patch"
	Remove         Step = "remove"

	StartMaintenance Step = "start-maintenance"
	EndMaintenance   Step = "end-maintenance"

	// These come before and after, in an operation.
	BeforeDrain  Step = "before-drain"
	Drain        Step = "drain"
	AfterDrain   Step = "after-drain"
	LeaveEtcd    Step = "leave-etcd"
	Uncordon     Step = "uncordon"
	AfterHealthy Step = "after-healthy"
	Confirm      Step = "confirm"
	// MoveSnapshots comes before a node is wiped.
	MoveSnapshots Step = "move-snapshots"

	ApplyAddon         Step = "apply-addon"
	PruneAddon         Step = "prune-addon"
	ApproveCertificate Step = "approve-certificate"
	NoteSettings       Step = "note-settings"
	RewriteSecrets     Step = "rewrite-secrets"

	Backup        Step = "backup"
	SetAside      Step = "set-aside"
	Restore       Step = "restore"
	Rebuild       Step = "rebuild"
	FinishRestore Step = "finish-restore"
	Defragment    Step = "defragment"
	DisarmAlarm   Step = "disarm-alarm"
	// RenewCertificates is an operation.
	RenewCertificates Step = "renew-certificates"

	// These rotate keys. The first is an operation.
	Rekey       Step = "rekey"
	PublishKeys Step = "publish-keys"
	RestartPods Step = "restart-pods"

	// These keep up what KubeOne has left in a cluster.
	RenewServiceCertificates Step = "renew-service-certificates"
	CreateMachineDeployment  Step = "create-machine-deployment"
	UpgradeMachineDeployment Step = "upgrade-machine-deployment"

	// These give a node its identity in a cloud. The second is an operation.
	InstallController Step = "install-cloud-controller"
	Identify          Step = "identify"

	// A cloud's service does these, and the drain and uncordon of a managed worker.
	SetUpCloud    Step = "set-up-cloud"
	MarkLeftovers Step = "mark-leftovers"
	TearDownCloud Step = "tear-down-cloud"
	CreateServer  Step = "create-server"
	DeleteServer  Step = "delete-server"
	SetMembers    Step = "set-members"
	UpdateMaster  Step = "update-master"
	ReplaceWorker Step = "replace-worker"
)

// StepRequested asks an executor to claim a step. It permits nothing by itself.
type StepRequested struct {
	// ID stays the same when a running step is offered again.
	ID     string `json:"id"`
	Step   Step   `json:"step"`
	Reason string `json:"reason"`
	// Effects are all that the step may do.
	Effects Effects `json:"effects,omitempty"`
	// Owner is the run in whose name the hosts are locked.
	Owner string `json:"owner"`
	// Target is the node to change, and Via a control plane through which to
	// reach the API and etcd.
	Target *Target `json:"target,omitempty"`
	Via    *Target `json:"via,omitempty"`
	// Hosts are those that a step on several hosts is for. Held reports whether the run
	// has locked some before, and may not take the control planes a second time.
	Hosts []Target `json:"hosts,omitempty"`
	Held  bool     `json:"held,omitempty"`
	// Voters are the other control planes whose etcd members served when the step
	// was requested. It asks them again just before it stops or removes anything.
	Voters []Target `json:"voters,omitempty"`
	// Version is the Kubernetes version to install, or that the step leads up to.
	Version desired.Version `json:"version,omitzero"`
	// Etcd is the version of etcd to install by itself, or that a snapshot comes before.
	Etcd desired.Version `json:"etcd,omitzero"`
	// Digest stands for the settings that the step uses. It is left on the host.
	Digest string `json:"digest,omitempty"`
	// Operation is the one that the step is part of, if any.
	Operation Step `json:"operation,omitempty"`
	// Parts are those whose settings the step puts in force, with these digests.
	Parts    []Part   `json:"parts,omitempty"`
	Settings Settings `json:"settings,omitempty"`
	// Edited are those of them in which the step undoes an edit by hand.
	Edited []Part `json:"edited,omitempty"`
	// NoProxy is everything that must bypass the manifest's proxy.
	NoProxy []string `json:"noProxy,omitempty"`
	// Waived lists the checks of a drain that do not apply.
	Waived []string `json:"waived,omitempty"`
	// TakeOver reports whether the operator has consented to replace a [ForeignRelease].
	TakeOver bool `json:"takeOver,omitempty"`
	// Lost reports whether the target's host is not to be touched: it does not
	// answer, or is no longer that node.
	Lost bool `json:"lost,omitempty"`
	// MachineID and CA are what the target must still show when the step begins.
	MachineID string `json:"machineId,omitempty"`
	CA        string `json:"ca,omitempty"`
	// Endpoint is the endpoint's host, where the manifest leaves that to the cloud.
	Endpoint string `json:"endpoint,omitempty"`
	// ProviderID is the target's, under an external cloud controller.
	ProviderID string `json:"providerId,omitempty"`
	// ServerNames are the name and addresses that the cloud reports for the target's server.
	// Its kubelet's serving certificate may have them.
	ServerNames []string `json:"serverNames,omitempty"`
	// ProviderIDs are for the Nodes that lack one when the cloud controller is installed,
	// by name. An empty one is for a Node that the run is to remove.
	ProviderIDs map[string]string `json:"providerIds,omitempty"`
	// Addon names the add-on to apply or prune. Digest is what to record of it.
	Addon string `json:"addon,omitempty"`
	// MachineDeployment names the one to create or upgrade.
	MachineDeployment string `json:"machineDeployment,omitempty"`
	// Certificates names the Secrets whose certificates to renew.
	Certificates []string `json:"certificates,omitempty"`
	// Encryption is how far the target is to take encryption at rest.
	Encryption Encryption `json:"encryption,omitempty"`
	// Rotation is the pass that the step takes, or ends. Nodes names those whose pods it restarts.
	Rotation Rotation `json:"rotation,omitzero"`
	Nodes    []string `json:"nodes,omitempty"`
	// LeftBehind names the Nodes that the run goes on without. No restarted pod should be sent to one that is dead.
	LeftBehind []string `json:"leftBehind,omitempty"`
	// Maintenance is the mark to leave.
	Maintenance *Maintenance `json:"maintenance,omitempty"`
	// PodNetwork is what the cluster is to have.
	PodNetwork PodNetwork `json:"podNetwork,omitzero"`
	// Backup is where a backup goes. With it, a snapshot is a backup too.
	Backup *desired.Backup `json:"backup,omitempty"`
	// Midway is set for a snapshot after an upgrade's first hop. It deletes no older one, since the first is the only way back to where that began.
	Midway bool `json:"midway,omitempty"`
	// Origin is what to restore, and Lineage what the target is to hold afterwards.
	Origin  *Origin `json:"origin,omitempty"`
	Lineage Lineage `json:"lineage,omitzero"`
	// Order is set if the step is for a cloud's service.
	Order *Order `json:"order,omitempty"`
}

// Service is the one that does the step.
func (r StepRequested) Service() Source {
	if r.Order != nil {
		return CloudSource(r.Order.Provider)
	}
	return Executor
}

// StepRef names the step that an event is about.
type StepRef struct {
	ID   string `json:"id"`
	Step Step   `json:"step"`
}

// StepClaimed asks whether a requested step may start now. The verdict is a
// [StepStarted], [StepAttached] or [StepRejected] that it causes.
type StepClaimed struct {
	StepRef
}

// StepStarted grants a claim.
type StepStarted struct {
	StepRef
	// Exceptions names those to the rules of safety that the grant rests on.
	Exceptions []string `json:"exceptions,omitempty"`
}

// StepAttached answers the claim of a step that is already running: the
// claimant must await that copy, and never start another.
type StepAttached struct {
	StepRef
}

// StepRejected refuses a claim.
type StepRejected struct {
	StepRef
	Code     Code      `json:"code"`
	Reason   string    `json:"reason"`
	Blockers []Blocker `json:"blockers,omitempty"`
}

// StepProgressed says what a running step is doing or waiting for.
type StepProgressed struct {
	StepRef
	Message string `json:"message"`
}

// StepFinished ends a step, which succeeded unless it has a fault.
type StepFinished struct {
	StepRef
	Fault *Fault `json:"fault,omitempty"`
	// Output is the last lines of a hook that succeeded, with secrets removed.
	Output string `json:"output,omitempty"`
	// Locked lists the nodes on which a lock step wrote the owner, and Unlockable
	// says, by node, why it could not on others.
	Locked     []string         `json:"locked,omitempty"`
	Unlockable map[string]Fault `json:"unlockable,omitempty"`
	// Observed is the target as the step left it, if the step looked. It saves a probe.
	Observed *HostObserved `json:"observed,omitempty"`
}

// Fault is why something could not be done.
type Fault struct {
	Kind    FaultKind `json:"kind"`
	Message string    `json:"message"`
	// Output is the host's last lines, with secrets removed.
	Output string `json:"output,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

func (f *Fault) Error() string { return f.Message }

// Retriable reports whether the fault may pass.
func (f *Fault) Retriable() bool { return f.Kind == Transient || f.Kind == Uncertain }

// FaultKind says what may follow a fault.
type FaultKind string

// The kinds of fault.
const (
	Transient FaultKind = "transient" // try again, within bounds
	Permanent FaultKind = "permanent" // stop at once
	Uncertain FaultKind = "uncertain" // the outcome is unknown: probe first
	NotOwner  FaultKind = "not-owner" // another run has the hosts
)

// Renewal keeps a run's lock on the control planes alive, if it names an owner,
// and leaves the log's pause on those that have an earlier one. It is not logged.
type Renewal struct {
	Owner string    `json:"owner"`
	Hosts []Target  `json:"hosts"`
	Pause PauseMark `json:"pause,omitzero"`
}

// Renewed answers a [Renewal].
type Renewed struct {
	// Pause is the latest on its hosts.
	Pause PauseMark `json:"pause,omitzero"`
	// Rival is the lock of another store's run, if a host has one. It changes with each of that run's renewals.
	Rival string `json:"rival,omitempty"`
	// Fault says why a host did not take it.
	Fault *Fault `json:"fault,omitempty"`
}

// Type implements [Data].
func (StepRequested) Type() Type { return "pawl.step.requested.v1" }

// Type implements [Data].
func (StepClaimed) Type() Type { return "pawl.step.claimed.v1" }

// Type implements [Data].
func (StepStarted) Type() Type { return "pawl.step.started.v1" }

// Type implements [Data].
func (StepAttached) Type() Type { return "pawl.step.attached.v1" }

// Type implements [Data].
func (StepRejected) Type() Type { return "pawl.step.rejected.v1" }

// Type implements [Data].
func (StepProgressed) Type() Type { return "pawl.step.progressed.v1" }

// Type implements [Data].
func (StepFinished) Type() Type { return "pawl.step.finished.v1" }
