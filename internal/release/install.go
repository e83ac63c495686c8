package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Install replaces the program at path with r, in one rename. Until then the
// old file is untouched, and processes that run it carry on afterwards.
func (r Release) Install(ctx context.Context, path string) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("you may not write to %s; update as its owner, or with the package manager that installed it", filepath.Dir(path))
	} else if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes the temporary file

	archive, err := fetch(ctx, "download", r.Tag, r.archive)
	if err != nil {
		return err
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(archive)); sum != r.checksum {
		return fmt.Errorf("%s has the checksum %s, but %s gives %.64s; nothing was installed", r.archive, sum, checksumsFile, r.checksum)
	}
	if err := extract(pending, archive); err != nil {
		return fmt.Errorf("cannot unpack %s: %w", r.archive, err)
	}
	return pending.CloseAtomicallyReplace()
}

func extract(w io.Writer, archive []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		switch header, err := files.Next(); {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it holds no %s", program)
		case err != nil:
			return err
		case header.Name == program && header.Typeflag == tar.TypeReg:
			_, err := io.Copy(w, files)
			return err
		}
	}
}
