// Package kubeconfig writes personal kubeconfigs, and puts the administrator's credentials
// in a file without harm to whatever else that holds.
package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/cmd/pawl/internal/gitignore"
	"github.com/pawl/pawl/events"
)

// A File is a kubeconfig on the operator's machine, which may not exist yet.
type File struct {
	// Path is where it is, with links followed.
	Path   string
	config *api.Config
}

// Open reads a kubeconfig. It refuses a file that is something else, and quotes none of it.
func Open(path string) (*File, error) {
	f := &File{Path: path, config: api.NewConfig()}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return f, err
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err == nil {
		f.Path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(f.Path)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return f, err
	}
	// The library reads any YAML that has no kind as an empty kubeconfig.
	f.config, err = clientcmd.Load(text)
	if err != nil || f.empty() && !bytes.Contains(text, []byte("contexts")) {
		return nil, fmt.Errorf("%s exists, and is not a kubeconfig", path)
	}
	return f, nil
}

func (f *File) empty() bool {
	return len(f.config.Clusters)+len(f.config.AuthInfos)+len(f.config.Contexts) == 0
}

// Save merges in a control plane's admin.conf, and hides the file from git. With
// take, the cluster becomes the file's current one even if another is. It returns
// the context to ask kubectl for, or "" if that is the current one.
func (f *File) Save(admin []byte, take bool) (context string, err error) {
	if !f.empty() {
		admin, context, err = f.merge(admin, take)
		if err != nil {
			return "", err
		}
	}
	if dir := filepath.Dir(f.Path); gitignore.InReach(dir) {
		if err := gitignore.Add(dir, filepath.Base(f.Path)); err != nil {
			return "", err
		}
	}
	return context, renameio.WriteFile(f.Path, admin, 0o600, renameio.WithStaticPermissions(0o600))
}

func (f *File) merge(admin []byte, take bool) (merged []byte, context string, err error) {
	ours, err := clientcmd.Load(admin)
	hasCurrentContext := err == nil && api.MinifyConfig(ours) == nil
	if !hasCurrentContext || len(ours.Clusters) != 1 || len(ours.AuthInfos) != 1 {
		return nil, "", errors.New("the control plane's admin.conf has no current context with a cluster and a user")
	}
	c, want := f.config, ours.Contexts[ours.CurrentContext]
	cluster, user := f.addCluster(want.Cluster, ours.Clusters[want.Cluster]), ours.AuthInfos[want.AuthInfo]

	// The user's own logins to this cluster stay. Only the administrator's is renewed.
	for _, name := range slices.Sorted(maps.Keys(c.Contexts)) {
		have := c.Contexts[name]
		old := c.AuthInfos[have.AuthInfo]
		isAdmin := old != nil && sameSubject(old, user)
		if have.Cluster == cluster && isAdmin && f.usedOnlyFor(have.AuthInfo, cluster) {
			old.ClientCertificateData, old.ClientKeyData = user.ClientCertificateData, user.ClientKeyData
			if context == "" || name == c.CurrentContext {
				context = name
			}
		}
	}
	if context == "" {
		login := freeName(c.AuthInfos, want.AuthInfo)
		context = freeName(c.Contexts, ours.CurrentContext)
		c.AuthInfos[login], c.Contexts[context] = user, &api.Context{Cluster: cluster, AuthInfo: login}
	}
	if take || c.CurrentContext == "" || c.CurrentContext == context {
		c.CurrentContext, context = context, ""
	}
	merged, err = clientcmd.Write(*c)
	return merged, context, err
}

// addCluster returns the name of the file's entry for a cluster, which its CA identifies, and gives that the CAs of today.
func (f *File) addCluster(name string, cluster *api.Cluster) string {
	all := f.config.Clusters
	for _, known := range slices.Sorted(maps.Keys(all)) {
		if sameCluster(all[known].CertificateAuthorityData, cluster.CertificateAuthorityData) {
			all[known].CertificateAuthorityData = cluster.CertificateAuthorityData
			return known
		}
	}
	// A file of this name and address alone is from before the cluster was built anew.
	if old := all[name]; old == nil || len(all) > 1 || old.Server != cluster.Server {
		name = freeName(all, name)
	}
	all[name] = cluster
	return name
}

func sameCluster(a, b []byte) bool {
	first, errFirst := cert.ParseCertsPEM(a)
	second, errSecond := cert.ParseCertsPEM(b)
	return len(a) > 0 && bytes.Equal(a, b) || errFirst == nil && errSecond == nil && events.ClusterOf(first[0]) == events.ClusterOf(second[0])
}

func (f *File) usedOnlyFor(user, cluster string) bool {
	for _, context := range f.config.Contexts {
		if context.AuthInfo == user && context.Cluster != cluster {
			return false
		}
	}
	return true
}

func sameSubject(a, b *api.AuthInfo) bool {
	first, errFirst := cert.ParseCertsPEM(a.ClientCertificateData)
	second, errSecond := cert.ParseCertsPEM(b.ClientCertificateData)
	return errFirst == nil && errSecond == nil && first[0].Subject.CommonName == second[0].Subject.CommonName
}

// freeName numbers a name that is taken, as kubeadm's for the administrator often is.
func freeName[T any](taken map[string]*T, name string) string {
	free := name
	for n := 2; taken[free] != nil; n++ {
		free = name + "-" + strconv.Itoa(n)
	}
	return free
}
