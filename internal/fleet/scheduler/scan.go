package scheduler

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/stoker/stoker/internal/fleet/scans"
	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

const (
	// Google allows 3,000 reads a minute in a project and region. These make 2,700, and leave the rest to runs.
	readsPerSecond, readsAtOnce = 40, 300

	collectionsAtOnce, stacksAtOnce = 24, 8
	stackLimit                      = time.Minute
)

// place is what Google counts reads by.
type place struct{ project, region string }

func (s *Scheduler) pacer(at place) *rate.Limiter {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pacers == nil {
		s.pacers = map[place]*rate.Limiter{}
	}
	if s.pacers[at] == nil {
		s.pacers[at] = rate.NewLimiter(readsPerSecond, readsAtOnce)
	}
	return s.pacers[at]
}

// collections are those that the task's stacks are in, and unless it is for one stack, all that can have a GPU.
func (s *Scheduler) collections(task scans.Task) map[model.Collection][]model.Stack {
	all := map[model.Collection][]model.Stack{}
	var listedEnvs []model.Environment
	if task.Stack == "" {
		listedEnvs = task.Environments
	}
	for _, offer := range s.DB.Settings().Catalog.GPUs {
		for _, region := range offer.Regions {
			for _, env := range listedEnvs {
				for _, kind := range []spec.Kind{spec.KindService, spec.KindWorkerPool, spec.KindJob} {
					all[model.Collection{Env: env.Name, Kind: kind, Region: region}] = nil
				}
			}
		}
	}
	for _, stack := range task.Stacks {
		if !kinds.Has(stack.Spec, kinds.Readable) {
			continue
		}
		region, _ := stack.Place()
		in := model.Collection{Env: stack.Env, Kind: stack.Spec.Kind, Region: region}
		all[in] = append(all[in], stack)
	}
	return all
}

// collector gathers what the readers of one scan see.
type collector struct {
	mu sync.Mutex
	scans.Result
	// unchanged has the services that are left to the second pass, by their stacks' ids.
	unchanged map[string]cloudrun.Live
}

func (c *collector) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// scan asks Google about the stacks of a task through its Go client, and records the answers. It starts no engine.
//
// Who may call a service takes a request of its own, and Google's quota allows only so many. So the services that the
// lists show unchanged are left to a second pass, and every other finding is recorded before that pass begins.
func (s *Scheduler) scan(ctx context.Context, task scans.Task) (report model.Report, err error) {
	all := &collector{
		Result:    scans.Result{Observations: map[string]model.Observation{}, Others: map[model.Collection][]cloudrun.Live{}},
		unchanged: map[string]cloudrun.Live{},
	}
	var readers []*reader
	for collection, stacks := range s.collections(task) {
		r := &reader{collector: all, Collection: collection, stacks: stacks, client: s.DB.Settings().Clouds[collection.Env], starters: task.Starters}
		if at := slices.IndexFunc(task.Environments, func(env model.Environment) bool { return env.Name == collection.Env }); at >= 0 {
			r.project = task.Environments[at].Project
		}
		r.pace = s.pacer(place{r.project, r.Region})
		readers = append(readers, r)
	}

	inParallel(readers, collectionsAtOnce, func(r *reader) { r.readChanged(ctx, task.Stack == "") })
	slices.SortFunc(all.Unreadable, func(a, b model.Unreadable) int {
		return cmp.Or(cmp.Compare(a.Env, b.Env), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Kind, b.Kind))
	})
	changed := slices.DeleteFunc(slices.Clone(task.Stacks), func(stack model.Stack) bool { return all.unchanged[stack.ID].Exists() })
	if err := scans.Record(ctx, s.DB, task, changed, all.Result, &report); err != nil {
		return report, err
	}
	if err := scans.RecordLists(ctx, s.DB, task, all.Result, &report); err != nil {
		return report, err
	}

	for {
		round := readUnchanged(ctx, readers)
		if len(round) == 0 {
			return report, scans.Finish(ctx, s.DB, task, report)
		}
		if err := scans.Record(ctx, s.DB, task, round, all.Result, &report); err != nil {
			return report, err
		}
	}
}

// readUnchanged is one round of the second pass. It returns the stacks that it has read, so that a service which someone
// has made public is reported without waiting for the rest.
func readUnchanged(ctx context.Context, readers []*reader) (round []model.Stack) {
	const perRound = 5 * readsPerSecond
	inParallel(readers, collectionsAtOnce, func(r *reader) {
		next := r.waiting[:min(perRound, len(r.waiting))]
		r.waiting = r.waiting[len(next):]
		r.observeEach(ctx, next, r.unchanged, true)
		r.update(func() { round = append(round, next...) })
	})
	return round
}

func inParallel[T any](items []T, atOnce int, work func(T)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error {
			work(item)
			return nil
		})
	}
	_ = group.Wait() // No work returns an error.
}

// isUnchangedService tells whether only a service's callers can differ from what was last seen of it, when all was well.
func isUnchangedService(stack model.Stack, live cloudrun.Live) bool {
	before := stack.Observed
	isSame := live.BelongsTo(stack) && live.UID == before.UID && live.Generation == before.Generation && !live.Reconciling && live.Failure == ""
	wasAtRest := !before.Outdated && before.NextAt.IsZero() && !stack.Drift.Noteworthy() && !stack.NeedsAttention()
	return stack.Spec.Kind == spec.KindService && isSame && wasAtRest
}

// reader reads one collection.
type reader struct {
	*collector
	model.Collection
	stacks   []model.Stack
	project  string
	client   *cloudrun.Client
	pace     *rate.Limiter
	starters map[string]model.Starters
	// waiting are the stacks that the second pass has yet to read.
	waiting []model.Stack
	// failure is set once Google has failed a read in spite of the retries. The other stacks are then not tried.
	failure error
}

// readChanged is the first pass. A scan of one stack does not list the collection.
func (r *reader) readChanged(ctx context.Context, useList bool) {
	listed, err := r.list(ctx, useList)
	if err != nil {
		r.failure = err
		r.update(func() {
			r.Unreadable = append(r.Unreadable, model.Unreadable{Collection: r.Collection, Message: err.Error()})
		})
	}
	var changed []model.Stack
	byStackID := map[string]cloudrun.Live{}
	for _, stack := range r.stacks {
		_, name := stack.Place()
		live := listed[name]
		if live.BelongsTo(stack) {
			delete(listed, name)
		}
		if r.failure == nil && isUnchangedService(stack, live) {
			r.update(func() { r.unchanged[stack.ID] = live })
			r.waiting = append(r.waiting, stack)
			continue
		}
		changed = append(changed, stack)
		byStackID[stack.ID] = live
	}
	r.observeEach(ctx, changed, byStackID, useList)
	for _, live := range listed {
		if live.Template.GetNodeSelector().GetAccelerator() != "" {
			r.update(func() { r.Others[r.Collection] = append(r.Others[r.Collection], live) })
		}
	}
}

// observeEach takes what the list had for each stack, by the stack's id.
func (r *reader) observeEach(ctx context.Context, stacks []model.Stack, lives map[string]cloudrun.Live, wasListed bool) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if r.failure != nil {
		giveUp(r.failure)
	}
	inParallel(stacks, stacksAtOnce, func(stack model.Stack) {
		seen, err := r.observe(ctx, stack, lives[stack.ID], wasListed)
		if err != nil {
			seen.Failure = "Stoker could not read it from Google: " + cmp.Or(context.Cause(ctx), err).Error()
			if answer, answered := errors.AsType[*cloudrun.APIError](err); !answered || answer.Status != http.StatusForbidden {
				giveUp(err)
			}
		}
		r.update(func() { r.Observations[stack.ID] = seen })
	})
	r.failure = context.Cause(ctx)
}

func (r *reader) list(ctx context.Context, useList bool) (map[string]cloudrun.Live, error) {
	if r.client == nil {
		return nil, errors.New("the replica that scanned does not have this environment in its config")
	}
	if !useList {
		return nil, nil
	}
	all, err := r.client.List(ctx, r.project, r.Region, r.Kind, r.pace)
	byName := map[string]cloudrun.Live{}
	for _, live := range all {
		byName[live.Name] = live
	}
	return byName, err
}

// observe takes what the list had under the stack's name, unless that is missing or stale. Only reads of its own show
// that a workload is gone.
func (r *reader) observe(ctx context.Context, stack model.Stack, live cloudrun.Live, wasListed bool) (seen model.Observation, err error) {
	if ctx.Err() != nil {
		return seen, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, stackLimit)
	defer cancel()
	_, name := stack.Place()
	query := cloudrun.QueryOf(stack, cloudnames.Workload(r.project, r.Region, r.Kind, name))
	query.Expected = !stack.Observed.Gone()
	query.Unlisted = wasListed
	query.WithoutCallers = true
	if !live.Exists() || query.IsSurprisedBy(live) {
		if err = r.pace.Wait(ctx); err == nil {
			live, err = r.client.Find(ctx, query)
		}
	}
	if err == nil && r.Kind == spec.KindService && live.BelongsTo(stack) {
		if err = r.pace.Wait(ctx); err != nil {
			return seen, err
		}
		withCallers, err := r.client.WithCallers(ctx, live)
		if err != nil { // Its count is known all the same.
			return model.Observation{Workload: live.Workload()}, err
		}
		live = withCallers
	}
	if err != nil || !live.BelongsTo(stack) {
		return seen, err
	}
	return r.client.Observe(ctx, live, cloudrun.Subject{Stack: stack, Starters: r.starters[stack.ID]}, r.pace), nil
}
