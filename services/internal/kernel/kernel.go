// Package kernel has the kernel settings that pawl keeps in files on a host.
package kernel

import _ "embed"

// Library defines the files and their lines, and altered_files.
//
//go:embed kernel.sh
var Library string
