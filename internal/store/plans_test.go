package store

import (
	"context"
	"database/sql"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/stoker/stoker/internal/model"
)

// planner notes SQLite's plan for each query.
type planner struct {
	querier
	steps *[]string
}

func (p planner) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	steps, err := all(ctx, p.querier, func(step *string) []any { return []any{new(int), new(int), new(int), step} }, "EXPLAIN QUERY PLAN "+query, args...)
	*p.steps = append(*p.steps, steps...)
	if err != nil {
		return nil, err
	}
	return p.querier.QueryContext(ctx, query, args...)
}

// wholeHistory matches a step that reads all of a table that grows for ever, or all of an index that is not partial.
var wholeHistory = regexp.MustCompile(`^SCAN (r|runs|v|versions|events|plans)( USING (COVERING )?INDEX (runs_history|runs_order|sqlite_\w+))?$`)

func TestNoReadGoesThroughTheWholeHistory(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "stoker.db"))
	var steps []string
	reads, planned := reflect.ValueOf(Reads{db: planner{s.db, &steps}, dialect: s.dialect}), 0
	for method, read := range reads.Methods() {
		for _, actor := range []model.Actor{everyTeam.Actor, {Roles: map[string]model.Role{"a": model.Viewer}}} {
			args := []reflect.Value{reflect.ValueOf(t.Context())}
			for i := 1; i < read.Type().NumIn(); i++ {
				arg := reflect.Zero(read.Type().In(i))
				for _, given := range []reflect.Value{reflect.ValueOf(actor), reflect.ValueOf([]string{"dev"})} {
					if arg.Type() == given.Type() {
						arg = given
					}
				}
				args = append(args, arg)
			}
			steps = nil
			read.Call(args)
			for _, step := range steps {
				planned++
				if wholeHistory.MatchString(step) {
					t.Errorf("%s: %s", method.Name, step)
				}
			}
		}
	}
	if planned == 0 {
		t.Error("no plan was read")
	}
}
