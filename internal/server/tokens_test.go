package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/test/testbed"
)

func tokenID(bot testbed.Client) string {
	type listed struct{ ID, Actor string }
	name := testbed.Decode[struct{ Name string }](bot.API(http.MethodGet, "/me", "").Want(http.StatusOK)).Name
	tokens := testbed.Decode[testbed.List[listed]](bot.API(http.MethodGet, "/tokens", "")).Items
	return tokens[slices.IndexFunc(tokens, func(t listed) bool { return t.Actor == name })].ID
}

func makeToken(maker testbed.Client, fields string) testbed.Client {
	reply := maker.API(http.MethodPost, "/tokens", `{"name": "made", `+fields+`}`).Want(http.StatusCreated)
	maker.Token = testbed.Decode[struct{ Token string }](reply).Token
	return maker
}

func (c company) lastingToken(who account, role string) testbed.Client {
	bot := c.Client
	page := c.signIn(who).Post("/tokens", "name=bot&life=365d&team=speech&role="+role).Want(http.StatusCreated).Body
	bot.Token = regexp.MustCompile(`stk_\w+`).FindString(page)
	return bot
}

func TestAPersonalTokenWorksOnlyWhileItsMakerSignsIn(t *testing.T) {
	c := newCompany(t)
	dev := verified("dev@example.com", "speech")
	bot := c.lastingToken(dev, "developer")
	admins := c.As("viewer", "speech")
	warning := func() string {
		return bot.API(http.MethodGet, "/me", "").Want(http.StatusOK).Header.Get("Stoker-Warning")
	}

	c.clock.Advance(22 * model.Day)
	same(t, "the warning after 22 days", warning(), "")
	c.clock.Advance(2 * model.Day)
	same(t, "the warning after 24 days", strings.Contains(warning(), "suspended on 2027-02-03, unless dev@example.com signs in"), true)
	child := makeToken(bot, `"role": "developer"`)

	c.clock.Advance(6 * model.Day)
	for _, token := range []testbed.Client{bot, child} {
		token.API(http.MethodGet, "/me", "").Want(http.StatusUnauthorized, "dev@example.com has not signed in to Stoker for 30 days")
	}
	admins.API(http.MethodGet, "/me", "").Want(http.StatusOK)
	c.API(http.MethodGet, "/tokens", "").Want(http.StatusOK, `"status":"suspended"`, `"suspendsAt":"2027-02-03T12:00:00Z"`)

	c.try(verified("dev@example.com")).Want(http.StatusForbidden) // A sign-in that is refused is none.
	bot.API(http.MethodGet, "/me", "").Want(http.StatusUnauthorized, "has not signed in")
	c.signIn(dev)
	same(t, "the warning after a sign-in", warning(), "")
	child.API(http.MethodGet, "/me", "").Want(http.StatusOK)
}

func TestATeamsTokenOutlivesItsMaker(t *testing.T) {
	c := newCompany(t)
	dev := c.lastingToken(verified("dev@example.com", "speech"), "developer")
	lead := c.lastingToken(verified("lead@example.com"), "approver")
	devsID := tokenID(dev)

	dev.API(http.MethodPost, "/tokens", `{"name": "mine", "role": "developer", "owner": "team"}`).Want(http.StatusForbidden, "an approver")
	dev.API(http.MethodPost, "/tokens/"+devsID+"/transfer", "").Want(http.StatusForbidden, "an approver")
	c.API(http.MethodPost, "/tokens", `{"name": "root", "role": "admin", "owner": "team"}`).Want(http.StatusUnprocessableEntity, "has no team")
	lead.API(http.MethodPost, "/tokens/"+devsID+"/transfer", "").Want(http.StatusOK, `"owner":"team"`)
	dev.API(http.MethodPost, "/tokens", `{"name": "mine", "role": "viewer", "owner": "person"}`).Want(http.StatusForbidden, "only tokens of the team")
	teams := makeToken(lead, `"role": "developer", "owner": "team", "expiresIn": "200d"`)
	leaked := makeToken(lead, `"role": "approver", "expiresIn": "1d"`)
	planted := makeToken(leaked, `"role": "developer", "owner": "team"`)

	lead.API(http.MethodDelete, "/tokens/"+tokenID(leaked), "").Want(http.StatusNoContent)
	planted.API(http.MethodGet, "/me", "").Want(http.StatusUnauthorized, "revoked")

	for _, leaver := range []string{"dev@example.com", "lead@example.com"} {
		c.API(http.MethodPost, "/users/"+leaver+"/disable", "").Want(http.StatusOK)
	}
	c.API(http.MethodGet, "/audit?action=disableUser", "").Want(http.StatusOK, "go on working: made (token ", "go on working: bot (token ")
	c.clock.Advance(100 * model.Day)
	lead.API(http.MethodGet, "/me", "").Want(http.StatusUnauthorized)
	for _, token := range []testbed.Client{dev, teams} {
		reply := token.API(http.MethodGet, "/me", "").Want(http.StatusOK, `"roles":{"speech":"developer"}`)
		same(t, "the warning", reply.Header.Get("Stoker-Warning"), "")
	}
}

func TestABotNamesWhomItActsFor(t *testing.T) {
	c := newCompany(t)
	bot := c.As("viewer", "speech")
	for _, nobody := range []string{"@lead", "U024BE7LH", "a@example.com, b@example.com"} {
		bot.API(http.MethodGet, "/me", "", "Stoker-Acting-For: "+nobody).Want(http.StatusUnprocessableEntity, "one email address")
	}
	bot.API(http.MethodPut, "/stacks/sandbox/pool", testbed.PoolSpec, "Stoker-Acting-For: Root@Example.com").Want(http.StatusForbidden)
	c.API(http.MethodGet, "/audit?actor=root@example.com", "").Want(http.StatusOK, `"actingFor":"root@example.com"`, `"result":"refused"`)
}
