package remote

import (
	"path/filepath"
	"sync"

	"github.com/pawl/pawl/services/internal/ssh"
)

// Pools keeps each cluster's connections apart, so that no cluster uses another's login.
type Pools struct {
	// Operator is whose keys to use, unless SecretsDir is set.
	Operator ssh.Options
	// SecretsDir has a folder for each cluster, and nothing outside that is read for it.
	SecretsDir string

	mu    sync.Mutex
	pools map[string]*ssh.Pool
}

// For returns the pool of a cluster, whose name is a DNS label.
func (p *Pools) For(cluster string) *ssh.Pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pools[cluster] == nil {
		options := p.Operator
		if p.SecretsDir != "" {
			options = ssh.Options{Secrets: filepath.Join(p.SecretsDir, cluster)}
		}
		if p.pools == nil {
			p.pools = map[string]*ssh.Pool{}
		}
		p.pools[cluster] = ssh.NewPool(options)
	}
	return p.pools[cluster]
}

// Close ends every connection.
func (p *Pools) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pool := range p.pools {
		pool.Close()
	}
}
