package state

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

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
