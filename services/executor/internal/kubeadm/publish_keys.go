package kubeadm

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	bootstrap "k8s.io/cluster-bootstrap/token/api"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/ssh"
)

const frontProxyCA = "/etc/kubernetes/pki/front-proxy-ca.crt"

// PublishKeys does what a pass needs in the API, now that every node has been through it, and then records its end.
func PublishKeys(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via, kube.CACert, frontProxyCA, keyFile(events.Encrypting))
	if err != nil {
		return err
	}
	defer plane.API.Close()
	r := w.Rotation
	switch {
	case r.Keys == events.KeysCA:
		err = publishCA(ctx, w, plane)
	case r.Keys == events.KeysEncryption && r.Pass == events.PassIssue:
		err = rewriteAll(ctx, w, plane)
		for i := 0; i < len(w.Hosts) && err == nil; i++ {
			err = Defragment(ctx, onHost(w, w.Hosts[i]))
		}
	}
	if err != nil {
		return err
	}
	// Pods are dated by a control plane's clock, which this machine's may not agree with.
	out, err := plane.Host.Run(ctx, ssh.Script{Name: "clock", Body: "date +%s"})
	if err != nil {
		return err
	}
	now, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	if err != nil {
		return fmt.Errorf("reading the clock of %s: %w", w.Via.Name(), err)
	}
	return w.Retry(ctx, func(ctx context.Context) error {
		if err := w.CheckOwner(ctx, plane); err != nil {
			return err
		}
		return plane.API.EditRecord(ctx, func(record *kube.Record) {
			if r.Keys == events.KeysEncryption && record.EncryptionKey != "" {
				record.EncryptionKey = fingerprint(plane.Files)
			}
			recordPass(record, r, time.Unix(now, 0).UTC())
		})
	})
}

func recordPass(record *kube.Record, r events.Rotation, now time.Time) {
	published := events.Published{Rotation: r, Since: record.Rotations[r.Keys].Since}
	if r.Keys == events.KeysCA && r.Pass == events.PassTrust || r.Keys == events.KeysServiceAccount && r.Pass == events.PassIssue {
		published.Since = now
	}
	if record.Rotations == nil {
		record.Rotations = map[events.Keys]events.Published{}
	}
	if record.Rotations[r.Keys] = published; r.Pass == events.PassDrop {
		delete(record.Rotations, r.Keys)
	}
}

func publishCA(ctx context.Context, w *step.Work, plane *step.Plane) error {
	bundle := plane.Files[kube.CACert]
	err := editConfigMap(ctx, w, plane.API, metav1.NamespacePublic, bootstrap.ConfigMapClusterInfo, func(data map[string]string) error {
		config, err := clientcmd.Load([]byte(data[bootstrap.KubeConfigKey]))
		if err != nil {
			return err
		}
		for _, cluster := range config.Clusters {
			cluster.CertificateAuthorityData = bundle
		}
		text, err := clientcmd.Write(*config)
		data[bootstrap.KubeConfigKey] = string(text)
		return err
	})
	if err != nil {
		return err
	}
	// API servers only ever add to this, and the scheduler and every aggregated API accept what it has.
	err = editConfigMap(ctx, w, plane.API, metav1.NamespaceSystem, "extension-apiserver-authentication", func(data map[string]string) error {
		data["client-ca-file"], data["requestheader-client-ca-file"] = string(bundle), string(plane.Files[frontProxyCA])
		return nil
	})
	if err != nil {
		return err
	}
	if err := certifyServices(ctx, w, plane); err != nil {
		return err
	}
	return awaitRootCA(ctx, w, plane.API, pki.Certificates(bundle))
}

// editConfigMap passes over one that the cluster does without.
func editConfigMap(ctx context.Context, w *step.Work, api *kube.Client, namespace, name string, change func(map[string]string) error) error {
	return w.Retry(ctx, func(ctx context.Context) error {
		object, err := api.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && object.Data == nil {
			return nil
		}
		if err == nil {
			err = change(object.Data)
		}
		if err == nil {
			_, err = api.CoreV1().ConfigMaps(namespace).Update(ctx, object, metav1.UpdateOptions{FieldManager: kube.FieldManager})
		}
		if err != nil {
			return fmt.Errorf("ConfigMap %s/%s: %w", namespace, name, err)
		}
		return nil
	})
}

// takeoverTime is long enough for a controller manager to take the lease of one that has stopped.
const takeoverTime = time.Minute

// awaitRootCA waits until the controller manager has given every namespace just these CAs.
func awaitRootCA(ctx context.Context, w *step.Work, api *kube.Client, bundle []*x509.Certificate) error {
	w.Say("waiting for the controller manager to update " + kube.RootCA + " in every namespace")
	var obstacle error
	timeout := max(w.Timeout, takeoverTime)
	err := wait.PollUntilContextTimeout(ctx, time.Second, timeout, true, func(ctx context.Context) (bool, error) {
		err := staleRootCA(ctx, api, bundle)
		if ctx.Err() == nil {
			obstacle = err
		}
		return err == nil, nil
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &events.Fault{Kind: events.Permanent, Message: fmt.Sprintf("after %v: %v", timeout, obstacle), Fix: "see the log of the controller manager that leads, and check its --root-ca-file"}
}

func staleRootCA(ctx context.Context, api *kube.Client, bundle []*x509.Certificate) error {
	all, err := api.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + kube.RootCA})
	if err != nil {
		return err
	}
	for _, object := range all.Items {
		given := pki.Certificates([]byte(object.Data["ca.crt"]))
		if len(given) == len(bundle) && !slices.ContainsFunc(bundle, func(ca *x509.Certificate) bool { return !slices.ContainsFunc(given, ca.Equal) }) {
			continue
		}
		// Nothing is updated in a namespace that is being deleted.
		if namespace, err := api.CoreV1().Namespaces().Get(ctx, object.Namespace, metav1.GetOptions{}); err != nil || namespace.Status.Phase != corev1.NamespaceTerminating {
			return fmt.Errorf("ConfigMap %s/%s does not have the CAs of the control planes", object.Namespace, kube.RootCA)
		}
	}
	return nil
}
