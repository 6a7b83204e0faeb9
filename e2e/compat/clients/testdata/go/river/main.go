// River installs its schema, works jobs with one client for each URL, and removes the schema.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

const jobs = 300

type task struct{ N int }

func (task) Kind() string { return "task" }

// runs counts how often each job has succeeded.
var runs [jobs]atomic.Int32

// work fails the first attempt at every fiftieth job.
func work(_ context.Context, job *river.Job[task]) error {
	if job.Args.N%50 == 0 && job.Attempt == 1 {
		return errors.New("try again")
	}
	runs[job.Args.N].Add(1)
	return nil
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	pool := must(pgxpool.New(ctx, os.Args[1]))
	migrator := must(rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)}))
	fmt.Println("migrations:", len(must(migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)).Versions))

	var clients []*river.Client[pgx.Tx]
	for _, url := range os.Args[1:] {
		workers := river.NewWorkers()
		river.AddWorker(workers, river.WorkFunc(work))
		client := must(river.NewClient(riverpgxv5.New(must(pgxpool.New(ctx, url))), &river.Config{
			Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 10}},
			// Its maintenance only logs its failures, and these must show in the transcript.
			Logger: slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{Level: slog.LevelError})),
		}))
		check(client.Start(ctx))
		clients = append(clients, client)
	}
	insert(ctx, pool, clients)
	completed := river.NewJobListParams().States(rivertype.JobStateCompleted).First(jobs)
	for len(must(clients[2].JobList(ctx, completed)).Jobs) < jobs {
		time.Sleep(200 * time.Millisecond)
	}
	for n := range runs {
		if count := runs[n].Load(); count != 1 {
			log.Panicf("job %d succeeded %d times", n, count)
		}
	}
	manage(ctx, clients)
	for _, client := range clients {
		check(client.Stop(ctx))
	}
	fmt.Println("undone:", len(must(migrator.Migrate(ctx, rivermigrate.DirectionDown, &rivermigrate.MigrateOpts{TargetVersion: -1})).Versions))
}

// insert adds each job once, a third of them in each of three ways.
func insert(ctx context.Context, pool *pgxpool.Pool, clients []*river.Client[pgx.Tx]) {
	var batch []river.InsertManyParams
	for n := range jobs {
		batch = append(batch, river.InsertManyParams{Args: task{n}})
	}
	must(clients[1].InsertMany(ctx, batch[:jobs/3]))
	must(clients[2].InsertManyFast(ctx, batch[jobs/3:2*jobs/3]))
	for _, end := range []func(pgx.Tx, context.Context) error{pgx.Tx.Rollback, pgx.Tx.Commit} {
		tx := must(pool.Begin(ctx))
		must(clients[0].InsertManyTx(ctx, tx, batch[2*jobs/3:]))
		check(end(tx, ctx))
	}
}

func manage(ctx context.Context, clients []*river.Client[pgx.Tx]) {
	unique := &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}, ScheduledAt: time.Now().Add(time.Hour), Tags: []string{"later"}}
	var id int64
	for _, client := range clients {
		inserted := must(client.Insert(ctx, task{1}, unique))
		id = inserted.Job.ID
		fmt.Println("duplicate:", inserted.UniqueSkippedAsDuplicate, inserted.Job.State, inserted.Job.Tags)
	}
	fmt.Println(must(clients[0].JobCancel(ctx, id)).State)
	check(clients[1].QueuePause(ctx, river.QueueDefault, nil))
	fmt.Println("paused:", must(clients[2].QueueGet(ctx, river.QueueDefault)).PausedAt != nil)
	fmt.Println(must(clients[1].JobDelete(ctx, id)).Kind)
}
