package main

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"
)

// sqlName matches a table as Spark and Trino name it, with or without quotes around the parts.
var sqlName = regexp.MustCompile("^[`\"]?[\\pL_][\\pL\\d_-]*[`\"]?(\\.[`\"]?[\\pL\\d_-]+[`\"]?)+$")

// sqlNameHint is for prod.shop.orders, which was taken for a path that does not exist.
func sqlNameHint(source string, err error) string {
	if !errors.Is(err, fs.ErrNotExist) || !sqlName.MatchString(source) || exists(source) || strings.HasSuffix(source, ".json") {
		return ""
	}
	name := strings.NewReplacer("`", "", `"`, "").Replace(source)
	hint := "A colon follows a catalog's name, as in " + strings.Replace(name, ".", ":", 1)
	if strings.Count(name, ".") == 1 {
		hint += ", or :" + name + " for the default catalog"
	}
	return hint
}
