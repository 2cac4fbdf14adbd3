package browse

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A snippet reads a selection elsewhere.
type snippet struct{ Title, Text string }

func (s Source) snippets(path string) []snippet {
	// Go's quoted strings mean the same in Python, for text that is UTF-8.
	words, arguments := []string{"icebergfs", "cat"}, []string{strconv.Quote(s.Name)}
	if s.Config != "" {
		words, arguments = append(words, "--config", s.Config), append(arguments, "config="+strconv.Quote(s.Config))
	}
	var allowed []string
	for _, dir := range s.AllowPaths {
		words, allowed = append(words, "--allow-path", dir), append(allowed, strconv.Quote(dir))
	}
	if allowed != nil {
		arguments = append(arguments, "allow_path=["+strings.Join(allowed, ", ")+"]")
	}
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	words = append(words, s.Name, path+"/rows.csv")
	for i, word := range words {
		words[i] = quoteForShell(word)
	}
	dataset := fmt.Sprintf("import icebergfs\n\nlake = icebergfs.connect(%s)\nselection = lake.dataset(%q)", strings.Join(arguments, ", "), strings.TrimPrefix(path, "./"))
	return []snippet{
		{"Shell", strings.Join(words, " ")},
		{"Python", dataset + "\ntable = selection.to_table()"},
		{"DuckDB", "import duckdb\n" + dataset + "\nresult = duckdb.sql(\"FROM selection\")\nresult.show()"},
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

func quoteForShell(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
