module owenwork/bench

go 1.26.0

require owenwork v0.0.0

replace owenwork => ../

require golang.org/x/net v0.64.0 // indirect
require golang.org/x/text v0.44.0 // indirect
