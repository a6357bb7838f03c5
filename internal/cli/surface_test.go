package cli

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/azkabanapi"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/web"
)

const (
	surfaceFile   = docs + "/surface.txt"
	surfaceHeader = "# The names that programs may rely on. A test fails when one is gone, and `task docs` only adds to them.\n"
)

// surface holds lines such as "flag tideway run --date".
type surface []string

func (s *surface) add(words ...string) { *s = append(*s, strings.Join(words, " ")) }

func (s *surface) addAll(kind string, names []string) {
	for _, name := range names {
		s.add(kind, name)
	}
}

// lacking returns the entries of s that other does not have.
func (s *surface) lacking(other surface) surface {
	return slices.DeleteFunc(slices.Clone(*s), func(entry string) bool { return slices.Contains(other, entry) })
}

func TestDocsListThePublicSurfaceAndNothingOfItIsGone(t *testing.T) {
	content, err := os.ReadFile(surfaceFile)
	require.NoError(t, err)
	listed := surface(strings.FieldsFunc(strings.TrimPrefix(string(content), surfaceHeader), func(r rune) bool { return r == '\n' }))

	var offered surface
	offered.addCommandLine()
	offered.addKeys("", yaml.Schema())
	offered.addHTTP(t)
	offered.addAll("page", web.Routes())
	offered.addAll("ajax", azkabanapi.Calls())
	offered.addAll("metric", metricNames())
	for _, dir := range []string{"migrations", "models", "scheduler", "worker"} {
		offered.addGoNames(t, dir)
	}

	assert.Empty(t, listed.lacking(offered), "these have been released, and must keep working")
	if !*update {
		assert.Empty(t, offered.lacking(listed), "these are new: run `task docs`")
		return
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(listed, offered...))))
	require.NoError(t, os.WriteFile(surfaceFile, []byte(surfaceHeader+strings.Join(all, "\n")+"\n"), 0o666))
}

// metricNames scrapes a registry that has every kind of metric. A metric with labels needs a sample to show up.
func metricNames() (names []string) {
	registry, one := metrics.New(), []metrics.Sample{{Name: "one"}}
	registry.Requests().Observe(http.StatusOK, 0)
	registry.Scheduler()
	registry.Worker(1)
	scrape := httptest.NewRecorder()
	registry.Serve(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil), &metrics.Snapshot{
		Dags: one, Cluster: &metrics.Cluster{Notifications: one, Queued: one, PoolSlots: one, PoolSlotsUsed: one},
	})
	for _, match := range regexp.MustCompile(`# TYPE (tideway_\w+)`).FindAllStringSubmatch(scrape.Body.String(), -1) {
		names = append(names, match[1])
	}
	return names
}

func (s *surface) addCommandLine() {
	a := newApp()
	root := a.rootCommand()
	root.InitDefaultCompletionCmd()
	for _, command := range everyCommand(root) {
		s.add("command", command.CommandPath())
		command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
			if s.add("flag", command.CommandPath(), "--"+flag.Name); flag.Shorthand != "" {
				s.add("flag", command.CommandPath(), "-"+flag.Shorthand)
			}
		})
	}
	a.all.VisitAll(func(flag *pflag.Flag) { s.add("setting", envName(flag.Name)) })
}

// addKeys adds the keys of DAG files. A name that the author chooses is written as *, and a list as its item.
func (s *surface) addKeys(path string, schema *yaml.JSONSchema) {
	if schema == nil {
		return
	}
	for _, choice := range schema.Enum {
		if choice != nil {
			s.add("key", fmt.Sprint(path, "=", choice))
		}
	}
	for name, value := range schema.Properties {
		key := strings.TrimPrefix(path+"."+name, ".")
		s.add("key", key)
		s.addKeys(key, value)
	}
	s.addKeys(path, schema.Items)
	if values, ok := schema.AdditionalProperties.(*yaml.JSONSchema); ok {
		s.addKeys(path+".*", values)
	}
}

func (s *surface) addHTTP(t *testing.T) {
	t.Helper()
	a := newApp()
	a.home = t.TempDir()
	db, err := a.openForClient(t.Context())
	require.NoError(t, err)
	defer db.Close()
	config := server.Config{Config: a.apiConfig(db), Metrics: metrics.New()}
	config.Log = zap.NewNop()
	config.Site, err = api.ParseSite("http://127.0.0.1")
	require.NoError(t, err)
	handler, err := server.New(config)
	require.NoError(t, err)
	get := func(path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		return answer
	}
	// An unknown path is taken for a page, which sends a stranger to sign in.
	require.Equal(t, http.StatusSeeOther, get("/unknown").Code)
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		if get(path).Code != http.StatusSeeOther {
			s.add("route GET", path)
		}
	}
	s.add("route GET", api.Prefix+"/openapi.json")
	s.addOpenAPI(t, get(api.Prefix+"/openapi.json").Body.Bytes())
}

func (s *surface) addOpenAPI(t *testing.T, content []byte) {
	t.Helper()
	var document struct {
		Paths map[string]map[string]struct {
			OperationID string
			Parameters  []struct{ Name, In string }
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]json.RawMessage }
		}
	}
	require.NoError(t, json.Unmarshal(content, &document))
	require.NotEmpty(t, document.Paths)
	for path, methods := range document.Paths {
		for method, operation := range methods {
			s.add("route", strings.ToUpper(method), path)
			s.add("operation", operation.OperationID)
			for _, parameter := range operation.Parameters {
				if parameter.In == "query" {
					s.add("route", strings.ToUpper(method), path+"?"+parameter.Name)
				}
			}
		}
	}
	for name, schema := range document.Components.Schemas {
		for key := range schema.Properties {
			s.add("json", name+"."+key)
		}
	}
}

// addGoNames adds what a top-level package exports, with the fields and methods of its types.
func (s *surface) addGoNames(t *testing.T, dir string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("../..", dir, "*.go"))
	require.NoError(t, err)
	add := func(names ...string) {
		if !slices.ContainsFunc(names, func(name string) bool { return !token.IsExported(name) }) {
			s.add("go", dir+"."+strings.Join(names, "."))
		}
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			// The types of the services are made of internal ones, so no other module can use them.
			_, isType := node.(*ast.TypeSpec)
			return (!isType || dir != "scheduler" && dir != "worker") && declared(node, add)
		})
	}
}

// declared calls add for the names that a node declares, and reports whether its children may declare more.
func declared(node ast.Node, add func(names ...string)) bool {
	switch node := node.(type) {
	case *ast.FuncDecl:
		if node.Recv == nil {
			add(node.Name.Name)
		} else {
			add(firstName(node.Recv.List[0].Type), node.Name.Name)
		}
	case *ast.ValueSpec:
		for _, name := range node.Names {
			add(name.Name)
		}
	case *ast.TypeSpec:
		add(node.Name.Name)
		for inner := range ast.Preorder(node.Type) {
			if field, ok := inner.(*ast.Field); ok {
				for _, name := range field.Names {
					add(node.Name.Name, name.Name)
				}
			}
		}
	default:
		return true
	}
	return false
}

func firstName(expression ast.Expr) string {
	for node := range ast.Preorder(expression) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}
