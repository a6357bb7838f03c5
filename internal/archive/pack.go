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

// Pack returns a zip file that holds dir as a folder called top, and the paths that it has left out: those of hidden
// files and folders, where passwords are often kept. It follows links. The same files give the same bytes.
func Pack(dir, top string) (content []byte, hidden []string, err error) {
	var buffer bytes.Buffer
	p := packer{writer: zip.NewWriter(&buffer)}
	if err := cmp.Or(p.add(dir, top, nil), p.writer.Close()); err != nil {
		return nil, nil, err
	}
	if buffer.Len() > MaxSize {
		return nil, nil, errTooBig()
	}
	return buffer.Bytes(), p.hidden, nil
}

type packer struct {
	writer   *zip.Writer
	entries  int
	unpacked uint64
	hidden   []string
}

// add packs a file or a folder. above holds the folders that it lies in.
func (p *packer) add(file, name string, above []fs.FileInfo) error {
	if base := path.Base(name); strings.HasPrefix(base, ".") && base != ".tidewayignore" {
		p.hidden = append(p.hidden, file)
		return nil
	}
	info, err := os.Stat(file)
	switch {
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
	if err == nil {
		_, err = p.create(name+"/", fs.ModeDir|0o755, 0)
	}
	for i := 0; i < len(children) && err == nil; i++ {
		err = p.add(filepath.Join(dir, children[i].Name()), name+"/"+children[i].Name(), above)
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
