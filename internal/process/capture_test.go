package process

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func write(w io.Writer, text string, size int) {
	for chunk := range slices.Chunk([]byte(text), size) {
		_, _ = w.Write(chunk)
	}
}

func TestTheHashHasTwoPartsExactlyWhenStderrIsOverOneMiB(t *testing.T) {
	c := NewCapture(NewMasker(nil))
	for _, size := range []int{maxHeldStderr + 1, 0, maxHeldStderr, 5} {
		errs := strings.Repeat("e", size)
		want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("out"+errs)))
		if size > 1<<20 {
			want = fmt.Sprintf("sha256:%x+%x", sha256.Sum256([]byte("out")), sha256.Sum256([]byte(errs)))
		}
		for _, stdoutFirst := range []bool{true, false} {
			stdout, stderr := c.Reset()
			if stdoutFirst {
				write(stdout, "out", 2)
			}
			write(stderr, errs, 1000)
			if !stdoutFirst {
				write(stdout, "out", 2)
			}
			if got := c.Hash(); got != want {
				t.Errorf("%d bytes of stderr, stdout first %t: got %s, want %s", size, stdoutFirst, got, want)
			}
		}
	}
}

func TestTheTailShowsBothStreamsAndCutsBetweenCharacters(t *testing.T) {
	r := strings.Repeat
	for name, test := range map[string]struct{ stdout, stderr, want string }{
		"little":        {"hello\n", "careful\n", "hello\ncareful\n"},
		"much stdout":   {r("o", 9000), "e", r("o", 4095) + "e"},
		"much stderr":   {"o", r("e", 9000), "o" + r("e", 4095)},
		"much of both":  {r("o", 9000), r("e", 9000), r("o", 2048) + r("e", 2048)},
		"wide":          {r("€", 3000), "", r("€", 1365)},
		"invalid UTF-8": {"a\xffb", "", "a\ufffdb"},
	} {
		for _, size := range []int{1, 1000, readSize} {
			c := NewCapture(NewMasker(nil))
			stdout, stderr := c.Reset()
			write(stdout, test.stdout, size)
			write(stderr, test.stderr, size)
			if got := c.Tail(); got != test.want {
				t.Errorf("%s in writes of %d: got %d bytes, %.20q", name, size, len(got), got)
			}
		}
	}
}

func TestNoLineOfASecretReachesTheTailHoweverItIsCut(t *testing.T) {
	const secret = "-----BEGIN MADE UP-----\nQWxsIG1hZGUgdXAsIG5vdCBhIGtleQ\n-----END MADE UP-----"
	c := NewCapture(NewMasker([]string{secret}))
	for _, size := range []int{1, 7, readSize} {
		for inside := 1; inside <= len(secret); inside++ {
			after := strings.Repeat(".", TailSize-inside-len("end")) + "end"
			stdout, _ := c.Reset()
			write(stdout, strings.Repeat(",", 3*TailSize)+secret+after, size)
			if got := c.Tail(); strings.TrimLeft(got, "*") != after {
				t.Fatalf("with %d bytes of it in the tail, in writes of %d: got %.40q", inside, size, got)
			}
		}
	}
}

func FuzzTail(f *testing.F) {
	f.Add([]byte("some hunter2hunter2 text"), []byte("\xff\xfe"), uint8(3))
	f.Add([]byte(strings.Repeat("hunter2\xff", 900)), []byte(strings.Repeat("hunter2", 900)), uint8(200))
	f.Fuzz(func(t *testing.T, out, errs []byte, size uint8) {
		const secret = "hunter2hunter2"
		c := NewCapture(NewMasker([]string{secret}))
		stdout, stderr := c.Reset()
		write(stdout, string(out)+"\n", int(size)+1)
		write(stderr, string(errs), int(size)+1)
		if tail := c.Tail(); len(tail) > TailSize || !utf8.ValidString(tail) || strings.Contains(tail, secret) {
			t.Errorf("got %q", tail)
		}
	})
}

func BenchmarkCapture(b *testing.B) {
	var secrets []string
	for i := range 20 {
		secrets = append(secrets, fmt.Sprint("made-up-secret-", i))
	}
	stdout, _ := NewCapture(NewMasker(secrets)).Reset()
	chunk := make([]byte, readSize)
	b.SetBytes(readSize)
	for b.Loop() {
		_, _ = stdout.Write(chunk)
	}
}
