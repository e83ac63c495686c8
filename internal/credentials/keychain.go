package credentials

import (
	"context"
	"fmt"
	"strings"

	"owenwork/internal/process"
)

// keychain keeps each entry as a generic password, through macOS's security(1).
type keychain struct{}

func (keychain) String() string { return "the macOS keychain" }

func service(origin string) string { return "owenloop:" + origin }

func (keychain) token(ctx context.Context, origin string, slot Slot) (string, error) {
	out, err := process.Output(ctx, "", nil, "security", "find-generic-password", "-s", service(origin), "-a", string(slot), "-w")
	if err != nil {
		return "", ErrAbsent
	}
	return tokenIn(out)
}

// checkWritable stores an item and removes it. Nothing less shows that the keychain is locked, as it is over ssh.
func (k keychain) checkWritable(ctx context.Context) error {
	const origin, slot = "write-check", "owenwork"
	if err := k.put(ctx, origin, slot, []byte(`{"kind":"agent","accessToken":"none"}`)); err != nil {
		return err
	}
	_, _ = process.Output(ctx, "", nil, "security", "delete-generic-password", "-s", service(origin), "-a", slot) // it holds no secret
	return nil
}

// put gives the command on stdin, which keeps the token out of the process list.
func (k keychain) put(ctx context.Context, origin string, slot Slot, entry []byte) error {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `'\''`).Replace
	line := fmt.Sprintf("add-generic-password -U -s '%s' -a '%s' -w '%s'\n", escape(service(origin)), slot, escape(string(entry)))
	// What security says may quote the line, so success is judged by reading the entry back.
	_, _ = process.Output(ctx, "", []byte(line), "security", "-i")
	want, _ := tokenIn(entry)
	if got, err := k.token(ctx, origin, slot); err != nil || got != want {
		return fmt.Errorf("cannot write to %s; unlock it, or set OWENLOOP_NO_KEYCHAIN=1 to use a file", k)
	}
	return nil
}
