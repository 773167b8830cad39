package released

import (
	"bytes"
	"compress/bzip2"
	"embed"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/ptx"
)

//go:embed retired
var archive embed.FS

// ArchiveFile returns the file, from this package's folder, that holds the retired kernels of a name.
func ArchiveFile(name string) string { return "retired/" + name + ".bz2" }

// Heading returns the line that comes before a kernel's text in its file.
func Heading(command string, target ptx.Target) string {
	return fmt.Sprintf("\f%s -sm %d\n", command, int(target))
}

// retiredText returns a kernel's text in the archive.
func retiredText(command string, target ptx.Target) (string, error) {
	name := ArchiveFile(strings.Fields(command)[0])
	all, ok := unpacked.Load(name)
	if !ok {
		packed, err := archive.ReadFile(name)
		if err != nil {
			return "", fmt.Errorf("%s has no generator, and is not retired: %w", command, err)
		}
		text, err := io.ReadAll(bzip2.NewReader(bytes.NewReader(packed)))
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		all, _ = unpacked.LoadOrStore(name, string(text))
	}
	_, text, ok := strings.Cut(all.(string), Heading(command, target))
	if !ok {
		return "", fmt.Errorf("%s has no generator for %v, and is not retired", command, target)
	}
	text, _, _ = strings.Cut(text, "\f")
	return text, nil
}

var unpacked sync.Map // a file's name → its text
