package hub

// InBubble returns the configuration for a hub that runs under synctest.
func InBubble(db string) Config { return Config{DB: db, fakeTime: true} }
