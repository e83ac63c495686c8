package execute

import (
	"context"
	"log/slog"
	"time"

	"owenwork/internal/process"
	"owenwork/internal/runner/state"
)

// What a proxy and its child say on their line, a byte at a time.
const (
	// Begin tells the child that its slot holds an order.
	Begin byte = 'b'
	// Delivered and Failed tell the proxy that the slot is idle again.
	// Failed is about the order: the receipt of a failing command is Delivered.
	Delivered byte = 'd'
	Failed    byte = 'f'
)

// SlotFlag is the flag by which a proxy names its child's slot.
const SlotFlag = "slot"

// Serve works the orders that the parent, a proxy, puts into the slot at path.
// It returns, after the order in hand, when the proxy hangs up or ctx ends.
func (w *Worker) Serve(ctx context.Context, path string) error {
	file, line, err := process.Attach(path)
	if err != nil {
		return err
	}
	defer line.Close()
	slot := state.Inherit(file)
	defer slot.Leave()
	defer context.AfterFunc(ctx, func() { _ = line.SetReadDeadline(time.Now()) })()

	logFile := &runLog{dir: slot.Dir()}
	log := slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelWarn}))
	for word := make([]byte, 1); ; {
		_, hungUp := line.Read(word)
		if hungUp != nil && ctx.Err() != nil {
			return nil // the proxy may be filling the slot this moment, so it has to stay
		}
		if err := slot.Load(); err != nil {
			return err
		}
		if hungUp != nil {
			slot.Close()
			return nil
		}

		logFile.run, word[0] = slot.Run, Delivered
		if err := w.work(ctx, slot, log); err != nil {
			log.Error("order not completed", "error", err)
			word[0] = Failed
		}
		// Exiting unlocks the slot, which is how what remains in it passes to a proxy.
		if !slot.Idle() || ctx.Err() != nil {
			return nil
		}
		_, _ = line.Write(word) // if the proxy is gone, the next read says so
	}
}

// A runLog writes to the log of the current run, which exists only if there was something to say.
type runLog struct {
	dir state.Dir
	run string
}

func (l *runLog) Write(line []byte) (int, error) {
	file, err := l.dir.OpenLog(l.run)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Write(line)
}
