package store

import (
	"context"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/model"
)

const entryColumns = `at, actor, person, via, action, result, team, env, stack, run_id, detail, acts_for`

func entryFields(e *model.Entry) []any {
	return []any{millis{&e.Time}, &e.Actor, &e.Person, &e.Via, &e.Action, &e.Result, &e.Team, &e.Env, &e.Stack, &e.RunID, &e.Detail, &e.ActsFor}
}

// MaxDetailBytes is where an entry's detail is cut.
const MaxDetailBytes = 2000

// Audit appends to the audit log. A refused request's text may be anything, so it is cut to size and made storable.
func (tx *Tx) Audit(ctx context.Context, e model.Entry, now time.Time) error {
	for text, longest := range map[*string]int{&e.Env: 100, &e.Stack: 100, &e.Team: 100, &e.RunID: 100, &e.Detail: MaxDetailBytes} {
		*text = strings.ToValidUTF8(strings.ReplaceAll((*text)[:min(len(*text), longest)], "\x00", "\uFFFD"), "\uFFFD")
	}
	e.Time = now
	return tx.insert(ctx, "audit", entryColumns, entryFields(&e))
}

// Entries lists the entries of the audit log that an actor may see. after is the Seq of the previous page's last entry,
// or 0 for the first page.
func (r Reads) Entries(
	ctx context.Context, actor model.Actor, filter model.AuditFilter, newestFirst bool, after int64, limit int,
) ([]model.Entry, error) {
	var c conditions
	c.seenBy(actor, "audit")
	c.equal("team", filter.Team)
	c.equal("env", filter.Env)
	c.equal("stack", filter.Stack)
	c.equal("action", string(filter.Action))
	c.equal("result", string(filter.Result))
	if len(filter.People) > 0 {
		people := filter.People
		c.add("(" + strings.Join([]string{c.in("actor", people), c.in("person", people), c.in("acts_for", people), c.isAbout(people)}, " OR ") + ")")
	}
	if filter.ActorPart != "" {
		c.add(c.like("lower(actor || ' ' || person || ' ' || acts_for)", "%"+likeEscaper.Replace(filter.ActorPart)+"%"))
	}
	if !filter.Since.IsZero() {
		c.add("at >= " + c.arg(millis{&filter.Since}))
	}
	if !filter.Until.IsZero() {
		c.add("at < " + c.arg(millis{&filter.Until}))
	}
	beyond := "seq > "
	order := " ORDER BY seq LIMIT "
	if newestFirst {
		beyond = "seq < "
		order = " ORDER BY seq DESC LIMIT "
	}
	if after > 0 {
		c.add(beyond + c.arg(after))
	}
	query := `SELECT ` + entryColumns + `, seq FROM audit ` + c.where() + order + c.arg(limit)
	return all(ctx, r.db, func(e *model.Entry) []any { return append(entryFields(e), &e.Seq) }, query, c.args...)
}

// isAbout returns a term for the entries in which an admin has acted on a user. Their detail begins with a sentence that
// names the user.
func (c *conditions) isAbout(users []string) string {
	var names []string
	for _, user := range users {
		for _, opening := range []string{user + ". ", "User " + user + ". "} {
			names = append(names, c.like("detail || ' '", likeEscaper.Replace(opening)+"%"))
		}
	}
	actions := []string{string(model.ActDisableUser), string(model.ActEnableUser), string(model.ActConfirmCredential)}
	return "(" + c.in("action", actions) + " AND (" + strings.Join(names, " OR ") + "))"
}
