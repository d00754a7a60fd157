package fleet

import "sync"

type topic string

func eventsOf(runID string) topic { return topic("events/" + runID) }
func stateOf(runID string) topic  { return topic("state/" + runID) }

// signals wakes readers when something was stored. A signal carries nothing and never blocks: the
// reader goes to the store, so a slow one holds up nobody.
type signals struct {
	mu        sync.Mutex
	listeners map[topic]map[chan struct{}]bool
}

// listen must come before the read that it guards, or a change between the two is missed.
func (s *signals) listen(t topic) (wake <-chan struct{}, stop func()) {
	listener := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		s.listeners = map[topic]map[chan struct{}]bool{}
	}
	if s.listeners[t] == nil {
		s.listeners[t] = map[chan struct{}]bool{}
	}
	s.listeners[t][listener] = true
	return listener, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.listeners[t], listener); len(s.listeners[t]) == 0 {
			delete(s.listeners, t)
		}
	}
}

func (s *signals) announce(topics ...topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range topics {
		for listener := range s.listeners[t] {
			select {
			case listener <- struct{}{}:
			default:
			}
		}
	}
}
