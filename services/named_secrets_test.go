package services_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/controller"
	"github.com/pawl/pawl/services/executor"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/scripted"
	"github.com/pawl/pawl/services/probe"
)

// withLogin has the hosts use a registry's login, and keep the config.toml that they are given.
func (h *hosts) withLogin(secret string) {
	h.manifest.Containerd.Registries = []desired.Registry{{Host: "docker.io", Login: secret}}
	for _, host := range []*scripted.Host{h.cp1, h.w1} {
		host.Before[events.Prepare] = func(job *scripted.Job) error {
			host.Put(remote.Files{"/etc/containerd/config.toml": []byte(job.Files["containerd.toml"])})
			return nil
		}
	}
}

func (s *store) planFor(h *hosts) events.Plan {
	s.t.Helper()
	plan, err := stream.Plan.Ask(s.ctx, s.Client, cluster, h.desire())
	check(s.t, err)
	return plan
}

// wantConfigured checks which nodes a plan gives which new settings.
func wantConfigured(t *testing.T, plan events.Plan, want ...string) {
	t.Helper()
	var got []string
	for _, step := range plan.Steps {
		if step.Step == events.Configure {
			got = append(got, step.Node+" "+strings.TrimPrefix(step.Reason, "new settings for "))
		}
	}
	if !slices.Equal(got, want) || plan.Idle() != (want == nil) {
		t.Errorf("the plan configures %q, want %q: %+v", got, want, plan)
	}
}

func wantRefused(t *testing.T, plan events.Plan, node, check, saw string) {
	t.Helper()
	if plan.Refusal == nil {
		t.Fatalf("the plan is not refused: %+v", plan)
	}
	wantBlocker(t, *plan.Refusal, node, check, saw)
}

func TestOnlyAChangedLoginRollsOut(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.withLogin("~/login")
	wantRefused(t, s.planFor(h), "", "secret", "the secret ~/login is missing")
	s.keepSecret("login", "ada:"+named)
	s.apply(h.desire())
	wantConfigured(t, s.planFor(h))

	s.keepSecret("login", "ada:another")
	wantConfigured(t, s.planFor(h), "cp1 containerd", "w1 containerd")

	s.keepSecret("login", "")
	plan := s.planFor(h)
	wantConfigured(t, plan)
	if warnings := strings.Join(plan.Status.Warnings, "\n"); !strings.Contains(warnings, "cannot tell whether it is in force") {
		t.Errorf("nothing says that the login was not compared: %q", warnings)
	}
}

func TestAServedProbeLearnsOfAChangedLoginFromTheExecutor(t *testing.T) {
	h, s := newHosts(t), openStore(t)
	probes, executors := t.TempDir(), t.TempDir()
	key, err := os.ReadFile(filepath.Join(s.home, "key"))
	check(t, err)
	for _, dir := range []string{probes, executors} {
		check(t, os.Mkdir(filepath.Join(dir, cluster), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, cluster, "key"), key, 0o600))
	}
	log := slog.New(slog.DiscardHandler)
	s.serve(
		func(ctx context.Context) error { return controller.Run(ctx, controller.Config{Conn: s.conn, Log: log}) },
		func(ctx context.Context) error {
			return probe.Run(ctx, probe.Config{Conn: s.conn, Log: log, SecretsDir: probes})
		},
		func(ctx context.Context) error {
			return executor.Run(ctx, executor.Config{Conn: s.conn, Log: log, SecretsDir: executors})
		},
	)
	s.home, h.manifest.SSH.KeyFile = filepath.Join(executors, cluster), "key"
	h.withLogin("login")
	s.keepSecret("login", "ada:"+named)
	s.apply(h.desire())
	wantConfigured(t, s.planFor(h))
	s.keepSecret("login", "ada:another")
	wantConfigured(t, s.planFor(h), "cp1 containerd", "w1 containerd")
}

func TestAChangedSecretInASettingRollsOut(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.manifest.Kubelet = desired.Fields{"staticPodURLHeader": json.RawMessage(`{"A": ["${secret:~/token}"]}`)}
	for _, host := range []*scripted.Host{h.cp1, h.w1} {
		host.Put(map[string][]byte{kube.KubeletConfig: []byte("staticPodURLHeader: {A: [" + named + "]}")})
	}
	s.keepSecret("token", named)
	s.apply(h.desire())
	wantConfigured(t, s.planFor(h))
	s.wantLogWithout(named)

	s.keepSecret("token", "another")
	plan := s.planFor(h)
	wantConfigured(t, plan, "cp1 kubelet", "w1 kubelet")
	if plan.Steps[0].Step != events.StoreSettings {
		t.Errorf("the cluster's own copy keeps the old secret: %+v", plan.Steps)
	}
	s.keepSecret("token", "")
	wantRefused(t, s.planFor(h), "", "secret", "the secret ~/token is missing")
}

func TestAnEncryptionConfigurationThatCannotBeInForceIsRefused(t *testing.T) {
	const (
		file = "/etc/kubernetes/keys.yaml"
		live = `{kind: EncryptionConfiguration, resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: k, secret: b2xk}]}}, {identity: {}}]}]}`
		pod  = `{spec: {containers: [{name: kube-apiserver, command: [kube-apiserver, --encryption-provider-config=` + file + `]}]}}`
	)
	h, s := newHosts(t), newStore(t)
	s.apply(h.desire())
	h.cp1.Put(remote.Files{"/etc/kubernetes/manifests/kube-apiserver.yaml": []byte(pod), file: []byte(live)})
	h.manifest.Encryption = &desired.Encryption{Configuration: "~/keys"}

	wantRefused(t, s.planFor(h), "", "secret", "the secret ~/keys is missing")
	s.keepSecret("keys", strings.Replace(live, "[{aescbc", "[{identity: {}}, {aescbc", 1))
	wantRefused(t, s.planFor(h), "", "secret", "does not hold an EncryptionConfiguration that encrypts")
	s.keepSecret("keys", strings.Replace(live, "b2xk", "bmV3", 1))
	wantRefused(t, s.planFor(h), "cp1", "encryption.configuration", "is not the configuration that the API server uses")
	s.keepSecret("keys", "# the same, spelt otherwise\n"+strings.Replace(live, ", {identity: {}}", "", 1))
	if plan := s.planFor(h); plan.Refusal != nil {
		t.Errorf("the live configuration is refused: %+v", plan.Refusal)
	}
}

func TestADigestCopiedFromTheLogIsNotTakenForTheText(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.manifest.Rollout.BeforeDrain = &desired.Hook{Run: "sync"}
	h.manifest = desired.Texts{}.Seal(h.manifest)
	wantRefused(t, s.planFor(h), "", "rollout.beforeDrain.run", "only its digest is known")
}
