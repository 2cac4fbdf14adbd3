package grammar

import (
	"fmt"
	"strings"
)

// A Topic is a heading in a table's README.txt.
type Topic string

// The topics.
const (
	Views       Topic = "These are views"
	Narrowing   Topic = "In a view, to narrow it"
	ExactRows   Topic = "In a view, to get exactly the matching rows"
	OtherShapes Topic = "In a view, to get the files in another shape"
	Reports     Topic = "In a view, to learn about it"
	WholeTable  Topic = "About the whole table"
)

// Guide lists the names by topic, for a table's README.txt.
func Guide() (text string) {
	for _, topic := range []Topic{Views, Narrowing, ExactRows, OtherShapes, Reports, WholeTable} {
		text += fmt.Sprintf("\n%s:\n", topic)
		for _, n := range Names {
			if n.Topic == topic && n.In == InRetained {
				text += helpLine(n.Example, n.Help)
			} else if n.Topic == topic {
				text += helpLine(strings.ReplaceAll(n.Spellings, " ", "  "), n.Help)
			}
		}
	}
	return text
}

// Overview lists an example of each basic name, for --help.
func Overview() (text string) {
	for _, n := range Names {
		if n.Basic {
			text += helpLine(n.Example, n.Help)
		}
	}
	return text
}

func helpLine(names, help string) string {
	const width = 31
	if len(names) > width {
		names += "\n" + strings.Repeat(" ", width+2)
	}
	return fmt.Sprintf("  %-*s  %s\n", width, names, help)
}
