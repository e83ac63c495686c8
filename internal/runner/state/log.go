package state

import (
	"io/fs"
	"os"
	"slices"
)

const (
	maxLogs    = 200
	maxLogSize = 1 << 20
)

// ChildLog names the log that takes the stderr of a proxy's children, which only a crash writes to.
const ChildLog = "exec"

// LogPath is where the log with this name, a run's id or [ChildLog], is kept.
func (d Dir) LogPath(name string) string { return d.join(logsDir, fileName(name)+".log") }

// OpenLog opens a log for appending. A full log starts again, and a new one displaces the oldest.
func (d Dir) OpenLog(name string) (*os.File, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(d.LogPath(name)); err != nil {
		d.pruneLogs()
	} else if info.Size() > maxLogSize {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(d.LogPath(name), flags, 0o600)
}

func (d Dir) pruneLogs() {
	entries, _ := os.ReadDir(d.join(logsDir, ""))
	if len(entries) < maxLogs {
		return
	}
	var logs []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			logs = append(logs, info)
		}
	}
	slices.SortFunc(logs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, log := range logs[min(maxLogs-1, len(logs)):] {
		_ = os.Remove(d.join(logsDir, log.Name()))
	}
}
