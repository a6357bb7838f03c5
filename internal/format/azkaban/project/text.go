package project

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const notUTF8 = "this line is not UTF-8 text: save the file as UTF-8"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns the text of a file without a BOM and with \n for each line end. Bytes that are
// not UTF-8 stay, since only the syntax can tell whether they lie in a comment.
func decode(file File, errs *problems) (text string, ok bool) {
	if !fits(file, errs) {
		return "", false
	}
	// Decoding cannot fail: what it cannot read it replaces or leaves.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Content)
	return lineEnds.Replace(string(decoded)), true
}

func fits(file File, errs *problems) bool {
	if len(file.Content) > MaxFileSize {
		errs.addf(TooLarge, dag.Position{File: file.Path}, "the file is larger than %d MiB: split it", MaxFileSize>>20)
	}
	return len(file.Content) <= MaxFileSize
}
