package state

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, which would cost a second write.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}
