package problem

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

const longestListing = 12

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Fold drops what differs between spellings of one word: case, dashes and underscores.
func Fold(word string) string { return strings.ToLower(separators.Replace(word)) }

// Closest returns the candidate that word is probably a misspelling of.
func Closest(word string, candidates []string) (string, bool) {
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range candidates {
		a, b := Fold(word), Fold(candidate)
		distance := levenshtein.Distance(a, b, nil)
		if min(len(a), len(b)) >= 3 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a)) {
			distance = min(distance, 2)
		}
		if distance < bestDistance && distance < len(a) {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// Hint is the remedy for a word that is none of the candidates.
func Hint(word string, candidates []string) string {
	if closest, ok := Closest(word, candidates); ok {
		return `did you mean "` + closest + `"?`
	}
	switch {
	case len(candidates) == 0:
		return "none is declared"
	case len(candidates) > longestListing:
		return "use one of " + strings.Join(slices.Concat(candidates[:longestListing], []string{"..."}), ", ")
	}
	return "use one of " + strings.Join(candidates, ", ")
}
