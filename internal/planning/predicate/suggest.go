package predicate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"
)

// maxChoices is how many names an error lists.
const maxChoices = 12

const (
	lineageHint = "; only a table of format version 3 has it, and only select and key can name it"
	commitHint  = "; by-commit/ adds it to changed rows, and only select can name it. One commit's changes are in changes/<id>^..<id>/"
)

// addedColumns has the hint for each column that rows can have and a schema does not.
var addedColumns = map[string]string{
	"_row_id":                       lineageHint,
	"_last_updated_sequence_number": lineageHint,
	"_change_type":                  "; changes/ adds it to every row, after any filter. To keep one kind of change, test it in the program that reads the rows",
	"_change_ordinal":               commitHint,
	"_commit_snapshot_id":           commitHint,
}

// hint returns the end of the error for a name that is not in the scope.
func (s Scope) hint(name, choices []string) string {
	for _, other := range s.History {
		path, err := findPath(other.Fields, name)
		if err != nil {
			continue
		}
		if column := ColumnByID(s.Fields, path[len(path)-1].ID); column != nil {
			return fmt.Sprintf("; it was renamed, and in this snapshot it is %s", column)
		}
		return "; another schema of the table has it, but this snapshot's does not"
	}
	whole := strings.Join(name, ".")
	if hint := addedColumns[strings.ToLower(whole)]; hint != "" {
		return hint
	} else if hint := s.periodHint(whole); hint != "" {
		return hint
	}
	return Suggest(whole, choices)
}

// periodHint is for a name such as "month" or "ts_month", where a column has that part.
func (s Scope) periodHint(name string) string {
	for _, unit := range []string{"year", "month", "day", "hour"} {
		if !strings.HasSuffix(strings.ToLower(name), unit) {
			continue
		}
		for _, column := range Columns(s.Fields) {
			level := column.String() + "_" + unit
			if _, err := periodOf(term{column: column}, periodFunctions[unit]); err == nil && (strings.EqualFold(name, unit) || strings.EqualFold(name, level)) {
				call := fmt.Sprintf("%s(%s)", unit, column)
				if strings.Contains(level, `"`) { // only the call takes quotes
					level = call
				}
				return fmt.Sprintf("; write %s in a filter, or by.%s for folders", call, level)
			}
		}
	}
	return ""
}

// Suggest returns the end of an error message for a name that is not among
// names. It offers the one that was probably meant, or else lists them.
func Suggest(typed string, names []string) string {
	if meant, ok := Meant(typed, names); ok {
		return fmt.Sprintf("; did you mean %q?", meant)
	} else if len(names) == 0 {
		return ""
	}
	var choices []string
	for _, name := range names[:min(len(names), maxChoices)] {
		choices = append(choices, strconv.Quote(name))
	}
	if more := len(names) - maxChoices; more > 0 {
		choices = append(choices, fmt.Sprintf("one of %d more", more))
	}
	return "; try " + english.WordSeries(choices, "or")
}

// Meant returns the nearest of the names that typed could be a slip for.
func Meant(typed string, names []string) (meant string, ok bool) {
	typed = strings.ToLower(typed)
	var least int
	for _, name := range names {
		if distance, isClose := slip(typed, strings.ToLower(name)); isClose && (!ok || distance < least) {
			meant, least, ok = name, distance, true
		}
	}
	return meant, ok
}

// slip measures how far typed is from name. It is close if at most a third of
// the letters are wrong, if two changed places, or if it lacks only the struct around it.
func slip(typed, name string) (distance int, isClose bool) {
	distance = levenshtein.ComputeDistance(typed, name)
	length := max(utf8.RuneCountInString(typed), utf8.RuneCountInString(name))
	isSwap := distance == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(typed))), slices.Sorted(slices.Values([]rune(name))))
	return distance, 3*distance <= length || isSwap || strings.HasSuffix(name, "."+typed)
}
