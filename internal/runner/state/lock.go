package state

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// lock locks file, or else closes it.
func lock(file *os.File, flags int) error {
	err := flockFile(file, unix.LOCK_EX|flags)
	switch {
	case errors.Is(err, unix.EWOULDBLOCK):
		err = ErrHeld
	case err != nil:
		err = &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
	case missing(file.Name()):
		err = fs.ErrNotExist // its last holder removed it while we waited
	default:
		return nil
	}
	_ = file.Close()
	return err
}

func flockFile(file *os.File, how int) error {
	for {
		if err := unix.Flock(int(file.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Busy reports whether a live process holds any slot. It changes nothing in the directory.
func (d Dir) Busy() bool {
	slots, _ := os.ReadDir(d.join(slotsDir, ""))
	for _, entry := range slots {
		if file, err := os.Open(d.join(slotsDir, entry.Name())); err == nil {
			err = flockFile(file, unix.LOCK_SH|unix.LOCK_NB)
			if file.Close(); errors.Is(err, unix.EWOULDBLOCK) {
				return true
			}
		}
	}
	return false
}
