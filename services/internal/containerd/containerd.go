// Package containerd tells, on a host, whose its container runtime is.
package containerd

import _ "embed"

// Library defines owns_runtime and version_of.
//
//go:embed containerd.sh
var Library string
