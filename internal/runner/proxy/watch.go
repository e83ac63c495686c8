package proxy

import "owenwork/internal/runner/lease"

// adopt watches every slot whose order is now this proxy's concern.
func (p *pool) adopt() error {
	entries, err := p.survey()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range entries {
		if !e.live || e.adopted && p.children[e.path] == nil {
			p.watch(e.path)
		}
	}
	return err
}

// watch settles a slot once its process ends, trying until the hub answers. The caller holds mu.
func (p *pool) watch(path string) {
	if _, ok := p.watched[path]; ok {
		return
	}
	p.watched[path] = true
	p.watchers.Go(func() {
		for attempt := 1; ; attempt++ {
			err := p.settle(p.watching, path, nil)
			p.mu.Lock()
			if p.watched[path] = false; err == nil {
				delete(p.watched, path)
			}
			p.mu.Unlock()
			if attempt == 1 {
				p.signalFreed()
			}
			if err == nil || p.watching.Err() != nil {
				return
			}
			if attempt == 1 {
				p.log.Warn("trying again", "error", err)
			}
			if !lease.Sleep(p.watching, lease.Pause(attempt, tidyInterval, err)) {
				return
			}
		}
	})
}

// adopted returns how many places the watched slots take up. The caller holds mu.
func (p *pool) adopted() (n int) {
	for _, counts := range p.watched {
		if counts {
			n++
		}
	}
	return n
}
