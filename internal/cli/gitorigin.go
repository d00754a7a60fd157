package cli

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
)

// After a merge, neither host has the number in a variable. Their own merge commits name it.
var (
	gitHubPullRef = regexp.MustCompile(`^refs/pull/(\d+)/`)
	gitHubMerge   = regexp.MustCompile(`^(?:Merge pull request #(\d+) |.*\(#(\d+)\)\s*(?:\n|$))`)
	gitLabMerge   = regexp.MustCompile(`(?m)^See merge request \S*!(\d+)\s*$`)
)

// gitOrigin says where a file is in git, from a CI job's variables. It returns nil outside GitHub Actions and GitLab.
func (s *Shell) gitOrigin(file string) *client.GitOrigin {
	var origin client.GitOrigin
	var root string
	switch {
	case s.Getenv("GITHUB_REPOSITORY") != "":
		origin = client.GitOrigin{
			Host:        string(model.GitHub),
			Repository:  cmp.Or(s.Getenv("GITHUB_SERVER_URL"), "https://github.com") + "/" + s.Getenv("GITHUB_REPOSITORY"),
			Commit:      s.Getenv("GITHUB_SHA"),
			PullRequest: cmp.Or(numberIn(s.Getenv("GITHUB_REF"), gitHubPullRef), numberIn(s.pushedMessage(), gitHubMerge)),
		}
		root = s.Getenv("GITHUB_WORKSPACE")
	case s.Getenv("CI_PROJECT_URL") != "":
		open, _ := strconv.Atoi(s.Getenv("CI_MERGE_REQUEST_IID")) // It is set only in a merge request's pipeline.
		origin = client.GitOrigin{
			Host: string(model.GitLab), Repository: s.Getenv("CI_PROJECT_URL"), Commit: s.Getenv("CI_COMMIT_SHA"),
			PullRequest: cmp.Or(open, numberIn(s.Getenv("CI_COMMIT_MESSAGE"), gitLabMerge)),
		}
		root = s.Getenv("CI_PROJECT_DIR")
	}
	if origin.Commit == "" {
		return nil
	}
	absolute, absErr := filepath.Abs(file)
	relative, relErr := filepath.Rel(root, absolute)
	if absErr == nil && relErr == nil && file != "-" && filepath.IsLocal(relative) {
		origin.Path = filepath.ToSlash(relative)
	}
	return &origin
}

// pushedMessage is that of the commit which a push to GitHub ended with. It is empty for any other event.
func (s *Shell) pushedMessage() string {
	var event struct {
		HeadCommit struct{ Message string } `json:"head_commit"`
	}
	text, _ := os.ReadFile(s.Getenv("GITHUB_EVENT_PATH")) // Without it, a version only lacks a link.
	_ = json.Unmarshal(text, &event)
	return event.HeadCommit.Message
}

// numberIn returns what the pattern's one matching group has, or 0.
func numberIn(text string, pattern *regexp.Regexp) int {
	groups := pattern.FindStringSubmatch(text)
	if groups == nil {
		return 0
	}
	number, _ := strconv.Atoi(strings.Join(groups[1:], ""))
	return number
}

func gitText(origin *client.GitOrigin) string {
	if origin == nil {
		return ""
	}
	described := model.GitOrigin{Host: model.GitHost(origin.Host), Repository: origin.Repository, Commit: origin.Commit, PullRequest: origin.PullRequest}
	text := described.RepositoryName() + " " + described.ShortCommit()
	if origin.PullRequest > 0 {
		text += " " + described.PullRequestName()
	}
	return text
}
