package services_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"os"
	"path/filepath"
)

var sample = flag.String("sample", "", "save the state folder of TestBlankHostsBecomeAHealthyCluster in this zip `file`")

// saveSample ends the store, and packs it for the command's tests.
func (s *store) saveSample(file string) {
	s.stop()
	s.server.Shutdown()
	s.server.WaitForShutdown()
	// The command knows a state folder by this file.
	check(s.t, os.WriteFile(filepath.Join(s.dir, "store.lock"), nil, 0o600))

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	check(s.t, archive.AddFS(os.DirFS(s.dir)))
	check(s.t, archive.Close())
	check(s.t, os.WriteFile(file, packed.Bytes(), 0o644))
}
