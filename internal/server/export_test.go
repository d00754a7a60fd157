package server

import (
	"net/http"
	"time"
)

func (s *Server) Router() http.Handler { return s.web.server.Handler }

func (l *Listener) Hurry(limit time.Duration) { l.readLimit, l.writeLimit = limit, limit }
