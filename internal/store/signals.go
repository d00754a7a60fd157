package store

import (
	"context"
	"sync"
)

// Topic is something that a reader waits for.
type Topic string

// RunExpected means that someone may soon ask for a run.
const RunExpected Topic = "run expected"

// Signal wakes the topic's listeners on every replica now, and waits for no transaction.
func (s *Store) Signal(ctx context.Context, topic Topic) error {
	s.signals.announce(topic)
	if !s.Shared() {
		return nil
	}
	_, err := s.readers.ExecContext(ctx, `SELECT pg_notify($1, $2)`, channel, string(topic))
	return err
}

// Announce wakes the topic's listeners on every replica, once the transaction has committed.
func (tx *Tx) Announce(topic Topic) { tx.topics = append(tx.topics, topic) }

// Listen returns a channel that receives when the topic is announced. Call it before the read that it guards, or a
// change between the two is missed. A signal from another replica can be lost, so a listener must also look now and
// then by itself.
func (s *Store) Listen(topic Topic) (wake <-chan struct{}, stop func()) {
	return s.signals.listen(topic)
}

// signals wakes readers when something was stored. A signal carries nothing and never blocks: the
// reader goes to the store, so a slow one holds up nobody.
type signals struct {
	mu        sync.Mutex
	listeners map[Topic]map[chan struct{}]bool
}

func (s *signals) listen(t Topic) (wake <-chan struct{}, stop func()) {
	listener := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		s.listeners = map[Topic]map[chan struct{}]bool{}
	}
	if s.listeners[t] == nil {
		s.listeners[t] = map[chan struct{}]bool{}
	}
	s.listeners[t][listener] = true
	return listener, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners[t], listener)
		if len(s.listeners[t]) == 0 {
			delete(s.listeners, t)
		}
	}
}

func (s *signals) announce(topics ...Topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range topics {
		wake(s.listeners[t])
	}
}

func (s *signals) announceAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, listeners := range s.listeners {
		wake(listeners)
	}
}

func wake(listeners map[chan struct{}]bool) {
	for listener := range listeners {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}
