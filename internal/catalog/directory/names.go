package directory

import (
	"strconv"
	"strings"

	"github.com/google/uuid"

	"icebergfs/internal/storage"
)

const (
	hintName    = "version-hint.text"
	plainSuffix = ".metadata.json"
)

// suffixes are the endings of a metadata file's name. One that ends another comes after it.
var suffixes = []string{".gz.metadata.json", ".gzip.metadata.json", ".metadata.json.gz", plainSuffix}

// A naming is one way of naming metadata files. Numbers compare only within one.
type naming int

const (
	unnumbered naming = iota // <uuid>, or anything else
	staged                   // N-<uuid> or vN-<uuid>: written before the commit, which may have failed
	renamed                  // vN: taking the name is the commit
)

type metadataFile struct {
	storage.Entry
	naming naming
	number uint64
}

func cutSuffix(name string) (stem string, found bool) {
	for _, suffix := range suffixes {
		if stem, found := strings.CutSuffix(name, suffix); found {
			return stem, true
		}
	}
	return name, false
}

// isMetadataFile leaves out hidden files, which writers and copiers use as scratch.
func isMetadataFile(entry storage.Entry) bool {
	_, found := cutSuffix(entry.Name)
	return found && !entry.IsDir && entry.Name[0] != '.'
}

func parseStem(stem string) (naming, uint64) {
	digits, _, hasRest := strings.Cut(strings.TrimPrefix(stem, "v"), "-")
	number, err := strconv.ParseUint(digits, 10, 63)
	switch {
	case err != nil || uuid.Validate(stem) == nil: // a bare uuid may begin with eight digits
		return unnumbered, 0
	case hasRest || stem[0] != 'v':
		return staged, number
	}
	return renamed, number
}

func metadataFiles(entries []storage.Entry) []metadataFile {
	var files []metadataFile
	for _, entry := range entries {
		if isMetadataFile(entry) {
			stem, _ := cutSuffix(entry.Name)
			file := metadataFile{Entry: entry}
			file.naming, file.number = parseStem(stem)
			files = append(files, file)
		}
	}
	return files
}

// parseHint returns the stem that a hint names. It may hold a number, a stem,
// a file's name or its whole path.
func parseHint(hint []byte) string {
	text := strings.TrimSpace(strings.TrimPrefix(string(hint), "\uFEFF"))
	stem, _ := cutSuffix(text[strings.LastIndexByte(text, '/')+1:])
	if number, err := strconv.ParseUint(stem, 10, 63); err == nil {
		return renamedStem(number)
	}
	if !isMemberName(stem) || len(stem) > 200 {
		return ""
	}
	return stem
}

func renamedStem(number uint64) string { return "v" + strconv.FormatUint(number, 10) }
