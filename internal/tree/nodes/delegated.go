package nodes

import (
	"context"
	"fmt"
	"io"
	"path"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
	"icebergfs/internal/report"
	"icebergfs/internal/storage"
	"icebergfs/internal/tree/grammar"
	"icebergfs/internal/tree/plans"
	"icebergfs/internal/vfs"
)

// Tables that their catalog plans.
//
// There, even a snapshot's rows can change: a policy is not a commit. So no directory
// of such a view is Immutable. A file is made from one plan, which it holds, and its
// Identity is what that plan said. Each open asks for a recent plan, and if that says
// something else the open fails as outdated, on which the kernel looks the name up anew.
//
// Some servers write new files for every plan, so no two plans agree. An export that
// takes longer to build than a plan lives would then never open. So the open that
// directly follows a file's first stat, as the kernel's does, keeps to the held plan.

// directly is how soon that open must follow.
const directly = 250 * time.Millisecond

// A fileMaker makes a file of a view.
type fileMaker func(context.Context, view) (vfs.Versioned, error)

// planned makes a file, from one plan if the table's catalog plans it.
func (v view) planned(ctx context.Context, makeFile fileMaker) (vfs.File, error) {
	held, err := v.holdingPlan(ctx)
	if err != nil {
		return nil, err
	}
	file, err := makeFile(ctx, held)
	if err != nil || held.selection.Held() == nil {
		return file, err
	}
	explainer, ok := file.(vfs.Explainer)
	if !ok {
		explainer = v.dir()
	}
	return &delegatedFile{Versioned: file, Explainer: explainer, view: v, makeFile: makeFile}, nil
}

func (v view) holdingPlan(ctx context.Context) (view, error) {
	state, err := v.state(ctx)
	if err != nil || !plans.IsDelegated(state) {
		return v, err
	}
	plan, err := v.selection.Delegated(ctx, state)
	v.selection = v.selection.Holding(plan)
	return v, err
}

type delegatedFile struct {
	vfs.Versioned
	vfs.Explainer
	view     view // which holds no plan
	makeFile fileMaker

	measured atomic.Pointer[time.Time] // when the first stat ended
	opened   atomic.Bool
}

// Attr sets the time back by a little that depends on the plan, so that rsync sees a new policy.
func (f *delegatedFile) Attr(ctx context.Context) (vfs.Attr, error) {
	attr, err := f.Versioned.Attr(ctx)
	f.measured.CompareAndSwap(nil, new(time.Now()))
	attr.Identity, attr.Recheck = f.Version().Digest, true
	attr.ModTime = attr.ModTime.Add(-time.Duration(xxhash.Sum64String(attr.Identity)%3600) * time.Second)
	return attr, err
}

func (f *delegatedFile) Open(ctx context.Context) (storage.File, error) {
	if at := f.measured.Load(); !f.opened.Swap(true) && at != nil && time.Since(*at) < directly {
		return f.Versioned.Open(ctx)
	}
	v, err := f.view.holdingPlan(ctx)
	if err != nil {
		return nil, err
	}
	recent, err := f.makeFile(ctx, v)
	if err != nil {
		return nil, err
	}
	if recent.Version() != f.Version() {
		return nil, outdatedNode{}
	}
	return recent.Open(ctx) // with the newer credentials
}

// errLeftThePlan is never "not found", since a reader may be told to skip missing files.
func errLeftThePlan(name string) error {
	return fault.Stale("%s is not in the catalog's present plan: list the directory again. "+
		"If the catalog writes new files for each plan, give --refresh the time that a job needs", name)
}

// orDelegated chooses another writer for a report on a table that its catalog plans.
func orDelegated(usual viewNode, write viewWriter) viewNode {
	return func(ctx context.Context, v view, m grammar.Match) (vfs.Node, error) {
		if state, err := v.state(ctx); err != nil || !plans.IsDelegated(state) {
			return usual(ctx, v, m)
		}
		name := memo.KeyOf(m.Word, v.query, v.path(), v.door.mount.Load())
		return v.planned(ctx, func(ctx context.Context, v view) (vfs.Versioned, error) { return v.generate(ctx, name, write) })
	}
}

func writeDelegatedPlan(ctx context.Context, w io.Writer, v view, state *funnel.Table) error {
	plan, err := v.selection.Delegated(ctx, state)
	if err != nil {
		return err
	}
	return report.DelegatedPlanText(w, plan, nil)
}

// writeDelegatedPaths writes files.txt, which only parts have.
func writeDelegatedPaths(ctx context.Context, w io.Writer, v view, _ *funnel.Table) error {
	if _, err := v.listable(ctx); err != nil {
		return err
	}
	list, err := partsDir{v}.List(ctx)
	own, _ := v.door.mount.Load().outside(v.path())
	for i := 0; err == nil && i < list.Len(); i++ {
		entry, _ := list.Entry(ctx, i) // the plan is held, so this cannot fail
		_, err = fmt.Fprintln(w, path.Join(own, entry.Name))
	}
	return err
}
