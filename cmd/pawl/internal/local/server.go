package local

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events/stream"
)

// startWait allows for a large log on a slow disk.
const startWait = 2 * time.Minute

// address is the contents of serverFile.
type address struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	PID   int    `json:"pid"`
}

// start runs a server on the folder, whose store lock the caller holds. One that
// listens does so on loopback, with a token that only the folder's owner can read.
// If the folder stops taking writes, broken is told why.
func start(dir string, listen bool, broken func(error)) (conn *nats.Conn, stop func(), err error) {
	if err := removeSecrets(dir); err != nil {
		return nil, nil, err
	}
	file, token := filepath.Join(dir, serverFile), rand.Text()
	srv, err := server.NewServer(&server.Options{
		Host:          "127.0.0.1",
		Port:          server.RANDOM_PORT,
		DontListen:    !listen,
		Authorization: token,
		JetStream:     true,
		StoreDir:      dir,
		SyncAlways:    listen, // the others work on a copy
		NoSigs:        true,
	})
	if err != nil {
		return nil, nil, err
	}
	stopServer := func() {
		_ = os.Remove(file) // a stale one is harmless: its token fits no server
		srv.Shutdown()
		srv.WaitForShutdown()
	}
	log := &serverLog{dir: dir, broken: broken}
	srv.SetLogger(log, false, false)
	srv.Start()
	if message := log.fatal.Load(); message != nil {
		err = errors.New(*message)
	} else if !srv.ReadyForConnections(startWait) {
		err = errors.New("NATS did not start")
	}
	if err == nil && listen {
		contents, _ := json.Marshal(address{srv.ClientURL(), token, os.Getpid()}) // plain data
		err = renameio.WriteFile(file, contents, 0o600)
	}
	if err == nil {
		// A process that was frozen finds its own connection stale, and must come back.
		conn, err = nats.Connect("", nats.InProcessServer(srv), nats.Token(token), nats.MaxReconnects(-1), nats.Timeout(startWait), stream.ShortQueues())
	}
	if err != nil {
		stopServer()
		return nil, nil, fmt.Errorf("opening the log in %s: %w", dir, err)
	}
	return conn, func() { conn.Close(); stopServer() }, nil
}

func readAddress(dir string) (a address, err error) {
	contents, err := os.ReadFile(filepath.Join(dir, serverFile))
	if err == nil {
		err = json.Unmarshal(contents, &a)
	}
	return a, err
}

// holder names the process that serves the folder, if it can.
func holder(dir string) string {
	if a, err := readAddress(dir); err == nil {
		return fmt.Sprintf(" (process %d)", a.PID)
	}
	return ""
}
