package hub

import "slices"

// InBubble returns the configuration for a hub that runs under synctest.
func InBubble(db string) Config { return Config{DB: db, fakeTime: true} }

// Parked returns the claims that wait, in line.
func (h *Hub) Parked() []*claim {
	h.parked.mu.Lock()
	defer h.parked.mu.Unlock()
	return slices.Clone(h.parked.claims)
}

// Crowd leaves no room to park.
func (h *Hub) Crowd() {
	h.parked.claims = slices.Repeat([]*claim{{by: Runner("elsewhere")}}, maxParked)
}
