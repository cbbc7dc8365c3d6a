// Package forge reports to GitHub and GitLab from inside one of their CI jobs.
package forge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Job is the CI job that Truce runs in.
type Job struct {
	// Commit is what the job runs for: on a pull request, the head of its branch.
	Commit string
	// URL is the job's page, and Workspace the folder that it checks out into.
	URL, Workspace string

	getenv    func(string) string
	onActions bool
	// unable says why the job cannot comment, if it cannot.
	unable error
	token  string
	// remedy says how to get a token that may comment.
	remedy  string
	longest int
	connect func() (thread, error)

	now func() time.Time
	// timer is nil outside tests, which is the real one.
	timer backoff.Timer
}

// Detect reads the standard variables of GitHub Actions and GitLab CI. Elsewhere it returns a job that
// can do nothing, and says so when asked to comment.
func Detect(getenv func(string) string) *Job {
	j := &Job{getenv: getenv, now: time.Now}
	switch {
	case getenv("GITHUB_ACTIONS") == "true":
		j.unable = j.readGitHub()
	case getenv("GITLAB_CI") == "true":
		j.unable = j.readGitLab()
	default:
		j.unable = errors.New("this is neither GitHub Actions nor GitLab CI; print the report with --format markdown, and post that")
	}
	return j
}

func (j *Job) readGitHub() error {
	api, repository := j.getenv("GITHUB_API_URL"), j.getenv("GITHUB_REPOSITORY")
	j.onActions, j.longest, j.token = true, 65536, j.getenv("GITHUB_TOKEN")
	j.remedy = "a fork's token is read-only; otherwise give the job the permission pull-requests: write"
	j.Commit, j.Workspace = j.getenv("GITHUB_SHA"), j.getenv("GITHUB_WORKSPACE")
	j.URL = j.getenv("GITHUB_SERVER_URL") + "/" + repository + "/actions/runs/" + j.getenv("GITHUB_RUN_ID")

	var event struct {
		PullRequest struct {
			Number int
			Head   struct{ SHA string }
		} `json:"pull_request"`
	}
	data, err := os.ReadFile(j.getenv("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	if err != nil {
		return fmt.Errorf("cannot read the event in GITHUB_EVENT_PATH: %w", err)
	}
	if event.PullRequest.Number == 0 {
		return errors.New("this job is not for a pull request; run it on the pull_request event")
	}
	// GITHUB_SHA is a merge commit that only the job sees.
	j.Commit = event.PullRequest.Head.SHA
	owner, name, ok := strings.Cut(repository, "/")
	switch {
	case api == "" || !ok:
		return errors.New("GITHUB_API_URL or GITHUB_REPOSITORY is not set; pass both on from the runner")
	case j.token == "":
		return errors.New("GITHUB_TOKEN is not set; add it to the step's env, from github.token")
	}
	j.connect = func() (thread, error) { return newGitHub(api, j.token, owner, name, event.PullRequest.Number) }
	return nil
}

func (j *Job) readGitLab() error {
	// A fork's pipeline runs in the fork, and its merge request is in the other project.
	api, project := j.getenv("CI_API_V4_URL"), cmp.Or(j.getenv("CI_MERGE_REQUEST_PROJECT_ID"), j.getenv("CI_PROJECT_ID"))
	j.longest, j.token = 1_000_000, j.getenv("GITLAB_TOKEN")
	j.remedy = "set GITLAB_TOKEN to an access token with the api scope and the Reporter role"
	// In a merged results pipeline, CI_COMMIT_SHA is a merge commit.
	j.Commit = cmp.Or(j.getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), j.getenv("CI_COMMIT_SHA"))
	j.URL, j.Workspace = j.getenv("CI_JOB_URL"), j.getenv("CI_PROJECT_DIR")

	number, err := strconv.ParseInt(j.getenv("CI_MERGE_REQUEST_IID"), 10, 64)
	switch {
	case err != nil:
		return errors.New("this job is not for a merge request; run it in a merge request pipeline")
	case api == "" || project == "" || j.Commit == "":
		return errors.New("CI_API_V4_URL, CI_PROJECT_ID or CI_COMMIT_SHA is not set; pass all three on from the runner")
	case j.token == "":
		return errors.New("CI_JOB_TOKEN cannot write comments; " + j.remedy)
	}
	j.connect = func() (thread, error) { return newGitLab(api, j.token, project, number) }
	return nil
}
