package oozie

import (
	"path"
	"strings"
)

// fileOf returns the URI of the file that an application path stands for.
func fileOf(uri string, k *kind) string {
	if k == nil || strings.HasSuffix(uri, ".xml") {
		return uri
	}
	return strings.TrimSuffix(uri, "/") + "/" + k.file
}

// folderOf returns the URI of the folder that an application path stands for.
func folderOf(uri string) string {
	if strings.HasSuffix(uri, ".xml") {
		return joinURI(uri, "..")
	}
	return joinURI(uri, ".")
}

// splitURI cuts off the scheme and the host. Unlike url.Parse it takes a path as it is written, as Hadoop does.
func splitURI(uri string) (authority, rest string) {
	scheme, after, isURI := strings.Cut(uri, "://")
	if !isURI {
		rest, _ = strings.CutPrefix(uri, "file:")
		return uri[:len(uri)-len(rest)], path.Clean(rest)
	}
	host, rest, _ := strings.Cut(after, "/")
	return scheme + "://" + host, path.Clean("/" + rest)
}

func joinURI(uri, relative string) string {
	authority, rest := splitURI(uri)
	return authority + path.Join(rest, relative)
}
