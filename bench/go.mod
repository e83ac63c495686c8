module owenwork/bench

go 1.26.0
