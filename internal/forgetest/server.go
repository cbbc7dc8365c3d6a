// Package forgetest plays one pull request on GitHub or GitLab, on loopback, for tests. It pages, limits
// size, throttles and refuses as their documentation says.
package forgetest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// Tokens that the servers know, and the commit that a pull request starts at.
const (
	Token         = "forge-write-7f3a9c51e2"
	ReadOnlyToken = "forge-read-5b8d0e64a1"
	// PersonalToken is a person's on GitHub, where the other two are a job's.
	PersonalToken = "forge-person-19c4d7b0"
	Commit        = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"
)

// Author is an account's ID.
type Author int64

// The accounts. Us writes with Token, and Person with PersonalToken.
const (
	Us Author = iota + 1
	Person
	OtherApp
)

// Comment is a comment or a note.
type Comment struct {
	ID     int64
	Author Author
	Body   string
	// System marks a note that GitLab wrote on the author's behalf.
	System bool
}

// Fault is the answer to the next request with its method.
type Fault struct {
	Method  string
	Status  int
	Header  map[string]string
	Message string
	// Lands carries the request out all the same, as behind a gateway that timed out.
	Lands bool
}

// Server is a forge with one pull request.
type Server struct {
	// Env is what the forge's runner gives a job for the pull request, and a token that may write.
	Env map[string]string

	mu       sync.Mutex
	head     string
	comments []Comment
	faults   []Fault
	writes   int
}

func (s *Server) start(t testing.TB, api http.Handler) string {
	s.head = Commit
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.faults) == 0 || s.faults[0].Method != r.Method {
			api.ServeHTTP(w, r)
			return
		}
		fault := s.faults[0]
		s.faults = s.faults[1:]
		if fault.Lands {
			api.ServeHTTP(httptest.NewRecorder(), r)
		}
		for name, value := range fault.Header {
			w.Header().Set(name, value)
		}
		refuse(w, fault.Status, fault.Message)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Getenv reads Env.
func (s *Server) Getenv(name string) string { return s.Env[name] }

// Add puts comments on the pull request.
func (s *Server) Add(comments ...Comment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, comment := range comments {
		s.add(comment)
	}
}

func (s *Server) add(comment Comment) *Comment {
	comment.ID = int64(len(s.comments) + 1)
	s.comments = append(s.comments, comment)
	return &s.comments[comment.ID-1]
}

// Push moves the pull request to another commit.
func (s *Server) Push(commit string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head = commit
}

// Fail queues faults.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Bodies returns what an account has written, oldest first.
func (s *Server) Bodies(author Author) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var bodies []string
	for _, comment := range s.comments {
		if comment.Author == author && !comment.System {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

// Writes counts the creates and edits that were carried out.
func (s *Server) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

func (s *Server) find(r *http.Request) *Comment {
	if at := slices.IndexFunc(s.comments, func(c Comment) bool { return strconv.FormatInt(c.ID, 10) == r.PathValue("id") }); at >= 0 {
		return &s.comments[at]
	}
	return nil
}

// page returns the comments that a request asks for, and the next page's number or 0.
func page(r *http.Request, comments []Comment, defaultSize int) ([]Comment, int) {
	size, err := strconv.Atoi(r.FormValue("per_page"))
	if err != nil {
		size = defaultSize
	}
	number, _ := strconv.Atoi(r.FormValue("page"))
	size, number = min(size, 100), max(number, 1)
	if rest := comments[min((number-1)*size, len(comments)):]; len(rest) <= size {
		return rest, 0
	}
	return comments[(number-1)*size : number*size], number + 1
}

func bodyOf(r *http.Request) string {
	var request struct{ Body string }
	_ = json.NewDecoder(r.Body).Decode(&request)
	return request.Body
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"message": message})
}
