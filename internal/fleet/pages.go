package fleet

import (
	"math"
	"strconv"

	"github.com/stoker/stoker/internal/model"
)

// Page is a part of a list. Next, if not empty, asks for the part after it.
type Page[T any] struct {
	Items []T
	Next  string
}

// pageOf takes up to one item more than the limit, which shows that there is a next page.
func pageOf[T any](items []T, limit int, cursor func(T) string) Page[T] {
	if len(items) <= limit {
		return Page[T]{Items: items}
	}
	return Page[T]{Items: items[:limit], Next: cursor(items[limit-1])}
}

// seqAfter reads the cursor of a list that begins with the newest.
func seqAfter(cursor string) (int64, error) {
	if cursor == "" {
		return math.MaxInt64, nil
	}
	seq, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil {
		return 0, model.Errorf(model.Invalid, "after must be the next of an earlier page.")
	}
	return seq, nil
}
