package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

const mib = 1 << 20

func loudCommand(l *lab) []figure {
	var secrets []string
	var text []byte
	for i := range 20 {
		secret := rand.Text()
		secrets = append(secrets, fmt.Sprintf("SERVICE%d_TOKEN=%s", i, secret))
		text = fmt.Appendf(text, "logging in with %s\n", secret)
	}
	for len(text) < 16*mib {
		text = fmt.Appendf(text, "compiling unit %d: %s\n", len(text), rand.Text())
	}
	file := filepath.Join(l.root, "output.txt")
	check(os.WriteFile(file, text[:16*mib], 0o600))
	script := fmt.Sprintf("for i in $(seq 64); do cat '%s'; done", file)
	// The command's parent is its exec.
	reportPeak := `; awk '/VmHWM/ { print "{\"kib\": " $2 "}" }' /proc/$PPID/status > "$OWENWORK_OUTPUT"`
	steps := fmt.Sprintf("  - {name: loud, executor: command, command: %q, produces: [out]}\n", script+reportPeak)

	peak := 0.0
	ours := func() time.Duration {
		cmd := l.owenwork(l.project(steps), "up", "w.yaml", "--json")
		cmd.Env = append(cmd.Env, secrets...)
		var result struct {
			Artifacts map[string]struct {
				Value struct {
					StdoutBytes int
					Payload     struct{ KiB float64 }
				}
			}
		}
		took := timed(func() { check(json.Unmarshal(output(cmd), &result)) })
		receipt := result.Artifacts["out"].Value
		if receipt.StdoutBytes != 1024*mib {
			panic(fmt.Sprint("the receipt counts ", receipt.StdoutBytes, " bytes"))
		}
		peak = max(peak, receipt.Payload.KiB/1024)
		return took
	}
	floor := func() time.Duration {
		cmd := l.shell(script)
		pipe := must(cmd.StdoutPipe())
		return timed(func() {
			check(cmd.Start())
			must(io.Copy(sha256.New(), pipe))
			check(cmd.Wait())
		})
	}

	m := l.medians(ours, floor)
	rate, bare := 1024/m[0].Seconds(), 1024/m[1].Seconds()
	return []figure{{
		what:     "1 GiB of output, 20 secrets",
		measured: fmt.Sprintf("%.0f MiB/s, %.2f of the floor", rate, rate/bare),
		floor:    fmt.Sprintf("%.0f MiB/s", bare),
		target:   "at least 0.5",
		holds:    rate >= 0.5*bare,
	}, {
		what:     "its exec's peak memory",
		measured: fmt.Sprintf("%.1f MiB", peak),
		target:   "under 32 MiB",
		holds:    peak < 32,
	}}
}
