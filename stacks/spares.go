package stacks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// spareStartLimit is how long a provider may take to name its port.
	spareStartLimit = 2 * time.Minute
	// replaceAfter keeps the start of a spare from slowing a short operation. A long one mostly waits for Google.
	replaceAfter = 2 * time.Second
)

// spare is a site whose providers are started before the CLI. A provider keeps its configuration for as
// long as its process lives, so a spare serves one operation.
type spare struct {
	env     []string
	abandon context.CancelFunc
	// site and err are set once started is closed.
	started chan struct{}
	site    *site
	err     error
}

// spares are those that wait for an operation, oldest first.
type spares struct {
	engine *Engine
	limit  int

	mu       sync.Mutex
	waiting  []*spare
	removing sync.WaitGroup
	// lastNeeded is when an operation last began or was expected. idleTimer fires a SpareLifetime after it.
	lastNeeded time.Time
	idleTimer  *time.Timer
	// endedEnvs has the variables of the spares that were ended for want of work.
	endedEnvs [][]string
}

// OnDemand is a count for StartAhead. Each operation then starts its providers as it would start a spare, and
// none are kept waiting. That takes the least CPU, since no provider is started in vain.
const OnDemand = -1

// StartAhead keeps count sets of providers started, so that Run need not wait for one. It begins with
// the given values of Stack.Env, and goes on with those that were used last. Call it once, after Sweep and
// before the first operation, and call stop after the last.
func (e *Engine) StartAhead(count int, envs ...[]string) (stop func() error) {
	pool := &spares{engine: e, limit: count}
	if count != 0 {
		e.spares = pool
	}
	for i := 0; i < count && len(envs) > 0; i++ {
		pool.waiting = append(pool.waiting, pool.start(envs[i%len(envs)]))
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.noteNeed()
	return pool.stop
}

// Expect says that an operation may come soon. It starts again the spares that SpareLifetime has ended.
func (e *Engine) Expect() {
	p := e.spares
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.noteNeed()
	for _, env := range p.endedEnvs {
		if len(p.waiting) < p.limit {
			p.waiting = append(p.waiting, p.start(env))
		}
	}
	p.endedEnvs = nil
}

// noteNeed gives the spares a new lifetime. The caller holds the lock.
func (p *spares) noteNeed() {
	lifetime := p.engine.SpareLifetime
	if lifetime == 0 || p.limit <= 0 {
		return
	}
	p.lastNeeded = time.Now()
	if p.idleTimer == nil {
		p.idleTimer = time.AfterFunc(lifetime, p.endIdle)
	} else {
		p.idleTimer.Reset(lifetime)
	}
}

// endIdle ends the spares, which take most of an idle installation's memory.
func (p *spares) endIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.lastNeeded) < p.engine.SpareLifetime { // They were needed just as the timer fired.
		return
	}
	for _, s := range p.waiting {
		p.endedEnvs = append(p.endedEnvs, s.env)
		p.removing.Go(func() { _ = s.discard() }) // What is left, the next Sweep finds.
	}
	p.waiting = nil
}

func (p *spares) start(env []string) *spare {
	ctx, abandon := context.WithTimeout(context.Background(), spareStartLimit)
	s := &spare{env: env, abandon: abandon, started: make(chan struct{})}
	go func() {
		defer close(s.started)
		defer abandon()
		s.site, s.err = p.engine.newSite(env)
		if s.err == nil {
			s.err = s.site.startProviders(ctx, p.engine.Plugins)
		}
	}()
	return s
}

// take returns a site with its providers awake, or nil if they could not be started. If none waits, one is
// started now: left to itself, the CLI would start the provider twice, for the state and for the program.
func (p *spares) take(ctx context.Context, env []string) *site {
	p.mu.Lock()
	p.noteNeed()
	var s *spare
	if at := p.indexOf(env); at >= 0 {
		s = p.waiting[at]
		p.waiting = slices.Delete(p.waiting, at, at+1)
	} else {
		s = p.start(env)
	}
	p.mu.Unlock()
	return s.claim(ctx)
}

// claim waits until the spare has started. It returns its site with the providers awake, or else nil.
func (s *spare) claim(ctx context.Context) *site {
	defer context.AfterFunc(ctx, s.abandon)()
	<-s.started
	ctx, cancel := context.WithTimeout(ctx, spareStartLimit)
	defer cancel()
	if s.err == nil && s.site.wake(ctx) == nil {
		return s.site
	}
	_ = s.discard() // What is left, the next Sweep finds.
	return nil
}

func (p *spares) indexOf(env []string) int {
	return slices.IndexFunc(p.waiting, func(s *spare) bool { return slices.Equal(s.env, env) })
}

// replaceSoon fills the pool after a while, or when now is called.
func (p *spares) replaceSoon(env []string) (now func()) {
	fill := sync.OnceFunc(func() { p.fill(env) })
	timer := time.AfterFunc(replaceAfter, fill)
	return func() {
		timer.Stop()
		fill()
	}
}

func (p *spares) fill(env []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.noteNeed()
	p.endedEnvs = nil
	if len(p.waiting) > 0 && len(p.waiting) == p.limit && p.indexOf(env) < 0 {
		oldest := p.waiting[0]
		p.waiting = p.waiting[1:]
		p.removing.Go(func() { _ = oldest.discard() }) // What is left, the next Sweep finds.
	}
	for len(p.waiting) < p.limit {
		p.waiting = append(p.waiting, p.start(env))
	}
}

func (s *spare) discard() error {
	s.abandon()
	<-s.started
	return s.site.remove(context.Background())
}

func (p *spares) stop() (err error) {
	p.mu.Lock()
	waiting := p.waiting
	p.waiting = nil
	p.limit = 0
	if p.idleTimer != nil {
		p.idleTimer.Stop()
	}
	p.mu.Unlock()
	for _, s := range waiting {
		err = errors.Join(err, s.discard())
	}
	p.removing.Wait()
	return err
}
