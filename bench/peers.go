package main

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// peerConnections is the size of a peer's pool. The default of four would hold it back.
const peerConnections = 32

var peerLog = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))

func peerPool(db database) *pgxpool.Pool {
	config := must(pgxpool.ParseConfig(db.name))
	config.MaxConns = peerConnections
	return must(pgxpool.NewWithConfig(context.Background(), config))
}

// A link is one step of a chain in River.
type link struct{ Left int }

func (link) Kind() string { return "link" }

// A riverStep ends a job, and inserts the next if there is one.
type riverStep func(ctx context.Context, pool *pgxpool.Pool, job *river.Job[link])

// riverChains completes a job and inserts the next in one transaction, so that a step counts once, as ours and DBOS's do.
func riverChains(length, workers int) (run func(int), stop func()) {
	return startRiver(length, workers, func(ctx context.Context, pool *pgxpool.Pool, job *river.Job[link]) {
		check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			if job.Args.Left > 1 {
				must(river.ClientFromContext[pgx.Tx](ctx).InsertTx(ctx, tx, link{job.Args.Left - 1}, nil))
			}
			_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
			return err
		}))
	})
}

// looseRiverChains leaves completions to be written later, in batches. That is faster, but a
// crash in between forks the chain, so its figure is shown and is not the one to beat.
func looseRiverChains(length, workers int) (run func(int), stop func()) {
	return startRiver(length, workers, func(ctx context.Context, _ *pgxpool.Pool, job *river.Job[link]) {
		if job.Args.Left > 1 {
			must(river.ClientFromContext[pgx.Tx](ctx).Insert(ctx, link{job.Args.Left - 1}, nil))
		}
	})
}

// startRiver has River fetch as often as it allows.
func startRiver(length, workers int, step riverStep) (run func(int), stop func()) {
	ctx, db := context.Background(), postgres()
	pool := peerPool(db)
	driver := riverpgxv5.New(pool)
	must(must(rivermigrate.New(driver, &rivermigrate.Config{Logger: peerLog})).Migrate(ctx, rivermigrate.DirectionUp, nil))

	var unfinished sync.WaitGroup
	registry := river.NewWorkers()
	river.AddWorker(registry, river.WorkFunc(func(ctx context.Context, job *river.Job[link]) error {
		if step(ctx, pool, job); job.Args.Left == 1 {
			unfinished.Done()
		}
		return nil
	}))
	client := must(river.NewClient(driver, &river.Config{
		Workers:           registry,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
		FetchCooldown:     river.FetchCooldownMin,
		FetchPollInterval: 5 * time.Millisecond,
		Logger:            peerLog,
	}))
	check(client.Start(ctx))

	run = func(n int) {
		first := make([]river.InsertManyParams, n)
		for i := range first {
			first[i].Args = link{length}
		}
		unfinished.Add(n)
		must(client.InsertMany(ctx, first))
		unfinished.Wait()
	}
	return run, func() {
		check(client.Stop(ctx))
		pool.Close()
		db.drop()
	}
}

func dbosChain(ctx dbos.Context, length int) (int, error) {
	for range length {
		must(dbos.RunAsStep(ctx, func(context.Context) (bool, error) { return true, nil }))
	}
	return length, nil
}

// dbosChains runs each workflow in the process that starts it. That is DBOS's fastest way, since nothing is queued or claimed.
func dbosChains(length, workers int) (run func(int), stop func()) {
	db := postgres()
	pool := peerPool(db)
	ctx := must(dbos.NewContext(context.Background(), dbos.Config{AppName: "bench", SystemDBPool: pool, DatabaseSchema: db.schema, Logger: peerLog}))
	dbos.RegisterWorkflow(ctx, dbosChain)
	check(dbos.Launch(ctx))
	run = func(n int) {
		spread(n, workers, func(int) { must(must(dbos.RunWorkflow(ctx, dbosChain, length)).GetResult()) })
	}
	return run, func() {
		check(dbos.Shutdown(ctx, time.Minute))
		pool.Close()
		db.drop()
	}
}
