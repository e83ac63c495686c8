package store

import "time"

const (
	cacheAge  = time.Minute
	cacheSize = 4096
)

// A cache keeps what is in use and forgets the rest, a generation at a time.
// A bound in bytes would instead reload a large instance for each operation.
type cache[V any] struct {
	young, old map[string]V
	born       time.Time
}

// take removes and returns the value for key, so that only one user has it.
func (c *cache[V]) take(key string) (V, bool) {
	v, ok := c.young[key]
	if !ok {
		v, ok = c.old[key]
	}
	delete(c.young, key)
	delete(c.old, key)
	return v, ok
}

func (c *cache[V]) put(key string, v V) {
	if c.young == nil {
		c.young = map[string]V{}
	}
	c.young[key] = v
}

func (c *cache[V]) age(now time.Time) {
	if len(c.young) > cacheSize || now.Sub(c.born) > cacheAge {
		c.old, c.young, c.born = c.young, nil, now
	}
}
