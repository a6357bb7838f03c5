package archive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Layout says how Pack arranges a folder.
type Layout struct {
	// Top is the one folder that holds the rest. Without it, the files are at the top of the archive.
	Top string
	// TakesHidden, if set, reports whether a hidden folder with this path in the archive is packed.
	TakesHidden func(path string) bool
}

// Pack returns a zip file of dir, and the paths that it has left out: those of hidden files and folders, where
// passwords are often kept. It follows links. The same files give the same bytes.
func Pack(dir string, layout Layout) (content []byte, hidden []string, err error) {
	var buffer bytes.Buffer
	p := packer{Layout: layout, writer: zip.NewWriter(&buffer)}
	if err := cmp.Or(p.add(dir, layout.Top, nil), p.writer.Close()); err != nil {
		return nil, nil, err
	}
	if buffer.Len() > MaxSize {
		return nil, nil, errTooBig()
	}
	return buffer.Bytes(), p.hidden, nil
}

type packer struct {
	Layout
	writer   *zip.Writer
	entries  int
	unpacked uint64
	hidden   []string
}

// add packs a file or a folder. above holds the folders that it lies in.
func (p *packer) add(file, name string, above []fs.FileInfo) error {
	info, err := os.Stat(file)
	switch {
	case len(above) > 0 && p.leavesOut(name, err == nil && info.IsDir()):
		p.hidden = append(p.hidden, file)
		return nil
	case err != nil:
		return err
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return nil
	case info.IsDir():
		return p.addFolder(file, name, append(above, info))
	case info.Mode().IsRegular():
		return p.addFile(file, name, info)
	default:
		return nil
	}
}

func (p *packer) leavesOut(name string, isDir bool) bool {
	if base := path.Base(name); !strings.HasPrefix(base, ".") || base == ".tidewayignore" {
		return false
	}
	return !isDir || p.TakesHidden == nil || !p.TakesHidden(name)
}

func (p *packer) create(name string, mode fs.FileMode, size int64) (io.Writer, error) {
	p.entries, p.unpacked = p.entries+1, p.unpacked+uint64(size)
	if err := checkTotals(p.entries, p.unpacked); err != nil {
		return nil, err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(mode)
	return p.writer.CreateHeader(header)
}

func (p *packer) addFolder(dir, name string, above []fs.FileInfo) error {
	children, err := os.ReadDir(dir)
	if err == nil && name != "" {
		_, err = p.create(name+"/", fs.ModeDir|0o755, 0)
	}
	for i := 0; i < len(children) && err == nil; i++ {
		err = p.add(filepath.Join(dir, children[i].Name()), path.Join(name, children[i].Name()), above)
	}
	return err
}

func (p *packer) addFile(file, name string, info fs.FileInfo) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := p.create(name, info.Mode().Perm(), info.Size())
	if err == nil {
		_, err = io.Copy(target, source)
	}
	return err
}
