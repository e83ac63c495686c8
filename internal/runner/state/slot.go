package state

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"owenwork/internal/protocol"
)

const (
	// blockSize is what a record is padded to a multiple of, so that saving seldom resizes its file.
	blockSize = 4096
	// maxID keeps a run's file names legal, and its first record within one block.
	maxID = 200
)

var padding = bytes.Repeat([]byte(" "), blockSize)

var (
	// ErrHeld is returned by [Dir.Take] for a slot that a live process holds.
	ErrHeld = errors.New("the slot is in use")
	// ErrReserved is returned by [Slot.Reserve] for a run that another slot has.
	ErrReserved = errors.New("the run is already reserved")
)

// A Slot is a locked file that holds one [Record] at a time.
//
// The lock belongs to the open file, so a child that inherits [Slot.File] shares
// it, and it lasts until the last of them closes the file or dies.
type Slot struct {
	Record
	dir  Dir
	file *os.File
	size int
}

// NewSlot creates an idle slot.
func (d Dir) NewSlot() (*Slot, error) {
	for {
		file, err := os.OpenFile(d.join(slotsDir, rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, err
		}
		// Until it is locked, another process may clear it away as a leftover.
		if err := lock(file, 0); !errors.Is(err, fs.ErrNotExist) {
			return &Slot{dir: d, file: file}, err
		}
	}
}

// Inherit returns the slot whose file a parent passed down.
func Inherit(file *os.File) *Slot {
	return &Slot{dir: Dir(filepath.Dir(filepath.Dir(file.Name()))), file: file}
}

// Take takes over the slot of a process that has ended. It returns [ErrHeld]
// if the process lives, and [fs.ErrNotExist] if it left nothing.
func (d Dir) Take(path string) (*Slot, error) { return d.take(path, unix.LOCK_NB) }

// Await is [Dir.Take], once the slot's process has ended.
func (d Dir) Await(ctx context.Context, path string) (*Slot, error) {
	type taken struct {
		slot *Slot
		err  error
	}
	done := make(chan taken)
	// Nothing interrupts flock, so this may outlast ctx, until the lock is free.
	go func() {
		slot, err := d.take(path, 0)
		select {
		case done <- taken{slot, err}:
		case <-ctx.Done():
			if err == nil {
				slot.Close()
			}
		}
	}()
	select {
	case t := <-done:
		return t.slot, t.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (d Dir) take(path string, flags int) (*Slot, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if err := lock(file, flags); err != nil {
		return nil, err
	}
	s := &Slot{dir: d, file: file}
	if s.Record, err = Peek(path); err != nil {
		s.Close()
		return nil, err
	}
	// A process that died while finding its run reserved has no say in that run.
	if holder := d.SlotOf(s.Run); holder != path && !missing(holder) {
		s.Record = Record{}
	}
	return s, nil
}

// Dir returns the directory that the slot is in.
func (s *Slot) Dir() Dir { return s.dir }

// File returns the locked file, whose name is the slot's path.
func (s *Slot) File() *os.File { return s.file }

// Reserve puts an order into an idle slot. Until the slot is cleared, no other can reserve that run.
func (s *Slot) Reserve(record Record) error {
	if record.Idle() || max(len(record.Run), len(record.Workflow)) > maxID {
		return fmt.Errorf("%.80q is not a usable order id", record.RunRef)
	}
	s.Record = record
	err := s.Save()
	if err == nil {
		err = s.link()
	}
	if errors.Is(err, fs.ErrExist) {
		err = ErrReserved
	}
	if err != nil {
		s.blank()
	}
	return err
}

// link makes the run's link to the slot. It is a second name for one that the
// slot keeps, because a new inode for each run would cost more than all its writes.
func (s *Slot) link() error {
	link := func() error {
		return unix.Linkat(unix.AT_FDCWD, s.sparePath(), unix.AT_FDCWD, s.dir.linkPath(s.Run), 0)
	}
	if err := link(); !errors.Is(err, fs.ErrNotExist) {
		return os.NewSyscallError("link", err)
	}
	if err := os.Symlink(filepath.Join(slotsDir, filepath.Base(s.file.Name())), s.sparePath()); err != nil {
		return err
	}
	return os.NewSyscallError("link", link())
}

func (s *Slot) sparePath() string { return s.dir.join(filesDir, filepath.Base(s.file.Name())+spareExt) }

// Load reads the order that a process which shares the slot has reserved.
func (s *Slot) Load() error {
	var block [blockSize]byte
	n, err := s.file.ReadAt(block[:], 0)
	s.Record = decode(block[:n])
	if errors.Is(err, io.EOF) {
		return nil // it has never had an order
	}
	return err
}

// Save writes the record. It then survives the death of any process, but not of the machine.
func (s *Slot) Save() error {
	data, err := protocol.Marshal(s.Record)
	if err != nil {
		return err
	}
	data = append(data, padding[len(data)%blockSize:]...)
	s.size = max(s.size, len(data))
	_, err = s.file.WriteAt(data, 0)
	return err
}

// Sync is [Slot.Save] that also survives a power cut.
func (s *Slot) Sync() error {
	if err := s.Save(); err != nil {
		return err
	}
	return syncData(s.file)
}

// PacketPath is the file in which the slot's command finds its order.
func (s *Slot) PacketPath() string {
	return s.dir.join(filesDir, filepath.Base(s.file.Name())+packetExt)
}

// WritePacket replaces what is at [Slot.PacketPath].
func (s *Slot) WritePacket(packet []byte) error {
	path := s.PacketPath()
	// Not O_TRUNC, which makes some file systems flush the file when it is closed.
	file, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		// This is the first order, or the last command did something to the file.
		return errors.Join(os.RemoveAll(path), os.WriteFile(path, packet, 0o600))
	}
	_, err = file.Write(packet)
	return errors.Join(err, file.Truncate(int64(len(packet))), file.Close())
}

// Clear forgets an order that is over, and leaves the slot idle. Whatever it
// fails to remove, [Dir.Slots] removes once the slot is gone.
func (s *Slot) Clear() {
	if s.Idle() {
		return
	}
	_ = os.RemoveAll(s.dir.OutputPath(s.Run))
	_ = os.Remove(s.dir.linkPath(s.Run))
	s.blank()
}

// blank may fail without harm: the hub is then told once more what it already knows.
func (s *Slot) blank() {
	s.Record = Record{}
	_, _ = s.file.WriteAt([]byte("{}"), 0)
	if s.size > blockSize {
		s.size = blockSize
		_ = s.file.Truncate(blockSize)
	}
}

// Close gives up the slot. An idle one is removed; any other is left for whoever takes it next.
func (s *Slot) Close() {
	// A plain file that we cannot read as a record is not ours to remove.
	if s.Idle() && filepath.Dir(s.file.Name()) != string(s.dir) {
		_ = os.Remove(s.PacketPath())
		_ = os.Remove(s.sparePath())
		_ = os.Remove(s.file.Name())
	}
	// Closing is not enough while a child that is being forked has a copy of the descriptor.
	_ = unix.Flock(int(s.file.Fd()), unix.LOCK_UN)
	s.Leave()
}

// Leave gives up the slot to the process that shares it.
func (s *Slot) Leave() { _ = s.file.Close() }
