package model

import (
	"io/fs"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// GitOrigin is where in git a spec came from, as its sender says. Its JSON is both stored and sent.
type GitOrigin struct {
	Host        GitHost `json:"host" enum:"github,gitlab" doc:"Says how links are made."`
	Repository  string  `json:"repository" maxLength:"500" example:"https://github.com/acme/chat" doc:"The address of its page."`
	Commit      string  `json:"commit" doc:"Its hash."`
	PullRequest int     `json:"pullRequest,omitempty" minimum:"0" doc:"The number of the pull request or the merge request."`
	Path        string  `json:"path,omitempty" maxLength:"500" example:"deploy/chat.yaml" doc:"The spec's file, from the repository's root."`
}

var (
	// repositoryPattern has no user, query or fragment. A user could be a credential, or make the link go to another host than it shows.
	repositoryPattern = regexp.MustCompile(`^https?://[A-Za-z0-9.-]+(:\d+)?(/[\w.~+-]+)+$`)
	commitPattern     = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
)

// Check refuses an origin that cannot be linked to. It may be called on nil.
func (g *GitOrigin) Check() error {
	switch {
	case g == nil:
		return nil
	case !repositoryPattern.MatchString(g.Repository):
		return Errorf(Invalid, "The repository must be the address of its page, as in https://github.com/acme/chat.").At("git.repository")
	case !commitPattern.MatchString(g.Commit):
		return Errorf(Invalid, "The commit must be a hash in lower case.").At("git.commit")
	case g.Path != "" && (!fs.ValidPath(g.Path) || strings.ContainsFunc(g.Path, unicode.IsControl)):
		return Errorf(Invalid, "The path must begin at the repository's root, as in deploy/chat.yaml.").At("git.path")
	default:
		return nil
	}
}

// RepositoryName includes the host, so that a link shows where it goes.
func (g GitOrigin) RepositoryName() string {
	_, name, _ := strings.Cut(g.Repository, "://")
	return name
}

// ShortCommit is the start of the hash.
func (g GitOrigin) ShortCommit() string { return g.Commit[:min(len(g.Commit), 7)] }

// PullRequestName is the host's own way to write the number.
func (g GitOrigin) PullRequestName() string { return g.either("#", "!") + strconv.Itoa(g.PullRequest) }

// CommitURL is the commit's page.
func (g GitOrigin) CommitURL() string { return g.page("commit/" + g.Commit) }

// PullRequestURL is the pull request's page.
func (g GitOrigin) PullRequestURL() string {
	return g.page(g.either("pull/", "merge_requests/") + strconv.Itoa(g.PullRequest))
}

// FileURL is the page of the spec's file at the commit.
func (g GitOrigin) FileURL() string {
	return g.page("blob/" + g.Commit + "/" + (&url.URL{Path: g.Path}).EscapedPath())
}

func (g GitOrigin) page(path string) string { return g.Repository + g.either("/", "/-/") + path }

func (g GitOrigin) either(onGitHub, onGitLab string) string {
	if g.Host == GitLab {
		return onGitLab
	}
	return onGitHub
}
