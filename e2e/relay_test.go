package e2e

import (
	"io"
	"net"
	"sync"
)

// A relay is a network link that can be cut. It keeps its port throughout.
type relay struct {
	origin string

	mu sync.Mutex
	// target is "" while the link is down.
	target string
	open   []net.Conn
}

func (s *sandbox) relay(target string) *relay {
	s.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(s.t, err)
	r := &relay{origin: "http://" + listener.Addr().String(), target: target}
	s.t.Cleanup(func() {
		listener.Close()
		r.cut()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.forward(conn)
		}
	}()
	return r
}

func (r *relay) forward(near net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	far, err := net.Dial("tcp", r.target)
	if err != nil {
		near.Close()
		return
	}
	r.open = append(r.open, near, far)
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // a cut is an error here
		to.Close()
	}
	go pump(near, far)
	go pump(far, near)
}

func (r *relay) cut() { r.connect("") }

// connect drops every connection, and sends new ones to target.
func (r *relay) connect(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		conn.Close()
	}
	r.target, r.open = target, nil
}
