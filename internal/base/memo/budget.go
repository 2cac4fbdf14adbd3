package memo

import "context"

// A Budget is the memory of the process. Work asks for it before allocating, and
// cached values make way. cache/budget.go has the design.
//
// Memory is charged to the job that the context belongs to, and all of it comes
// back when that job ends. A job may ask for more while it holds some, from any
// of its goroutines. In return it must stop when its context ends, and be fit to
// run again. To be refused only when it must, it should also do one thing at a time
// if parallel.IsSerial says so, as the loops of that package do.
type Budget interface {
	// Run calls job as a job, unless the context belongs to one already. If the job
	// has to give way to others, its context ends and it is called again later.
	Run(ctx context.Context, job func(context.Context) error) error

	// Reserve waits until that much is free. If the job could not have it even with
	// the budget to itself, the error matches syscall.ENOMEM and begins with what,
	// such as "the manifest m0.avro".
	//
	// Outside any job, the lease is a job that cannot be run again. Its holder must wait for no other work.
	Reserve(ctx context.Context, what string, bytes int64) (Lease, error)

	// Spare is for work that the job can do without, such as reading ahead. It never
	// waits, and it fails if memory is short or anyone is waiting for it.
	Spare(ctx context.Context, bytes int64) (release func(), ok bool)

	// Retain counts something that outlives jobs and can be made again, such as the
	// state of a table. When its memory is taken back, drop is called on a new goroutine.
	Retain(what string, drop func()) Retained

	// Wanted reports whether anyone is waiting for memory, so that idle work can give its own back.
	Wanted() bool

	// Limit is the most that can be reserved at once.
	Limit() int64
}

// A Lease is reserved memory. It is safe for concurrent use.
type Lease interface {
	// Resize makes the lease that large. To grow, it waits and fails as Reserve does.
	Resize(ctx context.Context, bytes int64) error

	// Add is Resize by that much, for work that learns its size as it goes.
	Add(ctx context.Context, bytes int64) error

	// Release gives the memory back. A second call does nothing.
	Release()
}

// Retained is the memory of something that the budget may take back. It needs
// no release, though Use with 0 gives it back sooner.
type Retained interface {
	// Use says that the thing is being used, and how large it is now or is about to
	// be. That is cheap if its size is the same. To grow, it waits a moment at most,
	// and it fails only if the size is above the limit or the context ends.
	Use(ctx context.Context, bytes int64) error
}

// Uncounted is a Lease for work that has no budget.
var Uncounted Lease = uncounted{}

type uncounted struct{}

func (uncounted) Resize(context.Context, int64) error { return nil }
func (uncounted) Add(context.Context, int64) error    { return nil }
func (uncounted) Release()                            {}

// Run is Budget.Run for a job that has a result.
func Run[T any](ctx context.Context, b Budget, job func(context.Context) (T, error)) (result T, err error) {
	err = b.Run(ctx, func(ctx context.Context) (err error) {
		result, err = job(ctx)
		return err
	})
	return result, err
}
