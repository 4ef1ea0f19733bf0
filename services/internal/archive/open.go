package archive

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"filippo.io/age"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/etcddata"
	"github.com/pawl/pawl/services/internal/scratch"
)

// An Archive is an archive that has been read to its end and verified.
type Archive struct {
	*Contents
	Facts events.ArchiveFacts
	// Snapshot is a file, until the archive is closed.
	Snapshot string

	dir *scratch.Dir
}

// Close removes the snapshot.
func (a *Archive) Close() { a.dir.Remove() }

// Open reads and checks an archive.
func (s Store) Open(ctx context.Context, origin events.Origin) (*Archive, error) {
	return s.open(ctx, origin, true)
}

// Peek reads an archive's contents, and leaves its snapshot unread and unchecked.
// It fails if there is no room here to make a data folder of that.
func (s Store) Peek(ctx context.Context, origin events.Origin) (*Contents, error) {
	a, err := s.open(ctx, origin, false)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	if err := a.dir.Fits(2*a.SnapshotSize + etcddata.LogSize); err != nil {
		return nil, permanentFault("make room there, or set TMPDIR", "the archive could not be unpacked: "+err.Error())
	}
	return a.Contents, nil
}

func (s Store) open(ctx context.Context, origin events.Origin, whole bool) (*Archive, error) {
	secret, err := s.Secrets.Require(origin.Identity)
	if err != nil {
		return nil, err
	}
	identities, err := parseIdentities(secret)
	if err != nil {
		return nil, permanentFault("give a file that age-keygen or ssh-keygen wrote", fmt.Sprintf("the identity %s cannot be used: %v", origin.Identity, err))
	}
	where, name := path.Split(origin.Archive)
	if where == bucketScheme || name == "" || name == ".." {
		return nil, permanentFault("name one of the archives in it", origin.Archive+" is a folder or a bucket")
	}
	backend, err := s.backend(cmp.Or(where, "."))
	if err != nil {
		return nil, err
	}
	file, err := backend.get(ctx, name)
	if err != nil {
		return nil, storageFault(err, "opening the archive "+origin.Archive)
	}
	defer file.Close()

	a := &Archive{}
	a.dir, err = scratch.New()
	if err != nil {
		return nil, err
	}
	source := &errorTrackingReader{ctx: ctx, source: file}
	err = a.read(source, identities, whole)
	if err == nil {
		return a, nil
	}
	a.Close()
	switch {
	case source.failure != nil:
		return nil, storageFault(source.failure, "reading the archive "+origin.Archive)
	case errors.As(err, new(*fs.PathError)):
		return nil, permanentFault("make room there, or set TMPDIR", "unpacking the archive: "+err.Error())
	case errors.As(err, new(*age.NoIdentityMatchError)):
		return nil, permanentFault("give the private key of one of the backup's recipients",
			fmt.Sprintf("the identity %s is the wrong key for the archive %s", origin.Identity, origin.Archive))
	}
	return nil, permanentFault("copy it again, or use another", fmt.Sprintf("the archive %s cannot be used: %v", origin.Archive, err))
}

const ageMagic = "age-encryption.org/"

func (a *Archive) read(source io.Reader, identities []age.Identity, whole bool) (err error) {
	hash := sha256.New()
	encrypted := bufio.NewReader(io.TeeReader(source, hash))
	if start, _ := encrypted.Peek(len(ageMagic)); !strings.HasPrefix(ageMagic, string(start)) {
		return errors.New("it is not encrypted with age, so it is not one of pawl's archives")
	}
	plain, err := age.Decrypt(encrypted, identities...)
	if errors.As(err, new(*age.NoIdentityMatchError)) {
		return err
	} else if err != nil {
		return errDamaged
	}
	a.Snapshot = a.dir.Path(snapshotName)
	decrypted := &errorTrackingReader{ctx: context.Background(), source: plain}
	var u unpacker
	a.Contents, err = u.contents(decrypted)
	if err == nil && whole {
		err = writeFile(a.Snapshot, u.snapshot)
	}
	if decrypted.failure != nil || errors.Is(err, io.ErrUnexpectedEOF) {
		return errDamaged
	} else if err != nil {
		return err
	}
	a.Facts, err = a.facts()
	if err != nil || !whole {
		return err
	}
	a.Facts.Digest = hex.EncodeToString(hash.Sum(nil))
	a.Facts.Revision, err = etcddata.Verify(a.Snapshot)
	return err
}

// errDamaged replaces all of age's errors, which do not distinguish truncation from damage.
var errDamaged = errors.New("it is cut off or damaged")

// An errorTrackingReader remembers its source's error, which the decoders above it would
// report as their own.
type errorTrackingReader struct {
	ctx     context.Context
	source  io.Reader
	failure error
}

func (w *errorTrackingReader) Read(p []byte) (n int, err error) {
	err = w.ctx.Err()
	if err == nil {
		n, err = w.source.Read(p)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		w.failure = err
	}
	return n, err
}
